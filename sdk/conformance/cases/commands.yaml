output and a status of zero:
  - run: {args: [sh, -c, "echo out; echo err >&2"]}
    gives: {ok: true, exitCode: 0, stdout: "out\n", stderr: "err\n", value: null, error: null, killVerified: true}

another status is no error:
  - run: {args: [sh, -c, exit 3]}
    gives: {ok: false, exitCode: 3, error: null}
  - run: {args: [sh, -c, kill -TERM $$]}
    gives: {ok: false, exitCode: 143, error: null}

a command that is not found:
  - run: {args: [no-such-command]}
    gives: {ok: false, exitCode: 127, error: {code: spawn_failed, message: !like no-such-command}}

no shell reads the arguments:
  - run: {args: [printf, "%s|", "", "a b", "$HOME;`id`", "é\U0001F407\u2028", "-\n"]}
    gives: {stdout: "|a b|$HOME;`id`|é\U0001F407\u2028|-\n|"}

input as text, as bytes, in pieces, or none:
  - run: {args: [cat], stdin: "h\u00e9\n"}
    gives: {ok: true, stdout: "h\u00e9\n"}
  - run: {args: [od, -An, -tx1], stdin: {$hex: 00ff80}}
    gives: {stdout: !like '^\s*00\s+ff\s+80\s*$'}
  - run: {args: [cat], stdin: [one, "", {$hex: c3}, {$hex: a9}, two]}
    gives: {stdout: oneétwo}
  - run: {args: [cat]}
    gives: {ok: true, stdout: ""}

input that is never read:
  - run: {args: ["true"], stdin: [!repeat [x, 300000], !repeat [y, 300000]]}
    gives: {ok: true}

streamed output is exact, and is not kept:
  - run: {args: [sh, -c, 'printf "\000\377\303"; printf "\200" >&2'], stdout: {}, stderr: {}}
    gives: {ok: true, stdout: "", stderr: ""}
    heard: {stdout: 00ffc3, stderr: "80"}

more than a mebibyte in and out:
  - run: {args: [cat], stdin: {$hex: !repeat [00ff0a7f80c3e9, 160000]}, stdout: {}}
    gives: {ok: true}
    heard: {stdout: !repeat [00ff0a7f80c3e9, 160000]}

kept output that is not UTF-8 is still text:
  - run: {args: [printf, 'a\377b']}
    gives: {stdout: "a\uFFFDb"}

the limit on time:
  - run: {args: [sleep, "600"], narrow: {limits: {time: 20ms}}}
    gives: {ok: false, exitCode: 124, error: {code: time_limit}, killVerified: true}
  - run: {args: [sleep, "0.03"]}
    gives: {ok: true}

the limit on output:
  - open: {policy: {limits: {output: 1KiB}}}
  - run: {args: [yes]}
    gives: {exitCode: 137, error: {code: output_limit}, outputTruncated: true, stdout: !repeat ["y\n", 512]}
  - run: {args: [sh, -c, yes | head -n 512]}
    gives: {ok: true, outputTruncated: false, stdout: !repeat ["y\n", 512]}

variables come from the policy and the run, and not from the host:
  - open: {policy: {env: {set: {A: policy, B: policy}}}}
  - run: {args: [sh, -c, 'echo "$A $B $C [$HUTCH_CASES]"'], env: {B: run, C: "x=é"}}
    gives: {stdout: "policy run x=é []\n"}
  - open: {policy: {env: {pass: [HUTCH_CASES]}}}
  - run: {args: [printenv, HUTCH_CASES]}
    gives: {stdout: "of the host\n"}

a secret variable is masked:
  - run: {args: [sh, -c, 'echo "$KEY ${#KEY}"'], secretEnv: {KEY: hunter22}}
    gives: {stdout: "*** 8\n"}
  - run: {args: [printenv, KEY], secretEnv: {KEY: hunter22}, stdout: {}}
    heard: {stdout: 2a2a2a0a}
  - run: {args: [printenv, KEY], env: {KEY: hunter22}}
    gives: {stdout: "hunter22\n"}

files need a grant:
  - files: {data/note: hello}
  - run: {args: [cat, <dir>/data/note]}
    gives: {ok: false, stdout: ""}
  - open: {policy: {files: {read: [<dir>/data]}}}
  - run: {args: [cat, note], dir: <dir>/data}
    gives: {ok: true, stdout: hello}

a warm sandbox is used once:
  - open: {pool: 2}
  - run: &fresh {args: [sh, -c, "ls ~/mark; touch ~/mark"]}
    gives: {ok: true, stdout: ""}
  - run: *fresh
    gives: {ok: true, stdout: ""}

a runner at its capacity:
  - open: {capacity: {live: 1, queued: 0}}
  - session: {}
  - run: {args: ["true"]}
    gives: {exitCode: 125, error: {code: overloaded}}
  - session.close:
  - run: {args: ["true"]}
    gives: {ok: true}

a conversation with a process:
  - spawn: {args: [sh, -c, 'while read word; do echo "<$word>"; done; exit 4']}
  - process.write: "one\n"
  - process.readLine:
    gives: "<one>\n"
  - process.write: "two\n"
  - process.readLine:
    gives: "<two>\n"
  - process.endInput:
  - process.wait:
    gives: {exitCode: 4, error: null}

a signal reaches a process:
  - spawn: {args: [sh, -c, 'trap "exit 7" TERM; echo ready; sleep 600 & wait']}
  - process.readLine:
    gives: "ready\n"
  - process.signal: SIGTERM
  - process.wait:
    gives: {exitCode: 7, error: null}
