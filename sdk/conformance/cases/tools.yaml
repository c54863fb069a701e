a call and its trace:
  - script:
      source: "return await kv.get({ key: context })"
      context: n
      tools: {kv: {get: {call: {gives: 42}}}}
      trace: {}
    gives: {value: 42, calls: &calls [{seq: 1, name: kv.get, ok: true}]}
    heard: {kv.get: [{key: n}], trace: *calls}

arguments and results are unchanged:
  - script:
      source: "return [await t.echo(context), await t.echo(), await t.nothing()]"
      context: &arguments {camelKey: [null, {snake_key: 0.5}], "not a name": "\U0001F407\0", data: {$hex: 00ff}}
      tools: {t: {echo: {call: {echoes: true}}, nothing: {call: {}}}}
    gives: {value: [*arguments, {}, null]}
    heard: {t.echo: [*arguments, {}]}

a result of more than a mebibyte:
  - script:
      source: "return (await t.read()).length"
      tools: {t: {read: {call: {gives: {$hex: !repeat [00ff, 550000]}}}}}
    gives: {value: 1100000}

many calls at once:
  - script:
      source: "return (await Promise.all(Array.from({ length: 30 }, (_, i) => t.echo({ i })))).every(({ i }, at) => i === at)"
      tools: &echo {t: {echo: {call: {echoes: true}}}}
    gives: {value: true}

a tool knows its run:
  - script: {source: return t.who(), tenant: acme, ceiling: write, tools: {t: {who: {effect: read, call: {tells: true}}}}}
    gives: {value: {tenant: acme, ceiling: write}}

code mode takes all else away, and functions do not:
  - open: {policy: {network: {allow: [<server>]}}}
  - script: {source: &fetch "return (await fetch('http://<server>')).text()", tools: {}}
    gives: {error: {code: script_error, message: !like fetch}}
  - script: {source: *fetch}
    gives: {value: stranger}
  - script: {source: "return t.echo({ said: await (await fetch('http://<server>')).text() })", functions: *echo}
    gives: {value: {said: stranger}}

eval must be allowed:
  - script: {source: return eval("1 + 1"), tools: {}}
    gives: {error: {code: script_error}}
  - script: {source: return eval("1 + 1"), tools: {}, allowEval: true}
    gives: {value: 2}

the ceiling holds back greater effects:
  - script:
      source: &each "const got = []; for (const call of [db.get, db.put, db.drop]) got.push(await call().catch((e) => e.code)); return got"
      tools: &db
        db:
          get: {effect: read, call: {gives: got}}
          put: {effect: write, call: {gives: put}}
          drop: {call: {gives: dropped}}
      ceiling: read
    gives: {value: [got, effect_denied, effect_denied]}
    heard: {db.put: [], db.drop: []}
  - script: {source: *each, tools: *db, ceiling: write}
    gives: {value: [got, put, effect_denied]}
  - script: {source: *each, tools: *db}
    gives: {value: [got, put, dropped]}

a tool classifies its calls:
  - script:
      source: "const got = []; for (const verb of ['get', 'get', 'put', 'odd']) got.push(await db.query({ verb }).catch((e) => e.code)); return got"
      ceiling: read
      tools:
        db:
          query:
            call: {gives: done}
            maxCalls: {lookup: 1}
            classify:
              when: {get: {gives: {effect: read, kind: lookup}}, put: {gives: {effect: write}}}
              throws: {message: unknown verb}
    gives: {value: [done, tool_limit, effect_denied, effect_denied]}

only true authorizes:
  - script:
      source: *each
      tools: *db
      authorize: {when: {get: {gives: true}, put: {gives: false}, drop: {gives: "yes"}}}
    gives: {value: [got, denied, denied]}
    heard:
      authorize: [{seq: 1, namespace: db, name: get, arguments: {}, effect: read}, {effect: write}, {effect: destructive}]
      db.put: []
      db.drop: []
  - script: {source: "return db.put().catch((e) => [e.code, e.message])", tools: *db, authorize: {throws: {message: not on Sundays}}}
    gives: {value: [denied, !like not on Sundays]}

a schema is checked before the call:
  - script:
      source: &refunds "const got = []; for (const cents of [900, '900', 0]) got.push(await bank.refund({ order: 'A-1', cents }).catch((e) => e.code)); return got"
      tools: &bank
        bank:
          refund:
            description: Pays money back.
            effect: write
            input:
              type: object
              properties: {order: {type: string, description: The order's number.}, cents: {type: integer, minimum: 1}}
              required: [order, cents]
            output: {type: boolean}
            call: {gives: true}
    gives: {value: [true, invalid_arguments, invalid_arguments]}
    heard: {bank.refund: [{order: A-1, cents: 900}]}

# The input is a Go struct, a zod schema or a pydantic model, with a text "order" and an integer "cents".
a schema from the language's own types:
  - needs: models
  - script: {source: *refunds, tools: &modelled {bank: {refund: {model: true, call: {echoes: true}}}}}
    gives: {value: [{order: A-1, cents: 900}, invalid_arguments, {order: A-1, cents: 0}]}
  - declarations: {tools: *modelled}
    gives: !like '(?s)cents: number.*order: string|order: string.*cents: number'

a tool's failure has a code:
  - script:
      source: "return Promise.all([t.coded, t.plain].map((call) => call().catch((e) => [e.code, e.message])))"
      tools:
        t:
          coded: {call: {throws: {code: not_found, message: no such key}}}
          plain: {call: {throws: {message: it broke}}}
    gives:
      value: [[not_found, !like no such key$], [tool_error, !like it broke$]]
      calls: [{ok: false, code: not_found}, {ok: false, code: tool_error}]

budgets:
  - script: {source: &thrice "for (const i of [1, 2, 3]) await t.echo({ i })", tools: *echo, budget: {calls: 3}}
    gives: {ok: true}
  - script: {source: *thrice, tools: *echo, budget: {calls: 2}}
    gives: {exitCode: 137, error: {code: call_limit}}
  - script: {source: *thrice, tools: *echo, budget: {perTool: {t.echo: 2}}}
    gives: {calls: [{ok: true}, {ok: true}, {code: tool_limit}]}
  - script: {source: *thrice, tools: *echo, budget: {arguments: 4B}}
    gives: {calls: [{code: arguments_too_large}]}
  - script: {source: "for (;;);", tools: {}, budget: {time: 20ms}}
    gives: {error: {code: time_limit}}

a picture passes the guest by:
  - script:
      source: return t.draw()
      tools: {t: {draw: {call: {attaches: {$hex: "89504e47"}, gives: drawn}}}}
      onImage: {}
    gives: {value: drawn}
    heard: {onImage: [{mimeType: image/png, data: {$hex: "89504e47"}}]}

a cancel reaches the tool:
  - script: {source: return t.slow(), tools: {t: {slow: {call: {cancels: true, waits: true}}}}}
    gives: {error: {code: canceled}}
    hearsSoon: {aborted: [t.slow]}

declarations for a prompt:
  - declarations: {tools: *bank}
    gives: !like '(?s)^declare .*bank.*Pays money back\..*refund\(.*The order''s number\..*order: string.*Promise<boolean>'
  - declarations: {tools: *bank}
    gives: !unlike structuredClone
  - declarations: {tools: *bank, globals: true}
    gives: !like '(?s)structuredClone.*refund\('

a script is compiled for code mode:
  - compile: {source: return t.echo(context), codeMode: true}
  - script: {compiled: true, context: {n: 1}, tools: *echo}
    gives: {value: {n: 1}}
