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

// Compare runs ours and the peer's in turn, and reports medians, p99 and the medians' ratio. After each it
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
	b.ReportMetric(0, "ns/op")
	for i, who := range []string{"", "peer-"} {
		b.ReportMetric(Percentile(times[i], 50), who+"ms")
		b.ReportMetric(Percentile(times[i], 99), who+"p99-ms")
	}
	b.ReportMetric(Percentile(times[0], 50)/Percentile(times[1], 50), "ratio")
}

// Percentile sorts times, and gives in milliseconds the one that so many in a hundred do not exceed.
func Percentile(times []time.Duration, percent int) float64 {
	slices.Sort(times)
	return times[(len(times)*percent+99)/100-1].Seconds() * 1000
}
