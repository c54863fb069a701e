a value from a context:
  - script: {source: return context.a + 1, context: {a: 41}}
    gives: {ok: true, value: 42, error: null}
  - script: {source: return context}
    gives: {ok: true, value: null}

every kind of JSON:
  - script:
      source: return context
      context: &json {no: false, zero: 0, empty: "", none: null, list: [[], {}], half: -0.5, most: 9007199254740991, snake_key: 1, camelKey: 2}
    gives: {value: *json}

a context that is false is still there:
  - script: {source: "return [context]", context: 0}
    gives: {value: [0]}
  - script: {source: "return [context]", context: ""}
    gives: {value: [""]}
  - script: {source: "return [context]", context: false}
    gives: {value: [false]}

odd Unicode:
  - script:
      source: "return [context, context.length, { [context]: 1 }]"
      context: &odd "\uFEFF\0\e\"\\\r\n\x7f\x85\u2028\u2029e\u0301\u202E\U0001F407\uFFFF"
    gives: {value: [*odd, 17, {*odd : 1}]}
  - script: {source: 'return "half \ud83d of a pair"'}
    gives: {value: !like '^half .+ of a pair$'}

keys that mean something to JavaScript are data:
  - script:
      source: return context
      context: &keys {__proto__: {admin: true}, constructor: 1, toJSON: 2, then: 3}
    gives: {value: *keys}

bytes in both directions:
  - script:
      source: "return { given: context.data instanceof Uint8Array, deep: [context.data.reverse(), new Uint8Array()] }"
      context: {data: {$hex: 00fffe}}
    gives: {value: {given: true, deep: [{$hex: feff00}, {$hex: ""}]}}

a value of more than a mebibyte:
  - script: {source: return context, context: &large [!repeat ["aé\U0001F407\U0001F407\U0001F407", 72000]]}
    gives: {value: *large}

TypeScript with a default export:
  - script: {source: "export default ({ n }: { n: number }): number => n * 2", language: typescript, context: {n: 21}}
    gives: {value: 42}

Python:
  - needs: python3
  - script:
      source: "def main(context): return [sum(context['n']), context['data'][::-1]]"
      language: python
      context: {n: [1, 2], data: {$hex: 01ff}}
    gives: {value: [3, {$hex: ff01}]}
  - script: {source: "def main():\n    return 1 / 0\n", name: check.py}
    gives: {error: {code: script_error, thrown: {name: ZeroDivisionError, file: check.py, line: 2}}}

shell:
  - script: {source: 'echo "$MODE $(cat)"; exit 2', language: shell, env: {MODE: test}, context: [1]}
    gives: {exitCode: 2, stdout: "test [1]\n", error: null}

another runtime:
  - needs: node
  - script: {source: "return typeof require('node:fs').statSync", runtime: node}
    gives: {value: function}
  - script: {source: "return typeof require('node:fs').statSync"}
    gives: {error: {code: script_error}}

a script from a file:
  - files: {check.ts: "\uFEFFconst n: number = context;\r\nif (n < 0) throw new Error('negative');\r\nreturn n;\r\n"}
  - script: {file: <dir>/check.ts, context: 1}
    gives: {value: 1}
  - script: {file: <dir>/check.ts, context: -1}
    gives: {error: {thrown: {file: !like check.ts$, line: 2}}}

an error has its place, and the console is kept:
  - script:
      name: check.ts
      source: |
        console.log("first");
        console.error("second");
        throw Object.assign(new RangeError("too far"), { code: "FAR", status: 416 });
    gives:
      ok: false
      exitCode: 1
      console: [{stream: stdout, text: "first\n"}, {stream: stderr, text: "second\n"}]
      error:
        code: script_error
        message: !like too far
        stack: !like check.ts:3
        thrown: {name: RangeError, code: FAR, status: 416, file: check.ts, line: 3}

a mistake of syntax has its place:
  - script: {name: check.js, source: "const a = 1;\nconst = 2;"}
    gives: {error: {code: script_error, thrown: {file: check.js, line: 2, column: 7}}}

a value that JSON would drop:
  - script: {source: "return new Map([[1, 2]])"}
    gives: {value: null, error: {code: script_error, message: !like Map}}

the console is streamed and masked:
  - script: {source: console.log(process.env.KEY), secretEnv: {KEY: hunter22}, stdout: {}}
    gives: {ok: true, stdout: ""}
    heard: {stdout: 2a2a2a0a}

a script that loops is canceled:
  - script: {source: "console.log('looping'); for (;;);", stdout: {cancels: true}}
    gives: {error: {code: canceled}}
  - script: {source: return 1}
    gives: {value: 1}

helper modules:
  - script:
      source: 'import { twice } from "@acme/sdk"; export default twice(4)'
      modules: &sdk {"@acme/sdk": "export const twice = (n: number) => n * 2"}
    gives: {value: 8}
  - script: {source: return twice(5), modules: *sdk, globals: ["@acme/sdk"]}
    gives: {value: 10}
  - script: {source: return twice(5), modules: *sdk}
    gives: {error: {thrown: {name: ReferenceError}}}

packages:
  - files: {deps/node_modules/answer/index.js: module.exports = 42}
  - script: {source: &import 'import answer from "answer"; export default answer', packages: <dir>/deps}
    gives: {value: 42}
  - script: {source: *import}
    gives: {error: {code: script_error, message: !like answer}}

a compiled script runs many times, each afresh:
  - compile:
      source: "globalThis.runs = (globalThis.runs ?? 0) + 1; return [twice(context), runs]"
      modules: *sdk
      globals: ["@acme/sdk"]
    gives: {compiled: true, result: {ok: true}}
  - script: {compiled: true, context: 1}
    gives: {value: [2, 1]}
  - script: {compiled: true, context: 2}
    gives: {value: [4, 1]}

compiling finds a mistake, and runs nothing:
  - compile: {name: check.ts, source: "const a = 1;\nreturn (a"}
    gives: {compiled: false, result: {error: {code: script_error, thrown: {file: check.ts, line: 2}}}}
  - compile: {source: "console.log('ran'); throw new Error('ran')"}
    gives: {compiled: true, result: {ok: true, stdout: ""}}
