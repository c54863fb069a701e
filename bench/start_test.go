// Package bench_test compares commands in hutch with their peers. bench/run runs every benchmark, and
// docs/performance.md has the figures.
package bench_test

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

// pause is long enough for a sandbox to be torn down and the pool to be refilled.
const pause = 40 * time.Millisecond

func library(b *testing.B, pool int) func() error {
	runner, err := hutch.New(policy.Default(), hutch.WithPool(pool))
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = runner.Close() })
	return func() error { return fullyEnforced(runner.Command(b.Context(), "/bin/true").Run()) }
}

func fullyEnforced(result *hutch.Result, err error) error {
	if err == nil && (!result.OK || !result.KillVerified || len(result.Sandbox.Downgrades) > 0) {
		return errors.New("the run did not succeed with every layer on")
	}
	return err
}

func bubblewrap(b *testing.B, argv ...string) func() error {
	return func() error { return testenv.Bubblewrap(b, argv...).Run() }
}

func BenchmarkWarm(b *testing.B) {
	testenv.Compare(b, pause, library(b, 4), bubblewrap(b, "/bin/true"))
}

func BenchmarkCold(b *testing.B) {
	testenv.Compare(b, pause, library(b, 0), bubblewrap(b, "/bin/true"))
}

// BenchmarkColdInLargeHost runs from a process with 2 GiB of heap and 10,000 goroutines.
func BenchmarkColdInLargeHost(b *testing.B) {
	heap := make([]byte, 2<<30)
	for i := 0; i < len(heap); i += os.Getpagesize() {
		heap[i] = 1
	}
	ctx := b.Context()
	for range 10_000 {
		go func() { <-ctx.Done() }()
	}
	testenv.Compare(b, pause, library(b, 0), bubblewrap(b, "/bin/true"))
	runtime.KeepAlive(heap)
}

func BenchmarkRunCommand(b *testing.B) {
	binary := testenv.Binary(b, "hutch")
	testenv.Compare(b, pause, func() error { return exec.Command(binary, "run", "--", "/bin/true").Run() }, bubblewrap(b, "/bin/true"))
}

func BenchmarkWarmBesideBareExec(b *testing.B) {
	testenv.Compare(b, pause, library(b, 4), func() error { return exec.Command("/bin/true").Run() })
}

func BenchmarkRunCommandBesideSandboxRuntime(b *testing.B) {
	binary, srt, settings := testenv.Binary(b, "hutch"), testenv.Program(b, "srt"), b.TempDir()+"/settings.json"
	testenv.Program(b, "socat")
	testenv.Program(b, "rg")
	const nothing = `{"network": {"allowedDomains": [], "deniedDomains": []}, "filesystem": {"denyRead": [], "allowWrite": [], "denyWrite": []}}`
	if err := os.WriteFile(settings, []byte(nothing), 0o644); err != nil {
		b.Fatal(err)
	}
	dir := b.TempDir()
	testenv.Compare(b, pause, func() error { return exec.Command(binary, "run", "--", "/bin/true").Run() }, func() error {
		peer := exec.Command(srt, "--settings", settings, "/bin/true")
		peer.Dir = dir
		return peer.Run()
	})
}

func BenchmarkRunCommandBesideDockerRun(b *testing.B) {
	binary := testenv.Binary(b, "hutch")
	host, image := testenv.Docker(b)
	testenv.Compare(b, pause, func() error { return exec.Command(binary, "run", "--", "/bin/true").Run() }, func() error {
		return exec.Command("docker", "--host", host, "run", "--rm", "--network", "none", image, "true").Run()
	})
}
