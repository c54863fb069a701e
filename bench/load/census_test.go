//go:build linux

// Package load_test puts a Runner under bounded load. It is short by default, and in full with
// `go test ./bench/load -v -timeout 1h -args -full`. Figures are logged, and never asserted.
package load_test

import (
	"flag"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

var (
	full     = flag.Bool("full", false, "run the load at its full size")
	inFlight = flag.Int("checks", 500, "let `N` of the tenants' checks run at once")
)

func size[T any](short, long T) T {
	if *full {
		return long
	}
	return short
}

// census is all that a Runner could leak.
type census struct{ Descriptors, Goroutines, Processes, Mounts, Cgroups, TempFiles int }

func takeCensus(t *testing.T) census {
	mounts, _ := os.ReadFile("/proc/self/mountinfo")
	temp, _ := os.ReadDir(os.TempDir())
	return census{
		Descriptors: testenv.Descriptors(t), Goroutines: runtime.NumGoroutine(), Processes: len(testenv.Descendants()),
		Mounts: strings.Count(string(mounts), "\n"), Cgroups: len(testenv.CgroupsOf(os.Getpid())), TempFiles: len(temp),
	}
}

func heapMiB() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // pools are emptied in two steps
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

// leakFree fails the test unless everything ends where it began. Call it before making a Runner.
func leakFree(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	first := newRunner(t, policy.Default()) // the Go runtime's own descriptors come with its first use
	_, _ = first.Command(t.Context(), "true").Run()
	_ = first.Close()
	before, heap := takeCensus(t), heapMiB()
	t.Cleanup(func() {
		after := takeCensus(t)
		for deadline := time.Now().Add(30 * time.Second); after.exceeds(before) && time.Now().Before(deadline); after = takeCensus(t) {
			time.Sleep(50 * time.Millisecond)
		}
		grown := heapMiB() - heap
		if after.exceeds(before) || grown > 8 {
			t.Errorf("it began with %+v and ends with %+v, and %.1f MiB more heap", before, after, grown)
		}
		t.Logf("before %+v, after %+v; heap %+.1f MiB", before, after, grown)
	})
}

func (c census) exceeds(other census) bool {
	return c.Descriptors > other.Descriptors || c.Goroutines > other.Goroutines || c.Processes > other.Processes || c.Mounts > other.Mounts ||
		c.Cgroups > other.Cgroups || c.TempFiles > other.TempFiles
}

func newRunner(t *testing.T, p policy.Policy, options ...hutch.Option) *hutch.Runner {
	t.Helper()
	runner, err := hutch.New(p, options...)
	testenv.Check(t, err)
	t.Cleanup(func() { _ = runner.Close() })
	return runner
}

// proportionalMiB is the memory of this process and all beneath it.
func proportionalMiB() float64 {
	return testenv.ProportionalMiB(append(procfs.Descendants(os.Getpid()), os.Getpid()))
}
