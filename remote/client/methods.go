package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/hutch-sandbox/hutch/remote/wire"
)

// maxReply bounds the answer of a method. A container's agent is within its guest's reach.
const maxReply = 4 << 20

// Call sends in to one of the agent's methods, which docs/protocol.md lists, and decodes the answer into out. An agent
// that lacks the method gives an [*Error] with status 501.
func (c *Client) Call(ctx context.Context, method string, in, out any) error {
	body, err := json.Marshal(in)
	if err == nil {
		_, err = c.do(ctx, call{method: http.MethodPost, path: method, body: body, most: maxReply}, out)
	}
	return explainLack(err, method)
}

func explainLack(err error, method string) error {
	if lacksRoute(err) {
		return &Error{http.StatusNotImplemented, "this machine's agent has no " + method + ": it is of an earlier release, or of another kind; make a new machine", true}
	}
	return err
}

// Open is [Client.Call] for a method that answers with a stream. Only the request and its acceptance are signed.
// The connection is closed when ctx is done.
func (c *Client) Open(ctx context.Context, method string, in any) (net.Conn, error) {
	body, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	// The agent accepts a signature once, so no two requests may be alike.
	request, err := http.NewRequest(http.MethodPost, "http://agent"+method+"?stream="+rand.Text(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Connection", "Upgrade")
	request.Header.Set("Upgrade", "hutch")
	c.routed.Sign(request.Header, wire.RequestSubject(request), body, time.Now())
	conn, err := c.transport.DialContext(ctx, "", "")
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	if err := c.upgrade(conn, request); err != nil {
		stop()
		_ = conn.Close()
		return nil, cmp.Or(context.Cause(ctx), explainLack(err, method))
	}
	_ = conn.SetDeadline(time.Time{})
	return conn, nil
}

// upgrade ends with one byte of the caller's. The agent waits for that, so neither end has read any of the stream
// into a buffer, and each can use the bare connection.
func (c *Client) upgrade(conn net.Conn, request *http.Request) error {
	if err := request.Write(conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, 64<<10)), request)
	if err != nil {
		return err
	}
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	err = c.routed.Verify(response.Header, wire.AnswerSubject(request, response.StatusCode), body, time.Now())
	switch {
	case response.StatusCode != http.StatusSwitchingProtocols:
		return refusal(response.StatusCode, body, err == nil)
	case err != nil:
		return fmt.Errorf("%w: %w", ErrForged, err)
	}
	_, err = conn.Write([]byte{'\n'})
	return err
}
