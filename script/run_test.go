package script_test

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/guesttest"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

func TestEval(t *testing.T) {
	t.Parallel()
	type report struct {
		ID   int64        `json:"id"`
		Data script.Bytes `json:"data"`
	}
	each(t, []guest.Runtime{guest.Embedded, guest.Python}, func(t *testing.T, rt guest.Runtime) {
		runner := newRunner(t, policy.Default())
		s := sources{js: `return { id: context.id, data: context.data.slice(1) }`, python: "def main(c): return {'id': c['id'], 'data': c['data'][1:]}"}.on(rt)
		s.Context = report{1 << 52, script.Bytes{0, 1, 255}}
		got, _, err := script.Eval[report](t.Context(), runner, s)
		if want := (report{1 << 52, script.Bytes{1, 255}}); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}

		s.Context = map[string]any{"id": "one", "data": script.Bytes{0, 1}}
		got, res, err := script.Eval[report](t.Context(), runner, s)
		wantError(t, res, hutch.ScriptError, 1, "value.id has string in place of int64")
		if err == nil || res.OK || got.Data != nil || !strings.Contains(string(res.Value), `"one"`) {
			t.Errorf("got %v, %v, and a Result with %s", got, err, res.Value)
		}
	})
}

func TestLanguage(t *testing.T) {
	t.Parallel()
	runner := newRunner(t, policy.Default())
	const either = `const f = (n) => n, number = 0; return f<number>(1)`
	for _, c := range []struct {
		script.Script
		value string
	}{
		{script.Script{Source: either}, "false"},
		{script.Script{Source: either, Name: "A.TS"}, "1"},
		{script.Script{Source: either, Language: script.TypeScript}, "1"},
		{script.Script{Source: either, Name: "a.js", Language: script.TypeScript}, "1"},
		{script.Script{Source: either, Name: "a.ts", Language: script.JavaScript}, "false"},
		{script.Script{Source: "#!/bin/sh\nexit 0"}, "null"},
	} {
		wantValue(t, run(t, runner, c.Script), c.value)
	}
}

func TestAShellScriptsStatusIsNoError(t *testing.T) {
	t.Parallel()
	res := run(t, newRunner(t, policy.Default()), script.Script{Name: "a.sh", Source: "cat; exit 3", Context: "<&>"})
	if res.OK || res.ExitCode != 3 || res.Error != nil || res.Stdout != "\"<&>\"\n" {
		t.Errorf("got %+v", res)
	}
}

func TestOneWriterGetsTheConsoleInOrder(t *testing.T) {
	t.Parallel()
	each(t, allRuntimes, func(t *testing.T, rt guest.Runtime) {
		var console strings.Builder
		s := sources{
			js:     `console.log("a"); console.error("b"); console.log("c")`,
			python: "import sys; print('a'); print('b', file=sys.stderr); print('c')",
			shell:  "echo a; echo b >&2; echo c",
		}.on(rt)
		s.Stdout, s.Stderr = &console, &console
		if res := run(t, newRunner(t, policy.Default()), s); console.String() != "a\nb\nc\n" || res.Stdout+res.Stderr != "" {
			t.Errorf("the writer got %q, and the Result %q and %q", &console, res.Stdout, res.Stderr)
		}
	})
}

// This test is not parallel, so that the largest process beneath this one is its script's.
func TestThePoolsRuntimeWasThereBeforeTheScript(t *testing.T) {
	holder := sources{
		js:     `globalThis.held = new Uint8Array(128 << 20).fill(1); console.log("held"); ` + sleep.js,
		python: "held = b'x' * (128 << 20); print('held'); " + sleep.python,
	}
	for _, rt := range withValue { // a shell starts with its script, beneath a guest that was there
		if guesttest.Spared(rt) {
			continue
		}
		t.Run(string(rt), func(t *testing.T) {
			guesttest.Require(t, rt)
			runner, s := newRunner(t, policy.Default(), hutch.WithPool(1)), holder.on(rt)
			for range 20 {
				ctx, cancel := context.WithCancel(t.Context())
				before, ranIn := processes(), 0
				s.Stdout = onOutput(func(string) {
					ranIn = cmp.Or(ranIn, largest(processes()))
					cancel()
				})
				res, _ := script.Run(ctx, runner, s)
				cancel()
				if stat, was := before[ranIn]; was && !stat.Forked && testenv.Dead(ranIn) && !noted(res, "started cold") {
					return
				}
			}
			t.Error("no script ran in a runtime that was started before it")
		})
	}
}

