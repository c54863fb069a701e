//go:build linux

package network_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/island"
	"github.com/hutch-sandbox/hutch/policy"
)

func in(t testing.TB, s *hutch.Session, argv ...string) outcome {
	t.Helper()
	return finish(t, s.Command(t.Context(), argv[0], argv[1:]...))
}

// narrowed asks for those rules only, which may be none.
func narrowed(rules ...string) *policy.Policy {
	return &policy.Policy{Network: policy.Network{Allow: append([]string{}, rules...)}}
}

func TestDenialsInASession(t *testing.T) {
	t.Parallel()
	needs(t, "curl")
	for _, rules := range []string{"", "api.test"} {
		s := open(t, newRunner(t, allowing(rules)), hutch.SessionOptions{})
		in(t, s, curl("a.test", "a.test", "b.test")...).refused("a.test --allow-net a.test", "b.test --allow-net b.test")
		in(t, s, "true").prints("")
		in(t, s, curl("a.test")...).refused("a.test --allow-net a.test")
	}
}

// journal collects what a hook is told.
type journal struct {
	sync.Mutex
	lines []string
}

func (j *journal) add(d hutch.NetworkDecision) {
	j.Lock()
	defer j.Unlock()
	j.lines = append(j.lines, fmt.Sprint(d.Host, ":", d.Port, " ", d.Allowed))
}

func (j *journal) is(t *testing.T, want ...string) {
	t.Helper()
	j.Lock()
	defer j.Unlock()
	if got := slices.Compact(j.lines); !slices.Equal(got, want) {
		t.Errorf("the hook was told %q, want %q", got, want)
	}
	j.lines = nil
}

func TestAskWithinTheCeiling(t *testing.T) {
	t.Parallel()
	needs(t, "curl")
	p := allowing("*.test:80")
	p.Network.Deny = []string{"denied.test"}
	var asked, observed journal
	s := open(t, newRunner(t, p), hutch.SessionOptions{Narrow: narrowed(), Observe: observed.add, Ask: func(_ context.Context, q hutch.NetworkDecision) bool {
		asked.add(q)
		if q.Host == "panic.test" {
			panic("in the hook")
		}
		return q.Host != "no.test"
	}})
	in(t, s, curl("yes.test")...).prints("stranger")
	asked.is(t, "yes.test:80 false")
	in(t, s, curl("yes.test")...).prints("stranger")
	in(t, s, curl("yes.test:443")...).refused("yes.test:443 --allow-net yes.test:443")
	in(t, s, curl("denied.test")...).refused("denied.test")
	asked.is(t)
	observed.is(t, "yes.test:80 true", "yes.test:443 false", "denied.test:0 false")
	in(t, s, curl("no.test", "panic.test")...).refused("no.test:80 --allow-net no.test:80", "panic.test:80 --allow-net panic.test:80")
	asked.is(t, "no.test:80 false", "panic.test:80 false")

	s = open(t, newRunner(t, allowing("")), hutch.SessionOptions{Ask: func(context.Context, hutch.NetworkDecision) bool { return true }})
	in(t, s, curl("yes.test")...).refused("yes.test --allow-net yes.test")
}

func TestAskEndsWithTheRun(t *testing.T) {
	t.Parallel()
	needs(t, "curl")
	type key struct{}
	ctx, cancel := context.WithCancel(context.WithValue(t.Context(), key{}, "tenant"))
	defer cancel()
	r := newRunner(t, allowing("api.test"))
	cmd := r.Command(ctx, "curl", "api.test")
	var value any
	cmd.Narrow, cmd.Ask = narrowed(), func(ctx context.Context, _ hutch.NetworkDecision) bool {
		cancel()
		<-ctx.Done()
		value = ctx.Value(key{})
		return false
	}
	_, err := cmd.Run()
	if !errors.Is(err, context.Canceled) {
		check(t, errors.Join(err, errors.New("the run was not canceled")))
	}
	must(t, r.Close())
	if value != "tenant" {
		t.Errorf("the hook's context had %v", value)
	}
}

func dialed(ctx context.Context, s *hutch.Session, address, want string) error {
	conn, err := s.Dial(ctx, "tcp", address)
	if err != nil {
		return err
	}
	heard, err := io.ReadAll(conn)
	if string(heard) != want {
		err = fmt.Errorf("heard %q (%v), want %q", heard, err, want)
	}
	return errors.Join(err, conn.Close())
}

