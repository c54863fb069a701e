# <probe> is testdata/plugins/probe. Its hook "call" calls a method of the API, and "try" gives that one's error.

a hook's input, context and value:
  - plugin: {dir: <probe>}
    gives: {id: probe}
  - plugin.call: {hook: echo, input: &input {text: "\U0001F407", data: {$hex: 00ff}}}
    gives: {value: *input}
  - plugin.call: {hook: context, context: {locale: fr}}
    gives: {value: {locale: fr}}
  - plugin.call: {hook: context}
    gives: {value: null}
  - plugin.status:
    gives: {state: running, hooks: [call, context, count, crash, echo, fail, log, try], manifest: {version: 1.0.0}}

a method gets the arguments, and knows its caller:
  - plugin: {dir: <probe>, tenant: acme, api: {echo: {call: {echoes: true}}, who: {call: {tells: true}}}}
  - plugin.call: {hook: call, input: [echo, 1, {data: {$hex: ff}}]}
    gives: {value: [1, {data: {$hex: ff}}]}
  - plugin.call: {hook: call, input: [who]}
    gives: {value: {plugin: probe, tenant: acme, hook: call}}

a method's arguments are checked before it is called:
  - plugin: {dir: <probe>, api: {addTag: {params: [{name: tag, schema: {type: string}}], call: {gives: added}}}}
  - plugin.call: {hook: call, input: [addTag, 5]}
    throws: {code: INVALID, message: !like tag}
  - plugin.call: {hook: call, input: [addTag]}
    throws: {code: INVALID, message: !like tag}
  - plugin.call: {hook: call, input: [addTag, long]}
    gives: {value: added}
    heard: {addTag: [[long]]}

