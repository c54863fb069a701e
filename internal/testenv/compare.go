package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// minimalMark is the variable by which [Turns] knows that [MinimalEnvironment] was called.
const minimalMark = "HUTCH_TEST_MINIMAL"

// MinimalEnvironment is the first call of a benchmark. Until that ends, this process, and so hutch and every
// peer, has an empty home, one locale, and only the system's folders and those of the programs on PATH.
// What a shell happens to export then slows neither side: NODE_EXTRA_CA_CERTS nearly doubles node's start.
//
// A program that is missing skips the benchmark. "hutch" and "hutchd" are built first, for [Binary].
func MinimalEnvironment(t testing.TB, programs ...string) {
	t.Helper()
	path := []string{"/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"}
	var binaries string
	for _, name := range programs {
		if name == "hutch" || name == "hutchd" {
			binaries = filepath.Dir(Binary(t, name))
			continue
		}
		if dir := filepath.Dir(behindShim(t, name)); !slices.Contains(path, dir) {
			path = slices.Insert(path, 0, dir)
		}
	}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if name != "CI" && name != "TMPDIR" && !strings.HasPrefix(name, "HUTCH_TEST_") {
			t.Setenv(name, "") // so that it is put back
			_ = os.Unsetenv(name)
		}
	}
	t.Setenv("PATH", strings.Join(path, ":"))
	t.Setenv("HOME", t.TempDir())
	t.Setenv("LANG", "C.UTF-8")
	t.Setenv(minimalMark, "1")
	if binaries != "" {
		t.Setenv("HUTCH_TEST_BIN", binaries)
	}
}

// behindShim gives a program's path. For node and python3, that is the binary that a version manager's script would start.
func behindShim(t testing.TB, name string) string {
	t.Helper()
	path := Program(t, name)
	var ask []string
	switch name {
	case "node":
		ask = []string{"--print", "process.execPath"}
	case "python3":
		ask = []string{"-c", "import sys; print(sys.executable)"}
	default:
		return path
	}
	printed, err := exec.Command(path, ask...).Output()
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return strings.TrimSpace(string(printed))
}

// Command gives work that runs a program in dir and collects its output, as hutch's library does. The search
// of PATH is no part of the work.
func Command(t testing.TB, dir, program string, args ...string) func() error {
	t.Helper()
	path := Program(t, program)
	return func() error {
		cmd := exec.Command(path, args...)
		cmd.Dir = dir
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", program, err, output)
		}
		return nil
	}
}

// Bubblewrap gives the work that hutch's start-up is compared with: a sandbox with every namespace,
// and only /usr, /proc, /dev and /tmp in it.
func Bubblewrap(t testing.TB, argv ...string) func() error {
	t.Helper()
	line := InBubblewrap(t, argv...)
	return Command(t, "", line[0], line[1:]...)
}

// InBubblewrap gives the command line of [Bubblewrap].
func InBubblewrap(t testing.TB, argv ...string) []string {
	t.Helper()
	return append([]string{
		Program(t, "bwrap"),
		"--unshare-all", "--ro-bind", "/usr", "/usr", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp",
		"--symlink", "usr/bin", "/bin", "--symlink", "usr/lib", "/lib", "--symlink", "usr/lib64", "/lib64",
	}, argv...)
}

// IdleNode gives the arguments with which bubblewrap starts a node that does nothing: the peer of a script's start.
func IdleNode(t testing.TB) []string {
	t.Helper()
	node, err := filepath.EvalSymlinks(Program(t, "node"))
	Check(t, err)
	if strings.HasPrefix(node, "/usr/") {
		return []string{node, "-e", "1"}
	}
	home := filepath.Dir(filepath.Dir(node))
	return []string{"--ro-bind", home, home, node, "-e", "1"}
}

// A Turn does a benchmark's work once, and says how long it took.
type Turn func() (time.Duration, error)

// Timed gives the Turn that times the whole of work.
func Timed(work func() error) Turn {
	return func() (time.Duration, error) {
		began := time.Now()
		err := work()
		return time.Since(began), err
	}
}

// Turns gives the times of each side, after a round that warms them up. The order is reversed in every other
// round, and an untimed pause comes before each turn, so that no side pays for what another leaves to the background.
func Turns(b *testing.B, pause time.Duration, sides ...Turn) [][]time.Duration {
	b.Helper()
	if os.Getenv(minimalMark) == "" {
		b.Fatal("call testenv.MinimalEnvironment before either side is set up")
	}
	take := func(side int) time.Duration {
		time.Sleep(pause)
		took, err := sides[side]()
		Check(b, err)
		return took
	}
	var order []int
	for side := range sides {
		take(side)
		order = append(order, side)
	}
	times := make([][]time.Duration, len(sides))
	for b.Loop() {
		slices.Reverse(order)
		for _, side := range order {
			times[side] = append(times[side], take(side))
		}
	}
	b.ReportMetric(0, "ns/op")
	return times
}

// Compare times ours and the peer's by [Turns], and reports medians, p99 and the medians' ratio.
func Compare(b *testing.B, pause time.Duration, ours, peers func() error) {
	b.Helper()
	CompareTurns(b, pause, Timed(ours), Timed(peers))
}

// CompareTurns is Compare for sides that time themselves.
func CompareTurns(b *testing.B, pause time.Duration, ours, peers Turn) {
	b.Helper()
	times := Turns(b, pause, ours, peers)
	for i, who := range []string{"", "peer-"} {
		b.ReportMetric(Percentile(times[i], 50), who+"ms")
		b.ReportMetric(Percentile(times[i], 99), who+"p99-ms")
	}
	b.ReportMetric(Percentile(times[0], 50)/Percentile(times[1], 50), "ratio")
}

// CompareRates is Compare for turns that each do so many units of work. It reports median rates and their ratio.
func CompareRates(b *testing.B, pause time.Duration, units float64, unit string, ours, peers Turn) {
	b.Helper()
	times := Turns(b, pause, ours, peers)
	ms, peerMs := Percentile(times[0], 50), Percentile(times[1], 50)
	b.ReportMetric(units/ms*1000, unit+"/s")
	b.ReportMetric(units/peerMs*1000, "peer-"+unit+"/s")
	b.ReportMetric(peerMs/ms, "rate-ratio")
}

// Percentile sorts times, and gives in milliseconds the one that so many in a hundred do not exceed.
func Percentile(times []time.Duration, percent int) float64 {
	slices.Sort(times)
	return times[(len(times)*percent+99)/100-1].Seconds() * 1000
}

// ProportionalMiB sums the memory of processes, in which a page that n processes share counts as an nth.
func ProportionalMiB(pids []int) (mib float64) {
	for _, pid := range pids {
		rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		_, rest, _ := strings.Cut(string(rollup), "\nPss:")
		var kib float64
		_, _ = fmt.Sscan(rest, &kib)
		mib += kib / 1024
	}
	return mib
}
