//go:build linux

package network_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/island"
)

// These tests are of what the broker must hold, where no namespace does.

func needsBroker(t *testing.T) {
	needs(t)
	if !landlock {
		t.Skip("it is for " + island.TierVariable + "=landlock")
	}
}

// counting starts a server of the test's own. reached says whether anything has come to it since the last time.
func counting(t *testing.T, network, address string) (at string, reached func() bool) {
	var count atomic.Int32
	settled := make(chan struct{})
	note := func(text string) {
		if text == "settle" {
			settled <- struct{}{}
		} else {
			count.Add(1)
		}
	}
	if network == "udp" {
		socket, err := net.ListenPacket(network, address)
		must(t, err)
		t.Cleanup(func() { _ = socket.Close() })
		go func() {
			for data := make([]byte, 16); ; {
				size, _, err := socket.ReadFrom(data)
				if err != nil {
					return
				}
				note(string(data[:size]))
			}
		}()
		at = socket.LocalAddr().String()
	} else {
		listener, err := net.Listen(network, address)
		must(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		if at = listener.Addr().String(); at[0] == '/' {
			must(t, os.Chmod(at, 0o777), os.Chown(at, guestUID(), -1))
		}
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				_ = conn.(interface{ CloseWrite() error }).CloseWrite()
				data, _ := io.ReadAll(conn)
				_ = conn.Close()
				note(string(data))
			}
		}()
	}
	return at, func() bool { // each takes its clients in turn, so all the others come before this one
		conn, err := net.Dial(network, at)
		must(t, err)
		_, err = io.WriteString(conn, "settle")
		must(t, err, conn.Close())
		<-settled
		return count.Swap(0) > 0
	}
}

func guestUID() int {
	if os.Geteuid() == 0 {
		return island.Nobody
	}
	return os.Geteuid()
}

func TestRacesReachNothingOfTheHost(t *testing.T) {
	t.Parallel()
	needsBroker(t)
	allowed := island.IPv4 + ":" + serve(t, island.IPv4+":0", saying(""))
	const own = "127.0.0.1:3000"
	for name, c := range map[string]struct{ how, harmless, network, forbidden string }{
		"the host's loopback":    {"connect", own, "tcp", "127.0.0.1:0"},
		"another address":        {"connect", allowed, "tcp", island.Other + ":0"},
		"a dissolved socket":     {"reconnect", own, "tcp", "127.0.0.1:0"},
		"fast open":              {"fast open", own, "tcp", "127.0.0.1:0"},
		"a datagram":             {"datagram", own, "udp", "127.0.0.1:0"},
		"an abstract name":       {"connect", "@raced-one", "unix", "@raced-two"},
		"a socket in the grant":  {"connect", "own", "unix", "/host"},
		"a symbolic link":        {"link", "own", "unix", "/host"},
		"a socket that is moved": {"impostor", "own", "unix", "/host"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := publicDir(t)
			if c.forbidden[0] == '/' {
				c.forbidden = dir + c.forbidden
			}
			forbidden, reached := counting(t, c.network, c.forbidden)
			argv := append(sh(`cd "$0" && rm -f own link spare && exec "$@"`), dir, self, "client", "race", c.how, c.harmless, forbidden)
			if outside(t, argv...); !reached() {
				t.Fatal("the race fails without a sandbox too")
			}
			p := allowing(allowed)
			p.Files.Read, p.Files.Write = append(p.Files.Read, self), []string{dir}
			if o := run(t, p, argv...); !o.OK || !strings.HasSuffix(o.Stdout, "true\n") || reached() {
				t.Errorf("want harmless calls to succeed, and none to reach the server; got %v", o)
			}
		})
	}
}

