//go:build linux

package main

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func benchmarkDatabases(b *testing.B, run func(b *testing.B, d *daemon)) {
	b.Run("SQLite", func(b *testing.B) { run(b, newInstallation(b).start()) })
	b.Run("PostgreSQL", func(b *testing.B) {
		run(b, newInstallation(b, "--database="+testenv.StartPostgres(b).NewDatabase(b)).start())
	})
}

// BenchmarkExec is from submit to result, over HTTP, in a running local machine.
func BenchmarkExec(b *testing.B) {
	testenv.MinimalEnvironment(b, "hutchd", "bwrap")
	benchmarkDatabases(b, func(b *testing.B, d *daemon) {
		request := api.ExecRequest{Machine: d.machine(api.MachineRequest{}).ID, Command: []string{"true"}}
		testenv.Compare(b, 50*time.Millisecond, func() error {
			x, err := d.Submit(b.Context(), request, time.Minute)
			if err == nil && x.State != "completed" {
				err = fmt.Errorf("got %+v", x)
			}
			return err
		}, testenv.Bubblewrap(b, "/bin/true"))
	})
}

// residentMiB reads a line of a process's status: RssAnon is the memory that it does not share.
func residentMiB(pid int) (kiB float64) {
	_, rest, _ := strings.Cut(readFile(procOf(pid, "status")), "RssAnon:")
	_, _ = fmt.Sscan(rest, &kiB)
	return kiB / 1024
}

// BenchmarkOutput has a job print 1 GiB to a client, and reports the most that hutchd held in each quarter.
func BenchmarkOutput(b *testing.B) {
	testenv.MinimalEnvironment(b, "hutchd")
	benchmarkDatabases(b, func(b *testing.B, d *daemon) {
		const size = 1 << 30
		b.SetBytes(size)
		meter := &memoryMeter{pid: d.cmd.Process.Pid, part: size / 4}
		for b.Loop() {
			meter.written = 0
			id := d.submit(api.ExecRequest{Command: []string{fmt.Sprint("yes 'a line of a log, about as long as most lines of logs are' | head -c ", size)}}).ID
			if _, err := d.Read(b.Context(), id, &api.Stream{Stdout: meter, Stderr: io.Discard, Follow: true}); err != nil || meter.written != size {
				b.Fatalf("got %d bytes, %v", meter.written, err)
			}
		}
		for quarter, peak := range meter.peaks {
			b.ReportMetric(peak, fmt.Sprintf("MiB-in-quarter-%d", quarter+1))
		}
	})
}

type memoryMeter struct {
	pid, part, written int
	peaks              [4]float64
}

func (m *memoryMeter) Write(data []byte) (int, error) {
	peak := &m.peaks[m.written/m.part]
	*peak, m.written = max(*peak, residentMiB(m.pid)), m.written+len(data)
	return len(data), nil
}

// atOnce has 200 execs running at the same moment, and then checks each one's result.
func atOnce(t testing.TB, i *installation, d *daemon, machine string) {
	var clients sync.WaitGroup
	for n := range 200 {
		clients.Go(func() {
			request := api.ExecRequest{ID: fmt.Sprint("j", n), Machine: machine, Command: []string{fmt.Sprint("echo up; read word; echo $word ", n)}, OpenStdin: true}
			if _, err := d.Submit(t.Context(), request, 0); err != nil {
				t.Error(err)
			}
		})
	}
	clients.Wait()
	for n := range 200 {
		d.awaitOutput(fmt.Sprint("j", n))
	}
	if b, ok := t.(*testing.B); ok {
		b.ReportMetric(residentMiB(d.cmd.Process.Pid), "MiB")
	}
	for n := range 200 {
		d.expect(fmt.Sprintf("POST /v1/execs/j%d/stdin", n), "job\n", 204, "")
	}
	for n := range 200 {
		if x := d.await(fmt.Sprint("j", n)); x.stdout != fmt.Sprintln("up\njob", n) || x.State != "completed" {
			t.Errorf("job %d got %+v", n, x)
		}
	}
	if machine == "" {
		i.awaitNoMachines()
	}
}

func TestTwoHundredExecsAtOnce(t *testing.T) {
	t.Parallel()
	i := newInstallation(t)
	d := i.start()
	atOnce(t, i, d, d.machine(api.MachineRequest{}).ID)
}

// BenchmarkTwoHundredMachines gives each exec a machine of its own.
func BenchmarkTwoHundredMachines(b *testing.B) {
	testenv.MinimalEnvironment(b, "hutchd")
	for b.Loop() {
		i := newInstallation(b)
		atOnce(b, i, i.start(), "")
	}
}
