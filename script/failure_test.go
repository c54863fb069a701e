package script_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

// Each loop and hog ends by itself, in case the sandbox does not end it.
var (
	spin = sources{
		js:     `for (const end = Date.now() + 30e3; Date.now() < end; );`,
		python: "import time\nend = time.time() + 30\nwhile time.time() < end: pass",
	}
	sleep = sources{`await new Promise((r) => setTimeout(r, 30e3))`, "import time; time.sleep(30)", "sleep 30"}
)

// printing has a script print a line first.
func (s sources) printing() sources {
	return sources{"console.log('so far');\n" + s.js, "print('so far')\n" + s.python, "echo so far\n" + s.shell}
}

func TestEachFailureHasItsOwnErrorAndTheConsoleSoFar(t *testing.T) {
	t.Parallel()
	small := policy.Limits{Memory: 96 * policy.MiB}
	cases := []struct {
		name string
		sources
		limits   policy.Limits
		code     hutch.Code
		exitCode int
		message  string
		stack    string
	}{
		{
			name: "exception", sources: sources{js: `  throw new TypeError("boom")`, python: `a = 1 + "boom"`},
			code: hutch.ScriptError, exitCode: 1, message: "TypeError: ", stack: "script:2:",
		},
		{
			name: "unhandled rejection", code: hutch.ScriptError, exitCode: 1, message: "lost", stack: "script:",
			sources: sources{
				js:     `Promise.reject(new Error("lost")); return 1`,
				python: "import asyncio\nasync def f(): raise KeyError('lost')\nasync def main():\n  asyncio.create_task(f())\n  await asyncio.sleep(0.001)",
			},
		},
		{
			name: "never settles", code: hutch.NoResult, exitCode: 1, message: "nothing is left to run",
			sources: sources{js: `await new Promise(() => {})`, python: "import asyncio\nasync def main(): await asyncio.Event().wait()"},
		},
		{
			name: "not JSON", sources: sources{js: `return 1n`, python: "def main(): return {1}"},
			code: hutch.ScriptError, exitCode: 1, message: "value is not JSON",
		},
		{
			name: "early exit", sources: sources{js: `process.exit(0)`, python: "import sys; sys.exit(0)"},
			code: hutch.NoResult, exitCode: 1, message: "exit(0) before it gave a value", stack: "script:2:",
		},
		{
			name: "endless recursion", sources: sources{js: `const f = () => f(); f()`, python: "def main(): main()"},
			code: hutch.ScriptError, exitCode: 1, message: "recursion is too deep", stack: "script:2:",
		},
		{
			name: "endless loop", sources: spin, limits: policy.Limits{CPU: 700 * time.Millisecond},
			code: hutch.CPULimit, exitCode: 124, message: "raise limits.cpu",
		},
		{
			name: "heap hog", limits: small, code: hutch.MemoryLimit, exitCode: 137, message: "96MiB",
			sources: sources{
				js:     `const all = []; for (let i = 0; i < 4000; i++) all.push(new Array(1e4).fill(i + 0.5)); await new Promise((r) => setTimeout(r, 30e3, all))`,
				python: "import time\nkept = [[i] * 10000 for i in range(4000)]\ntime.sleep(30)",
			},
		},
		{
			name: "buffer hog", limits: small, code: hutch.MemoryLimit, exitCode: 137, message: "raise limits.memory",
			sources: sources{
				js:     `const all = []; for (let i = 0; i < 300; i++) all.push(new Uint8Array(1 << 20).fill(1)); await new Promise((r) => setTimeout(r, 30e3, all))`,
				python: "import time\nkept = b'x' * (300 << 20)\ntime.sleep(30)",
			},
		},
		{
			name: "console flood", limits: policy.Limits{Output: 1000}, code: hutch.OutputLimit, exitCode: 137, message: "printed more than",
			sources: sources{js: `console.log("x".repeat(2000)); return 1`, python: "print('x' * 2000)"},
		},
		{
			name: "large value", limits: policy.Limits{Output: 1000}, code: hutch.OutputLimit, exitCode: 137, message: "the script's value",
			sources: sources{js: `return "x".repeat(999)`, python: "def main(): return 'x' * 999"},
		},
	}
	each(t, withValue, func(t *testing.T, rt guest.Runtime) {
		runner := newRunner(t, policy.Default())
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				s := c.printing().on(rt)
				s.Narrow = &policy.Policy{Limits: c.limits}
				res := run(t, runner, s)
				wantError(t, res, c.code, c.exitCode, c.message)
				if !strings.HasPrefix(res.Stdout, "so far\n") || !strings.Contains(res.Error.Stack, c.stack) {
					t.Errorf("stdout is %.100q, and the stack is %q", res.Stdout, res.Error.Stack)
				}
			})
		}
	})
}

