# What only the SDKs have, since they drive a process.

a lost process fails what is in flight, and the next call starts another:
  - only: &sdks [node, bun, deno, python, asyncio]
  - open: {provider: {gives: {env: {set: {STAGE: kept}}}}}
  - compile: {source: return process.env.STAGE}
  - plugin: {dir: <probe>, api: {name: {call: {gives: of the load}}}}
  - session: {}
  - script: {source: return t.write(), tools: {t: {write: {call: {kills: true, waits: true}}}}}
    throws: {class: HutchError, code: lost}
    hearsSoon: {aborted: [t.write]}
  - script: {compiled: true}
    gives: {value: kept}
  - plugin.call: {hook: call, input: [name]}
    gives: {value: of the load}
    heard: {t.write: [{}]}
  - session.run: {args: ["true"]}
    throws: {code: lost}

what is closed says so:
  - only: *sdks
  - session: {}
  - session.close:
  - session.run: {args: ["true"]}
    throws: {code: closed}
  - close:
  - run: {args: ["true"]}
    throws: {code: closed}

a misspelt option runs nothing:
  - only: *sdks
  - script: {source: return t.write(), tools: &write {t: {write: {call: {gives: written}}}}, cieling: read}
    throws: {message: !like cieling}
  - script: {source: return t.write(), tools: *write, budget: {cals: 1}}
    throws: {code: invalid, message: !like cals}
  - script: {source: return t.write(), tools: *write, narrow: {network: {alow: []}}}
    throws: {code: invalid, message: !like alow}
    heard: {t.write: []}
  - script: {source: return t.write(), tools: *write}
    gives: {value: written}

a sink that fails ends the run:
  - only: *sdks
  - run: {args: [sh, -c, "echo hi; sleep 600"], stdout: {throws: {message: the disk is full}}}
    throws: {message: !like the disk is full}
  - run: {args: ["true"]}
    gives: {ok: true}

a canceled task waits until its command is dead:
  - only: [asyncio]
  - session: {}
  - session.run: {args: [sh, -c, "sleep 600 & echo $! > ~/pid; echo alive; wait"], stdout: {cancels: true}, asTask: true}
    throws: {class: CancelledError}
  - session.run: {args: [sh, -c, "pid=$(cat ~/pid) && ! kill -0 $pid"]}
    gives: {ok: true}
