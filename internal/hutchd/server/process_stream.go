package server

import (
	"context"
	"net/http"
	"reflect"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/agent/process"
	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/internal/sys/budget"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

type attached struct {
	PID int `json:"pid" doc:"As the machine's commands see it."`
}

func processStream(routes huma.API) func(*huma.Operation) {
	return func(op *huma.Operation) {
		data := &huma.Schema{}
		for _, kind := range []any{attached{}, api.Chunk{}, struct{}{}, api.ProcessExit{}} {
			data.AnyOf = append(data.AnyOf, routes.OpenAPI().Components.Schemas.Schema(reflect.TypeOf(kind), true, "Gap"))
		}
		op.Responses = map[string]*huma.Response{"200": {
			Description: "Server-sent events: first attached, then stdout and stderr with a Chunk, lost where output is missing, and last exit. " +
				"Ids and offsets count from the start of this answer. If it ends without exit, the process may live on.",
			Content: map[string]*huma.MediaType{"text/event-stream": {Schema: data}},
		}}
	}
}

// relay answers with what a process does, until it ends, the client leaves or the server drains.
func (s *Server) relay(ctx context.Context, from *process.Attachment) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(response huma.Context) {
		budget.Of(ctx).Clear()
		response.SetHeader("Content-Type", "text/event-stream")
		response.SetHeader("Cache-Control", "no-store")
		response.SetHeader("X-Accel-Buffering", "no")
		w := response.BodyWriter().(http.ResponseWriter)
		r := &processRelay{out: sender{jsonWriter: jsonWriter{w: w}, control: http.NewResponseController(w)}}

		var beating sync.WaitGroup
		defer beating.Wait()
		ctx, cancel := context.WithCancel(s.streaming(ctx))
		defer cancel()
		defer context.AfterFunc(s.draining, cancel)()
		context.AfterFunc(ctx, func() { _ = from.Close() })
		beating.Go(func() { r.beat(ctx) })
		_ = r.run(ctx, from) // the client attaches again
	}}
}

// A processRelay writes a process's events, with heartbeats between them.
type processRelay struct {
	mu    sync.Mutex
	out   sender
	count int64
	sent  wire.Sizes
}

func (r *processRelay) beat(ctx context.Context) {
	for ticks := time.Tick(heartbeat / 3); ; {
		select {
		case <-ticks:
			_ = r.flush() // a client that has gone ends ctx
		case <-ctx.Done():
			return
		}
	}
}

func (r *processRelay) run(ctx context.Context, from *process.Attachment) error {
	if err := r.send("attached", attached{from.PID}); err != nil {
		return err
	}
	for {
		if !from.Buffered() {
			if err := r.flush(); err != nil {
				return err
			}
		}
		event, err := from.Next()
		switch {
		case err != nil:
		case event.Kind == process.Ended:
			return r.send("exit", api.ProcessExit{Code: event.Exit.Code, Error: event.Exit.Error})
		case event.Kind == process.Skipped:
			err = r.send("lost", struct{}{})
		case event.Kind == process.Stderr:
			err = r.sendOutput(ctx, wire.Stderr, event.Data)
		default:
			err = r.sendOutput(ctx, wire.Stdout, event.Data)
		}
		if err != nil {
			return err
		}
	}
}

func (r *processRelay) sendOutput(ctx context.Context, stream wire.Stream, data []byte) error {
	chunk, account := store.Entry{Kind: string(stream), Data: data}, budget.Of(ctx)
	if err := account.Take(ctx, weighEntries([]store.Entry{chunk})); err != nil {
		return err
	}
	defer account.Clear()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.count++
	chunk.N, chunk.Pos = r.count, *r.sent.Of(stream)
	*r.sent.Of(stream) += int64(len(data))
	return r.out.entry(chunk, "")
}

func (r *processRelay) send(kind string, value any) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.count++
	return r.out.send(r.count, kind, value)
}

func (r *processRelay) flush() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.out.flush()
}
