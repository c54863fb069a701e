//go:build linux

package sidecar

import (
	"bytes"
	"context"
	"io"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func inSession(session protocol.Held, params protocol.RunParams) protocol.RunParams {
	params.Session = session.Handle
	return params
}

func TestASessionLastsUntilItIsClosed(t *testing.T) {
	c := openClient(t, protocol.OpenParams{Capacity: &protocol.Capacity{Live: 1}})
	session := mustCall(c, protocol.OpenSession, protocol.SessionParams{}).Held
	mustCall(c, protocol.Run, inSession(session, shell("echo kept > /tmp/f")))
	if res := mustCall(c, protocol.Run, inSession(session, shell("cat /tmp/f"))); res.Stdout != "kept\n" {
		t.Errorf("got %+v", res)
	}
	_, err := call(c, protocol.OpenSession, protocol.SessionParams{})
	wantFailure(t, err, hutch.Overloaded, "in use")

	params := shell("echo; exec sleep 600")
	params.Stdout = sinkOf(c, func([]byte) error {
		go func() { _, _ = call(c, protocol.Close, session) }()
		return nil
	})
	wantEnding(t, mustCall(c, protocol.Run, inSession(session, params)), hutch.Canceled, "closed")
	mustCall(c, protocol.Close, session)
	_, err = call(c, protocol.Run, inSession(session, shell("true")))
	wantFailure(t, err, protocol.Closed, "the session is closed")
	mustCall(c, protocol.OpenSession, protocol.SessionParams{})
}

func TestACanceledOpenLeavesNoSession(t *testing.T) {
	c := newClient(t)
	provide := function(c, func(ctx context.Context, _ protocol.Tenant) (any, error) {
		c.cancel(2)
		<-ctx.Done()
		return nil, ctx.Err()
	})
	_, err := callWith[any](c, "open", map[string]any{"protocol": protocol.Version, "provide": provide})
	testenv.Check(t, err)
	_, err = call(c, protocol.OpenSession, protocol.SessionParams{})
	wantFailure(t, err, protocol.Canceled, "canceled")
}

func TestADialPassesEachEndOnItsOwn(t *testing.T) {
	testenv.Program(t, "python3")
	c := openClient(t, protocol.OpenParams{})
	session := mustCall(c, protocol.OpenSession, protocol.SessionParams{}).Held
	var got bytes.Buffer
	data, ends, connected := noise(300_000), 0, make(chan protocol.None, 2)
	dial := protocol.DialParams{
		Held: session, Port: 8000, Send: sourceOf(c, bytes.NewReader(data), 100_000),
		Connected: listener(c, func(none protocol.None) { connected <- none }),
		Receive: sinkOf(c, func(piece []byte) error {
			if got.Write(piece); len(piece) == 0 {
				ends++
			}
			return nil
		}),
	}
	_, err := call(c, protocol.Dial, dial)
	wantFailure(t, err, protocol.Unreachable, "refused")

	listening := make(chan struct{})
	server := protocol.RunParams{Args: []string{"python3", "-c", `import os, socket
server = socket.create_server(("127.0.0.1", 8000))
os.write(1, b".")
while True:
    conn, _ = server.accept()
    conn.sendall(conn.makefile("rb").read())
    conn.close()`}}
	server.Stdout = sinkOf(c, func([]byte) error { close(listening); return nil })
	go func() { _, _ = call(c, protocol.Run, inSession(session, server)) }()
	<-listening
	mustCall(c, protocol.Dial, dial)
	if !bytes.Equal(got.Bytes(), data) || ends != 1 || len(connected) != 1 {
		t.Errorf("got %d bytes, %d ends and %d connections", got.Len(), ends, len(connected))
	}

	dial.Receive = sinkInto(c, io.Discard)
	dial.Send = function(c, func(ctx context.Context, _ protocol.None) (protocol.Piece, error) {
		_, _ = call(c, protocol.Close, session)
		<-ctx.Done()
		return protocol.Piece{}, ctx.Err()
	})
	_, err = call(c, protocol.Dial, dial)
	wantFailure(t, err, protocol.Closed, "the session is closed")
}
