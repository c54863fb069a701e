package stdio

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"math"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/sys/unix"
)

// guest holds the descriptors that a command would.
type guest struct {
	*Relay
	stdin, stdout, stderr *os.File
	exceeded              chan struct{}
}

func start(t *testing.T, s Streams, limit int64) *guest {
	r, err := New(s.Shape(), Guest{UID: os.Geteuid()})
	must(t, err)
	g := &guest{Relay: r, exceeded: make(chan struct{}, 2)}
	for i, file := range []**os.File{&g.stdin, &g.stdout, &g.stderr} {
		if r.Guest[i] != nil {
			fd, err := unix.Dup(int(r.Guest[i].Fd()))
			must(t, err)
			*file = os.NewFile(uintptr(fd), "guest")
			t.Cleanup(func() { _ = (*file).Close() })
		}
	}
	r.Handed()
	r.Start(s, limit, func() { g.exceeded <- struct{}{} })
	return g
}

// exit ends the command. Its descriptors stay open, as if another process had got hold of them.
func (g *guest) exit() error {
	defer g.Close()
	return g.Drain(nil)
}

func write(t *testing.T, to io.Writer, text string) {
	t.Helper()
	_, err := io.WriteString(to, text)
	must(t, err)
}

// sources give a reader of each kind that is handled in its own way.
var sources = map[string]func(*testing.T, []byte) io.Reader{
	"reader": func(_ *testing.T, data []byte) io.Reader { return bytes.NewReader(data) },
	"file": func(t *testing.T, data []byte) io.Reader {
		name := t.TempDir() + "/in"
		must(t, os.WriteFile(name, data, 0o600))
		file, err := os.Open(name)
		must(t, err)
		t.Cleanup(func() { _ = file.Close() })
		return file
	},
	"pipe": func(t *testing.T, data []byte) io.Reader {
		r, w, err := os.Pipe()
		must(t, err)
		t.Cleanup(func() { _ = r.Close() })
		go func() {
			_, _ = w.Write(data) // the reader sees what is missing
			_ = w.Close()
		}()
		return r
	},
}

func random(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return data
}

func TestBytesPassUnchanged(t *testing.T) {
	for name, source := range sources {
		for _, size := range []int{0, 1, 4096, 65537, 3 << 20} {
			var out bytes.Buffer
			data := random(size)
			g := start(t, Streams{source(t, data), &out, io.Discard}, math.MaxInt64)
			_, err := io.Copy(struct{ io.Writer }{g.stdout}, struct{ io.Reader }{g.stdin})
			must(t, errors.Join(err, g.exit()))
			if !bytes.Equal(out.Bytes(), data) {
				t.Errorf("%s: %d bytes became %d others", name, size, out.Len())
			}
		}
	}
}

func TestUnreadInputIsLeft(t *testing.T) {
	for _, name := range []string{"file", "pipe"} {
		for _, read := range []int{0, 3, 4096, 10000} {
			data := random(300_000)
			source := sources[name](t, data)
			g := start(t, Streams{source, io.Discard, io.Discard}, 1)
			await(g.stdin, unix.POLLIN, -1)
			_, err := io.ReadFull(g.stdin, make([]byte, read))
			must(t, errors.Join(err, g.exit()))
			if rest, err := io.ReadAll(source); !bytes.Equal(rest, data[read:]) {
				t.Errorf("%s: after reading %d of %d bytes, %d are left (%v)", name, read, len(data), len(rest), err)
			}
		}
	}
}

func TestOneWriterKeepsTheOrder(t *testing.T) {
	var out strings.Builder
	g := start(t, Streams{nil, &out, &out}, math.MaxInt64)
	for range 500 {
		write(t, g.stdout, "o")
		write(t, g.stderr, "e")
	}
	must(t, g.exit())
	if out.String() != strings.Repeat("oe", 500) {
		t.Errorf("got %s", &out)
	}
}

