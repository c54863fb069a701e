package bridge

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// patientStream is a Direct whose Await has no end, so that no test depends on the peer's speed.
type patientStream struct {
	net.Conn
	in      *bufio.Reader
	awaited atomic.Int64
}

func (s *patientStream) Read(data []byte) (int, error) { return s.in.Read(data) }

func (s *patientStream) TryWrite(data []byte) int {
	n, _ := s.Write(data[:min(len(data), 200)])
	return n
}

func (s *patientStream) Await() bool {
	s.awaited.Add(1)
	_, _ = s.in.Peek(1)
	return true
}

func directConn(t *testing.T, handler Handler, limits Limits) (*Conn, *patientStream, net.Conn) {
	ours, theirs := net.Pipe()
	stream := &patientStream{Conn: ours, in: bufio.NewReader(ours)}
	c := New(t.Context(), stream, handler, limits)
	t.Cleanup(c.Close)
	return c, stream, theirs
}

func TestASeriesOfCallsLosesNothingElse(t *testing.T) {
	var notes atomic.Int64
	c, stream, theirs := directConn(t, func(ctx context.Context, req Request) (any, error) {
		if req.Notification {
			notes.Add(1)
		}
		return echo(ctx, req)
	}, Limits{})
	var peer atomic.Pointer[Conn]
	peer.Store(New(t.Context(), theirs, func(ctx context.Context, req Request) (_ any, err error) {
		switch req.Method {
		case "notify":
			err = peer.Load().Notify(ctx, "note", nil)
		case "call back":
			_, err = peer.Load().Call(ctx, "echo", 1)
		}
		return req.Params, err
	}, Limits{}))
	defer peer.Load().Close()

	var sent atomic.Int64
	series := func(seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		for i := range 300 {
			method, text := "echo", fmt.Sprint(seed, "-", i)
			switch random.IntN(20) {
			case 0:
				method = "notify"
				sent.Add(1)
			case 1:
				method = "call back"
			case 2:
				text += strings.Repeat("x", 20_000)
			}
			if got, err := c.Call(t.Context(), method, text); err != nil || Text(got) != text {
				t.Errorf("%s gave %.40s, %v", method, got, err)
				return
			}
		}
	}
	series(0)
	if stream.awaited.Load() == 0 {
		t.Error("no call read its own answer")
	}
	_, err := peer.Load().Call(t.Context(), "echo", 1) // while nobody reads
	testenv.Check(t, err)
	var callers sync.WaitGroup
	for seed := range uint64(3) {
		callers.Go(func() { series(seed + 1) })
	}
	callers.Wait()
	if notes.Load() != sent.Load() {
		t.Errorf("%d of %d notifications were handled", notes.Load(), sent.Load())
	}
}

func TestACallThatReadsItsOwnAnswerKeepsTheLimits(t *testing.T) {
	for result, want := range map[string]error{
		"[[[[[[1]]]]]]":                      ErrTooDeep,
		`"` + strings.Repeat("x", 200) + `"`: ErrTooLarge,
		"{":                                  ErrProtocol,
	} {
		c, _, theirs := directConn(t, nil, Limits{Depth: 4, Message: 100})
		go func() {
			lines := bufio.NewReader(theirs)
			for id := 1; ; id++ {
				if _, err := lines.ReadString('\n'); err != nil {
					return
				}
				_, _ = io.WriteString(theirs, fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":%s}`+"\n", id, map[bool]string{false: "1", true: result}[id == 20]))
			}
		}()
		var err error
		for i := 0; i < 20 && err == nil; i++ {
			_, err = c.Call(t.Context(), "m", nil)
		}
		if !errors.Is(err, want) {
			t.Errorf("%.20s: got %v, want %v", result, err, want)
		}
	}
}

func TestSkippingThroughStringsKeepsTheState(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var text []byte
		for range 30 {
			text = append(text, []string{`"`, `\`, "[", "]", "a", strings.Repeat("b", 250+random.IntN(10))}[random.IntN(6)]...)
		}
		var slow, fast nesting
		for _, c := range text {
			slow.step(c)
		}
		cut := random.IntN(len(text))
		if !fast.within(text[:cut], 30) || !fast.within(text[cut:], 30) || fast != slow {
			t.Fatalf("%s: got %+v, want %+v", text, fast, slow)
		}
	}
}