func processes() map[int]procfs.Stat {
	found := map[int]procfs.Stat{}
	for _, pid := range procfs.Descendants(os.Getpid()) {
		found[pid], _ = procfs.StatOf(pid)
	}
	return found
}

func largest(processes map[int]procfs.Stat) (largest int) {
	for pid, stat := range processes {
		if stat.ResidentPages > processes[largest].ResidentPages {
			largest = pid
		}
	}
	return largest
}

func TestThePoolServesOnlyTheLimitsThatARuntimeWasBootedWith(t *testing.T) {
	t.Parallel()
	runner := newRunner(t, policy.Default(), hutch.WithPool(2))
	s := script.Script{Source: `return new Uint8Array(80 << 20).length`}
	wantValue(t, runWarm(t, runner, s), strconv.Itoa(80<<20))
	s.Narrow = &policy.Policy{Limits: policy.Limits{Memory: 64 * policy.MiB}}
	wantError(t, run(t, runner, s), hutch.MemoryLimit, 137, "64MiB")
}

func TestARuntimeBootedForTheCompilerLooksLikeAnyOther(t *testing.T) {
	t.Parallel()
	s := script.Script{Name: "a.ts", Source: `export default Object.keys(process.env).filter((name: string) => /^(HUTCH|GO)/.test(name))`}
	wantValue(t, runWarm(t, newRunner(t, policy.Default(), hutch.WithPool(2)), s), "[]")
}

func TestConcurrentRunsKeepTheirOwnValues(t *testing.T) {
	t.Parallel()
	runner := newRunner(t, policy.Default(), hutch.WithPool(4), hutch.WithCapacity(8, 100))
	shared := script.Script{Source: `console.log(context); return context + Number(process.env.N)`}
	var runs sync.WaitGroup
	for n := range 48 {
		runs.Go(func() {
			s := shared
			s.Context, s.Env = n, []string{"N=" + strconv.Itoa(n)}
			if got, res, err := script.Eval[int](t.Context(), runner, s); got != 2*n || res.Stdout != strconv.Itoa(n)+"\n" {
				t.Errorf("run %d gave %d, %v and printed %q", n, got, err, res.Stdout)
			}
		})
	}
	runs.Wait()
}

// This test is not parallel, since it counts what the whole process holds.
func TestNothingIsLeftBehind(t *testing.T) {
	exercise := func() {
		runner := newRunner(t, policy.Default(), hutch.WithPool(2))
		defer func() { _ = runner.Close() }()
		runtimes := []script.Runtime{script.Embedded}
		if _, err := exec.LookPath("node"); err == nil { // which brings a compiler
			runtimes = append(runtimes, script.Node)
		}
		for _, rt := range runtimes {
			for _, source := range []string{"return 1 as number", "throw 1", "\xff", "console.log(1 as number);" + sleep.js} {
				ctx, cancel := context.WithCancel(t.Context())
				_, _ = script.Run(ctx, runner, script.Script{Source: source, Runtime: rt, Stdout: onOutput(func(string) { cancel() })})
				cancel()
			}
		}
	}
	held := func() [3]int {
		return [3]int{testenv.Descriptors(t), runtime.NumGoroutine(), len(testenv.Descendants())}
	}
	exercise() // the first use opens what a process keeps for good
	before := held()
	exercise()
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		after := held()
		if after[0] <= before[0] && after[1] <= before[1] && after[2] == 0 {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("descriptors, goroutines and processes went from %v to %v", before, after)
		}
	}
}
