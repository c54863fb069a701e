a policy has three layers:
  - files:
      data/note: hello
      policy.yaml: |
        limits: {time: 7s, processes: 50}
        files: {read: [./data]}
        env: {set: {STAGE: "{{ stage }}"}}
  - loadPolicy: &layers
      base: roomy
      policyFile: <dir>/policy.yaml
      policyVars: {stage: test}
      policy: {limits: {time: 9s}}
    gives: {limits: {time: 9s, processes: 50, output: unlimited}, files: {read: [<dir>/data]}}
  - open: *layers
  - run: {args: [sh, -c, "cat <dir>/data/note; echo \" $STAGE\""]}
    gives: {stdout: "hello test\n", sandbox: {requested: {limits: {time: 9s, processes: 50}}}}

a misspelt key is refused:
  - files: {policy.yaml: "limits: {time: 1s}\nnetwrok: {}\n"}
  - loadPolicy: {policyFile: <dir>/policy.yaml}
    throws: {code: invalid, message: !like netwrok, line: 2}
  - open: {policy: {limits: {tiem: 1s}}}
    throws: {code: invalid, message: !like tiem, line: null}

each tenant has a policy:
  - files: {acme/note: for acme, zeta/note: for zeta}
  - open:
      provider:
        when:
          acme: {gives: {files: {read: [<dir>/acme]}}}
          zeta: {gives: {files: {read: [<dir>/zeta]}}}
  - run: {args: [cat, <dir>/acme/note, <dir>/zeta/note], tenant: acme}
    gives: {stdout: for acme}
  - run: {args: [cat, <dir>/acme/note, <dir>/zeta/note], tenant: zeta}
    gives: {stdout: for zeta}
    heard: {provider: [acme, zeta]}

a provider that fails gives the strictest policy:
  - open:
      provider:
        when:
          good: {gives: {network: {allow: [<server>]}}}
          down: {throws: {message: the database is down}}
          wrong: {gives: {network: {allow: [<server>, "not a rule"]}}}
  - script: {source: &fetch "return (await fetch('http://<server>')).text()", tenant: good}
    gives: {value: stranger}
  - script: {source: *fetch, tenant: down}
    gives: &strictest
      ok: false
      sandbox: {requested: {network: {allow: []}}, notes: !includes [{note: !like provider}]}
  - script: {source: *fetch, tenant: wrong}
    gives: *strictest

narrowing takes away:
  - open: {policy: {network: {allow: [<server>]}}}
  - script: {source: *fetch, narrow: {limits: {time: 30s}}}
    gives: {value: stranger, sandbox: {requested: {limits: {time: 30s}}}}
  - script: {source: *fetch, narrow: {network: {allow: []}}}
    gives: {ok: false, sandbox: {requested: {network: {allow: []}}}}

narrowing never adds:
  - open: {policy: {limits: {time: 40s}, network: {allow: [<other>]}}}
  - script: {source: *fetch, narrow: {limits: {time: 1h}, network: {allow: [<server>, <other>]}}}
    gives:
      ok: false
      sandbox:
        requested: {limits: {time: 40s}, network: {allow: [<other>]}}
        notes: !includes [{note: !like 1h}, {note: !like <server>}]
  - script: {source: "return (await fetch('http://<other>')).text()", narrow: {network: {allow: [<server>, <other>]}}}
    gives: {value: stranger}
