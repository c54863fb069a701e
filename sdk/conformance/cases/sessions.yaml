commands share a session's files, and others do not:
  - session: {}
    gives: {enforced: {filesystem: true, network: true}, downgrades: []}
  - session.run: {args: [sh, -c, echo kept > ~/note]}
    gives: {ok: true}
  - session.run: &read {args: [sh, -c, cat ~/note]}
    gives: {stdout: "kept\n"}
  - run: *read
    gives: {ok: false, stdout: ""}

a session has its own options:
  - open: {provider: {when: {acme: {gives: {env: {set: {WHO: acme}}}}}}}
  - session: {tenant: acme, narrow: {limits: {output: 2KiB}}, killOffenderOnly: true}
    gives: {requested: {limits: {output: 2KiB}}}
  - session.run: {args: [printenv, WHO]}
    gives: {stdout: "acme\n"}

a session that is refused:
  - open: {capacity: {live: 1, queued: 0}}
  - session: {}
  - session: {}
    throws: {code: overloaded}

a cancel kills all of one command, and no other:
  - session: {}
  - session.spawn: {args: [cat]}
  - session.run:
      args: [sh, -c, "sleep 600 & echo $! > ~/pid; kill -0 $! && echo alive; wait"]
      stdout: {cancels: true}
    gives: {error: {code: canceled}}
  - session.run: {args: [sh, -c, "pid=$(cat ~/pid) && ! kill -0 $pid"]}
    gives: {ok: true}
  - process.write: "still here\n"
  - process.readLine:
    gives: "still here\n"
  - process.endInput:
  - process.wait:
    gives: {ok: true}

closing a session ends its commands:
  - session: {}
  - session.spawn: {args: [sh, -c, "echo ready; sleep 600"]}
  - process.readLine:
    gives: "ready\n"
  - session.close:
  - process.wait:
    gives: {ok: false, error: {code: canceled}}
  - session.close:

dialling a server in a session:
  - needs: python3
  - session: {}
  - session.dial: {port: 8123, send: early}
    throws: {code: unreachable, message: !like refused}
  - session.spawn:
      args:
        - python3
        - -c
        - |
          import socket
          server = socket.create_server(("127.0.0.1", 8123))
          print("listening", flush=True)
          peer, _ = server.accept()
          peer.sendall(peer.makefile("rb").read().upper())
  - process.readLine:
    gives: "listening\n"
  - session.dial: {port: 8123, send: !repeat ["ping ", 100000]}
    gives: !repeat ["PING ", 100000]
  - process.wait:
    gives: {ok: true}
