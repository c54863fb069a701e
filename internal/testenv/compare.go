package testenv

import (
	"os/exec"
	"slices"
	"testing"
	"time"
)

// Bubblewrap gives the command that hutch's start-up is compared with: a sandbox with every namespace,
// and only /usr, /proc, /dev and /tmp in it.
func Bubblewrap(t testing.TB, argv ...string) *exec.Cmd {
	t.Helper()
	return exec.Command(Program(t, "bwrap"), append([]string{
		"--unshare-all", "--ro-bind", "/usr", "/usr", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp",
		"--symlink", "usr/bin", "/bin", "--symlink", "usr/lib", "/lib", "--symlink", "usr/lib64", "/lib64",
	}, argv...)...)
}

// Compare runs ours and the peer's in turn, and reports both medians and their ratio. After each it
// pauses, untimed, so that what one leaves to the background is not charged to the other.
func Compare(b *testing.B, pause time.Duration, ours, peers func() error) {
	b.Helper()
	var times [2][]time.Duration
	for b.Loop() {
		for i, work := range []func() error{ours, peers} {
			time.Sleep(pause)
			began := time.Now()
			if err := work(); err != nil {
				b.Fatal(err)
			}
			times[i] = append(times[i], time.Since(began))
		}
	}
	var medians [2]float64
	for i, list := range times {
		slices.Sort(list)
		medians[i] = list[len(list)/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(medians[0], "ms")
	b.ReportMetric(medians[1], "peer-ms")
	b.ReportMetric(medians[0]/medians[1], "ratio")
}
