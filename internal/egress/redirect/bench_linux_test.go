package redirect

import (
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/egress/internal/fakenet"
)

type samples []time.Duration

func (s *samples) time(f func()) {
	began := time.Now()
	f()
	*s = append(*s, time.Since(began))
}

func (s samples) medianMs() float64 {
	slices.Sort(s)
	return s[len(s)/2].Seconds() * 1000
}

// BenchmarkStartUp times each step around a guest that is /bin/true, beside that program in bubblewrap.
func BenchmarkStartUp(b *testing.B) {
	if _, err := exec.LookPath("bwrap"); err != nil {
		fakenet.Lacks(b, "bwrap", err)
	}
	var prepare, serve, closing, bwrap samples
	n, cfg := fakenet.New(b), rules(b, "api.example.com:443 *.example.org localhost:5432", "")
	for b.Loop() {
		ns := newNamespace(b)
		var fds []int
		for _, s := range Sockets() {
			fd, err := ns.socket(s.Domain, s.Type, s.Proto)
			must(b, err)
			fds = append(fds, fd)
		}
		var r *Redirect
		prepare.time(func() {
			r = ns.prepare(func(int, int, int) (fd int, _ error) {
				fd, fds = fds[0], fds[1:]
				return fd, nil
			}, true)
		})
		serve.time(func() { must(b, r.Serve(newFilter(b, n, cfg))) })
		must(b, exec.Command("true").Run())
		closing.time(r.Close)
		ns.stop()
		bwrap.time(func() { must(b, exec.Command("bwrap", "--unshare-all", "--ro-bind", "/", "/", "true").Run()) })
	}
	b.ReportMetric(prepare.medianMs(), "prepare-ms")
	b.ReportMetric(serve.medianMs(), "serve-ms")
	b.ReportMetric(closing.medianMs(), "close-ms")
	b.ReportMetric(closing[len(closing)*9/10].Seconds()*1000, "close-p90-ms")
	b.ReportMetric((prepare.medianMs()+serve.medianMs()+closing.medianMs())/bwrap.medianMs(), "x-bwrap")
}

// versus runs use on a direct connection and on one through a name rule, by turns.
func versus(b *testing.B, server func(*net.TCPConn), use func(net.Conn)) (directMs, filteredMs float64) {
	n := fakenet.New(b)
	n.Name("a.test", "192.0.2.1")
	address := n.TCP("192.0.2.1:80", server)
	ns, _, _ := start(b, n, rules(b, "a.test", ""))
	standIn, err := ns.lookup("udp", "a.test")
	must(b, err)
	var direct, filtered samples
	for b.Loop() {
		direct.time(func() {
			conn, err := net.Dial("tcp", address)
			must(b, err)
			use(conn)
			must(b, conn.Close())
		})
		// Fetching the socket from the child is the test's cost, not a guest's.
		var to unix.Sockaddr
		var file *os.File
		file, err = ns.open(unix.SOCK_STREAM, standIn+":80", func(_ int, at unix.Sockaddr) error { to = at; return nil })
		must(b, err)
		filtered.time(func() {
			must(b, connect(int(file.Fd()), to))
			conn, err := net.FileConn(file)
			must(b, errors.Join(err, file.Close()))
			use(conn)
			must(b, conn.Close())
		})
	}
	return direct.medianMs(), filtered.medianMs()
}

func BenchmarkConnection(b *testing.B) {
	request := []byte("GET / HTTP/1.1\r\nHost: a.test\r\n\r\n")
	direct, filtered := versus(b, fakenet.Echo, func(conn net.Conn) {
		_, err := conn.Write(request)
		must(b, err)
		_, err = io.ReadFull(conn, make([]byte, len(request)))
		must(b, err)
	})
	b.ReportMetric(filtered-direct, "added-ms")
	b.ReportMetric(filtered/direct, "x-direct-time")
}

func BenchmarkBulk(b *testing.B) {
	const chunk, chunks = 256 << 10, 1024
	send := func(conn net.Conn) {
		buf := make([]byte, chunk)
		for range chunks {
			_, _ = conn.Write(buf)
		}
		_ = conn.(*net.TCPConn).CloseWrite()
	}
	receive := func(conn net.Conn) {
		for buf, err := make([]byte, chunk), error(nil); err == nil; {
			_, err = conn.Read(buf)
		}
	}
	b.Run("download", func(b *testing.B) {
		direct, filtered := versus(b, func(c *net.TCPConn) { send(c) }, receive)
		b.ReportMetric(direct/filtered, "x-direct-speed")
	})
	b.Run("upload", func(b *testing.B) {
		direct, filtered := versus(b, func(c *net.TCPConn) { receive(c) }, func(c net.Conn) { send(c); receive(c) })
		b.ReportMetric(direct/filtered, "x-direct-speed")
	})
}
