//go:build linux

package network_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/island"
	"github.com/hutch-sandbox/hutch/policy"
)

// medians runs each of works by turns, and gives the median of the times that each reports, in ms.
func medians(b *testing.B, works ...func() time.Duration) (ms []float64) {
	times := make([][]time.Duration, len(works))
	for b.Loop() {
		for i, work := range works {
			times[i] = append(times[i], work())
		}
	}
	for _, list := range times {
		slices.Sort(list)
		ms = append(ms, list[len(list)/2].Seconds()*1000)
	}
	b.ReportMetric(0, "ns/op")
	return ms
}

// versus has the same client do the same thing with no sandbox and in one, under a rule for the name.
func versus(b *testing.B, verb, host string, server func(*net.TCPConn)) (directMs, sandboxedMs float64) {
	needs(b)
	address := host + ":" + serve(b, island.IPv4+":0", server)
	p := allowing(host)
	p.Limits.Time = policy.Unlimited
	obeying := func(start func(stdin, stdout *os.File) error, wait func()) func() time.Duration {
		stdin, orders, errIn := os.Pipe()
		answers, stdout, errOut := os.Pipe()
		must(b, errors.Join(errIn, errOut))
		check(b, start(stdin, stdout))
		b.Cleanup(func() {
			_ = orders.Close()
			wait()
			_, _, _ = stdin.Close(), stdout.Close(), answers.Close()
		})
		return func() (took time.Duration) {
			_, errOrder := fmt.Fprintln(orders, verb, address)
			must(b, errors.Join(errOrder, answers.SetDeadline(time.Now().Add(patience))))
			_, err := fmt.Fscanln(answers, &took)
			must(b, err)
			return took
		}
	}
	direct, sandboxed := exec.Command(self, "client", "obey"), newRunner(b, p).Command(b.Context(), self, "client", "obey")
	ms := medians(b,
		obeying(func(stdin, stdout *os.File) error {
			direct.Stdin, direct.Stdout, direct.Stderr = stdin, stdout, os.Stderr
			return direct.Start()
		}, func() { _ = direct.Wait() }),
		obeying(func(stdin, stdout *os.File) error {
			sandboxed.Stdin, sandboxed.Stdout, sandboxed.Stderr = stdin, stdout, os.Stderr
			return sandboxed.Start()
		}, func() { _, _ = sandboxed.Wait() }))
	return ms[0], ms[1]
}

// BenchmarkBulk moves 1 GiB on one connection.
func BenchmarkBulk(b *testing.B) {
	for verb, server := range map[string]func(*net.TCPConn){
		"download": func(conn *net.TCPConn) { _ = pour(conn, make([]byte, bulkChunk)) },
		"upload": func(conn *net.TCPConn) {
			if sink(conn, make([]byte, bulkChunk)) == bulkSize {
				_, _ = io.WriteString(conn, "done")
			}
		},
	} {
		b.Run(verb, func(b *testing.B) {
			direct, sandboxed := versus(b, verb, "api.test", server)
			b.ReportMetric(bulkSize/sandboxed/1000, "MB/s")
			b.ReportMetric(direct/sandboxed, "x-direct-speed")
		})
	}
}

// BenchmarkConnection resolves, connects, exchanges one request and closes.
func BenchmarkConnection(b *testing.B) {
	for name, host := range map[string]string{"name": "api.test", "address": island.IPv4} {
		b.Run(name, func(b *testing.B) {
			direct, sandboxed := versus(b, "exchange", host, echo)
			b.ReportMetric(direct, "direct-ms")
			b.ReportMetric(sandboxed-direct, "added-ms")
		})
	}
}

// BenchmarkStartUp gives what an allow-list adds to a cold run of /bin/true, in units of bubblewrap's whole
// start-up: until the Result, and until the sandbox has been removed, which the CLI waits for.
func BenchmarkStartUp(b *testing.B) {
	timed := func(work func() error) func() time.Duration {
		return func() time.Duration {
			time.Sleep(40 * time.Millisecond) // for what the one before left to the background
			began := time.Now()
			check(b, work())
			return time.Since(began)
		}
	}
	for name, use := range map[string]func(*testing.B, *hutch.Runner) error{
		"result": func(b *testing.B, r *hutch.Runner) error {
			_, err := r.Command(b.Context(), "/bin/true").Run()
			return err
		},
		"removed": func(b *testing.B, r *hutch.Runner) error {
			s, err := r.Open(b.Context())
			if err != nil {
				return err
			}
			_, err = s.Command(b.Context(), "/bin/true").Run()
			return errors.Join(err, s.Close())
		},
	} {
		b.Run(name, func(b *testing.B) {
			needs(b, "bwrap")
			p := policy.Default()
			without := newRunner(b, p)
			p.Network.Allow = []string{"api.test:443", "*.other.test", "localhost:5432"}
			with := newRunner(b, p)
			ms := medians(b, timed(func() error { return use(b, without) }), timed(func() error { return use(b, with) }),
				timed(func() error { return testenv.Bubblewrap(b, "/bin/true").Run() }))
			b.ReportMetric(ms[1]-ms[0], "added-ms")
			b.ReportMetric(ms[2], "bwrap-ms")
			b.ReportMetric((ms[1]-ms[0])/ms[2], "x-bwrap")
		})
	}
}