func TestRacesBindNoSocketAmongGuardedFiles(t *testing.T) {
	t.Parallel()
	needsBroker(t)
	dir := publicDir(t)
	must(t, os.Mkdir(dir+"/guarded", 0o755), os.Chown(dir+"/guarded", guestUID(), -1))
	argv := goClient("race", "bind", dir+"/socket", dir+"/guarded/socket")
	outside(t, argv...)
	must(t, os.Remove(dir+"/guarded/socket"))
	p := allowing("")
	p.Files.Write, p.Files.Read = []string{dir}, []string{dir + "/guarded"}
	run(t, p, argv...).prints("true")
	if _, err := os.Lstat(dir + "/guarded/socket"); err == nil {
		t.Error("a socket was made there")
	}
}

func TestOptionsThatRedirectAreRefused(t *testing.T) {
	t.Parallel()
	needsBroker(t)
	if refused := strings.TrimSpace(outside(t, goClient("options")...)); refused != "" {
		t.Fatalf("the kernel does not know %s", refused)
	}
	run(t, allowing("*"), goClient("options")...).prints("IP_OPTIONS IPV6_RTHDR SO_BINDTODEVICE SO_BINDTOIFINDEX SO_DETACH_REUSEPORT_BPF TCP_FASTOPEN_CONNECT TCP_ULP")
}

// options prints the socket options that seem not to exist.
func options() error {
	fd, err := unix.Socket(unix.AF_INET6, unix.SOCK_STREAM, 0)
	for _, o := range []struct {
		name          string
		level, option int
	}{
		{"IP_OPTIONS", unix.SOL_IP, unix.IP_OPTIONS}, {"IPV6_RTHDR", unix.SOL_IPV6, unix.IPV6_RTHDR},
		{"SO_BINDTODEVICE", unix.SOL_SOCKET, unix.SO_BINDTODEVICE}, {"SO_BINDTOIFINDEX", unix.SOL_SOCKET, unix.SO_BINDTOIFINDEX},
		{"SO_DETACH_REUSEPORT_BPF", unix.SOL_SOCKET, unix.SO_DETACH_REUSEPORT_BPF}, {"TCP_NODELAY", unix.SOL_TCP, unix.TCP_NODELAY},
		{"TCP_FASTOPEN_CONNECT", unix.SOL_TCP, unix.TCP_FASTOPEN_CONNECT}, {"TCP_ULP", unix.SOL_TCP, unix.TCP_ULP},
	} {
		if unix.SetsockoptInt(fd, o.level, o.option, 0) == unix.ENOPROTOOPT {
			fmt.Print(o.name, " ")
		}
	}
	return err
}

// realPorts gives the ports of the listeners with those inodes, and whether all are on 127.0.0.1.
func realPorts(t *testing.T, inodes []string) (ports []int, onLoopback bool) {
	onLoopback = true
	for line := range strings.Lines(string(readFile("/proc/net/tcp"))) {
		if fields := strings.Fields(line); slices.Contains(inodes, fields[9]) {
			addr, port, _ := strings.Cut(fields[1], ":")
			number, err := strconv.ParseUint(port, 16, 16)
			must(t, err)
			ports, onLoopback = append(ports, int(number)), onLoopback && addr == "0100007F"
		}
	}
	if len(ports) != len(inodes) || len(ports) == 0 {
		t.Fatalf("found the ports %v for the sockets %v", ports, inodes)
	}
	return ports, onLoopback
}

func withOptions(level, value int, options ...int) func(_, _ string, raw syscall.RawConn) error {
	return func(_, _ string, raw syscall.RawConn) (err error) {
		return errors.Join(raw.Control(func(fd uintptr) {
			if os.Geteuid() == 0 { // only sockets of one user can share a port
				err = unix.Fchown(int(fd), island.Nobody, -1)
			}
			for _, option := range options {
				err = errors.Join(err, unix.SetsockoptInt(int(fd), level, option, value))
			}
		}), err)
	}
}

