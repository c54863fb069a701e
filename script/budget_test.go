package script_test

import (
	"context"
	"encoding/json"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

func TestOneCallTooManyKillsTheRun(t *testing.T) {
	t.Parallel()
	each(t, withValue, func(t *testing.T, rt guest.Runtime) {
		var ran atomic.Int32
		s := sources{
			js:     `await code(t.nope()); for (let i = 1; i < context; i++) await code(t.count()); console.log("done")`,
			python: "def main(n):\n  code(t.nope)\n  for i in range(1, n): code(t.count)\n  print('done')",
		}.in(script.CodeMode{Tools: []script.Tool{tool("count", func(context.Context, json.RawMessage) (any, error) { return ran.Add(1), nil })}}, rt)
		runner := newRunner(t, policy.Default())
		s.Context = 41
		res := run(t, runner, s)
		wantError(t, res, hutch.CallLimit, 137, "more than 40 calls; raise Budget.Calls")
		wantTrace(t, res.Calls, "t.nope:unknown_tool "+strings.Repeat("t.count ", 39)+"t.count:call_limit")
		if ran.Load() != 39 || res.Stdout != "" {
			t.Errorf("the tool ran %d times, and the script printed %q", ran.Load(), res.Stdout)
		}
		s.Context = 40
		wantValue(t, run(t, runner, s), "null")
	})
}

func TestATotalKillsTheRunAndKeepsItsTrace(t *testing.T) {
	t.Parallel()
	runner := newRunner(t, policy.Default())
	for _, c := range []struct {
		source   string
		budget   script.Budget
		code     hutch.Code
		exitCode int
		message  string
	}{
		{`for (let i = 0; i < 3; i++) await sleep(9000)`, script.Budget{Time: 2 * time.Second}, hutch.TimeLimit, 124, "2s"},
		{spin.js, script.Budget{CPU: 300 * time.Millisecond}, hutch.CPULimit, 124, "limits.cpu"},
		{`new Uint8Array(300 << 20)`, script.Budget{}, hutch.MemoryLimit, 137, "256MiB"},
		{`for (let i = 0; i < 5; i++) console.log("x".repeat(1 << 20))`, script.Budget{}, hutch.OutputLimit, 137, "4MiB"},
		{`return "x".repeat(2000)`, script.Budget{Output: 1000}, hutch.OutputLimit, 137, "limits.output"},
	} {
		res := run(t, runner, sources{js: "await t.echo();" + c.source}.in(script.CodeMode{Budget: c.budget, Tools: []script.Tool{tool("echo", echo)}}, guest.Embedded))
		wantError(t, res, c.code, c.exitCode, c.message)
		wantTrace(t, res.Calls, "t.echo")
	}
}

func TestABudgetNeverWidensThePolicy(t *testing.T) {
	t.Parallel()
	runner := newRunner(t, policy.Policy{Limits: policy.Limits{Time: 40 * time.Second, CPU: policy.Unlimited}})
	res := run(t, runner, sources{}.in(script.CodeMode{Budget: script.Budget{Time: time.Hour, Memory: policy.Unlimited}}, guest.Embedded))
	if got := res.Sandbox.Requested.Limits; got.Time != 40*time.Second || got.CPU != time.Minute || got.Memory != 512*policy.MiB || got.Output != 4*policy.MiB {
		t.Errorf("the limits are %+v", got)
	}
}

func TestALongSleepFailsAndNoSleepIsACall(t *testing.T) {
	t.Parallel()
	each(t, embeddedAndPython, func(t *testing.T, rt guest.Runtime) {
		res := run(t, newRunner(t, policy.Default()), sources{
			js:     `return Promise.all([1, -1, 10001, Infinity].map((ms) => code(sleep(ms))))`,
			python: "def main(): return [code(sleep, ms) for ms in (1, -1, 10001, float('inf'))]",
		}.in(script.CodeMode{}, rt))
		wantValue(t, res, `["ok","ok","sleep_limit","sleep_limit"]`)
		wantTrace(t, res.Calls, "")
	})
}

func TestTheConsoleIsCutAndTheRunGoesOn(t *testing.T) {
	t.Parallel()
	each(t, embeddedAndPython, func(t *testing.T, rt guest.Runtime) {
		runner := newRunner(t, policy.Default())
		s := sources{
			js:     `for (let i = 0; i < context[0]; i++) console.log("é".repeat(context[1]))`,
			python: "for i in range(context[0]): print('é' * context[1])",
		}.in(script.CodeMode{}, rt)
		for _, size := range [][2]int{{200, 2000}, {201, 2000}, {200, 2001}} {
			s.Context = size
			res := run(t, runner, s)
			cut := size != [2]int{200, 2000}
			if !res.OK || res.Stdout != strings.Repeat(strings.Repeat("é", 2000)+"\n", 200) || res.OutputTruncated != cut || (len(res.Denials) == 1) != cut {
				t.Errorf("%v: got %v, %d bytes, truncated %v, %v", size, res.Error, len(res.Stdout), res.OutputTruncated, res.Denials)
			}
		}
	})

	var both strings.Builder
	s := sources{js: `console.log("abc"); console.error("def"); console.log("ghi")`}.in(script.CodeMode{Budget: script.Budget{ConsoleLines: 2, LineLength: 2}}, guest.Embedded)
	s.Stdout, s.Stderr = &both, &both
	if res := run(t, newRunner(t, policy.Default()), s); both.String() != "ab\nde\n" || res.Stdout != "" {
		t.Errorf("the writer got %q, and the Result %q", both.String(), res.Stdout)
	}
}

func TestTheConsoleIsCutBetweenCharacters(t *testing.T) {
	t.Parallel()
	runner := newRunner(t, policy.Policy{Limits: policy.Limits{Output: 101}})
	plain := sources{js: `console.log("€".repeat(50))`}
	for _, s := range []script.Script{plain.on(guest.Embedded), plain.in(script.CodeMode{}, guest.Embedded)} {
		res := run(t, runner, s)
		wantError(t, res, hutch.OutputLimit, 137, "limits.output")
		if res.Stdout != strings.Repeat("€", 33) {
			t.Errorf("the console is %q", res.Stdout)
		}
	}
}
