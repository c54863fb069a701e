package script_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

// pause is long enough for a sandbox to be torn down, and for the pool to boot another.
const pause = 50 * time.Millisecond

// nodeInBubblewrap is what a script's start is compared with.
func nodeInBubblewrap(b *testing.B) func() error {
	return testenv.Bubblewrap(b, testenv.IdleNode(b)...)
}

func library(b *testing.B, pool int, s script.Script) func() error {
	runner := newRunner(b, policy.Default(), hutch.WithPool(pool))
	if pool > 0 {
		runWarm(b, runner, s)
	}
	return func() error {
		n, res, err := script.Eval[int](b.Context(), runner, s)
		if err == nil && (n != 1 || !res.KillVerified || len(res.Sandbox.Downgrades) > 0) {
			return errors.New("the run did not succeed with every layer on")
		}
		return err
	}
}

func BenchmarkWarm(b *testing.B) {
	testenv.MinimalEnvironment(b, "bwrap", "node")
	testenv.Compare(b, pause, library(b, 4, script.Script{Source: "return 1"}), nodeInBubblewrap(b))
}

func BenchmarkWarmTypeScript(b *testing.B) {
	testenv.MinimalEnvironment(b, "bwrap", "node")
	testenv.Compare(b, pause, library(b, 4, script.Script{Source: "export default 1 as number", Name: "a.ts"}), nodeInBubblewrap(b))
}

func BenchmarkCold(b *testing.B) {
	testenv.MinimalEnvironment(b, "bwrap", "node")
	testenv.Compare(b, pause, library(b, 0, script.Script{Source: "return 1"}), nodeInBubblewrap(b))
}

func BenchmarkScriptCommand(b *testing.B) {
	testenv.MinimalEnvironment(b, "hutch", "bwrap", "node")
	testenv.Compare(b, pause, testenv.Command(b, "", testenv.Binary(b, "hutch"), "script", "-e", "return 1"), nodeInBubblewrap(b))
}

// waiting is a trivial script that says when it has started, and stays to be measured.
const waiting = "console.log(1); await new Promise((r) => setTimeout(r, 30e3))"

// BenchmarkMemory reports the proportional memory of all that a Runner starts for one script.
func BenchmarkMemory(b *testing.B) {
	testenv.MinimalEnvironment(b)
	runner := newRunner(b, policy.Default())
	reportMemory(b, func(ctx context.Context, console onOutput) {
		_, _ = script.Run(ctx, runner, script.Script{Source: waiting, Stdout: console})
	})
}

// BenchmarkScriptCommandMemory reports that of hutch script with all of its processes.
func BenchmarkScriptCommandMemory(b *testing.B) {
	testenv.MinimalEnvironment(b, "hutch")
	binary := testenv.Binary(b, "hutch")
	reportMemory(b, func(ctx context.Context, console onOutput) {
		cmd := exec.CommandContext(ctx, binary, "script", "-e", waiting)
		cmd.Stderr, cmd.Cancel = console, func() error { return cmd.Process.Signal(os.Interrupt) }
		_ = cmd.Run()
	})
}

// reportMemory reports the most that this process's descendants held at the time that run printed "1".
func reportMemory(b *testing.B, run func(context.Context, onOutput)) {
	var most float64
	for b.Loop() {
		ctx, cancel := context.WithCancel(b.Context())
		var total float64
		run(ctx, func(text string) {
			defer cancel()
			if text == "1\n" {
				total = testenv.ProportionalMiB(procfs.Descendants(os.Getpid()))
			}
		})
		cancel()
		if total == 0 {
			b.Fatal("the script did not start, or its processes cannot be read")
		}
		most = max(most, total)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(most, "MiB-PSS")
}

// BenchmarkHeavyComputing is where the embedded runtime loses: a sieve and a sort, beside node.
func BenchmarkHeavyComputing(b *testing.B) {
	testenv.MinimalEnvironment(b, "node")
	const source = `const sieve = new Uint8Array(3e6), primes = []
		for (let i = 2; i < sieve.length; i++) if (!sieve[i]) { primes.push(i * 7919 % 10007); for (let j = 2 * i; j < sieve.length; j += i) sieve[j] = 1 }
		primes.sort((a, b) => a - b); return 1`
	testenv.Compare(b, pause, library(b, 0, script.Script{Source: source}), library(b, 0, script.Script{Source: source, Runtime: script.Node}))
}
