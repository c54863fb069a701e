package script_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

func compile(t testing.TB, runner *hutch.Runner, s script.Script) *script.Compiled {
	t.Helper()
	compiled, res, err := script.Compile(t.Context(), runner, s)
	if err != nil || res.Stdout+res.Stderr != "" {
		t.Fatalf("compiling gave %v, and printed %q", err, res.Stdout+res.Stderr)
	}
	return compiled
}

func TestCompileRunsNothing(t *testing.T) {
	t.Parallel()
	loud := sources{
		js:     `console.log("ran"); export default context`,
		python: "print('ran')\ndef main(context): return context",
		shell:  `echo ran`,
	}
	each(t, allRuntimes, func(t *testing.T, rt guest.Runtime) {
		runner := newRunner(t, policy.Default())
		res := run(t, runner, script.Script{Compiled: compile(t, runner, loud.on(rt)), Context: 7})
		if rt != guest.Shell {
			wantValue(t, res, "7")
		}
		if res.Stdout != "ran\n" {
			t.Errorf("the run printed %q", res.Stdout)
		}
	})
}

func TestCompileSaysWhereAMistakeIs(t *testing.T) {
	t.Parallel()
	broken := sources{js: "console.log(1)\nlet a = (;", python: "print(1)\na = (;", shell: "echo 1\nfi"}
	each(t, allRuntimes, func(t *testing.T, rt guest.Runtime) {
		s := broken.on(rt)
		s.Name = "mine"
		compiled, res, _ := script.Compile(t.Context(), newRunner(t, policy.Default()), s)
		wantError(t, res, hutch.ScriptError, 1, "")
		if at := res.Error.Thrown; compiled != nil || res.Stdout != "" || at.File != "mine" || at.Line != 2 {
			t.Errorf("the mistake is at %+v, and the script printed %q", at, res.Stdout)
		}
	})
}

func TestCompileFindsWhatARunWould(t *testing.T) {
	t.Parallel()
	runner := newRunner(t, policy.Default())
	for source, message := range map[string]string{
		`import "missing"`:              `cannot import "missing"`,
		`import { b } from "sdk"; b()`:  "No matching export",
		`import fs from "fs"; fs.read`:  "only those that compute",
		`export default /(?<a>.)(?<a>/`: "SyntaxError",
	} {
		_, res, _ := script.Compile(t.Context(), runner, script.Script{Source: source, Modules: map[string]string{"sdk": "export const a = 1"}})
		wantError(t, res, hutch.ScriptError, 1, message)
	}
	compile(t, runner, script.Script{Source: `} : 0; console.log("ran"); 1 ? function () {`})
	// The engine takes this, and the compiler would not.
	sloppy := compile(t, runner, script.Script{Source: "with ({ a: 010 }) return a"})
	wantValue(t, run(t, runner, script.Script{Compiled: sloppy}), "8")
}

func TestACompiledScriptHoldsItsImports(t *testing.T) {
	t.Parallel()
	dir := tree(t, map[string]string{
		"node_modules/count/index.js": "let n = 0;\nexports.next = function next(by) {\n  if (!by) throw new RangeError('by what?');\n  return (n += by);\n};",
	})
	runner := newRunner(t, policy.Default(), hutch.WithPool(2))
	compiled := compile(t, runner, script.Script{Name: "sum.ts", Packages: dir, Source: `import { next } from "count";
export default (by: number) => by < 0 ? String(next).includes("by what?") : next(by);`})
	testenv.Check(t, os.RemoveAll(filepath.Join(dir, "node_modules/count")))

	var runs sync.WaitGroup
	for by := 1; by <= 4; by++ { // no run sees another's count
		runs.Go(func() { wantValue(t, run(t, runner, script.Script{Compiled: compiled, Context: by}), strconv.Itoa(by)) })
	}
	runs.Wait()
	wantValue(t, runWarm(t, runner, script.Script{Compiled: compiled, Context: -1}), "true")

	res := run(t, runner, script.Script{Compiled: compiled, Context: 0})
	want := fmt.Sprintf("RangeError: by what?\n    at next (%s/node_modules/count/index.js:3:18)\n    at default (sum.ts:2:77)", dir)
	wantError(t, res, hutch.ScriptError, 1, "by what?")
	if res.Error.Stack != want {
		t.Errorf("the stack is\n%s\nwant\n%s", res.Error.Stack, want)
	}
}

