//go:build linux

package network_test

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/island"
)

// Each rule lets its probe through. The near miss does not, and its hint is a rule that does.
func TestRules(t *testing.T) {
	t.Parallel()
	needs(t, "curl")
	for _, c := range []struct{ rule, miss, url, hint string }{
		{"API.test.", "pi.test", "http://api.test", "api.test:80"},
		{"*.b.test", "b.test", "http://a.b.test", "a.b.test:80"},
		{"b.test", "*.b.test", "http://b.test", "b.test:80"},
		{"api.test:70-90", "api.test:81-90", "http://api.test", "api.test:80"},
		{"https://api.test/a?b", "http://api.test/a", "https://api.test", "api.test:443"},
		{"bücher.test", "bucher.test", "http://xn--bcher-kva.test", "xn--bcher-kva.test:80"},
		{"*", "*:443", "http://api.test", "api.test:80"},
		{"*", "api.test", "http://" + island.IPv4, island.IPv4 + ":80"},
		{"198.51.100.0/30:80", "198.51.100.0/31", "http://" + island.Other, island.Other + ":80"},
	} {
		run(t, allowing(c.rule), curl(c.url)...).prints("stranger")
		run(t, allowing(c.miss), curl(c.url)...).refused(c.hint + " --allow-net " + c.hint)
		run(t, allowing(c.miss+" "+c.hint), curl(c.url)...).prints("stranger")
	}
}

func TestNoNetworkByDefault(t *testing.T) {
	t.Parallel()
	needs(t, "curl")
	for _, url := range []string{"http://" + island.IPv4, "http://127.0.0.1", "http://" + island.Listed} {
		if o := run(t, allowing(""), curl(url)...); o.OK || !strings.Contains(outside(t, curl(url)...), "stranger") {
			t.Errorf("%s: %v", url, o)
		}
	}
	run(t, allowing(""), curl("http://"+island.IPv4)...).refused(island.IPv4 + ":80 --allow-net " + island.IPv4 + ":80")
}

func TestIPv6(t *testing.T) {
	t.Parallel()
	needs(t, "curl")
	address := "[" + island.IPv6 + "]:80"
	conn, err := net.Dial("tcp", address)
	if err != nil {
		testenv.Lacks(t, "IPv6: %v", err)
	}
	must(t, conn.Close())
	run(t, allowing("six.test"), curl("http://six.test")...).prints("stranger")
	run(t, allowing("[2001:db8::/64]:80"), curl("http://"+address)...).prints("stranger")
	run(t, allowing("six.test"), curl("http://"+address)...).refused(address + " --allow-net '" + address + "'")
}

func TestDenyWins(t *testing.T) {
	t.Parallel()
	needs(t, "curl")
	p := allowing("* api.test")
	run(t, p, curl("http://api.test")...).prints("stranger")
	for deny, target := range map[string]string{"*.test": "api.test", "api.test:80": "api.test:80", island.IPv4: "api.test:80"} {
		p.Network.Deny = []string{deny}
		run(t, p, curl("http://api.test")...).refused(target)
	}
}

func TestRefusedNameIsNotLookedUp(t *testing.T) {
	t.Parallel()
	needs(t, "curl")
	name := strings.ToLower(rand.Text()) + ".test"
	run(t, allowing(""), curl(name)...).refused(name + " --allow-net " + name)
	run(t, allowing("api.test"), curl(name)...).refused(name + " --allow-net " + name)
	if world.wasAskedFor(name) {
		t.Fatal("the name reached the host's name server")
	}
	run(t, allowing(name), curl(name)...).prints("stranger")
	if !world.wasAskedFor(name) {
		t.Fatal("the name server does not see allowed names either")
	}
}

func TestNamesResolveWhenEtcIsGranted(t *testing.T) {
	t.Parallel()
	needs(t, "curl")
	for _, grant := range []string{"/etc", "/", "/etc/resolv.conf"} {
		p := allowing("api.test " + island.Listed)
		p.Files.Read = append(p.Files.Read, grant)
		run(t, p, curl("http://api.test", "http://"+island.Listed)...).prints("stranger of " + island.Listed)
		run(t, p, goClient("get", "http://api.test")...).prints("stranger")
		run(t, p, curl("other.test")...).refused("other.test --allow-net other.test")
	}
}

func TestUDPIsRefused(t *testing.T) {
	t.Parallel()
	needs(t)
	socket, err := net.ListenPacket("udp", island.IPv4+":443")
	must(t, err)
	defer func() { _ = socket.Close() }()
	send := goClient("send", "udp", "api.test:443")
	outside(t, send...)
	o := run(t, allowing("*"), send...).denied("api.test:443/udp")
	if !landlock { // where a write is not seen until it has succeeded
		o.refused("api.test:443/udp")
	}
	run(t, allowing("*"), goClient("ask", "api.test:443")...).refused("api.test:443/udp")
}

func TestAnotherSiteAtTheSameAddress(t *testing.T) {
	t.Parallel()
	needs(t, "curl")
	for hint, probe := range map[string][]string{
		"other.test:80":  curl("-H", "Host: other.test", "http://api.test"),
		"other.test:443": goClient("hello", "api.test:443", "other.test"),
	} {
		run(t, allowing("api.test"), probe...).refused(hint + " --allow-net " + hint)
		run(t, allowing("api.test "+hint), probe...).prints("")
	}
}

