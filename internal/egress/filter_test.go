package egress

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/egress/internal/fakenet"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func TestOnlyVettedAddressesAreDialed(t *testing.T) {
	n := echoNet(t)
	n.Name("mixed.test", "169.254.169.254", "10.0.0.1", "192.0.2.2", "::ffff:192.0.2.1")
	n.Name("inner.test", "10.0.0.1")
	n.Name("meta.test", "64:ff9b::a9fe:a9fe")
	n.Name("db.test", "10.1.0.1")
	n.TCP("10.1.0.1:80", fakenet.Echo)
	g := allowing(t, n, "*.test db.test 10.1.0.0/16", "")
	g.echoes(g.dial("mixed.test:80"), "hello")
	g.echoes(g.dial("db.test:80"), "hello")
	for _, address := range []string{"inner.test:80", "meta.test:80", "192.0.2.1:80", "28.201.9.9:80"} {
		g.isReset(g.dial(address))
	}
	g.wasDenied("inner.test:80 --allow-net 10.0.0.1:80, meta.test:80, 192.0.2.1:80 --allow-net 192.0.2.1:80, " +
		"28.201.9.9:80 --allow-net 28.201.9.9:80")
	lookups, dials := n.Seen()
	if lookups != "mixed.test. db.test inner.test. meta.test." || dials != "192.0.2.2:80 192.0.2.1:80 10.1.0.1:80" {
		t.Errorf("looked up %q, dialed %q", lookups, dials)
	}
}

func TestASilentAddressIsOvertaken(t *testing.T) {
	n := echoNet(t)
	n.Name("dual.test", "2001:db8::1", "192.0.2.1")
	g := guest{t, newFilter(t, n, Config{Rules: rulesOf(t, "*", ""), Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		if address[0] == '[' {
			<-ctx.Done()
		}
		return n.Dial(ctx, network, address)
	}})}
	g.echoes(g.dial("dual.test:80"), "hello")
}

func TestFailuresAreNotDenials(t *testing.T) {
	g := allowing(t, echoNet(t), "*", "")
	for _, address := range []string{"a.test:81", "a.test:81", "missing.test:80"} {
		g.isReset(g.dial(address))
	}
	if r := g.f.TakeReport(); len(r.Denials) != 0 || len(r.Failures) != 2 || r.Failures[0].Count != 2 {
		t.Errorf("%+v", r)
	}
}

func TestAnotherSiteIsRefused(t *testing.T) {
	request := func(host string) string { return "GET / HTTP/1.1\r\nHost: " + host + "\r\n\r\n" }
	for _, c := range []struct{ allow, deny, address, denial string }{
		{"a.test", "", "a.test:80", "b.test:80 --allow-net b.test:80"},
		{"*", "b.test", "a.test:80", "b.test:80"},
		{"*", "b.test", "192.0.2.1:80", "b.test:80"},
	} {
		g := allowing(t, echoNet(t), c.allow, c.deny)
		conn := g.dial(c.address)
		g.echoes(conn, request("A.test.:80"))
		g.says(conn, request("B.test."))
		g.isReset(conn)
		g.wasDenied(c.denial)
		if err := tls.Client(g.dial(c.address), &tls.Config{ServerName: "b.test"}).Handshake(); err == nil {
			t.Error("the handshake succeeded")
		}
		g.wasDenied(c.denial)
	}
	for _, c := range [][2]string{{"a.test b.test", "a.test:80"}, {"192.0.2.1", "192.0.2.1:80"}} {
		g := allowing(t, echoNet(t), c[0], "c.test")
		g.echoes(g.dial(c[1]), request("b.test"))
	}
	g := allowing(t, echoNet(t), "a.test", "")
	conn := g.dial("a.test:80")
	g.says(conn, request("a.test\r\nHost: b.test"))
	g.isReset(conn)
	g.wasDenied("a.test:80")
}

func TestHalfCloseAndBulk(t *testing.T) {
	n := echoNet(t)
	n.TCP("192.0.2.1:1", func(c *net.TCPConn) {
		data, _ := io.ReadAll(c)
		_, _ = c.Write(data)
	})
	late := make(chan []byte, 1)
	n.TCP("192.0.2.1:2", func(c *net.TCPConn) {
		_, _ = io.WriteString(c, "220 ready\r\n")
		_ = c.CloseWrite()
		data, _ := io.ReadAll(c)
		late <- data
	})
	g := allowing(t, n, "a.test", "")
	body := make([]byte, 8<<20)
	_, _ = rand.Read(body[1:])
	for _, data := range [][]byte{body, fmt.Appendf(nil, "PUT / HTTP/1.1\r\nContent-Length: %d\r\n\r\n%sGET / HTTP/1.0\r\n\r\n", len(body), body)} {
		conn := g.dial("a.test:1")
		_, err := conn.Write(data)
		must(t, err, conn.CloseWrite())
		if got, err := io.ReadAll(conn); err != nil || !bytes.Equal(got, data) {
			t.Errorf("%d of %d bytes came back (%v)", len(got), len(data), err)
		}
	}

	conn := g.dial("a.test:2")
	if got, err := io.ReadAll(conn); string(got) != "220 ready\r\n" {
		t.Errorf("the server's greeting: %q, %v", got, err)
	}
	_, err := conn.Write(body)
	must(t, err, conn.Close())
	g.f.Drain(t.Context())
	g.f.Close()
	if got := <-late; !bytes.Equal(got, body) {
		t.Errorf("%d of the guest's last %d bytes arrived", len(got), len(body))
	}
}

