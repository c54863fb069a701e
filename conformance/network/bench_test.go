//go:build linux

package network_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/island"
	"github.com/hutch-sandbox/hutch/policy"
)

// pause is long enough for a sandbox to be torn down.
const pause = 40 * time.Millisecond

// obeying starts a client, and gives the turn in which it does one thing.
func obeying(b *testing.B, order string, start func(stdin, stdout *os.File) error, wait func()) testenv.Turn {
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
		_, errOrder := fmt.Fprintln(orders, order)
		must(b, errOrder, answers.SetDeadline(time.Now().Add(patience)))
		_, err = fmt.Fscanln(answers, &took)
		return took, err
	}
}

// process is obeying, for a client that this process does not put in a sandbox.
func process(b *testing.B, order string, cmd *exec.Cmd) testenv.Turn {
	return obeying(b, order, func(stdin, stdout *os.File) error {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, os.Stderr
		return cmd.Start()
	}, func() { _ = cmd.Wait() })
}

// clients has the same client do the same thing in a sandbox, under a rule for the name, and with none.
func clients(b *testing.B, verb, host string, server func(*net.TCPConn)) (inside, outside testenv.Turn) {
	needs(b)
	testenv.MinimalEnvironment(b)
	order := verb + " " + host + ":" + serve(b, island.IPv4+":0", server)
	p := allowing(host)
	p.Limits.Time = policy.Unlimited
	sandboxed := newRunner(b, p).Command(b.Context(), self, "client", "obey")
	inside = obeying(b, order, func(stdin, stdout *os.File) error {
		sandboxed.Stdin, sandboxed.Stdout, sandboxed.Stderr = stdin, stdout, os.Stderr
		return sandboxed.Start()
	}, func() { _, _ = sandboxed.Wait() })
	return inside, process(b, order, exec.Command(self, "client", "obey"))
}

// tiers is clients for a sandbox of each tier. Each has a host process of its own.
func tiers(b *testing.B, verb, host string, server func(*net.TCPConn)) (landlock, namespaces testenv.Turn) {
	needs(b)
	testenv.MinimalEnvironment(b)
	order := verb + " " + host + ":" + serve(b, island.IPv4+":0", server)
	in := func(tier string, capabilities ...uintptr) testenv.Turn {
		cmd := exec.Command(self, "client", "host", tier, host)
		cmd.SysProcAttr = testenv.SoleUser(1000, capabilities...)
		return process(b, order, cmd)
	}
	return in("Landlock", unix.CAP_SYS_RESOURCE), in("namespaces")
}

// host TIER RULE runs the client that obeys in a sandbox.
func host(tier, rule string) error {
	if tier == "Landlock" {
		if err := testenv.Sysctl("user/max_user_namespaces", "0"); err != nil {
			return err
		}
	}
	r, err := hutch.New(policy.Policy{Limits: policy.Limits{Time: policy.Unlimited}, Network: policy.Network{Allow: []string{rule}}})
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	res, err := r.Command(context.Background(), "true").Run()
	if err != nil || strings.Contains(res.Sandbox.Mechanisms["network"], "namespace") != (tier == "namespaces") {
		return errors.Join(err, errors.New("the sandbox is not held by "+tier))
	}
	cmd := r.Command(context.Background(), self, "client", "obey")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	_, err = cmd.Run()
	return err
}

var bulkServers = map[string]func(*net.TCPConn){
	"download": func(conn *net.TCPConn) { _ = pour(conn, make([]byte, bulkChunk)) },
	"upload": func(conn *net.TCPConn) {
		if sink(conn, make([]byte, bulkChunk)) == bulkSize {
			_, _ = io.WriteString(conn, "done")
		}
	},
}

// BenchmarkBulk moves 1 GiB on one connection.
func BenchmarkBulk(b *testing.B) { bulk(b, clients) }

// BenchmarkTiersBulk has the Landlock tier, with the other as its peer.
func BenchmarkTiersBulk(b *testing.B) { bulk(b, tiers) }

type sides func(b *testing.B, verb, host string, server func(*net.TCPConn)) (ours, peers testenv.Turn)

func bulk(b *testing.B, start sides) {
	for verb, server := range bulkServers {
		b.Run(verb, func(b *testing.B) {
			ours, peers := start(b, verb, "api.test", server)
			testenv.CompareRates(b, pause, bulkSize/1e6, "MB", ours, peers)
		})
	}
}

// BenchmarkConnection resolves, connects, exchanges one request and closes. Its pause keeps the filter's
// closing of one connection out of the direct client's time.
func BenchmarkConnection(b *testing.B) { connection(b, clients, "direct-ms") }

// BenchmarkTiersConnection gives what the Landlock tier adds to the other's time.
func BenchmarkTiersConnection(b *testing.B) { connection(b, tiers, "namespaces-ms") }

func connection(b *testing.B, start sides, baseline string) {
	for name, host := range map[string]string{"name": "api.test", "address": island.IPv4} {
		b.Run(name, func(b *testing.B) {
			ours, peers := start(b, "exchange", host, echo)
			times := testenv.Turns(b, 2*time.Millisecond, ours, peers)
			b.ReportMetric(testenv.Percentile(times[1], 50), baseline)
			b.ReportMetric(testenv.Percentile(times[0], 50)-testenv.Percentile(times[1], 50), "added-ms")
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