func TestLimitCountsBothStreams(t *testing.T) {
	for limit, over := range map[int64]bool{10: false, 9: true, 1: true} {
		var out, errs strings.Builder
		g := start(t, Streams{nil, &out, &errs}, limit)
		write(t, g.stdout, "12345")
		write(t, g.stderr, "12345")
		must(t, g.exit())
		if int64(out.Len()+errs.Len()) != limit || g.Truncated() != over || len(g.exceeded) > 0 != over {
			t.Errorf("a limit of %d let %q and %q pass; truncated: %v", limit, &out, &errs, g.Truncated())
		}
	}
}

func TestTailIsTheEnd(t *testing.T) {
	g := start(t, Streams{nil, io.Discard, io.Discard}, math.MaxInt64)
	write(t, g.stdout, strings.Repeat("x", 1<<20)+"end")
	must(t, g.exit())
	if g.Tail() != strings.Repeat("x", tailSize-3)+"end\n" {
		t.Errorf("the tail has %d bytes", len(g.Tail()))
	}
}

func TestFailuresOfTheStreams(t *testing.T) {
	broken := errors.New("broken")
	for cause, want := range map[error]error{broken: broken, io.ErrClosedPipe: nil} {
		r, w := io.Pipe()
		must(t, r.CloseWithError(cause))
		g := start(t, Streams{nil, w, io.Discard}, math.MaxInt64)
		if _, err := g.stdout.Write(make([]byte, 1<<20)); !errors.Is(err, unix.EPIPE) {
			t.Errorf("the guest's write gave %v", err)
		}
		if err := g.exit(); !errors.Is(err, want) {
			t.Errorf("a writer that fails with %v gave %v", cause, err)
		}
	}
	g := start(t, Streams{iotest.ErrReader(broken), io.Discard, io.Discard}, 1)
	_, err := io.ReadAll(g.stdin)
	must(t, err)
	if !errors.Is(g.exit(), broken) {
		t.Error("the reader's failure was lost")
	}
}

func TestOutputThatBecameNonBlocking(t *testing.T) {
	var ends [2]int
	must(t, unix.Pipe2(ends[:], unix.O_CLOEXEC))
	r, w := os.NewFile(uintptr(ends[0]), "r"), os.NewFile(uintptr(ends[1]), "w")
	defer func() { _ = r.Close() }()
	must(t, unix.SetNonblock(ends[1], true))
	arrived := make(chan int64)
	time.AfterFunc(100*time.Millisecond, func() { // once the pipe is full
		n, _ := io.Copy(io.Discard, r)
		arrived <- n
	})
	g := start(t, Streams{nil, w, io.Discard}, math.MaxInt64)
	write(t, g.stdout, strings.Repeat("x", 1<<20))
	must(t, errors.Join(g.exit(), w.Close()))
	if n := <-arrived; n != 1<<20 {
		t.Errorf("%d bytes arrived", n)
	}
}

func TestOutputToAPipeKeepsItsBytesTailAndLimit(t *testing.T) {
	data := random(3<<20 + 7)
	for _, limit := range []int{len(data), 2<<20 + 1} {
		from, to, err := os.Pipe()
		must(t, err)
		received := make(chan []byte)
		go func() {
			all, _ := io.ReadAll(from)
			received <- all
		}()
		g := start(t, Streams{nil, to, io.Discard}, int64(limit))
		_, err = g.stdout.Write(data[:min(len(data), limit+1000)])
		must(t, errors.Join(err, g.exit(), to.Close()))
		if got := <-received; !bytes.Equal(got, data[:limit]) || g.Truncated() != (limit < len(data)) {
			t.Errorf("with a limit of %d, %d bytes came, or others; truncated: %v", limit, len(got), g.Truncated())
		}
		if limit == len(data) && !strings.Contains(g.Tail(), string(data[limit-tailSize:])) {
			t.Error("the tail is not the end")
		}
		must(t, from.Close())
	}
}
