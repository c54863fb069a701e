package redirect

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/egress/internal/fakenet"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func greeter(n *fakenet.Net, addresses ...string) {
	for _, address := range addresses {
		n.TCP(address, func(c *net.TCPConn) { _, _ = io.WriteString(c, address) })
	}
}

func (ns *namespace) hear(address string) (string, error) {
	conn, err := ns.dial("tcp", address)
	if err != nil {
		return "", err
	}
	data, err := io.ReadAll(conn)
	return string(data), errors.Join(err, conn.Close())
}

func (ns *namespace) reaches(address, server string) {
	ns.t.Helper()
	if got, err := ns.hear(address); got != server || err != nil {
		ns.t.Errorf("%s led to %q (%v), want %s", address, got, err, server)
	}
}

func (ns *namespace) cannotConnect(address string) {
	ns.t.Helper()
	if _, err := ns.dial("tcp", address); !errors.Is(err, unix.ECONNREFUSED) {
		ns.t.Errorf("connect to %s: %v, want a refusal", address, err)
	}
}

func (ns *namespace) needIPv6() {
	conn, err := ns.dial("udp", "[::1]:9")
	if err != nil {
		testenv.Lacks(ns.t, "IPv6: %v", err)
	}
	must(ns.t, conn.Close())
}

func wantDenials(t *testing.T, r *Redirect, f *egress.Filter, want string) {
	t.Helper()
	r.Flush()
	var got []string
	for _, d := range f.TakeReport().Denials {
		got = append(got, strings.TrimSpace(d.Target+" "+d.Hint))
	}
	if strings.Join(got, ", ") != want {
		t.Errorf("denials: %q\nwant %s", got, want)
	}
}

func TestNames(t *testing.T) {
	n := fakenet.New(t)
	n.Name("a.test", "2001:db8::1")
	greeter(n, "[2001:db8::1]:22")
	ns, r, f := start(t, n, rules(t, "a.test:22", ""))
	for _, network := range []string{"udp", "tcp"} {
		addr, err := ns.lookup(network, "a.test")
		must(t, err)
		ns.reaches(addr+":22", "[2001:db8::1]:22")
		ns.cannotConnect(addr + ":23")
		wantDenials(t, r, f, "a.test:23 --allow-net a.test:23")
		if addr, err := ns.lookup(network, "b.test"); err == nil {
			t.Errorf("b.test resolved to %s", addr)
		}
		wantDenials(t, r, f, "b.test --allow-net b.test")
	}
}

func TestAddresses(t *testing.T) {
	n := fakenet.New(t)
	greeter(n, "192.0.2.1:80", "192.0.2.127:81", "[2001:db8::1]:80", "198.51.100.1:443")
	ns, r, f := start(t, n, rules(t, "192.0.2.0/25:80-81 [2001:db8::/64]:80 *:443", "192.0.2.9"))
	ns.reaches("192.0.2.1:80", "192.0.2.1:80")
	ns.reaches("192.0.2.127:81", "192.0.2.127:81")
	ns.reaches("198.51.100.1:443", "198.51.100.1:443")
	for _, address := range []string{"192.0.2.128:80", "192.0.2.1:82", "192.0.2.9:443"} {
		ns.cannotConnect(address)
	}
	wantDenials(t, r, f, "192.0.2.128:80 --allow-net 192.0.2.128:80, 192.0.2.1:82 --allow-net 192.0.2.1:82, 192.0.2.9:443")

	ns.needIPv6()
	ns.reaches("[2001:db8::1]:80", "[2001:db8::1]:80")
	ns.reaches("[::ffff:192.0.2.1]:80", "192.0.2.1:80")
	ns.cannotConnect("[2001:db8:1::1]:80")
	wantDenials(t, r, f, "[2001:db8:1::1]:80 --allow-net '[2001:db8:1::1]:80'")
}

func TestLoopback(t *testing.T) {
	n := fakenet.New(t)
	greeter(n, "127.0.0.1:5432", "127.0.0.1:5433", "127.0.0.1:8000")
	ns, r, f := start(t, n, rules(t, "localhost:5432-5433 0.0.0.0/0", "127.0.0.1:5433"))
	ns.reaches("127.0.0.1:5432", "127.0.0.1:5432")
	ns.cannotConnect("127.0.0.1:5433")
	ns.cannotConnect("127.0.0.1:8000")
	go testenv.Serve(ns.listen("0.0.0.0:8000"), func(conn net.Conn) { _, _ = io.WriteString(conn, "the guest") })
	ns.reaches("127.0.0.1:8000", "the guest")
	own4, _ := egress.GuestAddrs()
	ns.reaches(own4.String()+":8000", "the guest")
	wantDenials(t, r, f, "")
	ns.needIPv6()
	ns.reaches("[::1]:5432", "127.0.0.1:5432")
}

func TestUDPIsRefusedAtOnce(t *testing.T) {
	ns, r, f := start(t, fakenet.New(t), rules(t, "*", ""))
	addr, err := ns.lookup("udp", "quic.test")
	must(t, err)
	conn, err := ns.dial("udp", addr+":443")
	must(t, err)
	for range 3000 { // more reports than the socket holds
		if _, err := conn.Write([]byte("hello")); !errors.Is(err, unix.EPERM) {
			t.Fatalf("send: %v", err)
		}
	}
	must(t, conn.Close())
	wantDenials(t, r, f, "quic.test:443/udp")
}

