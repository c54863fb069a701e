package sidecar

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// A client is the least of an SDK.
type client struct {
	t    testing.TB
	conn *bridge.Conn

	mu        sync.Mutex
	functions []func(context.Context, json.RawMessage) (any, error)
}

// openClient gives a client that has opened a runner. It fills in the version.
func openClient(t testing.TB, params protocol.OpenParams) *client {
	t.Helper()
	c := newClient(t)
	params.Protocol = protocol.Version
	mustCall(c, protocol.Open, params)
	return c
}

// newClient serves a sidecar in this process, over pipes, until the test ends.
func newClient(t testing.TB) *client {
	t.Helper()
	fromClient, toServer, errIn := os.Pipe()
	fromServer, toClient, errOut := os.Pipe()
	testenv.Check(t, errIn, errOut)
	served := make(chan error, 1)
	go func() { served <- Serve(context.Background(), streamOver(fromClient, toClient)) }()
	t.Cleanup(func() { testenv.Check(t, <-served) })
	return clientOn(t, pipes{fromServer, toServer})
}

func clientOn(t testing.TB, stream pipes) *client {
	c := &client{t: t}
	c.conn = bridge.New(context.Background(), stream, c.invoke, bridge.Limits{Message: protocol.MaxMessage, Depth: 1000, Requests: maxRequests})
	t.Cleanup(c.conn.Close)
	return c
}

func (c *client) invoke(ctx context.Context, request bridge.Request) (any, error) {
	var params struct {
		Func     int
		Argument json.RawMessage
	}
	if err := json.Unmarshal(request.Params, &params); err != nil {
		return nil, err
	}
	c.mu.Lock()
	f := c.functions[params.Func-1]
	c.mu.Unlock()
	return f(ctx, params.Argument)
}

// function registers f. Its error travels as a message; one from failWith has data too.
func function[Argument, Result any](c *client, f func(context.Context, Argument) (Result, error)) protocol.Func[Argument, Result] {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.functions = append(c.functions, func(ctx context.Context, text json.RawMessage) (any, error) {
		var argument Argument
		if err := json.Unmarshal(text, &argument); err != nil {
			c.t.Errorf("the sidecar sent %s: %v", text, err)
		}
		return f(ctx, argument)
	})
	return protocol.Func[Argument, Result](len(c.functions))
}

// listener registers f. The client reads nothing while it runs.
func listener[Event any](c *client, f func(Event)) protocol.Listener[Event] {
	return protocol.Listener[Event](function(c, func(_ context.Context, event Event) (any, error) {
		f(event)
		return nil, nil
	}))
}

// failWith gives the error of a function that chooses its code.
func failWith(data protocol.Failure, message string) error {
	text, _ := json.Marshal(data)
	return &bridge.Error{Code: bridge.CodeFailed, Message: message, Data: text}
}

// call sends a request. If the sidecar refuses, the error is a *failure.
func call[Params, Result any](c *client, method protocol.Method[Params, Result], params Params) (Result, error) {
	return callWith[Result](c, string(method), params)
}

// callWith is call for parameters of any shape, such as a json.RawMessage.
func callWith[Result any](c *client, method string, params any) (result Result, _ error) {
	text, err := c.conn.Call(c.t.Context(), method, params)
	if answer, ok := errors.AsType[*bridge.Error](err); ok {
		return result, failureOf(answer)
	} else if err != nil {
		return result, err
	}
	return result, json.Unmarshal(text, &result)
}

func mustCall[Params, Result any](c *client, method protocol.Method[Params, Result], params Params) Result {
	c.t.Helper()
	result, err := call(c, method, params)
	if err != nil {
		c.t.Fatalf("%s: %v", method, err)
	}
	return result
}

// cancel cancels the client's nth request, which still gets its answer. The first is open.
func (c *client) cancel(n int) {
	if err := c.conn.Notify(c.t.Context(), "$/cancel", json.RawMessage(fmt.Sprintf(`{"id":%d}`, n))); err != nil {
		c.t.Error(err)
	}
}

// wantFailure checks a refusal's code, and a part of its message.
func wantFailure[Code ~string](t testing.TB, err error, code Code, part string) protocol.Failure {
	t.Helper()
	f, ok := errors.AsType[*failure](err)
	if !ok {
		t.Fatalf("got %v, want a failure with the code %s", err, code)
	}
	if f.Code != string(code) || !strings.Contains(f.Error(), part) {
		t.Errorf("got %s: %v\nwant %s: ...%s...", f.Code, f, code, part)
	}
	return f.Failure
}