func TestAMessageIsNeverEmpty(t *testing.T) {
	t.Parallel()
	runner := newRunner(t, policy.Default())
	for source, message := range map[string]string{`throw ""`: "no message", `throw new Error()`: "Error"} {
		wantError(t, run(t, runner, script.Script{Source: source}), hutch.ScriptError, 1, message)
	}
}

func TestTimeLimit(t *testing.T) {
	t.Parallel()
	each(t, allRuntimes, func(t *testing.T, rt guest.Runtime) {
		runner := newRunner(t, policy.Policy{Limits: policy.Limits{Time: 200 * time.Millisecond}})
		wantError(t, run(t, runner, sleep.on(rt)), hutch.TimeLimit, 124, "ran longer than 200ms; raise limits.time")
	})
}

func TestCancel(t *testing.T) {
	t.Parallel()
	each(t, allRuntimes, func(t *testing.T, rt guest.Runtime) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		s := sleep.printing().on(rt)
		s.Stdout = onOutput(func(string) { cancel() })
		res, err := script.Run(ctx, newRunner(t, policy.Default()), s)
		wantError(t, res, hutch.Canceled, 137, "canceled")
		if !errors.Is(err, context.Canceled) || !res.KillVerified {
			t.Errorf("got %v, with the kill verified: %v", err, res.KillVerified)
		}
	})
}

func TestARuntimeThatDiesSaysHow(t *testing.T) {
	t.Parallel()
	runner := newRunner(t, policy.Default())
	each(t, []guest.Runtime{guest.Python}, func(t *testing.T, rt guest.Runtime) {
		for source, message := range map[string]string{
			"import os; os._exit(3)":                                     "ended before it gave a value (exit status 3)",
			"import os; os.abort()":                                      "(signal: aborted)",
			"import os, time; os.close(3); time.sleep(30)":               "ended before it gave a value",
			"import os; print('Bun has run out of memory'); os._exit(0)": "(exit status 0)",
			// With its end of the bridge in flight, the guest's death does not close that.
			"import os, socket; a, b = socket.socketpair(); socket.send_fds(a, [b'x'], [3, b.fileno()]); os._exit(4)": "(exit status 4)",
		} {
			wantError(t, run(t, runner, sources{python: source}.on(rt)), hutch.NoResult, 1, message)
		}
	})
}

func TestAFailureThatTheSandboxCausedHasAHint(t *testing.T) {
	t.Parallel()
	dir := tree(t, nil)
	each(t, withSystem, func(t *testing.T, rt guest.Runtime) {
		runner := newRunner(t, policy.Policy{Files: policy.Files{Read: []string{dir}}})
		s := sources{js: `require("node:fs").writeFileSync(context, "")`, python: "open(context, 'w')"}.on(rt)
		s.Context = dir + "/out"
		res := run(t, runner, s)
		wantError(t, res, hutch.ScriptError, 1, dir)
		if !slices.ContainsFunc(res.Denials, func(d hutch.Denial) bool { return d.Hint == "--write "+dir }) {
			t.Errorf("the denials are %v, after %v", res.Denials, res.Error)
		}
		s = sources{js: `console.error(context + ": read-only file system")`, python: "print(context + ': read-only file system')"}.on(rt)
		s.Context = dir + "/out"
		wantValue(t, run(t, runner, s), "null")
	})
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	runner, empty := newRunner(t, policy.Default()), tree(t, nil)
	for message, s := range map[string]script.Script{
		`unknown runtime "python"`:   {Runtime: "python"},
		`unknown language "ruby"`:    {Language: "ruby"},
		"Runtime is for JavaScript":  {Name: "a.py", Runtime: script.Node},
		"has no modules or packages": {Language: script.Shell, Packages: empty},
		"install the packages first": {Packages: empty},
		"the context is not JSON":    {Context: func() {}},
		"is not UTF-8":               {Source: "\xff"},
		"the limit is 8388608":       {Source: strings.Repeat(" ", 8<<20+1)},
		"is named like a file":       {Modules: map[string]string{"./a": ""}},
		"is not NAME=VALUE":          {Env: []string{"A"}},
		"printable UTF-8":            {Name: "a\nb"},
	} {
		wantError(t, run(t, runner, s), hutch.SpawnFailed, 125, message)
	}
	s := script.Script{Runtime: script.Deno, Env: []string{"PATH=" + empty}}
	wantError(t, run(t, runner, s), hutch.SpawnFailed, 127, "deno: command not found; put it on PATH, or use Runtime: embedded")
}
