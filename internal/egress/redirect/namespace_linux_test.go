package redirect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/egress/internal/fakenet"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

var must = testenv.Check

const roleVar = "REDIRECT_TEST_ROLE"

func TestMain(m *testing.M) {
	var err error
	switch os.Getenv(roleVar) {
	case "guest":
		err = serveOrders()
	case "client":
		err = goClient(os.Args[1])
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func goClient(url string) error {
	req, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+os.Getenv("TOKEN"))
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	_, err = io.Copy(os.Stdout, res.Body)
	return errors.Join(err, res.Body.Close())
}

// order is one thing for the child in the namespace to do.
type order struct {
	Socket     *Socket
	Argv, Env  []string
	Sysctl     string // set to 1
	ResolvConf string // mounted on /etc/resolv.conf
}

type reply struct{ Output, Err string }

func serveOrders() error {
	if err := testenv.OwnNamespace("net"); err != nil {
		return err
	}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	lo, _ := unix.NewIfreq("lo")
	lo.SetUint16(unix.IFF_UP)
	if err := errors.Join(unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, lo),
		testenv.Sysctl("net/ipv4/ip_unprivileged_port_start", "0")); err != nil {
		return err
	}
	for buf := make([]byte, 1<<16); ; {
		n, err := unix.Read(3, buf)
		if n <= 0 {
			return err
		}
		var o order
		var output, rights []byte
		made := -1
		err = json.Unmarshal(buf[:n], &o)
		switch {
		case o.Socket != nil:
			if made, err = unix.Socket(o.Socket.Domain, o.Socket.Type, o.Socket.Proto); err == nil {
				rights = unix.UnixRights(made)
			}
		case o.Sysctl != "":
			err = testenv.Sysctl("net/"+o.Sysctl, "1")
		case o.ResolvConf != "":
			err = testenv.Mount(o.ResolvConf, "/etc/resolv.conf", "", unix.MS_BIND, "")
		case o.Argv != nil:
			cmd := exec.Command(o.Argv[0], o.Argv[1:]...)
			cmd.Env = o.Env
			output, err = cmd.CombinedOutput()
		}
		r := reply{Output: string(output[:min(len(output), 4096)])}
		if err != nil {
			r.Err = err.Error()
		}
		data, _ := json.Marshal(r)
		if err := unix.Sendmsg(3, data, rights, nil, 0); err != nil {
			return err
		}
		if made >= 0 {
			_ = unix.Close(made)
		}
	}
}

// namespace is a child process in a network namespace with no uplink.
type namespace struct {
	t    testing.TB
	mu   sync.Mutex
	conn *net.UnixConn
	stop func()
}

func newNamespace(t testing.TB) *namespace {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	ours, theirs := os.NewFile(uintptr(pair[0]), "ours"), os.NewFile(uintptr(pair[1]), "theirs")
	conn, err := net.FileConn(ours)
	must(t, err, ours.Close())
	cmd := exec.Command("/proc/self/exe")
	cmd.Env, cmd.ExtraFiles, cmd.Stderr = []string{roleVar + "=guest", "GORACE=atexit_sleep_ms=0"}, []*os.File{theirs}, os.Stderr
	cmd.SysProcAttr = new(syscall.SysProcAttr)
	if os.Getuid() != 0 {
		cmd.SysProcAttr = testenv.SoleUser(0)
	}
	cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWNET | unix.CLONE_NEWNS
	if err := errors.Join(cmd.Start(), theirs.Close()); err != nil {
		testenv.Lacks(t, "network namespaces: %v", err)
	}
	ns := &namespace{t: t, conn: conn.(*net.UnixConn), stop: sync.OnceFunc(func() { _, _ = conn.Close(), cmd.Wait() })}
	t.Cleanup(ns.stop)
	if _, _, err := ns.do(order{}); err != nil {
		testenv.Lacks(t, "control over its own network namespace: %v", err)
	}
	return ns
}

