//go:build linux

package network_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/island"
	"github.com/hutch-sandbox/hutch/policy"
)

// pause is long enough for a sandbox to be torn down.
const pause = 40 * time.Millisecond

// clients has the same client do the same thing in a sandbox, under a rule for the name, and with none.
func clients(b *testing.B, verb, host string, server func(*net.TCPConn)) (inside, outside testenv.Turn) {
	needs(b)
	testenv.MinimalEnvironment(b)
	address := host + ":" + serve(b, island.IPv4+":0", server)
	p := allowing(host)
	p.Limits.Time = policy.Unlimited
	obeying := func(start func(stdin, stdout *os.File) error, wait func()) testenv.Turn {
		stdin, orders, errIn := os.Pipe()
		answers, stdout, errOut := os.Pipe()
		must(b, errIn, errOut)
		check(b, start(stdin, stdout))
		b.Cleanup(func() {
			_ = orders.Close()
			wait()
			_, _, _ = stdin.Close(), stdout.Close(), answers.Close()
		})
		return func() (took time.Duration, err error) {
			_, errOrder := fmt.Fprintln(orders, verb, address)
			must(b, errOrder, answers.SetDeadline(time.Now().Add(patience)))
			_, err = fmt.Fscanln(answers, &took)
			return took, err
		}
	}
	direct, sandboxed := exec.Command(self, "client", "obey"), newRunner(b, p).Command(b.Context(), self, "client", "obey")
	outside = obeying(func(stdin, stdout *os.File) error {
		direct.Stdin, direct.Stdout, direct.Stderr = stdin, stdout, os.Stderr
		return direct.Start()
	}, func() { _ = direct.Wait() })
	inside = obeying(func(stdin, stdout *os.File) error {
		sandboxed.Stdin, sandboxed.Stdout, sandboxed.Stderr = stdin, stdout, os.Stderr
		return sandboxed.Start()
	}, func() { _, _ = sandboxed.Wait() })
	return inside, outside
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
			inside, outside := clients(b, verb, "api.test", server)
			testenv.CompareRates(b, pause, bulkSize/1e6, "MB", inside, outside)
		})
	}
}

// BenchmarkConnection resolves, connects, exchanges one request and closes. Its pause keeps the filter's
// closing of one connection out of the direct client's time.
func BenchmarkConnection(b *testing.B) {
	for name, host := range map[string]string{"name": "api.test", "address": island.IPv4} {
		b.Run(name, func(b *testing.B) {
			inside, outside := clients(b, "exchange", host, echo)
			times := testenv.Turns(b, 2*time.Millisecond, inside, outside)
			sandboxed, direct := testenv.Percentile(times[0], 50), testenv.Percentile(times[1], 50)
			b.ReportMetric(direct, "direct-ms")
			b.ReportMetric(sandboxed-direct, "added-ms")
		})
	}
}

// BenchmarkStartUp gives what an allow-list adds to a cold run of /bin/true, in units of bubblewrap's whole
// start-up: until the Result, and until the sandbox has been removed, which the CLI waits for.
func BenchmarkStartUp(b *testing.B) {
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
			needs(b)
			testenv.MinimalEnvironment(b, "bwrap")
			p := policy.Default()
			without := newRunner(b, p)
			p.Network.Allow = []string{"api.test:443", "*.other.test", "localhost:5432"}
			with := newRunner(b, p)
			check(b, use(b, with))
			times := testenv.Turns(b, pause, testenv.Timed(func() error { return use(b, with) }),
				testenv.Timed(func() error { return use(b, without) }), testenv.Timed(testenv.Bubblewrap(b, "/bin/true")))
			added, bwrap := testenv.Percentile(times[0], 50)-testenv.Percentile(times[1], 50), testenv.Percentile(times[2], 50)
			b.ReportMetric(added, "added-ms")
			b.ReportMetric(bwrap, "bwrap-ms")
			b.ReportMetric(added/bwrap, "x-bwrap")
		})
	}
}