// hears counts the ports at which the guest answers a stranger, who gets past the decoy's first check.
func hears(ports []int) (count int) {
	heard := make(chan bool)
	for _, port := range ports {
		go func() {
			dialer := net.Dialer{Timeout: time.Second, Control: withOptions(unix.SOL_IP, 255, unix.IP_TTL)}
			conn, err := dialer.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
			if err == nil {
				defer func() { _ = conn.Close() }()
				_ = conn.SetDeadline(time.Now().Add(time.Second))
				_, err = conn.Read(make([]byte, 1))
			}
			heard <- err == nil
		}()
	}
	for range ports {
		if <-heard {
			count++
		}
	}
	return count
}

// takes counts the ports on which the host can listen.
func takes(t *testing.T, ports []int) (count int) {
	config := net.ListenConfig{Control: withOptions(unix.SOL_SOCKET, 1, unix.SO_REUSEADDR, unix.SO_REUSEPORT)}
	for _, port := range ports {
		if listener, err := config.Listen(t.Context(), "tcp4", fmt.Sprint("127.0.0.1:", port)); err == nil {
			count++
			must(t, listener.Close())
		}
	}
	return count
}

func TestStrangersCannotUseAGuestsPorts(t *testing.T) {
	t.Parallel()
	needsBroker(t)
	try := func(start func(stdin, stdout *os.File) error) (onLoopback bool, heard, taken int) {
		stdin, orders, errIn := os.Pipe()
		answers, stdout, errOut := os.Pipe()
		must(t, errIn, errOut, answers.SetDeadline(time.Now().Add(patience)), start(stdin, stdout))
		t.Cleanup(func() { _, _, _ = stdin.Close(), stdout.Close(), answers.Close() })
		lines := bufio.NewReader(answers)
		inodes, err := lines.ReadString('\n')
		must(t, err)
		ports, onLoopback := realPorts(t, strings.Fields(inodes))
		heard = hears(ports)
		must(t, orders.Close())
		_, err = lines.ReadString('\n')
		must(t, err)
		return onLoopback, heard, takes(t, ports)
	}
	onLoopback, heard, taken := try(func(stdin, stdout *os.File) error {
		cmd := exec.CommandContext(t.Context(), self, "client", "expose")
		cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, os.Stderr
		t.Cleanup(func() { _ = cmd.Wait() })
		return cmd.Start()
	})
	if onLoopback || heard == 0 || taken == 0 {
		t.Fatalf("without a sandbox: all on the loopback %v, %d heard, %d taken", onLoopback, heard, taken)
	}
	onLoopback, heard, taken = try(func(stdin, stdout *os.File) error {
		cmd := newRunner(t, allowing("")).Command(t.Context(), self, "client", "expose")
		cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, os.Stderr
		return cmd.Start()
	})
	if !onLoopback || heard > 0 || taken > 0 {
		t.Errorf("all on the loopback %v, %d heard, %d taken", onLoopback, heard, taken)
	}
}

// This test is not parallel, since it counts what the process holds.
func TestAFloodSlowsOnlyItself(t *testing.T) {
	needsBroker(t)
	r := newRunner(t, allowing("api.test"))
	before := holdings(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s := open(t, r, hutch.SessionOptions{})
	output, to := io.Pipe()
	cmd := s.Command(ctx, self, "client", "flood")
	cmd.Stdout, cmd.Stderr = to, to
	check(t, cmd.Start())
	var held, ports int
	_, err := fmt.Fscanln(output, &held, &ports)
	must(t, err, output.Close())
	if held != 512 || ports > 200 {
		t.Errorf("the guest held %d sockets, and used up %d ports", held, ports)
	}
	for range 3 {
		finish(t, r.Command(t.Context(), self, "client", "get", "http://api.test")).prints("stranger")
		if now := holdings(t); now[0] > before[0]+2*held+ports+100 || now[1] > before[1]+32+25 {
			t.Errorf("descriptors and goroutines: %v before, %v in the flood", before, now)
		}
	}
	must(t, s.Close())
	testenv.Eventually(t, "the end of what the flood held", func() bool {
		now := holdings(t)
		return now[0] <= before[0]+10 && now[1] <= before[1]+5 // the Runner now has a spawner
	})
}