func (ns *namespace) do(o order) (output string, fd int, err error) {
	ns.mu.Lock()
	defer ns.mu.Unlock()
	if err := json.NewEncoder(ns.conn).Encode(o); err != nil {
		return "", -1, err
	}
	buf, oob := make([]byte, 1<<15), make([]byte, 64)
	n, oobn, _, _, err := ns.conn.ReadMsgUnix(buf, oob)
	var r reply
	if err = errors.Join(err, json.Unmarshal(buf[:max(n, 0)], &r)); err == nil && r.Err != "" {
		err = errors.New(r.Err)
	}
	if control, _ := unix.ParseSocketControlMessage(oob[:max(oobn, 0)]); len(control) == 1 {
		fds, _ := unix.ParseUnixRights(&control[0])
		return r.Output, fds[0], err
	}
	return r.Output, -1, err
}

func (ns *namespace) socket(domain, typ, proto int) (int, error) {
	_, fd, err := ns.do(order{Socket: &Socket{domain, typ, proto}})
	return fd, err
}

func (ns *namespace) useResolver() {
	path := filepath.Join(ns.t.TempDir(), "resolv.conf")
	must(ns.t, os.WriteFile(path, []byte(egress.ResolvConf), 0o644))
	if _, _, err := ns.do(order{ResolvConf: path}); err != nil {
		testenv.Lacks(ns.t, "a way to mount over /etc/resolv.conf: %v", err)
	}
}

// open makes a socket in the namespace for an address, and passes both to use.
func (ns *namespace) open(typ int, address string, use func(int, unix.Sockaddr) error) (*os.File, error) {
	to := netip.MustParseAddrPort(address)
	domain, sockaddr := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: to.Addr().As16(), Port: int(to.Port())})
	if to.Addr().Is4() {
		domain, sockaddr = unix.AF_INET, &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}
	}
	fd, err := ns.socket(domain, typ, 0)
	if err != nil {
		return nil, err
	}
	if err := use(fd, sockaddr); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), address), nil
}

func connect(fd int, to unix.Sockaddr) error {
	for {
		if err := unix.Connect(fd, to); err == unix.EISCONN {
			return nil
		} else if err != unix.EINTR {
			return err
		}
	}
}

// dial connects as the guest would.
func (ns *namespace) dial(network, address string) (net.Conn, error) {
	file, err := ns.open(map[string]int{"tcp": unix.SOCK_STREAM, "udp": unix.SOCK_DGRAM}[network], address, connect)
	if err != nil {
		return nil, err
	}
	conn, err := net.FileConn(file)
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	return conn, conn.SetDeadline(time.Now().Add(time.Minute))
}

func (ns *namespace) listen(address string) net.Listener {
	file, err := ns.open(unix.SOCK_STREAM, address, func(fd int, at unix.Sockaddr) error {
		return errors.Join(unix.Bind(fd, at), unix.Listen(fd, 8))
	})
	must(ns.t, err)
	l, err := net.FileListener(file)
	must(ns.t, err, file.Close())
	ns.t.Cleanup(func() { _ = l.Close() })
	return l
}

func (ns *namespace) lookup(network, name string) (string, error) {
	r := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return ns.dial(network, egress.Resolver().String())
	}}
	addrs, err := r.LookupHost(context.Background(), name+".")
	if err != nil {
		return "", err
	}
	return addrs[0], nil
}

func (ns *namespace) prepare(socket SocketFunc, logged bool) *Redirect {
	r, err := prepare(socket, logged)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EOPNOTSUPP) {
		testenv.Lacks(ns.t, "nftables with NAT: %v", err)
	}
	must(ns.t, err)
	ns.t.Cleanup(r.Close)
	return r
}

func newFilter(t testing.TB, n *fakenet.Net, cfg egress.Config) *egress.Filter {
	cfg.Getenv, cfg.Resolve, cfg.Dial = n.Getenv, n.Resolve, n.Dial
	f, err := egress.New(cfg)
	must(t, err)
	t.Cleanup(f.Close)
	return f
}

func rules(t testing.TB, allow, deny string) egress.Config {
	return egress.Config{Rules: egress.Rules{Allow: fakenet.Rules(t, allow), Deny: fakenet.Rules(t, deny)}}
}

func start(t testing.TB, n *fakenet.Net, cfg egress.Config) (*namespace, *Redirect, *egress.Filter) {
	ns := newNamespace(t)
	r, f := ns.prepare(ns.socket, true), newFilter(t, n, cfg)
	must(t, r.Serve(f))
	return ns, r, f
}
