package bridge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func echo(_ context.Context, req Request) (any, error) { return req.Params, nil }

// pair returns a client and a server, both of which serve handler.
func pair(t testing.TB, handler Handler, limits Limits) (client, server *Conn) {
	a, b := net.Pipe()
	client, server = New(t.Context(), a, handler, Limits{}), New(t.Context(), b, handler, limits)
	t.Cleanup(client.Close)
	t.Cleanup(server.Close)
	return client, server
}

func wantCode(t *testing.T, err error, code int) {
	t.Helper()
	if e, ok := errors.AsType[*Error](err); !ok || e.Code != code {
		t.Errorf("got %v, want an Error with code %d", err, code)
	}
}

func TestCallsRunConcurrentlyInBothDirections(t *testing.T) {
	const each = 100
	var arrived, callers sync.WaitGroup
	arrived.Add(2 * each)
	client, server := pair(t, func(_ context.Context, req Request) (any, error) {
		arrived.Done()
		arrived.Wait()
		return req.Params, nil
	}, Limits{})
	for i := range each {
		for _, c := range []*Conn{client, server} {
			callers.Go(func() {
				got, err := c.Call(t.Context(), "echo", []int{i})
				if want := fmt.Sprintf("[%d]", i); err != nil || string(got) != want {
					t.Errorf("got %s, %v; want %s", got, err, want)
				}
			})
		}
	}
	callers.Wait()
}

type panicky struct{}

func (panicky) MarshalJSON() ([]byte, error) { panic("private") }

func TestAFailureEndsOnlyItsCall(t *testing.T) {
	client, _ := pair(t, func(_ context.Context, req Request) (any, error) {
		switch req.Method {
		case "plain":
			return nil, errors.New("no")
		case "typed":
			return nil, fmt.Errorf("wrapped: %w", &Error{Code: 7, Message: "no"})
		case "canceled":
			return nil, context.Canceled
		case "panic":
			panic("private")
		case "encoder panic":
			return panicky{}, nil
		case "not JSON":
			return make(chan int), nil
		case "large":
			return strings.Repeat("x", 2000), nil
		case "fine":
			return nil, nil
		}
		return nil, MethodNotFound(req.Method)
	}, Limits{Message: 1000})
	for method, code := range map[string]int{
		"plain": CodeFailed, "typed": 7, "canceled": CodeCanceled, "panic": CodeInternal, "encoder panic": CodeInternal,
		"not JSON": CodeInternal, "large": CodeInternal, "other": CodeMethodNotFound,
	} {
		_, err := client.Call(t.Context(), method, nil)
		wantCode(t, err, code)
		if strings.Contains(fmt.Sprint(err), "private") {
			t.Errorf("%s: the panic's value reached the peer", method)
		}
	}
	if got, err := client.Call(t.Context(), "fine", nil); err != nil || string(got) != "null" {
		t.Errorf("got %s, %v; want null", got, err)
	}
}

func TestCancelAndCloseReachTheHandler(t *testing.T) {
	for name, want := range map[string]error{"cancel": context.Canceled, "close": ErrClosed} {
		t.Run(name, func(t *testing.T) {
			started, stopped := make(chan struct{}), make(chan struct{})
			client, _ := pair(t, func(ctx context.Context, _ Request) (any, error) {
				close(started)
				<-ctx.Done()
				close(stopped)
				return nil, ctx.Err()
			}, Limits{})
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			go func() {
				<-started
				map[string]func(){"cancel": cancel, "close": client.Close}[name]()
			}()
			if _, err := client.Call(ctx, "wait", nil); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
			<-stopped
		})
	}
}

func TestASlowCallAfterQuickOnesDoesNotStopReading(t *testing.T) {
	var server *Conn
	client, server := pair(t, func(ctx context.Context, req Request) (any, error) {
		if req.Method == "call back" {
			return server.Call(ctx, "quick", nil)
		}
		return 1, nil
	}, Limits{})
	for i := range 200 {
		method := "quick"
		if i%10 == 9 {
			method = "call back"
		}
		if got, err := client.Call(t.Context(), method, nil); err != nil || string(got) != "1" {
			t.Fatalf("%s: got %s, %v; want 1", method, got, err)
		}
	}
}

