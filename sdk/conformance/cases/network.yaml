# <server> and <other> answer "friend" to the token "open-sesame-1234", and "stranger" to any other.

a secret reaches its host, and the guest has a placeholder:
  - open:
      policy: &secret
        network: {allow: [<server>, <other>]}
        secrets: [{name: TOKEN, hosts: [<server>]}]
  - script:
      source: &whoami |
        const headers = { authorization: `Bearer ${process.env.TOKEN}` };
        const at = async (host) => (await fetch(`http://${host}`, { headers })).text();
        return [await at("<server>"), await at("<other>"), process.env.TOKEN];
      secrets: {TOKEN: open-sesame-1234}
    gives: {value: &friend [friend, stranger, !unlike sesame]}
  - script: {source: *whoami, secrets: {TOKEN: another-token-5678}}
    gives: {value: [stranger, stranger, !unlike another]}

a secret for a command:
  - needs: curl
  - open: {policy: *secret, secrets: {TOKEN: open-sesame-1234}}
  - run: {args: [sh, -c, 'curl -s -H "Authorization: Bearer $TOKEN" http://<server>']}
    gives: {stdout: friend}
  - run: {args: [env]}
    gives: {stdout: !like TOKEN=.}
  - run: {args: [env]}
    gives: !unlike sesame

each tenant has its secrets:
  - open:
      policy: *secret
      resolver:
        when:
          acme: {gives: open-sesame-1234}
          zeta: {gives: another-token-5678}
          down: {throws: {message: the vault is sealed}}
  - script: {source: *whoami, tenant: acme}
    gives: {value: *friend}
    heard: {resolver: [[TOKEN, acme]]}
  - script: {source: *whoami, tenant: zeta}
    gives: {value: [stranger, stranger, !unlike another]}
  - script: {source: *whoami, tenant: nobody}
    gives: {error: {code: spawn_failed, message: !like TOKEN}}
  - script: {source: *whoami, tenant: down}
    gives: {error: {code: spawn_failed, message: !like TOKEN}}

only true answers a question with yes:
  - open: {policy: {network: {allow: [<server>]}}}
  - script:
      <<: &asks
        source: "return fetch('http://<server>').then((answer) => answer.text(), () => 'cut off')"
        narrow: {network: {allow: []}}
      ask: {gives: true}
    gives: {value: stranger}
    heard: {ask: [{host: 127.0.0.1, port: !int <port>}]}
  - script: {<<: *asks, ask: {gives: false}}
    gives: {value: cut off, denials: [{layer: network, target: <server>}]}
  - script: {<<: *asks, ask: {gives: "yes"}}
    gives: {value: cut off}
  - script: {<<: *asks, ask: {throws: {message: nobody is there}}}
    gives: {value: cut off}

nothing beyond the ceiling is asked about:
  - open: {policy: {network: {allow: [<other>]}}}
  - script: {<<: *asks, ask: {gives: true}}
    gives: {value: cut off}
    heard: {ask: []}

an observer hears each decision before the result:
  - open: {policy: {network: {allow: [<server>, <other>]}}}
  - script:
      source: "for (const host of ['<server>', '<other>']) await fetch(`http://${host}`).catch(() => {})"
      narrow: {network: {allow: [<server>]}}
      ask: {gives: false}
      observe: {}
    gives: {ok: true}
    heard: {observe: [{port: !int <port>, allowed: true}, {host: 127.0.0.1, allowed: false, reason: !like .}]}

a session asks once for each port:
  - needs: curl
  - open: {policy: {network: {allow: [<server>]}}}
  - session: {narrow: {network: {allow: []}}, ask: {gives: true}}
  - session.run: &curl {args: [curl, -s, "http://<server>"]}
    gives: {stdout: stranger}
  - session.run: *curl
    gives: {stdout: stranger}
    heard: {ask: [{port: !int <port>}]}