func TestResetsPassThrough(t *testing.T) {
	n := echoNet(t)
	n.TCP("192.0.2.1:1", func(c *net.TCPConn) {
		_, _ = c.Read(make([]byte, 1))
		_ = c.SetLinger(0)
	})
	g := allowing(t, n, "a.test", "")
	conn := g.dial("a.test:1")
	g.says(conn, "\x00")
	g.isReset(conn)
}

func TestAsk(t *testing.T) {
	n := echoNet(t)
	n.Name("inner.test", "10.0.0.1")
	n.TCP("10.0.0.1:80", fakenet.Echo)
	asked, answers := make(chan Decision, 9), make(chan bool, 9)
	var allowed atomic.Int32
	g := guest{t, newFilter(t, n, Config{
		Sandbox: "box", Rules: rulesOf(t, "inner.test", "b.test"), Ceiling: fakenet.Rules(t, "*.test:80 10.0.0.0/8"),
		Ask: func(ctx context.Context, q Decision) bool {
			asked <- q
			select {
			case yes := <-answers:
				return yes
			case <-ctx.Done():
				return false
			}
		},
		Observe: func(d Decision) {
			if d.Allowed {
				allowed.Add(1)
			}
		},
	})}
	wantQuestion := func(host string) {
		t.Helper()
		if q := <-asked; q.Sandbox != "box" || q.Host != host || q.Port != 80 {
			t.Errorf("asked %+v, want %s", q, host)
		}
	}
	answers <- false
	g.isReset(g.dial("a.test:80"))
	wantQuestion("a.test")
	g.isReset(g.dial("a.test:81"))
	g.wasDenied("a.test:80 --allow-net a.test:80, a.test:81 --allow-net a.test:81")
	if _, err := g.f.connect(t.Context(), origin{}, target{Name: "b.test", Port: 80}, func([]netip.Addr) {}); !errors.As(err, new(*Refusal)) {
		t.Errorf("a denied name: %v", err)
	}
	if lookups, _ := n.Seen(); lookups != "" {
		t.Errorf("looked up %s before a yes", lookups)
	}

	first, second := g.dial("a.test:80"), g.dial("a.test:80")
	wantQuestion("a.test")
	answers <- true
	for _, conn := range []net.Conn{first, second, g.dial("a.test:80")} {
		g.echoes(conn, "GET / HTTP/1.1\r\nHost: a.test\r\n\r\n")
	}
	answers <- true
	g.echoes(g.dial("inner.test:80"), "hello")
	wantQuestion("10.0.0.1")

	unanswered := g.dial("c.test:80")
	wantQuestion("c.test")
	g.f.Close()
	g.isReset(unanswered)
	if len(asked) != 0 || allowed.Load() != 4 {
		t.Errorf("%d more questions, %d connections allowed", len(asked), allowed.Load())
	}
}

func TestConnectionsAreCapped(t *testing.T) {
	g := guest{t, newFilter(t, echoNet(t), Config{Rules: rulesOf(t, "a.test", ""), MaxConns: 1})}
	g.echoes(g.dial("a.test:80"), "hello")
	g.isReset(g.dial("a.test:80"))
	if r := g.f.TakeReport(); len(r.Denials) != 1 || !strings.Contains(r.Denials[0].Reason, "limit of 1 ") {
		t.Errorf("%+v", r)
	}
}

func TestCloseLeavesNothing(t *testing.T) {
	w := newSecretWorld(t)
	w.TCP("192.0.2.1:7", fakenet.Echo)
	count := func() (goroutines, descriptors int) {
		return runtime.NumGoroutine(), testenv.Descriptors(t)
	}
	goroutines, descriptors := count()
	bulk := w.dial("api.test:7")
	w.echoes(bulk, strings.Repeat("\x00", 64<<10))
	open := []io.Closer{bulk, w.dial("api.test:443"), w.dial(Resolver().String()), w.webSocket()}
	for _, version := range []int{1, 2} {
		open = append(open, w.do(w.client(version), "GET", "https://api.test/hang", nil).Body)
	}
	w.f.Close()
	w.isReset(bulk)
	late := w.dial("api.test:7")
	w.isReset(late)
	for _, c := range append(open, late) {
		_ = c.Close()
	}
	// The test's own clients and servers need a moment to notice.
	for patience := 3000; ; patience-- {
		if g, d := count(); g <= goroutines && d <= descriptors {
			break
		} else if patience == 0 {
			stacks := make([]byte, 1<<16)
			t.Fatalf("goroutines %d to %d, descriptors %d to %d\n%s", goroutines, g, descriptors, d, stacks[:runtime.Stack(stacks, true)])
		}
		time.Sleep(10 * time.Millisecond)
	}
}