a capability must be declared and granted:
  - plugin:
      dir: <probe>
      grant: [notes, admin]
      api: &api
        readNote: {capability: notes, description: Gives the note's text., call: {gives: a note}}
        sendMail: {capability: mail, call: {gives: sent}}
        dropUsers: {capability: admin, call: {gives: dropped}}
  - plugin.call: {hook: call, input: [readNote]}
    gives: {value: a note}
  - plugin.call: {hook: call, input: [sendMail]}
    throws: {class: PluginError, code: POLICY, message: !like mail}
  - plugin.call: {hook: call, input: [dropUsers]}
    throws: {class: PluginError, code: POLICY, message: !like admin}
    heard: {sendMail: [], dropUsers: []}
  - plugin: {dir: <probe>, tenant: trusting, api: *api}
  - plugin.call: {hook: call, input: [sendMail]}
    gives: {value: sent}

an empty list grants nothing:
  - plugin: {dir: <probe>, api: *api, grant: []}
  - plugin.status:
    gives: {granted: []}

only true grants:
  - plugin:
      dir: <probe>
      api: *api
      granter: {when: {notes: {gives: true}, mail: {gives: "yes"}}, throws: {message: nobody is there}}
  - plugin.status:
    gives: {granted: [notes]}

each call has an API of its own:
  - plugin: {dir: <probe>, api: {name: {call: {gives: of the load}}, readNote: {capability: notes}}}
  - plugin.call: {hook: call, input: [readNote], api: {readNote: {gives: first}}}
    gives: {value: first}
  - plugin.call: {hook: call, input: [readNote], api: {readNote: {gives: second}}}
    gives: {value: second}
  - plugin.call: {hook: call, input: [readNote]}
    throws: {code: UNAVAILABLE}
  - plugin.call: {hook: call, input: [name], api: {name: {gives: of the call}}}
    gives: {value: of the call}
  - plugin.call: {hook: call, input: [name]}
    gives: {value: of the load}

failures have codes:
  - plugin:
      dir: <probe>
      api:
        coded: {call: {throws: {code: QUOTA, message: too many}}}
        plain: {call: {throws: {message: it broke}}}
  - plugin.call: {hook: try, input: [coded]}
    gives: {value: [QUOTA, !like too many$]}
  - plugin.call: {hook: try, input: [plain]}
    gives: {value: [FAILED, !like it broke$]}
  - plugin.call: {hook: call, input: [coded]}
    throws: {class: PluginError, code: QUOTA}
  - plugin.call: {hook: fail}
    throws: {class: PluginError, code: EXCEPTION, message: !like a bug in the plugin, pluginStack: !like 'main.js:\d+'}
  - plugin.call: {hook: absent}
    throws: {class: PluginError, code: NOT_FOUND}

a manifest is read without running anything:
  - files:
      p/manifest.json: '{"id": "p", "name": "P", "version": "1", "permissions": {"notes": true}, "icon": "p.png"}'
      p/main.js: throw new Error("it ran")
  - pluginManifest: {dir: <dir>/p, manifestFields: [icon]}
    gives: {id: p, permissions: {notes: true}, runtime: embedded, extra: {icon: p.png}}
  - pluginManifest: {dir: <dir>/p}
    throws: {class: PluginError, code: INVALID, message: !like icon}
  - plugin: {dir: <dir>/p, manifestFields: [icon]}
    throws: {class: PluginError, code: EXCEPTION, message: !like it ran}

events tell of a plugin's life:
  - plugin: {dir: <probe>, tenant: acme, limits: {crashes: 1}, onEvent: {}}
    hearsSoon: {onEvent: [{kind: loaded, plugin: probe, tenant: acme}]}
  - plugin.call: {hook: count}
    gives: {value: 1}
  - plugin.call: {hook: count}
    gives: {value: 2}
  - plugin.call: {hook: crash}
    throws: {code: CRASHED}
    hearsSoon: {onEvent: [{kind: crashed, error: {code: CRASHED}}, {kind: degraded}]}
  - plugin.call: {hook: count}
    throws: {code: DEGRADED}
  - plugin.stop:
  - plugin.call: {hook: count}
    gives: {value: 1}
  - plugin.close:
    hearsSoon: {onEvent: [{kind: stopped}, {kind: started}, {kind: unloaded}]}

a log has its fields:
  - plugin: {dir: <probe>, onLog: {}}
  - plugin.call: {hook: log}
    hearsSoon: {onLog: [{plugin: probe, hook: log, level: warn, text: !like ^careful, fields: {files: 3}}]}

a reload that fails keeps the old version:
  - files:
      p/manifest.json: '{"id": "p", "name": "P", "version": "1"}'
      p/main.js: "export default { version: () => 1 }"
  - plugin: {dir: <dir>/p}
  - files: {p/main.js: "export default {"}
  - plugin.reload:
    throws: {class: PluginError, code: EXCEPTION}
  - plugin.call: {hook: version}
    gives: {value: 1}
  - files: {p/main.js: "export default { version: () => 2 }"}
  - plugin.reload:
  - plugin.call: {hook: version}
    gives: {value: 2}

a cancel ends one call:
  - plugin: {dir: <probe>, api: {slow: {call: {cancels: true, waits: true}}}}
  - plugin.call: {hook: count}
  - plugin.call: {hook: call, input: [slow]}
    throws: {code: CANCELED}
    hearsSoon: {aborted: [slow]}
  - plugin.call: {hook: count}
    gives: {value: 2}

a download needs consent:
  - plugin:
      dir: <probe>
      tenant: acme
      vault:
        dir: <dir>/vault
        allow: [<server>]
        consent: {when: {agreed: {gives: true}, declined: {gives: false}, vague: {gives: "yes"}}}
  - plugin.call: {hook: call, input: [download, {url: "http://<server>", dest: agreed, reason: to try}]}
    heard: {consent: [{plugin: probe, tenant: acme, url: "http://<server>", dest: agreed, reason: to try}]}
  - plugin.call: {hook: call, input: [readAsset, agreed]}
    gives: {value: {$hex: "737472616e676572"}}
  - plugin.call: {hook: call, input: [download, {url: "http://<server>", dest: declined}]}
    throws: {code: DENIED}
  - plugin.call: {hook: call, input: [download, {url: "http://<server>", dest: vague}]}
    throws: {code: DENIED}
  - plugin.call: {hook: call, input: [download, {url: "http://<other>", dest: agreed, sha256: !repeat ["0", 64]}]}
    throws: {code: DENIED}

a folder for each call:
  - files: {books/a.txt: hi, private.txt: no}
  - plugin: {dir: <probe>, resources: true}
  - plugin.call: {hook: call, input: [readFile, a.txt], resource: <dir>/books}
    gives: {value: {$hex: "6869"}}
  - plugin.call: {hook: call, input: [readFile, ../private.txt], resource: <dir>/books}
    throws: {code: INVALID}
  - plugin.call: {hook: call, input: [readFile, a.txt]}
    throws: {code: UNAVAILABLE}

declarations for authors:
  - pluginDeclarations: {api: *api, resources: true}
    gives: !like '(?s)Gives the note''s text\..*readNote\('
  - pluginDeclarations: {api: *api, resources: true}
    gives: !like listFileNames
  - pluginDeclarations: {api: *api}
    gives: !unlike listFileNames
