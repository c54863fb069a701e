package script_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

func transcript(res *hutch.Result) string {
	var text strings.Builder
	for _, line := range res.Console {
		text.WriteString(line.Stream + " " + line.Text)
	}
	return text.String()
}

func TestTheConsoleKeepsItsOrder(t *testing.T) {
	t.Parallel()
	chatty := sources{
		js: `for (let i = 0; i < 60; i++) { console.error("e%d", i); if (i % 3) console.log("o%d\nmore", i) } console.warn("last"); throw 1`,
		python: `import sys
for i in range(60):
    print(f"e{i}", file=sys.stderr)
    if i % 3: print(f"o{i}\nmore")
print("last", file=sys.stderr)
raise ValueError()`,
	}
	var want strings.Builder
	for i := range 60 {
		fmt.Fprintf(&want, "stderr e%d\n", i)
		if i%3 > 0 {
			fmt.Fprintf(&want, "stdout o%d\nstdout more\n", i)
		}
	}
	want.WriteString("stderr last\n")
	each(t, withValue, func(t *testing.T, rt guest.Runtime) {
		runner := newRunner(t, policy.Default())
		for _, mode := range []*script.CodeMode{nil, {}} {
			if mode != nil && rt == guest.Python { // which has no sys there
				continue
			}
			s := chatty.on(rt)
			s.CodeMode = mode
			if got := transcript(run(t, runner, s)); got != want.String() {
				t.Errorf("with code mode %v the console is\n%s", mode, got)
			}
		}
	})
}

func TestTheOrderSurvivesASecretOfManyLines(t *testing.T) {
	t.Parallel()
	s := script.Script{
		Source:    `console.log(process.env.KEY); console.error("e1"); console.log("o2"); console.error("e2")`,
		SecretEnv: []string{"KEY=-----BEGIN-----\nc2VjcmV0\n==\n-----END-----"},
	}
	want := strings.Repeat("stdout ***\n", 4) + "stderr e1\nstdout o2\nstderr e2\n"
	if got := transcript(run(t, newRunner(t, policy.Default()), s)); got != want {
		t.Errorf("the console is\n%s", got)
	}
}

func TestTheOrderSurvivesAKill(t *testing.T) {
	t.Parallel()
	pol := policy.Default()
	pol.Limits.CPU = 500 * time.Millisecond
	res := run(t, newRunner(t, pol), script.Script{Source: `console.log(1); console.error(2); console.log(3); process.stdout.write("4"); for (;;);`})
	wantError(t, res, hutch.CPULimit, 124, "")
	if got := transcript(res); got != "stdout 1\nstderr 2\nstdout 3\nstdout 4" {
		t.Errorf("the console is\n%s", got)
	}
}

func TestALongConsoleLosesNothing(t *testing.T) {
	t.Parallel()
	res := run(t, newRunner(t, policy.Default()), script.Script{
		Source: `for (let i = 0; i < 26000; i++) { process.stdout.write("a\nb\nc\n"); process.stderr.write("d\n") }`,
	})
	joined := map[string]*strings.Builder{"stdout": {}, "stderr": {}}
	for _, line := range res.Console {
		joined[line.Stream].WriteString(line.Text)
	}
	if !res.OK || len(res.Console) > 100_002 || joined["stdout"].String() != res.Stdout || joined["stderr"].String() != res.Stderr || len(res.Stderr) != 52000 {
		t.Errorf("%v, with %d lines", res.Error, len(res.Console))
	}
}

func TestAnErrorKeepsItsCodeAndStatus(t *testing.T) {
	t.Parallel()
	throwing := sources{
		js:     `throw Object.assign(new RangeError("no"), { code: "E_GONE", status: 410 })`,
		python: "class RangeError(Exception): code, status = 'E_GONE', 410\nraise RangeError('no')",
	}
	each(t, withValue, func(t *testing.T, rt guest.Runtime) {
		res := run(t, newRunner(t, policy.Default()), throwing.on(rt))
		wantError(t, res, hutch.ScriptError, 1, "no")
		if got := res.Error.Thrown; got.Name != "RangeError" || got.Code != "E_GONE" || got.Status != 410 {
			t.Errorf("got %+v", got)
		}
	})
}