func TestDial(t *testing.T) {
	t.Parallel()
	needs(t)
	port := serve(t, "127.0.0.1:0", saying("the host"))
	address := "localhost:" + port
	for _, rules := range []string{"", "api.test", address} {
		s := open(t, newRunner(t, allowing(rules)), hutch.SessionOptions{})
		if _, err := s.Dial(t.Context(), "tcp", address); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Fatalf("with %q and no server: %v", rules, err)
		}
		must(t, s.Command(t.Context(), self, "client", "listen", "127.0.0.1:"+port).Start())
		eventually(t, func() error { return dialed(t.Context(), s, address, "the guest") })
		if rules == address {
			in(t, s, goClient("hear", address)...).prints("the host")
			for range 1100 { // more than a process has descriptors by default
				must(t, dialed(t.Context(), s, address, "the guest"))
			}
		} else {
			in(t, s, goClient("hear", address)...).prints("the guest")
		}
		for _, bad := range []string{"api.test:80", island.IPv4 + ":80", "localhost", "localhost:65536"} {
			if _, err := s.Dial(t.Context(), "tcp", bad); err == nil {
				t.Errorf("dialed %s", bad)
			}
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := dialed(ctx, s, address, ""); !errors.Is(err, context.Canceled) {
			t.Errorf("after a cancel: %v", err)
		}
		must(t, s.Close())
		if _, err := s.Dial(t.Context(), "tcp", address); err == nil {
			t.Error("dialed after Close")
		}
	}
}

// Sandboxes that were built ahead get each run's own rules, answers and secrets.
func TestPoolKeepsTenantsApart(t *testing.T) {
	t.Parallel()
	needs(t, "curl")
	r := newRunner(t, withSecret("api.test other.test", "api.test"), hutch.WithPool(2))
	warm := func(options hutch.SessionOptions, script string) (o outcome) {
		t.Helper()
		eventually(t, func() error {
			_, warm := testenv.StartedWarm(func(prelude string) string {
				cmd := r.Command(t.Context(), "sh", "-c", prelude+script)
				cmd.SessionOptions = options
				o = finish(t, cmd)
				return o.Stderr
			})
			if !warm {
				return errors.New("the pool never had a sandbox ready")
			}
			return nil
		})
		return o
	}
	const fetch = `curl -sS -H "Authorization: Bearer $TOKEN" https://api.test && echo $TOKEN && sed -n 2,8p $SSL_CERT_FILE`
	first := warm(hutch.SessionOptions{Narrow: narrowed("api.test")}, fetch).prints("friend")
	placeholder := strings.Split(first.Stdout, "\n")[1]
	second := warm(hutch.SessionOptions{Secrets: map[string]string{"TOKEN": "another tenant's"}}, fetch).prints("stranger")
	if strings.Contains(second.Stdout, placeholder) || strings.Contains(second.Stdout, strings.Split(first.Stdout, "\n")[2]) {
		t.Errorf("a placeholder or an authority was used twice:\n%v\n%v", first, second)
	}
	warm(hutch.SessionOptions{}, "TOKEN="+placeholder+"; "+fetch).prints("stranger")

	yes := func(context.Context, hutch.NetworkDecision) bool { return true }
	warm(hutch.SessionOptions{Narrow: narrowed("other.test"), Ask: yes}, fetch).prints("friend")
	warm(hutch.SessionOptions{Narrow: narrowed("other.test")}, fetch).refused("api.test:443 --allow-net api.test:443")
	warm(hutch.SessionOptions{Narrow: narrowed()}, "true").prints("")
}

// holdings counts this process's descriptors and goroutines. The servers' end soon after their clients.
func holdings(t *testing.T) [2]int { return [2]int{testenv.Descriptors(t), runtime.NumGoroutine()} }

func TestCloseLeavesNothing(t *testing.T) {
	needs(t, "curl")
	connected := make(chan struct{}, 1)
	port := serve(t, island.IPv4+":0", func(conn *net.TCPConn) {
		connected <- struct{}{}
		echo(conn)
	})
	before := holdings(t)
	for _, p := range []policy.Policy{allowing(""), allowing("api.test"), withSecret("api.test", "api.test")} {
		r := newRunner(t, p, hutch.WithPool(1))
		s := open(t, r, hutch.SessionOptions{})
		in(t, s, curl("other.test")...).refused("other.test --allow-net other.test")
		if _, err := s.Dial(t.Context(), "tcp", "localhost:1"); err == nil {
			t.Error("dialed a closed port")
		}
		if len(p.Network.Allow) > 0 {
			in(t, s, goClient("socket", "wss://api.test/socket")...).prints("ping")
			in(t, s, goClient("duplex", "https://api.test/duplex")...).prints("2")
			in(t, s, sh("head -c 5000000 /dev/zero | curl -sS -T - https://api.test/digest")...).prints("-")
			must(t, s.Command(t.Context(), self, "client", "hear", "api.test:"+port).Start())
			select {
			case <-connected:
			case <-time.After(patience):
				t.Fatal("the guest did not connect")
			}
		}
		must(t, r.Close())
	}
	eventually(t, func() error {
		if after := holdings(t); after[0] > before[0] || after[1] > before[1] {
			stacks := make([]byte, 1<<16)
			return fmt.Errorf("descriptors and goroutines: %v before, %v after\n%s", before, after, stacks[:runtime.Stack(stacks, true)])
		}
		return nil
	})
}