func TestACompiledScriptIsUsedAsItWasMade(t *testing.T) {
	t.Parallel()
	runner := newRunner(t, policy.Default())
	mode := &script.CodeMode{Tools: []script.Tool{tool("echo", echo)}}
	const source = "export default await t.echo({ a: 1 as number })"
	open, sealed := compile(t, runner, script.Script{Source: source}), compile(t, runner, script.Script{Source: source, CodeMode: mode})

	wantValue(t, run(t, runner, script.Script{Compiled: sealed, CodeMode: mode}), `{"a":1}`)
	wantValue(t, run(t, runner, script.Script{Compiled: open, Functions: &script.Functions{Tools: mode.Tools}}), `{"a":1}`)
	wantError(t, run(t, runner, script.Script{Compiled: open, CodeMode: mode}), hutch.SpawnFailed, 125, "compiled with a CodeMode")
	wantError(t, run(t, runner, script.Script{Compiled: open, Source: "return 1"}), hutch.SpawnFailed, 125, "leave them empty")
	wantError(t, run(t, runner, script.Script{Compiled: new(script.Compiled)}), hutch.SpawnFailed, 125, "come from Compile")
}

func TestAPackageMayImportWhatItDoesNotUse(t *testing.T) {
	t.Parallel()
	dir := tree(t, map[string]string{
		"node_modules/old/index.js": `const fs = require("fs");
			let http; try { http = require("http") } catch {}
			module.exports = { sum: (a, b) => a + b + typeof http, read: () => fs.promises.readFile("a") }`,
		"node_modules/new/index.js": `import { isMainThread } from "node:worker_threads"; import { Agent } from "https"; class Mine extends Agent {}
			export const one = 1, line = () => "a" + isMainThread, agent = () => new Mine()`,
	})
	runner := newRunner(t, policy.Default())
	const imports = `import old from "old"; import { one, line, agent } from "new"; export default `
	wantValue(t, run(t, runner, script.Script{Packages: dir, Source: imports + "old.sum(one, 2)"}), `"3undefined"`)
	for use, module := range map[string]string{"old.read()": "fs", "line()": "node:worker_threads", "agent()": "https"} {
		wantError(t, run(t, runner, script.Script{Packages: dir, Source: imports + use}), hutch.ScriptError, 1, `cannot import "`+module)
	}
}

func TestAModulesExportsCanBeGlobals(t *testing.T) {
	t.Parallel()
	each(t, withValue, func(t *testing.T, rt guest.Runtime) {
		s := sources{js: `return [twice(2), typeof other]`, python: `def main(): return [twice(2), "string" if "other" in globals() else "undefined"]`}.on(rt)
		s.Modules = map[string]string{"sdk": "export const twice = (n: number) => n * 2; export const crypto = 1; export default 1", "more": "export const other = ''"}
		if rt == guest.Python {
			s.Modules = map[string]string{"sdk": "def twice(n): return n * 2", "more": "other = ''"}
		}
		s.Globals = []string{"sdk"}
		runner := newRunner(t, policy.Default())
		wantValue(t, run(t, runner, s), `[4,"undefined"]`)
		s.CodeMode = new(script.CodeMode)
		if rt != guest.Python {
			wantValue(t, run(t, runner, s), `[4,"undefined"]`)
		}
		s.Globals = []string{"absent"}
		wantError(t, run(t, runner, s), hutch.SpawnFailed, 125, "no helper module")
	})
}

func TestFunctionsGoWithFetchAndVariables(t *testing.T) {
	t.Parallel()
	check := sources{
		js: `const text = await (await fetch(context)).text()
			await tools.fetch.put({ value: text }); return kv.put({ value: process.env.MODE })`,
		python: `import os, urllib.request
def main(url):
    tools.fetch.put(value=urllib.request.urlopen(url).read().decode())
    return kv.put(value=os.environ["MODE"])`,
	}
	each(t, withValue, func(t *testing.T, rt guest.Runtime) {
		server, _ := counted(t)
		var stored []string
		put := func(_ context.Context, args json.RawMessage) (any, error) {
			stored = append(stored, string(args))
			return len(stored), nil
		}
		s := check.on(rt)
		s.Context, s.Env = "http://"+localhost(server), []string{"MODE=test"}
		s.Functions = &script.Functions{Tools: []script.Tool{{Namespace: "kv", Name: "put", Call: put}, {Namespace: "fetch", Name: "put", Call: put}}}
		runner := newRunner(t, allowing(localhost(server)))
		res := run(t, runner, s)
		wantValue(t, res, "2")
		if fmt.Sprint(stored) != `[{"value":"served"} {"value":"test"}]` || len(res.Calls) != 2 {
			t.Errorf("the host got %s, in the calls %+v", stored, res.Calls)
		}
		s.Functions.Budget.Calls = 1
		wantError(t, run(t, runner, s), hutch.CallLimit, 137, "more than 1 calls")
	})
}

func TestFunctionsThatCannotBeOffered(t *testing.T) {
	t.Parallel()
	runner := newRunner(t, policy.Default())
	for message, s := range map[string]script.Script{
		"not both":          {Functions: new(script.Functions), CodeMode: new(script.CodeMode)},
		"a shell script":    {Functions: new(script.Functions), Language: script.Shell},
		"bounds only calls": {Functions: &script.Functions{Budget: script.Budget{Memory: policy.GiB}}},
	} {
		wantError(t, run(t, runner, s), hutch.SpawnFailed, 125, message)
	}
}