func TestWithoutIPv6(t *testing.T) {
	for _, how := range []string{"switched off", "not in the kernel"} {
		t.Run(how, func(t *testing.T) {
			n := fakenet.New(t)
			greeter(n, "192.0.2.1:80")
			ns := newNamespace(t)
			if _, _, err := ns.do(order{Sysctl: "ipv6/conf/all/disable_ipv6"}); err != nil {
				ns.needIPv6()
				t.Fatal(err)
			}
			r := ns.prepare(func(domain, typ, proto int) (int, error) {
				if domain == unix.AF_INET6 && how == "not in the kernel" {
					return -1, unix.EAFNOSUPPORT
				}
				return ns.socket(domain, typ, proto)
			}, true)
			must(t, r.Serve(newFilter(t, n, rules(t, "* localhost:1", ""))))
			ns.reaches("192.0.2.1:80", "192.0.2.1:80")
		})
	}
}

// When the kernel cannot screen connections, the filter still refuses and records them.
func TestUnscreened(t *testing.T) {
	for _, logged := range []bool{false, true} {
		n := fakenet.New(t)
		greeter(n, "192.0.2.1:80", "192.0.2.1:81")
		allow := "192.0.2.1:80"
		for i := 0; logged && i < MaxRoutes; i++ {
			allow += fmt.Sprintf(" 198.51.100.%d", i)
		}
		ns := newNamespace(t)
		r, f := ns.prepare(ns.socket, logged), newFilter(t, n, rules(t, allow, ""))
		must(t, r.Serve(f))
		ns.reaches("192.0.2.1:80", "192.0.2.1:80")
		if got, err := ns.hear("192.0.2.1:81"); !errors.Is(err, unix.ECONNRESET) {
			t.Errorf("heard %q (%v), want a reset", got, err)
		}
		wantDenials(t, r, f, "192.0.2.1:81 --allow-net 192.0.2.1:81")
	}
}

func TestMostRoutes(t *testing.T) {
	var allow string
	for i := range MaxRoutes {
		allow += fmt.Sprintf(" [2001:db8:%x::/48]:80-90 [::1]:%d-9000", i, 1000+i)
	}
	n := fakenet.New(t)
	ns, r, f := start(t, n, rules(t, allow, ""))
	ns.cannotConnect("192.0.2.1:80")
	if r.Serve(f) == nil {
		t.Error("rules were bound twice")
	}
	ns = newNamespace(t)
	err := ns.prepare(ns.socket, true).Serve(newFilter(t, n, rules(t, allow+" [::1]:9", "")))
	if err == nil || !strings.Contains(err.Error(), "use ranges") {
		t.Errorf("too many loopback rules: %v", err)
	}
}

func TestThousandConnections(t *testing.T) {
	n := fakenet.New(t)
	n.TCP("192.0.2.1:7", fakenet.Echo)
	ns, _, _ := start(t, n, rules(t, "192.0.2.1", ""))
	conns := make([]net.Conn, 1000)
	for i := range conns {
		var err error
		conns[i], err = ns.dial("tcp", "192.0.2.1:7")
		must(t, err)
		defer func() { _ = conns[i].Close() }()
	}
	for i, conn := range conns {
		var got int
		_, err := fmt.Fprintln(conn, i)
		must(t, err)
		if _, err := fmt.Fscanln(conn, &got); err != nil || got != i {
			t.Fatalf("connection %d echoed %d: %v", i, got, err)
		}
	}
}

func TestNoDescriptorIsLeft(t *testing.T) {
	ns := newNamespace(t)
	before := testenv.Descriptors(t)
	if _, err := Prepare(func(domain, typ, proto int) (int, error) {
		if typ == unix.SOCK_STREAM {
			return -1, unix.EMFILE
		}
		return ns.socket(domain, typ, proto)
	}); !errors.Is(err, unix.EMFILE) {
		t.Errorf("Prepare: %v", err)
	}
	r := ns.prepare(ns.socket, true)
	must(t, r.Serve(newFilter(t, fakenet.New(t), egress.Config{})))
	r.Close()
	if after := testenv.Descriptors(t); after > before {
		t.Errorf("%d descriptors became %d", before, after)
	}
}

// The other tests run as whoever started them. Root runs them again as the owner of a user namespace.
func TestUnprivileged(t *testing.T) {
	if os.Getuid() != 0 {
		TestNames(t)
		return
	}
	cmd := exec.Command("/proc/self/exe", "-test.v", "-test.skip=Unprivileged|Clients|Fuzz")
	cmd.Dir, cmd.Env = "/", []string{"CI=" + os.Getenv("CI")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	if output := testenv.Output(t, cmd); !strings.Contains(output, "--- PASS: TestNames") {
		testenv.Lacks(t, "unprivileged user namespaces: %s", output)
	}
}

func FuzzRefused(f *testing.F) {
	sent := append([]byte{0x45, 9: unix.IPPROTO_UDP, 16: 192, 0, 2, 1}, 0, 0, 1, 187)
	var r request
	r.add("", logPacket, 0, make([]byte, 4), attr(logAttrPayload, sent))
	f.Add(r.data)
	f.Fuzz(func(t *testing.T, datagram []byte) {
		eachRefused(datagram, func(p packet) {
			if p.protocol == "" || !p.to.IsValid() {
				t.Errorf("found %q to %v", p.protocol, p.to)
			}
		})
	})
}
