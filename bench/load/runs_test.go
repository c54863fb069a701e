//go:build linux

package load_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

type onOutput func()

func (f onOutput) Write(data []byte) (int, error) {
	f()
	return len(data), nil
}

func TestManyAtOnce(t *testing.T) {
	leakFree(t)
	for _, count := range size([]int{100}, []int{50, 50, 200, 500}) {
		runner, began := newRunner(t, policy.Roomy()), time.Now()
		var started, ended sync.WaitGroup
		gate, opener, _ := os.Pipe()
		started.Add(count)
		for n := range count {
			ended.Go(func() {
				up := sync.OnceFunc(started.Done)
				defer up()
				cmd := runner.Command(t.Context(), "sh", "-c", fmt.Sprint("echo; read _; exit ", n%100))
				cmd.Stdin, cmd.Stdout = struct{ io.Reader }{gate}, onOutput(up)
				if result, err := cmd.Run(); err != nil || result.ExitCode != n%100 || !result.KillVerified {
					t.Errorf("run %d: got %d, %v", n, result.ExitCode, err)
				}
			})
		}
		started.Wait()
		took := time.Since(began)
		if processes := len(testenv.Descendants()); processes < 2*count {
			t.Errorf("%d sandboxes have only %d processes", count, processes)
		}
		memory := proportionalMiB()
		began = time.Now()
		_ = opener.Close()
		ended.Wait()
		_, _ = runner.Close(), gate.Close()
		t.Logf("%d at once: %.2f ms and %.2f MiB for each", count, (took+time.Since(began)).Seconds()*1000/float64(count), memory/float64(count))
	}
}

// Each probe is bounded, and so harmless without the sandbox.
func TestEveryRunOfAMixGetsItsVerdict(t *testing.T) {
	kinds := []struct {
		script string
		limits policy.Limits
		code   hutch.Code
		status int
	}{
		{"exit 0", policy.Limits{}, "", 0},
		{"exit 3", policy.Limits{}, "", 3},
		{"sleep 20 & sleep 20", policy.Limits{Time: 10 * time.Millisecond}, hutch.TimeLimit, 124},
		{"dd if=/dev/zero of=/dev/null bs=64M count=2000", policy.Limits{Memory: 8 * policy.MiB}, hutch.MemoryLimit, 137},
		{"head -c 64M /dev/zero", policy.Limits{Output: 256 * policy.KiB}, hutch.OutputLimit, 137},
		{"echo; sleep 20", policy.Limits{}, hutch.Canceled, 137},
	}
	leakFree(t)
	runner, random, runs := newRunner(t, policy.Default(), hutch.WithPool(4)), rand.New(rand.NewPCG(1, 2)), size(300, 20_000)
	began := time.Now()
	for n := 1; n <= runs; n++ {
		kind := kinds[random.IntN(len(kinds))]
		ctx, cancel := context.WithCancel(t.Context())
		cmd := runner.Command(ctx, "sh", "-c", kind.script)
		cmd.Narrow = &policy.Policy{Limits: kind.limits}
		if kind.code == hutch.Canceled {
			cmd.Stdout = onOutput(cancel)
		}
		result, _ := cmd.Run()
		cancel()
		var code hutch.Code
		if result.Error != nil {
			code = result.Error.Code
		}
		if code != kind.code || result.ExitCode != kind.status || !result.KillVerified {
			t.Fatalf("run %d, %s: got %d, %v, verified %v", n, kind.script, result.ExitCode, result.Error, result.KillVerified)
		}
		if quarter := runs / 4; n%quarter == 0 {
			t.Logf("to run %d: %.2f ms for each, heap %.1f MiB", n, time.Since(began).Seconds()*1000/float64(quarter), heapMiB())
			began = time.Now()
		}
	}
}

func TestAHogDoesNotKeepOthersFromTheirDeadlines(t *testing.T) {
	leakFree(t)
	runner := newRunner(t, policy.Default())
	ctx, cancel := context.WithCancel(t.Context())
	hog, spinning := runner.Command(ctx, "sh", "-c", `for i in $(seq 64); do timeout 50 sh -c 'while :; do :; done' & done; echo; wait`), make(chan struct{})
	hog.Stdout = onOutput(sync.OnceFunc(func() { close(spinning) }))
	testenv.Check(t, hog.Start())
	<-spinning
	const limit = 50 * time.Millisecond
	var late []time.Duration
	for range size(5, 100) {
		cmd := runner.Command(t.Context(), "sleep", "20")
		cmd.Narrow = &policy.Policy{Limits: policy.Limits{Time: limit}}
		result, _ := cmd.Run()
		late = append(late, time.Duration(result.Usage.WallMs)*time.Millisecond-limit)
		if result.Error == nil || result.Error.Code != hutch.TimeLimit {
			t.Errorf("got %v", result.Error)
		}
	}
	cancel()
	if result, _ := hog.Wait(); result.Error == nil || result.Error.Code != hutch.Canceled || !result.KillVerified {
		t.Errorf("the hog did not last: %v", result.Error)
	}
	t.Logf("beside 64 spinning processes, runs were dead %.0f ms after their deadline, and at p99 %.0f ms", testenv.Percentile(late, 50), testenv.Percentile(late, 99))
}
