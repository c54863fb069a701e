package stdio

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func startRelay(t *testing.T, s Streams, limit int64, exceeded func()) *Relay {
	t.Helper()
	r, err := New(Shape{Input: s.Stdin != nil}, Guest{UID: os.Geteuid()})
	must(t, err)
	t.Cleanup(r.Close)
	r.Start(s, limit, exceeded)
	return r
}

func TestRelayCutsOutputAtTheLimit(t *testing.T) {
	for limit, want := range map[int64]string{5: "hello", 4: "hell"} {
		var out strings.Builder
		told := false
		r := startRelay(t, Streams{Stdout: &out, Stderr: io.Discard}, limit, func() { told = true })
		_, err := r.Guest[1].WriteString("hello")
		r.Handed()
		must(t, err, r.Drain(nil))
		if out.String() != want || told != (want != "hello") || r.Truncated() != told || !strings.HasPrefix(r.Tail(), want+"\n") {
			t.Errorf("a limit of %d gave %q, told %v", limit, out.String(), told)
		}
	}
}

func TestRelayEndsWhileAStrayHoldsThePipe(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	r := startRelay(t, Streams{Stdout: &out, Stderr: io.Discard}, 100, nil)
	_, err := r.Guest[1].WriteString("last words")
	must(t, err, r.Drain(nil))
	if out.String() != "last words" {
		t.Errorf("got %q", out.String())
	}
}

func TestRelayGivesUpOnAWriterThatBlocks(t *testing.T) {
	t.Parallel()
	unread, to := io.Pipe()
	defer func() { _ = unread.Close() }()
	r := startRelay(t, Streams{Stdout: to, Stderr: io.Discard}, 100, nil)
	_, err := r.Guest[1].WriteString("x")
	hurry := make(chan struct{})
	close(hurry)
	must(t, err, r.Drain(hurry))
	if !r.Truncated() {
		t.Error("the loss was not reported")
	}
}

func TestRelayLeavesTheCallersFileAlone(t *testing.T) {
	from, to, err := os.Pipe()
	must(t, err)
	defer func() { _ = from.Close() }()
	r, err := New(Shape{Input: true}, Guest{UID: os.Geteuid()})
	must(t, err)
	r.Start(Streams{Stdin: from, Stdout: io.Discard, Stderr: io.Discard}, 100, nil)
	_, err = to.WriteString("a")
	_, readErr := r.Guest[0].Read(make([]byte, 1))
	must(t, err, readErr)
	r.Close()
	_, err = to.WriteString("next")
	must(t, err, to.Close())
	if rest, _ := io.ReadAll(from); string(rest) != "next" {
		t.Errorf("the caller read %q", rest)
	}
}

func TestRelayReportsInputThatFails(t *testing.T) {
	broken := errors.New("broken")
	r := startRelay(t, Streams{Stdin: iotest.ErrReader(broken), Stdout: io.Discard, Stderr: io.Discard}, 100, nil)
	_, _ = io.ReadAll(r.Guest[0])
	r.Handed()
	if err := r.Drain(nil); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}