func TestLoopback(t *testing.T) {
	t.Parallel()
	needs(t)
	port, other := serve(t, "127.0.0.1:0", saying("the host")), serve(t, "127.0.0.1:0", saying("the host"))
	address := "127.0.0.1:" + port
	run(t, allowing(address), goClient("hear", address)...).prints("the host")
	run(t, allowing(address), goClient("hear", "127.0.0.1:"+other)...).refused()
	run(t, allowing("*"), goClient("hear", address)...).refused()

	byName := goClient("hear", "loop.test:"+port)
	run(t, allowing("loop.test"), byName...).refused("loop.test:" + port + " --allow-net " + address)
	run(t, allowing("*"), byName...).refused("loop.test:" + port + " --allow-net " + address)
	run(t, allowing("loop.test "+address), byName...).prints("the host")
}

func TestAFailureIsNoDenial(t *testing.T) {
	t.Parallel()
	needs(t)
	if o := run(t, allowing("api.test"), goClient("hear", "api.test:1")...).refused(); !o.notes("could not reach api.test:1") {
		t.Error(o)
	}
}

func TestLastWordsArrive(t *testing.T) {
	t.Parallel()
	needs(t)
	heard := make(chan string, 1)
	port := serve(t, island.IPv4+":0", func(conn *net.TCPConn) {
		data, _ := io.ReadAll(conn)
		heard <- string(data)
	})
	r := newRunner(t, allowing("api.test"))
	finish(t, r.Command(t.Context(), self, "client", "send", "tcp", "api.test:"+port)).prints("")
	must(t, r.Close())
	testenv.Eventually(t, "the end of the connection", func() bool { return len(heard) > 0 })
	if got := <-heard; got != "last words" {
		t.Errorf("heard %q", got)
	}
}

func TestUpstreamProxy(t *testing.T) {
	needs(t, "curl")
	tunnels := make(chan string, 16)
	proxy := func(name string) string {
		return "http://me:pw@" + island.Other + ":" + serve(t, island.Other+":0", func(conn *net.TCPConn) {
			r, err := http.ReadRequest(bufio.NewReader(conn))
			if err != nil || r.Method != "CONNECT" || r.Header.Get("Proxy-Authorization") != "Basic bWU6cHc=" {
				return
			}
			tunnels <- name + " " + r.Host
			_, port, _ := net.SplitHostPort(r.Host)
			if server, err := net.Dial("tcp", island.IPv4+":"+port); err == nil {
				_, _ = fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
				go relay(conn, server)
				relay(server, conn)
				_ = server.Close()
			}
		})
	}
	t.Setenv("HTTPS_PROXY", proxy("secure"))
	t.Setenv("HTTP_PROXY", proxy("plain"))
	t.Setenv("NO_PROXY", "other.test")
	tunneled := func(want string) {
		t.Helper()
		var got []string
		for len(tunnels) > 0 {
			got = append(got, <-tunnels)
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("tunnels: %q, want %q", got, want)
		}
	}
	p := allowing("api.test other.test only-the-proxy-knows.example")
	run(t, p, curl("https://api.test", "http://only-the-proxy-knows.example", "https://other.test")...).prints("of only-the-proxy-knows")
	tunneled("secure api.test:443, plain only-the-proxy-knows.example:80")
	run(t, withSecret("api.test", "api.test"), goClient("get", "https://api.test")...).prints("friend")
	tunneled("secure api.test:443")
	run(t, allowing("api.test:80"), curl("https://api.test")...).refused("api.test:443 --allow-net api.test:443")
	tunneled("")
	if o := run(t, p, "env").prints("PATH="); strings.Contains(o.Stdout, "PROXY") {
		t.Errorf("the guest is told of the proxy: %v", o)
	}

	t.Setenv("HTTPS_PROXY", "ftp://proxy.test")
	run(t, allowing(""), "true").prints("")
	if _, err := newRunner(t, p).Command(t.Context(), "true").Run(); err == nil || !strings.Contains(err.Error(), "HTTPS_PROXY") {
		t.Errorf("a bad proxy: %v", err)
	}
}

// This test is not parallel, since it takes many of the process's descriptors.
func TestThousandConnections(t *testing.T) {
	needs(t)
	address := "api.test:" + serve(t, island.IPv4+":0", echo)
	run(t, allowing("api.test"), goClient("crowd", address, "1000")...).prints("1000 at once")
}

// This test is not parallel, since it takes many of the process's descriptors.
func TestConnectionsAreCapped(t *testing.T) {
	needs(t)
	address := island.IPv4 + ":" + serve(t, island.IPv4+":0", echo)
	if o := run(t, allowing(address), goClient("crowd", address, "2100")...).refused(address); !strings.Contains(o.Stderr, "after 2048 connections") {
		t.Error(o)
	}
}

func TestDenialsAreCapped(t *testing.T) {
	t.Parallel()
	needs(t, "curl")
	if o := run(t, allowing("api.test"), curl("http://n[1-150].test")...); len(o.Denials) != 100 || !o.notes("were not recorded") {
		t.Error(o)
	}
}