func TestCancelWhileThePeerIsNotReading(t *testing.T) {
	a, b := net.Pipe()
	c := New(t.Context(), a, nil, Limits{})
	defer c.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = b.Read(make([]byte, 1))
		cancel()
	}()
	if _, err := c.Call(ctx, "stuck", nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
}

func TestAnAnswerSurvivesTheHangUp(t *testing.T) {
	for range 200 {
		a, b := net.Pipe()
		c := New(t.Context(), a, nil, Limits{})
		go func() {
			_, _ = b.Read(make([]byte, 1024))
			_, _ = b.Write([]byte(`{"jsonrpc":"2.0","id":1,"result":42}` + "\n"))
			_ = b.Close()
		}()
		if got, err := c.Call(t.Context(), "last", nil); err != nil || string(got) != "42" {
			t.Fatalf("got %s, %v; want 42", got, err)
		}
		c.Close()
	}
}

func TestNotificationsKeepTheirOrder(t *testing.T) {
	var seen []string
	client, _ := pair(t, func(_ context.Context, req Request) (any, error) {
		seen = append(seen, fmt.Sprintf("%d %s %t", req.Seq, req.Method, req.Notification))
		return seen, nil
	}, Limits{})
	for _, method := range []string{"a", "b"} {
		testenv.Check(t, client.Notify(t.Context(), method, nil))
	}
	got, err := client.Call(t.Context(), "c", nil)
	if want := `["1 a true","2 b true","3 c false"]`; err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestRequestsInFlightAreBounded(t *testing.T) {
	for name, limits := range map[string]Limits{"count": {Requests: 1}, "size": {Message: 1000}} {
		t.Run(name, func(t *testing.T) {
			started, finish := make(chan struct{}, 2), make(chan struct{})
			client, _ := pair(t, func(context.Context, Request) (any, error) {
				started <- struct{}{}
				<-finish
				return nil, nil
			}, limits)
			call := func() error {
				_, err := client.Call(t.Context(), "wait", []string{strings.Repeat("x", 600)})
				return err
			}
			first := make(chan error)
			go func() { first <- call() }()
			<-started
			wantCode(t, call(), CodeOverloaded)
			close(finish)
			if err := errors.Join(<-first, call()); err != nil {
				t.Errorf("with room again: %v", err)
			}
		})
	}
}

func TestLargeAndBinaryValues(t *testing.T) {
	type payload struct {
		Text  string
		Data  Bytes
		Empty Bytes
	}
	client, _ := pair(t, echo, Limits{})
	want := payload{strings.Repeat("\"\\\n😀é<", 200_000), bytes.Repeat([]byte{0, 255, '\n'}, 500_000), Bytes{}}
	raw, err := client.Call(t.Context(), "echo", want)
	testenv.Check(t, err)
	var got payload
	testenv.Check(t, json.Unmarshal(raw, &got))
	if got.Text != want.Text || !slices.Equal(got.Data, want.Data) || got.Empty == nil {
		t.Error("the value changed on the way")
	}
	for _, bad := range []string{`"AA=="`, `{}`, `{"$bytes":"*"}`} {
		if json.Unmarshal([]byte(bad), new(Bytes)) == nil {
			t.Errorf("%s was taken for a binary value", bad)
		}
	}
}

func TestWhatCannotBeSentFailsOnlyItsCall(t *testing.T) {
	_, server := pair(t, echo, Limits{Message: 100})
	if _, err := server.Call(t.Context(), "echo", make([]int, 100)); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v, want ErrTooLarge", err)
	}
	if _, err := server.Call(t.Context(), "", nil); err == nil {
		t.Error("a method with no name was called")
	}
	got, err := server.Call(t.Context(), "echo", json.RawMessage("[\n\"\xff\"]"))
	if err != nil || string(got) != "[\"\uFFFD\"]" {
		t.Errorf("got %s, %v", got, err)
	}
}

func BenchmarkCall(b *testing.B) {
	client, _ := pair(b, echo, Limits{})
	for b.Loop() {
		if _, err := client.Call(b.Context(), "echo", json.RawMessage(`{"n":1}`)); err != nil {
			b.Fatal(err)
		}
	}
}
