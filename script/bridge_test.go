package script_test

import (
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/policy"
)

const answer = `{"jsonrpc":"2.0","id":1,"result":{"value":"printed"}}` + "\n"

func TestPrintingNeitherForgesNorLosesTheValue(t *testing.T) {
	t.Parallel()
	each(t, withValue, func(t *testing.T, rt guest.Runtime) {
		runner := newRunner(t, policy.Default())
		printer := sources{
			js:     `for (const stream of [process.stdout, process.stderr]) stream.write(context + "\0\x1b{");`,
			python: "import sys\nfor stream in sys.stdout, sys.stderr: stream.write(context + '\\0\\x1b{')\n",
		}
		text := strings.Repeat(answer, 5000)

		s := sources{js: printer.js + `return "returned"`, python: printer.python + "def main(): return 'returned'"}.on(rt)
		s.Context = text
		res := run(t, runner, s)
		wantValue(t, res, `"returned"`)
		if want := text + "\x00\x1b{"; res.Stdout != want || res.Stderr != want {
			t.Errorf("the console has %d and %d bytes, want %d each", len(res.Stdout), len(res.Stderr), len(want))
		}

		s = sources{js: printer.js + `process.exit(0)`, python: printer.python + "sys.exit(0)"}.on(rt)
		s.Context = answer
		wantError(t, run(t, runner, s), hutch.NoResult, 1, "before it gave a value")
	})
}

func TestWhatAScriptLeavesRunningIsKilled(t *testing.T) {
	t.Parallel()
	each(t, allRuntimes[1:], func(t *testing.T, rt guest.Runtime) {
		s := sources{
			js: `require("node:child_process").spawn("sleep", ["100"], { detached: true, stdio: "inherit" })
				process.on("exit", () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100e3)); return null`,
			python: "import os, subprocess, time\nsubprocess.Popen(['sleep', '100'], start_new_session=True)\nos._exit = lambda _: time.sleep(100)",
			shell:  "sleep 100 &",
		}.on(rt)
		wantValue(t, run(t, newRunner(t, policy.Default()), s), "null") // and not the time limit
	})
}

func TestAGuestThatMisusesTheBridgeIsEnded(t *testing.T) {
	t.Parallel()
	writer := sources{
		js: `const { writeSync } = require("node:fs"), data = Buffer.from(context.text.repeat(context.times))
			for (let at = 0, end = Date.now() + 30e3; at < data.length && Date.now() < end; ) try { at += writeSync(3, data, at) } catch {}
			await new Promise((r) => setTimeout(r, 30e3))`,
		python: "import time\ntry: open(3, 'w', closefd=False, buffering=1).write(context['text'] * context['times'])\nfinally: time.sleep(30)",
	}
	const leave = "must leave descriptor 3 alone"
	each(t, []guest.Runtime{guest.Node, guest.Python}, func(t *testing.T, rt guest.Runtime) {
		runner := newRunner(t, policy.Policy{Limits: policy.Limits{Output: 256 * policy.KiB}})
		for _, c := range []struct {
			text     string
			times    int
			code     hutch.Code
			exitCode int
			message  string
		}{
			{"nonsense\n", 1, hutch.NoResult, 1, leave},
			{"x", 1<<20 + 100_000, hutch.NoResult, 1, leave},
			{`{"jsonrpc":"2.0","id":7,"method":"other"}` + "\n", 1, hutch.NoResult, 1, leave},
			{`{"jsonrpc":"2.0","id":1,"result":5}` + "\n", 1, hutch.NoResult, 1, "not a result"},
			{strings.Repeat("[", 1000) + "\n", 1, hutch.ScriptError, 1, "too deep"},
			{strings.Repeat(" ", 99) + "\n", 40_000, hutch.OutputLimit, 137, "descriptor 3"},
			{`{"jsonrpc":"2.0","id":99,"result":1}` + "\n", 100_000, hutch.OutputLimit, 137, "descriptor 3"},
		} {
			s := writer.on(rt)
			s.Context = map[string]any{"text": c.text, "times": c.times}
			wantError(t, run(t, runner, s), c.code, c.exitCode, c.message)
		}
	})
}

func TestOnlyARuntimeThatNeedsACompilerGetsOne(t *testing.T) {
	t.Parallel()
	each(t, []guest.Runtime{guest.Python}, func(t *testing.T, rt guest.Runtime) {
		s := sources{python: `import os, time; os.write(3, b'{"jsonrpc":"2.0","id":1,"method":"compile","params":{}}\n'); time.sleep(30)`}.on(rt)
		wantError(t, run(t, newRunner(t, policy.Default()), s), hutch.NoResult, 1, "does not offer")
	})
}
