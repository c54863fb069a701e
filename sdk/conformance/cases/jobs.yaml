a job's output and status:
  - jobs: &hutchd {url: <hutchd>, token: <token>}
  - jobs.run: {request: {id: first, command: [sh, -c, 'cat; printf "\377" >&2; exit 3'], stdin: hi}, stdout: {}, stderr: {}}
    gives: {id: first, exitCode: 3, result: {exitCode: 3, stdout: hi, timedOut: false}}
    heard: {stdout: "6869", stderr: ff}
  - jobs.list: {}
    gives: !includes [{id: first}]
  - jobs.delete: first
  - jobs.get: first
    throws: {code: refused, status: 404}

the token is checked:
  - jobs: {url: <hutchd>, token: not-the-token}
  - jobs.list: {}
    throws: {code: refused, status: 401}

a job is canceled:
  - jobs: *hutchd
  - jobs.submit: {id: slow, command: [sleep, "600"]}
    gives: {id: slow, result: null}
  - jobs.cancel: slow
    gives: {result: {canceled: true}}

a machine keeps files, and an id runs once:
  - jobs: *hutchd
  - machines.create: {id: box}
    gives: {id: box, state: running}
  - machines.upload: {id: box, path: in, data: {$hex: 00ff}}
  - jobs.run: &append {request: {id: once, machine: box, command: [cat in >> out]}}
    gives: {exitCode: 0}
  - jobs.run: *append
    gives: {exitCode: 0}
  - machines.download: {id: box, path: out}
    gives: {$hex: 00ff}
  - machines.get: box
    gives: {state: running}
  - machines.delete: box
  - machines.get: absent
    throws: {code: refused, status: 404}

# Go's client makes each request once, and leaves waiting to its caller.
a client rides out a restart:
  - only: [node, bun, deno, python, asyncio]
  - jobs: *hutchd
  - machines.create: {id: lasting}
  - jobs.submit: {id: long, machine: lasting, command: ["printf 1; until test -e go; do sleep 0.01; done; printf 2"]}
  - restartHutchd:
  - machines.upload: {id: lasting, path: go, data: {$hex: ""}}
  - jobs.wait: {id: long, stdout: {}}
    gives: {exitCode: 0}
    heard: {stdout: "3132"}
  - machines.delete: lasting
