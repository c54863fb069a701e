//go:build linux

package network_test

import (
	"bufio"
	"context"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/testenv/island"
)

// beside starts a script, and waits until it prints a line. stop ends it, and gives its outcome.
func beside(t *testing.T, s *hutch.Session, argv ...string) (stop func() outcome) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	output, to := io.Pipe()
	cmd := s.Command(ctx, argv[0], argv[1:]...)
	cmd.Stdout = to
	check(t, cmd.Start())
	_, err := bufio.NewReader(output).ReadString('\n')
	must(t, err, output.Close())
	t.Cleanup(cancel)
	return func() outcome {
		cancel()
		res, _ := cmd.Wait() // it was canceled
		return outcome{res, t}
	}
}

func (o outcome) targets() (targets []string) {
	for _, d := range o.Denials {
		targets = append(targets, d.Target)
	}
	return targets
}

func TestADenialStaysWithItsCommand(t *testing.T) {
	t.Parallel()
	needs(t, "getent")
	for _, rules := range []string{"", "api.test"} {
		s := open(t, newRunner(t, allowing(rules)), hutch.SessionOptions{})
		stop := beside(t, s, sh("getent hosts early.test; echo; sleep 50")...)
		in(t, s, "true").prints("")
		stop().denied("early.test --allow-net early.test")
	}
}

func TestDenialsOfCommandsThatRunAtOnce(t *testing.T) {
	t.Parallel()
	needs(t, "getent", "curl", "python3", "node")
	type client struct {
		argv   []string
		target string
	}
	byName := []client{
		{[]string{"getent", "hosts", "getent.test"}, "getent.test"},
		{curl("curl.test"), "curl.test"},
		{[]string{"python3", "-c", "import socket; socket.getaddrinfo('python.test', 80)"}, "python.test"},
		{[]string{"node", "-e", "require('net').connect(80, 'node.test')"}, "node.test"},
	}
	byAddress := []client{
		{curl("api.test:81"), "api.test:81"},
		{curl(island.IPv4 + ":82"), island.IPv4 + ":82"},
		{curl("[" + island.IPv6 + "]:83"), "[" + island.IPv6 + "]:83"},
		{goClient("send", "tcp", island.IPv4+":84"), island.IPv4 + ":84"},
	}
	for rules, clients := range map[string][]client{"": byName, "api.test:80": slices.Concat(byName, byAddress)} {
		s := open(t, newRunner(t, allowing(rules)), hutch.SessionOptions{})
		stopSleeper := beside(t, s, sh("echo; exec sleep 50")...)
		stopRival := beside(t, s, sh("getent hosts rival.test; echo; while sleep 0.02; do getent hosts rival.test; done")...)
		for _, c := range clients {
			if o := in(t, s, c.argv...); !slices.Equal(o.targets(), []string{c.target}) {
				t.Errorf("with the rules %q, want only %s; got %v", rules, c.target, o)
			}
		}
		stopRival().denied("rival.test --allow-net rival.test")
		stopSleeper().denied()
	}
}

func TestASessionRefusesAConnectionAsTheKernelWould(t *testing.T) {
	t.Parallel()
	needs(t)
	s := open(t, newRunner(t, allowing("api.test")), hutch.SessionOptions{})
	for _, address := range []string{island.IPv4 + ":80", "[" + island.IPv6 + "]:80"} {
		if o := in(t, s, goClient("hear", address)...); !strings.Contains(o.Stderr, "connect: connection refused") {
			t.Errorf("got %v", o)
		}
	}
}

func TestADatagramOfACommandThatQuits(t *testing.T) {
	t.Parallel()
	needs(t)
	s := open(t, newRunner(t, allowing("api.test")), hutch.SessionOptions{})
	target := island.IPv4 + ":9/udp"
	send := goClient("send", "udp", island.IPv4+":9")
	stopSleeper := beside(t, s, sh("echo; exec sleep 50")...)
	eventually(t, func() error { // once the sleeper is asleep
		if o := in(t, s, send...); !slices.Equal(o.targets(), []string{target}) {
			return io.ErrNoProgress
		}
		return nil
	})

	stopBusy := beside(t, s, sh("echo; while sleep 0.01; do :; done")...)
	for range 5 {
		if o := in(t, s, send...); !slices.Equal(o.targets(), []string{target}) && !o.notes("did not get through to "+target) {
			t.Errorf("want a denial or a note; got %v", o)
		}
	}
	stopBusy().denied()
	stopSleeper().denied()
}
