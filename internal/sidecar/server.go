// Package sidecar serves the whole library to a program in another language, over the bridge. It is what
// `hutch sidecar` runs, and what the SDKs talk to. docs/sidecar.md specifies it, and package protocol has its messages.
package sidecar

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
)

const (
	// maxRequests is far above a Runner's capacity, so that a flood of runs gets the Runner's own answer.
	maxRequests = 1 << 16
	// envelopeDepth is room for the message around a value.
	envelopeDepth = 32
	// lastPatience bounds the end, since the parent may no longer be there to kill a sidecar that is stuck.
	lastPatience = 20 * time.Second
)

// server is the sidecar of one client.
type server struct {
	// ctx ends with the connection. It is for what outlasts the request that made it.
	ctx     context.Context
	client  *bridge.Conn
	started chan struct{} // closed once ctx and client are set
	methods map[string]method
	handles handles
	serving sync.RWMutex // each request holds it for reading

	opening sync.Mutex
	runner  atomic.Pointer[hutch.Runner] // nil until the client has opened

	jobServers sync.Map // by the URL that the client gave, so that one which has answered is waited for
}

// Serve serves the client on stream until it hangs up or ctx is done, and then removes all that it had made.
// The error is nil unless the client broke the protocol, or something could not be removed in time.
func Serve(ctx context.Context, stream io.ReadWriteCloser) error {
	s := &server{started: make(chan struct{}), methods: map[string]method{}}
	s.addMethods()
	lifetime, end := context.WithCancel(ctx)
	s.ctx = lifetime
	s.client = bridge.New(lifetime, stream, s.handle, bridge.Limits{
		Message:  protocol.MaxMessage,
		Depth:    protocol.MaxDepth + envelopeDepth,
		Requests: maxRequests,
	})
	close(s.started)

	<-s.client.Done()
	err := s.client.Err()
	end()
	removed := make(chan struct{})
	go func() {
		defer close(removed)
		s.removeAll()
	}()
	select {
	case <-removed:
	case <-time.After(lastPatience):
		return fmt.Errorf("the sidecar's work has not ended after %v, so it exits without waiting", lastPatience)
	}
	if errors.Is(err, bridge.ErrClosed) || ctx.Err() != nil {
		return nil
	}
	return err
}

func (s *server) removeAll() {
	s.handles.closeAll()
	s.serving.Lock() // each request removes what it was making
	defer s.serving.Unlock()
	if runner := s.runner.Load(); runner != nil {
		_ = runner.Close()
	}
}

func (s *server) addMethods() {
	add(s, protocol.Close, s.close)
	s.addRunnerMethods()
	s.addScriptMethods()
	s.addPluginMethods()
	s.addJobMethods()
	s.addStoreMethods()
}

// A method decodes its parameters, and does its work.
type method func(ctx context.Context, params json.RawMessage) (any, error)

// add has the server answer name with serve, whose types must be those that the protocol declares.
func add[Params, Result any](s *server, name protocol.Method[Params, Result], serve func(context.Context, Params) (Result, error)) {
	s.methods[string(name)] = func(ctx context.Context, text json.RawMessage) (any, error) {
		var params Params
		if err := decode(text, &params); err != nil {
			return nil, invalid("%w", err)
		}
		return serve(ctx, params)
	}
}

func (s *server) handle(ctx context.Context, request bridge.Request) (any, error) {
	<-s.started
	serve := s.methods[request.Method]
	switch {
	case request.Notification: // it would be served on the reader's goroutine, and hold up every other call
		return nil, nil
	case serve == nil:
		return nil, bridge.MethodNotFound(request.Method)
	case request.Method == string(protocol.Open):
		if err := checkVersion(request.Params); err != nil {
			return nil, answerFor(err)
		}
	case s.runner.Load() == nil:
		return nil, answerFor(invalid("the first request must be %s", protocol.Open))
	}
	s.serving.RLock()
	defer s.serving.RUnlock()
	if err := s.ctx.Err(); err != nil {
		return nil, err
	}
	result, err := serve(ctx, request.Params)
	if err != nil {
		return nil, answerFor(err)
	}
	return forTransport(result), nil
}

// forTransport keeps a result whose size a guest has chosen from holding up the messages of other runs.
func forTransport(result any) any {
	size := 0
	switch result := result.(type) {
	case *hutch.Result:
		fit(result, protocol.MaxMessage-bridge.MaxFrame) // which is room for the rest of the message
		size = widestEscape*(len(result.Stdout)+len(result.Stderr)) + len(result.Value)
	case protocol.Value:
		size = len(result)
	}
	if size > bridge.MaxFrame {
		return bridge.Bulky{Result: result}
	}
	return result
}
