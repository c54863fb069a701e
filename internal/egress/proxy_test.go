package egress

import (
	"bufio"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/egress/internal/fakenet"
)

// connectProxy greets with the target in the same packet as its reply, and then echoes.
func connectProxy(conn net.Conn) {
	src := bufio.NewReader(conn)
	r, err := http.ReadRequest(src)
	if err != nil || r.Method != "CONNECT" || r.Header.Get("Proxy-Authorization") != "Basic bWU6cHc=" || r.Host == "shut.test:80" {
		_, _ = io.WriteString(conn, "HTTP/1.1 403 Forbidden\r\n\r\n")
		return
	}
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n"+r.Host)
	_, _ = io.Copy(struct{ io.Writer }{conn}, src)
}

func TestProxy(t *testing.T) {
	for _, scheme := range []string{"", "http://", "https://"} {
		n := echoNet(t)
		n.Name("inner.test", "192.0.2.1", "10.0.0.1")
		config := &tls.Config{Certificates: []tls.Certificate{n.Certificate("proxy.test")}}
		n.TCP("proxy.test:3128", func(c *net.TCPConn) {
			if scheme == "https://" {
				connectProxy(tls.Server(c, config))
			} else {
				connectProxy(c)
			}
		})
		n.TCP("127.0.0.1:80", fakenet.Echo)
		n.Env["HTTPS_PROXY"], n.Env["no_proxy"] = scheme+"me:pw@proxy.test:3128", "b.test"
		g := allowing(t, n, "*.test 192.0.2.1 localhost", "")
		for _, address := range []string{"a.test:80", "unknown-here.test:22", "192.0.2.1:80"} {
			conn := g.dial(address)
			g.hears(conn, address)
			g.echoes(conn, "hello")
		}
		g.echoes(g.dial("b.test:80"), "direct")
		g.echoes(g.dial("127.0.0.1:80"), "direct")
		g.isReset(g.dial("inner.test:80"))
		g.isReset(g.dial("192.0.2.2:80"))
		g.wasDenied("inner.test:80 --allow-net 10.0.0.1:80, 192.0.2.2:80 --allow-net 192.0.2.2:80")
		g.isReset(g.dial("shut.test:80"))
		if r := g.f.TakeReport(); len(r.Failures) != 1 || !strings.Contains(r.Failures[0].Reason, "403") {
			t.Errorf("%+v", r)
		}
	}
}

func TestSOCKSProxy(t *testing.T) {
	n := fakenet.New(t)
	n.Env["https_proxy"] = "socks5h://proxy.test"
	n.TCP("proxy.test:1080", func(c *net.TCPConn) {
		buf := make([]byte, 64)
		_, _ = c.Read(buf)
		_, _ = c.Write([]byte{5, 0})
		size, _ := c.Read(buf)
		_, _ = c.Write(append([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0}, buf[:size]...))
	})
	g := allowing(t, n, "a.test", "")
	g.hears(g.dial("a.test:80"), "\x05\x01\x00\x03\x06a.test\x00\x50")
}

func TestBadProxy(t *testing.T) {
	n := fakenet.New(t)
	n.Env["HTTPS_PROXY"] = "ftp://me:hunter2@proxy.test"
	if _, err := New(Config{Getenv: n.Getenv, Rules: rulesOf(t, "a.test", "")}); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Error(err)
	}
	if _, err := New(Config{Getenv: n.Getenv}); err != nil {
		t.Errorf("without a network: %v", err)
	}
}

func TestHTTPProxyHasPort80(t *testing.T) {
	for method, want := range map[string]string{"": "plain.test:3128 other.test:3128", "GET": "other.test:3128 other.test:3128"} {
		n := echoNet(t)
		n.Env["http_proxy"], n.Env["HTTPS_PROXY"], n.Env["REQUEST_METHOD"] = "me:pw@plain.test:3128", "me:pw@other.test:3128", method
		n.TCP("plain.test:3128", func(c *net.TCPConn) { connectProxy(c) })
		n.TCP("other.test:3128", func(c *net.TCPConn) { connectProxy(c) })
		g := allowing(t, n, "a.test", "")
		g.hears(g.dial("a.test:80"), "a.test:80")
		g.hears(g.dial("a.test:443"), "a.test:443")
		if _, dials := n.Seen(); dials != want {
			t.Errorf("REQUEST_METHOD=%s: dialed %s, want %s", method, dials, want)
		}
	}
}

func FuzzProxyReply(f *testing.F) {
	f.Add("HTTP/1.1 200 OK\r\nVia: x\r\n\r\nSSH")
	f.Fuzz(func(t *testing.T, reply string) {
		r := strings.NewReader(reply)
		if readProxyReply(r) == nil && strings.Contains(reply[:len(reply)-r.Len()-1], "\r\n\r\n") {
			t.Errorf("read past the end of %q", reply)
		}
	})
}
