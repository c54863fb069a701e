//go:build linux

package sdk_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// pause is long enough for a sandbox to be torn down, and for the pool to boot another.
const pause = 50 * time.Millisecond

// The options of open.
const (
	pooled = `{"pool": 4}`
	roomy  = `{"base": "roomy"}` // no limit on time or output
)

// A driver is a running program that uses an SDK.
type driver struct {
	pid     int
	asks    io.Writer
	answers *bufio.Reader
}

// eachLanguage runs a benchmark with the driver of each, which opens hutch with those options.
func eachLanguage(b *testing.B, options string, benchmark func(*testing.B, *driver)) {
	for _, language := range [][]string{
		{"typescript", "node", "node.mjs"},
		{"python", "python3", "blocking.py"},
		{"asyncio", "python3", "awaiting.py"},
	} {
		b.Run(language[0], func(b *testing.B) {
			testenv.MinimalEnvironment(b, "hutch", "bwrap", "node", language[1])
			benchmark(b, start(b, exec.Command(language[1], language[2], options)))
		})
	}
}

func start(b *testing.B, cmd *exec.Cmd) *driver {
	cmd.Env = append(os.Environ(), "HUTCH_BIN="+testenv.Binary(b, "hutch"), "PYTHONPATH="+testenv.InTree(b, "sdk/python"))
	cmd.Stderr = os.Stderr
	asks, err := cmd.StdinPipe()
	testenv.Check(b, err)
	answers, err := cmd.StdoutPipe()
	testenv.Check(b, err)
	testenv.Check(b, cmd.Start())
	b.Cleanup(func() { testenv.Check(b, asks.Close(), cmd.Wait()) })
	return &driver{pid: cmd.Process.Pid, asks: asks, answers: bufio.NewReader(answers)}
}

func (d *driver) turn(ask ...any) testenv.Turn {
	return func() (took time.Duration, err error) {
		if err := json.NewEncoder(d.asks).Encode(ask); err != nil {
			return 0, err
		}
		if _, err := fmt.Fscanln(d.answers, &took); err != nil {
			return 0, fmt.Errorf("the driver did not answer %s: %w", ask[0], err)
		}
		return took, nil
	}
}

func BenchmarkWarmRun(b *testing.B) {
	eachLanguage(b, pooled, func(b *testing.B, d *driver) {
		testenv.CompareTurns(b, pause, d.turn("run"), d.turn("spawn", testenv.InBubblewrap(b, "/bin/true")))
	})
}

func BenchmarkWarmScript(b *testing.B) {
	eachLanguage(b, pooled, func(b *testing.B, d *driver) {
		testenv.CompareTurns(b, pause, d.turn("script"), d.turn("spawn", testenv.InBubblewrap(b, testenv.IdleNode(b)...)))
	})
}

// BenchmarkOpen has one start of bubblewrap beside it, for scale.
func BenchmarkOpen(b *testing.B) {
	eachLanguage(b, roomy, func(b *testing.B, d *driver) {
		testenv.CompareTurns(b, pause, d.turn("open"), d.turn("spawn", testenv.InBubblewrap(b, "/bin/true")))
	})
}

// BenchmarkCalls is package script's, with the tool in the driver.
func BenchmarkCalls(b *testing.B) {
	const calls = 10_000
	source, err := os.ReadFile("testdata/calls.js")
	testenv.Check(b, err)
	pingPong := testenv.InTree(b, "script/testdata/pingpong.cjs")
	eachLanguage(b, roomy, func(b *testing.B, d *driver) {
		testenv.CompareRates(b, pause, calls, "calls", d.turn("calls", string(source), calls), func() (took time.Duration, err error) {
			printed, err := exec.Command("node", pingPong, strconv.Itoa(calls)).Output()
			if err == nil {
				_, err = fmt.Sscan(string(printed), &took)
			}
			return took, err
		})
	})
}

func zeros(size int) []string {
	return []string{"/bin/dd", "if=/dev/zero", "bs=64K", fmt.Sprint("count=", size>>16), "status=none"}
}

// BenchmarkOutput has the same command's pipe, with no sandbox, beside it.
func BenchmarkOutput(b *testing.B) {
	const size = 1 << 30
	eachLanguage(b, roomy, func(b *testing.B, d *driver) {
		testenv.CompareRates(b, pause, size/1e6, "MB", d.turn("stream", size, zeros(size)), d.turn("pipe", size, zeros(size)))
	})
}

// BenchmarkOutputMemory reports the peak resident memory of the driver and of its sidecar, after ever larger outputs.
func BenchmarkOutputMemory(b *testing.B) {
	eachLanguage(b, roomy, func(b *testing.B, d *driver) {
		for b.Loop() {
			for _, mib := range []int{1, 128, 1024} {
				_, err := d.turn("stream", mib<<20, zeros(mib<<20))()
				testenv.Check(b, err)
				b.ReportMetric(peakMiB(b, d.pid), fmt.Sprintf("sdk-MiB-after-%04d", mib))
				b.ReportMetric(peakMiB(b, sidecarOf(b, d.pid)), fmt.Sprintf("sidecar-MiB-after-%04d", mib))
			}
		}
		b.ReportMetric(0, "ns/op")
	})
}

func sidecarOf(b *testing.B, parent int) int {
	for _, pid := range procfs.Descendants(parent) {
		if testenv.Runs(pid, testenv.Binary(b, "hutch"), "sidecar") {
			return pid
		}
	}
	b.Fatal("the driver has no sidecar")
	return 0
}

func peakMiB(b *testing.B, pid int) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	testenv.Check(b, err)
	_, rest, _ := strings.Cut(string(status), "\nVmHWM:")
	var kib float64
	_, err = fmt.Sscan(rest, &kib)
	testenv.Check(b, err)
	return kib / 1024
}
