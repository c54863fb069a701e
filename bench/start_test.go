// Package bench_test compares commands in hutch with their peers. bench/run runs every benchmark, and
// docs/performance.md has the figures.
package bench_test

import (
	"errors"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

// pause is long enough for a sandbox to be torn down and the pool to be refilled.
const pause = 40 * time.Millisecond

func newRunner(b *testing.B, p policy.Policy, options ...hutch.Option) *hutch.Runner {
	runner, err := hutch.New(p, options...)
	testenv.Check(b, err)
	b.Cleanup(func() { _ = runner.Close() })
	return runner
}

func library(b *testing.B, pool int) func() error {
	runner := newRunner(b, policy.Default(), hutch.WithPool(pool))
	return func() error { return fullyEnforced(runner.Command(b.Context(), "/bin/true").Run()) }
}

func fullyEnforced(result *hutch.Result, err error) error {
	if err == nil && (!result.OK || !result.KillVerified || len(result.Sandbox.Downgrades) > 0) {
		return errors.New("the run did not succeed with every layer on")
	}
	return err
}

func hutchRun(b *testing.B) func() error {
	return testenv.Command(b, "", testenv.Binary(b, "hutch"), "run", "--", "/bin/true")
}

func BenchmarkWarm(b *testing.B) {
	testenv.MinimalEnvironment(b, "bwrap")
	testenv.Compare(b, pause, library(b, 4), testenv.Bubblewrap(b, "/bin/true"))
}

func BenchmarkCold(b *testing.B) {
	testenv.MinimalEnvironment(b, "bwrap")
	testenv.Compare(b, pause, library(b, 0), testenv.Bubblewrap(b, "/bin/true"))
}

// BenchmarkColdUntilRemoved also times the sandbox's removal, which Run leaves to the background.
func BenchmarkColdUntilRemoved(b *testing.B) {
	testenv.MinimalEnvironment(b, "bwrap")
	runner := newRunner(b, policy.Default())
	testenv.Compare(b, pause, func() error {
		session, err := runner.Open(b.Context())
		if err != nil {
			return err
		}
		return errors.Join(fullyEnforced(session.Command(b.Context(), "/bin/true").Run()), session.Close())
	}, testenv.Bubblewrap(b, "/bin/true"))
}

// BenchmarkColdInLargeHost runs from a process with 2 GiB of heap and 10,000 goroutines.
func BenchmarkColdInLargeHost(b *testing.B) {
	testenv.MinimalEnvironment(b, "bwrap")
	heap := make([]byte, 2<<30)
	for i := 0; i < len(heap); i += os.Getpagesize() {
		heap[i] = 1
	}
	ctx := b.Context()
	for range 10_000 {
		go func() { <-ctx.Done() }()
	}
	testenv.Compare(b, pause, library(b, 0), testenv.Bubblewrap(b, "/bin/true"))
	runtime.KeepAlive(heap)
}

func BenchmarkRunCommand(b *testing.B) {
	testenv.MinimalEnvironment(b, "hutch", "bwrap")
	testenv.Compare(b, pause, hutchRun(b), testenv.Bubblewrap(b, "/bin/true"))
}

// The next two start a shell. Unlike true it could start any program, so it gets the packages' settings.

func BenchmarkColdShell(b *testing.B) {
	testenv.MinimalEnvironment(b, "bwrap")
	runner := newRunner(b, policy.Default())
	testenv.Compare(b, pause, func() error {
		return fullyEnforced(runner.Command(b.Context(), "/bin/sh", "-c", ":").Run())
	}, testenv.Bubblewrap(b, "/bin/sh", "-c", ":"))
}

func BenchmarkRunShell(b *testing.B) {
	testenv.MinimalEnvironment(b, "hutch", "bwrap")
	shell := testenv.Command(b, "", testenv.Binary(b, "hutch"), "run", "--", "/bin/sh", "-c", ":")
	testenv.Compare(b, pause, shell, testenv.Bubblewrap(b, "/bin/sh", "-c", ":"))
}

func BenchmarkWarmBesideBareExec(b *testing.B) {
	testenv.MinimalEnvironment(b)
	testenv.Compare(b, pause, library(b, 4), testenv.Command(b, "", "/bin/true"))
}

func BenchmarkRunCommandBesideSandboxRuntime(b *testing.B) {
	testenv.MinimalEnvironment(b, "hutch", "srt", "bwrap", "socat", "rg", "node")
	settings := b.TempDir() + "/settings.json"
	const nothing = `{"network": {"allowedDomains": [], "deniedDomains": []}, "filesystem": {"denyRead": [], "allowWrite": [], "denyWrite": []}}`
	testenv.Check(b, os.WriteFile(settings, []byte(nothing), 0o644))
	testenv.Compare(b, pause, hutchRun(b), testenv.Command(b, b.TempDir(), "srt", "--settings", settings, "/bin/true"))
}

func BenchmarkRunCommandBesideDockerRun(b *testing.B) {
	testenv.MinimalEnvironment(b, "hutch", "docker")
	host, image := testenv.Docker(b)
	testenv.Compare(b, pause, hutchRun(b), testenv.Command(b, "", "docker", "--host", host, "run", "--rm", "--network", "none", image, "true"))
}
