// Package bench_test compares hutch's start-up with bubblewrap's. See docs/performance.md.
package bench_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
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
	return func() error {
		result, err := runner.Command(b.Context(), "/bin/true").Run()
		if err == nil && (!result.OK || !result.KillVerified || len(result.Sandbox.Downgrades) > 0) {
			return errors.New("the run did not succeed with every layer on")
		}
		return err
	}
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

// cli gives the binary to measure: $HUTCH_BINARY, or a fresh build.
func cli(b *testing.B) string {
	if binary := os.Getenv("HUTCH_BINARY"); binary != "" {
		return binary
	}
	binary := filepath.Join(b.TempDir(), "hutch")
	build := exec.Command("go", "build", "-o", binary, "../cmd/hutch")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	return binary
}

func BenchmarkRunCommand(b *testing.B) {
	binary := cli(b)
	testenv.Compare(b, pause, func() error { return exec.Command(binary, "run", "--", "/bin/true").Run() }, bubblewrap(b, "/bin/true"))
}
