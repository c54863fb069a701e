// Package rpc declares the agent's typed methods once, for both ends. They travel as signed routes of the exec
// protocol, with JSON in both directions.
package rpc

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"

	"github.com/hutch-sandbox/hutch/remote/client"
)

// Table holds an agent's methods, by path. A handler gives a value to send as JSON, or a [Talk].
type Table map[string]func(ctx context.Context, body []byte) (any, error)

// None is the request or the answer of a method that has none.
type None struct{}

// Refuse makes an error that reaches the caller as it is. Any other is sent with status 500.
func Refuse(status int, format string, args ...any) error {
	return &client.Error{Status: status, Message: fmt.Sprintf(format, args...), Signed: true}
}

// A Method is the path of one request with one answer. The agent has 30 seconds for it.
type Method[In, Out any] string

// Call asks an agent. A refusal is a [*client.Error].
func (m Method[In, Out]) Call(ctx context.Context, agent *client.Client, in In) (out Out, err error) {
	err = agent.Call(ctx, string(m), in, &out)
	return out, err
}

// Handle adds the method to an agent's table. ctx ends when the caller has gone.
func (m Method[In, Out]) Handle(table Table, handle func(ctx context.Context, in In) (Out, error)) {
	table[string(m)] = func(ctx context.Context, body []byte) (any, error) {
		var in In
		if err := json.Unmarshal(body, &in); err != nil {
			return nil, Refuse(http.StatusBadRequest, "invalid JSON: %v", err)
		}
		return handle(ctx, in)
	}
}

// A Stream is the path of a request whose connection, once the agent has accepted it, carries whatever the two
// ends agree on, without a limit on time.
type Stream[In any] string

// Talk is the agent's end of a stream. It is called exactly once, even if the caller has gone. The connection is
// closed when it returns, or the agent ends.
type Talk func(conn net.Conn)

// Open asks an agent for the stream. The connection is closed when ctx is done, if the caller has not closed it.
func (s Stream[In]) Open(ctx context.Context, agent *client.Client, in In) (net.Conn, error) {
	return agent.Open(ctx, string(s), in)
}

// Handle adds the stream to an agent's table. ctx lasts until the Talk has returned, or the agent ends.
func (s Stream[In]) Handle(table Table, accept func(ctx context.Context, in In) (Talk, error)) {
	Method[In, Talk](s).Handle(table, accept)
}
