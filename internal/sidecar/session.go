package sidecar

import (
	"context"
	"errors"
	"io"
	"net"
	"strconv"
	"syscall"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
)

// session is what a session's handle names.
type session struct {
	*hutch.Session
	events *outbox
	life   context.Context // ends when it is closed
}

func (s *server) openSession(ctx context.Context, params protocol.SessionParams) (protocol.SessionOpened, error) {
	events := s.newOutbox()
	options := s.sessionOptions(params.SandboxOptions, events)
	options.KillOffenderOnly = params.KillOffenderOnly
	life, end := context.WithCancel(withTenant(s.ctx, params.Tenant.Tenant))
	detach := context.AfterFunc(ctx, end)
	opened, err := s.runner.Load().OpenWith(life, options)
	if !detach() && err == nil {
		_ = opened.Close()
		err = ctx.Err()
	}
	if err != nil {
		end()
		return protocol.SessionOpened{}, err
	}
	handle := s.handles.add(&session{opened, events, life}, func() {
		_ = opened.Close()
		end()
		events.flush()
	})
	return protocol.SessionOpened{Held: protocol.Held{Handle: handle}, Report: opened.Report()}, nil
}

func (s *server) dial(ctx context.Context, params protocol.DialParams) (none protocol.None, _ error) {
	switch {
	case params.Port < 1 || params.Port > 65535:
		return none, invalid("port: it must be from 1 to 65535")
	case params.Send == 0 || params.Receive == 0:
		return none, invalid("a connection needs both send and receive")
	}
	held, err := lookUp[*session](&s.handles, params.Handle, "session")
	if err != nil {
		return none, err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	defer context.AfterFunc(held.life, func() { abort(errClosed("session")) })()
	conn, err := held.Dial(ctx, "tcp", "localhost:"+strconv.Itoa(params.Port))
	if errors.Is(err, syscall.ECONNREFUSED) {
		return none, fail(protocol.Unreachable, err)
	} else if err != nil {
		return none, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	events := s.newOutbox()
	post(events, params.Connected, none)
	events.flush()

	sent := make(chan struct{})
	go func() {
		defer close(sent)
		send(conn, s.reader(ctx, params.Send), abort)
	}()
	_, err = io.CopyBuffer(s.writer(ctx, params.Receive), struct{ io.Reader }{conn}, make([]byte, 128<<10))
	if err == nil {
		_, err = invoke(ctx, s, params.Receive, protocol.Piece{Data: []byte{}})
	}
	if err != nil {
		abort(err)
	}
	<-sent
	return none, context.Cause(ctx)
}

// send passes a stream and its end to the guest. A guest that reads no more is no reason to abort, since what it has
// answered may still be on its way.
func send(conn net.Conn, from io.Reader, abort func(error)) {
	if _, err := io.Copy(struct{ io.Writer }{conn}, watchedReader{from, abort}); err != nil {
		return
	}
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite() // it fails if the guest has hung up
	}
}
