package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/hutch-sandbox/hutch/internal/egress/internal/fakenet"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

var must = testenv.Check

func newFilter(t testing.TB, n *fakenet.Net, cfg Config) *Filter {
	cfg.Getenv, cfg.Resolve = n.Getenv, n.Resolve
	if cfg.Dial == nil {
		cfg.Dial = n.Dial
	}
	f, err := New(cfg)
	must(t, err)
	t.Cleanup(f.Close)
	return f
}

func query(name string, kind dnsmessage.Type) []byte {
	data, _ := (&dnsmessage.Message{Header: dnsmessage.Header{ID: 7}, Questions: []dnsmessage.Question{
		{Name: dnsmessage.MustNewName(name + "."), Type: kind, Class: dnsmessage.ClassINET},
	}}).Pack()
	return data
}

func ask(t testing.TB, f *Filter, name string, kind dnsmessage.Type) (m dnsmessage.Message) {
	must(t, m.Unpack(f.Answer(query(name, kind), 0)))
	return m
}

// guest does what a program in the sandbox would.
type guest struct {
	t testing.TB
	f *Filter
}

func (g guest) DialContext(_ context.Context, _, address string) (net.Conn, error) {
	to, err := netip.ParseAddrPort(address)
	if err != nil {
		name, port, _ := strings.Cut(address, ":")
		m := ask(g.t, g.f, name, dnsmessage.TypeA)
		if len(m.Answers) == 0 {
			return nil, fmt.Errorf("%s: %v", name, m.RCode)
		}
		to = netip.MustParseAddrPort(netip.AddrFrom4(m.Answers[0].Body.(*dnsmessage.AResource).A).String() + ":" + port)
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer func() { _ = l.Close() }()
	ours, err := net.Dial("tcp", l.Addr().String())
	if err != nil {
		return nil, err
	}
	theirs, err := l.Accept()
	if err != nil {
		return nil, err
	}
	g.f.Handle(theirs, to)
	g.t.Cleanup(func() { _ = ours.Close() })
	return ours, ours.SetDeadline(time.Now().Add(time.Minute))
}

func (g guest) dial(address string) *net.TCPConn {
	g.t.Helper()
	conn, err := g.DialContext(context.Background(), "tcp", address)
	must(g.t, err)
	return conn.(*net.TCPConn)
}

func (g guest) says(conn io.Writer, text string) {
	g.t.Helper()
	_, err := io.WriteString(conn, text)
	must(g.t, err)
}

// echoes sends text, and expects it back.
func (g guest) echoes(conn net.Conn, text string) {
	g.t.Helper()
	g.says(conn, text)
	g.hears(conn, text)
}

func (g guest) hears(conn io.Reader, text string) {
	g.t.Helper()
	got := make([]byte, len(text))
	if _, err := io.ReadFull(conn, got); err != nil || string(got) != text {
		g.t.Fatalf("heard %q (%v), want %q", got, err, text)
	}
}

func (g guest) isReset(conn net.Conn) {
	g.t.Helper()
	if got, err := io.ReadAll(conn); len(got) > 0 || !errors.Is(err, syscall.ECONNRESET) {
		g.t.Fatalf("heard %q (%v), want a reset", got, err)
	}
}

// wasDenied checks the targets and hints reported since it was last called.
func (g guest) wasDenied(want string) {
	g.t.Helper()
	var got []string
	for _, d := range g.f.TakeReport().Denials {
		got = append(got, strings.TrimSpace(d.Target+" "+d.Hint))
	}
	if strings.Join(got, ", ") != want {
		g.t.Errorf("denials: %q, want %s", got, want)
	}
}

// echoNet has a.test and b.test, which share an address that echoes on port 80.
func echoNet(t testing.TB) *fakenet.Net {
	n := fakenet.New(t)
	n.Name("a.test", "192.0.2.1")
	n.Name("b.test", "192.0.2.1")
	n.TCP("192.0.2.1:80", fakenet.Echo)
	return n
}

func allowing(t testing.TB, n *fakenet.Net, allow, deny string) guest {
	return guest{t, newFilter(t, n, Config{Rules: rulesOf(t, allow, deny)})}
}
