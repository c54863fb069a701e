package guest

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// connectTo connects to a guest that is only a handler.
func connectTo(t *testing.T, protocol int, cfg Config, handler bridge.Handler) (*Guest, *bridge.Conn, error) {
	a, b := net.Pipe()
	peer := bridge.New(t.Context(), b, handler, bridge.Limits{})
	testenv.Check(t, peer.Notify(t.Context(), wire.MethodReady, wire.Ready{Protocol: protocol}))
	g, err := Connect(t.Context(), a, cfg)
	return g, peer, err
}

func mustConnect(t *testing.T, handler bridge.Handler) *Guest {
	g, _, err := connectTo(t, wire.Protocol, Config{}, handler)
	testenv.Check(t, err)
	t.Cleanup(g.Close)
	return g
}

func TestConnectFails(t *testing.T) {
	if _, _, err := connectTo(t, wire.Protocol+1, Config{}, nil); err == nil {
		t.Error("another version of the protocol was accepted")
	}
	a, b := net.Pipe()
	_ = b.Close()
	if _, err := Connect(t.Context(), a, Config{}); !errors.Is(err, bridge.ErrClosed) {
		t.Errorf("with a guest that has gone: %v", err)
	}
	a, _ = net.Pipe()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Connect(ctx, a, Config{}); !errors.Is(err, context.Canceled) {
		t.Errorf("with a silent guest: %v", err)
	}
}

func TestOtherCallsReachTheHandler(t *testing.T) {
	g, peer, err := connectTo(t, wire.Protocol, Config{
		Handler: func(_ context.Context, req bridge.Request) (any, error) { return req.Method, nil },
	}, nil)
	testenv.Check(t, err)
	defer g.Close()
	if got, err := peer.Call(t.Context(), "tool", nil); err != nil || string(got) != `"tool"` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestRunIsCanceledAndUsedOnce(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	g := mustConnect(t, func(ctx context.Context, _ bridge.Request) (any, error) {
		cancel()
		<-ctx.Done()
		return nil, ctx.Err()
	})
	if _, err := g.Run(ctx, Request{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
	if _, err := g.Run(t.Context(), Request{}); err == nil || !strings.Contains(err.Error(), "only one") {
		t.Errorf("a second run gave %v", err)
	}
}

func TestAnswersAreNotTrusted(t *testing.T) {
	huge := strings.Repeat("é", 100_000)
	for name, tt := range map[string]struct {
		result any
		err    error
		want   wire.Kind
	}{
		"no value":        {result: struct{}{}, want: wire.KindProtocol},
		"bad exit code":   {result: Result{Value: json.RawMessage("1"), ExitCode: -1}, want: wire.KindProtocol},
		"no data":         {err: errors.New(huge), want: wire.KindException},
		"the host's kind": {err: &bridge.Error{Data: json.RawMessage(`{"kind":"too_large","stack":"` + huge + `"}`)}, want: wire.KindException},
	} {
		g := mustConnect(t, func(context.Context, bridge.Request) (any, error) { return tt.result, tt.err })
		_, err := g.Run(t.Context(), Request{})
		e, ok := errors.AsType[*Error](err)
		if !ok || e.Kind != tt.want || len(e.Message) > maxMessage+len("…") || len(e.Stack) > maxStack+len("…") {
			t.Errorf("%s: got %.100v, want a short error of kind %s", name, err, tt.want)
		}
	}
}

func TestBadRequests(t *testing.T) {
	for name, req := range map[string]Request{
		"long source":        {Source: strings.Repeat("x", MaxSource+1)},
		"binary source":      {Source: "\xff"},
		"newline in file":    {File: "a\nb"},
		"context":            {Context: json.RawMessage("{")},
		"relative directory": {Dir: "here"},
		"relative packages":  {Packages: "here"},
		"helper as a file":   {Modules: map[string]string{"./a": ""}},
		"variable's name":    {Env: map[string]string{"A=private": ""}},
		"NUL in a variable":  {Env: map[string]string{"A": "private\x00"}},
		"long variable":      {Env: map[string]string{"A": strings.Repeat("private", MaxEnv)}},
	} {
		if _, err := checkRequest(req); err == nil || strings.Contains(err.Error(), "private") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestDescribeRefuses(t *testing.T) {
	if _, err := Describe("ruby", "/g", 0); err == nil {
		t.Error("an unknown runtime was described")
	}
	if _, err := Describe(Node, "/g", -1); err == nil {
		t.Error("a negative limit was accepted")
	}
}
