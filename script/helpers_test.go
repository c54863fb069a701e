package script_test

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/guesttest"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

var (
	javaScript  = []guest.Runtime{guest.Embedded, guest.Node, guest.Bun, guest.Deno}
	withValue   = append(slices.Clone(javaScript), guest.Python)
	withSystem  = withValue[1:] // they can open files and descriptors
	allRuntimes = guesttest.Runtimes
)

var each, tree = guesttest.Each[guest.Runtime], guesttest.Tree

// sources is one script in each language.
type sources struct{ js, python, shell string }

func (s sources) on(rt guest.Runtime) script.Script {
	switch rt {
	case guest.Python:
		return script.Script{Source: s.python, Language: script.Python}
	case guest.Shell:
		return script.Script{Source: s.shell, Language: script.Shell}
	}
	return script.Script{Source: s.js, Runtime: script.Runtime(rt)}
}

func newRunner(t testing.TB, pol policy.Policy, options ...hutch.Option) *hutch.Runner {
	t.Helper()
	runner, err := hutch.New(pol, options...)
	testenv.Check(t, err)
	t.Cleanup(func() { _ = runner.Close() })
	return runner
}

// missed holds each Runner that has noted a cold start.
var missed sync.Map

// run runs a script, and checks what holds for every Result.
func run(t testing.TB, runner *hutch.Runner, s script.Script) *hutch.Result {
	t.Helper()
	res, err := script.Run(t.Context(), runner, s)
	switch {
	case (err == nil) != (res.Error == nil) || err != nil && !errors.Is(err, res.Error):
		t.Fatalf("the error is %v, and the Result's is %v", err, res.Error)
	case res.OK != (res.ExitCode == 0), err != nil && (res.OK || res.Value != nil):
		t.Fatalf("ok is %v, with exit code %d, value %.100s and error %v", res.OK, res.ExitCode, res.Value, err)
	case res.Calls == nil || res.Denials == nil || res.Sandbox.Notes == nil:
		t.Fatalf("a list is null in %+v", res)
	case !res.KillVerified && (err == nil || res.Error.Code != hutch.SpawnFailed):
		t.Fatalf("the script's processes were not seen to die: %v", err)
	case noted(res, "started cold"):
		missed.Store(runner, true)
	}
	return res
}

// runWarm runs a script until the pool has served it. Each miss has the pool boot a runtime, so a Runner
// that has noted no miss cannot have one.
func runWarm(t testing.TB, runner *hutch.Runner, s script.Script) *hutch.Result {
	t.Helper()
	for range 200 {
		if res := run(t, runner, s); !noted(res, "started cold") {
			if _, ok := missed.Load(runner); !ok {
				t.Fatal("the script went past the pool")
			}
			return res
		}
	}
	t.Fatal("the pool never served the script")
	return nil
}

func noted(res *hutch.Result, text string) bool {
	return slices.ContainsFunc(res.Sandbox.Notes, func(n hutch.Note) bool { return strings.Contains(n.Note, text) })
}

func wantValue(t testing.TB, res *hutch.Result, value string) {
	t.Helper()
	if !res.OK || string(res.Value) != value || len(res.Denials) > 0 {
		t.Errorf("got %.300s, exit code %d, error %v, denials %v; want %.300s\n%.2000s", res.Value, res.ExitCode, res.Error, res.Denials, value, res.Stderr)
	}
}

func wantError(t testing.TB, res *hutch.Result, code hutch.Code, exitCode int, message string) {
	t.Helper()
	got := cmp.Or(res.Error, &hutch.Error{})
	if got.Code != code || res.ExitCode != exitCode || !strings.Contains(got.Message, message) {
		t.Fatalf("got %s %d %q, value %.100s; want %s %d %q\n%.2000s", got.Code, res.ExitCode, got.Message, res.Value, code, exitCode, message, res.Stderr)
	}
}

// onOutput is a console that calls a function with whatever is printed.
type onOutput func(text string)

func (f onOutput) Write(data []byte) (int, error) {
	f(string(data))
	return len(data), nil
}
