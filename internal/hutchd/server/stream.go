package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"time"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/internal/sys/budget"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// heartbeat keeps proxies from closing a quiet stream, and lets a client tell it from a dead one.
const heartbeat = 15 * time.Second

func eventStream(routes huma.API) func(*huma.Operation) {
	return func(op *huma.Operation) {
		data := &huma.Schema{}
		for _, kind := range []any{api.Chunk{}, wire.TreeEvent{}, lost{}, api.Exec{}} {
			data.AnyOf = append(data.AnyOf, routes.OpenAPI().Components.Schemas.Schema(reflect.TypeOf(kind), true, ""))
		}
		op.Responses = map[string]*huma.Response{
			"200": {
				Description: "Server-sent events: stdout and stderr with a Chunk, event with a change of files, lost with a count of events, and last " +
					"result with the Exec. Without follow, an exec that has not finished ends with state instead.",
				Content: map[string]*huma.MediaType{"text/event-stream": {Schema: data}},
			},
			"204": {Description: "Last-Event-ID is the result's, so there is nothing more."},
		}
	}
}

type lost struct {
	Count json.Number `json:"count"`
}

func (s *Server) streamExec(ctx context.Context, in *struct {
	ByID
	LastEventID int64 `header:"Last-Event-ID" minimum:"0"`
	After       int64 `query:"after" minimum:"0" doc:"In place of Last-Event-ID."`
	Follow      bool  `query:"follow" default:"true"`
},
) (*huma.StreamResponse, error) {
	x, err := lookUp(ctx, "exec", in.ID, s.db.NamedExec)
	return &huma.StreamResponse{Body: func(response huma.Context) {
		if x.Over() && in.LastEventID > x.Entries { // which stops a browser from reconnecting
			response.SetStatus(http.StatusNoContent)
			return
		}
		response.SetHeader("Content-Type", "text/event-stream")
		response.SetHeader("Cache-Control", "no-store")
		response.SetHeader("X-Accel-Buffering", "no")
		ctx, cancel := context.WithCancel(s.streaming(ctx))
		defer cancel()
		defer context.AfterFunc(s.draining, cancel)()
		w := response.BodyWriter().(http.ResponseWriter)
		_ = s.stream(ctx, &sender{jsonWriter: jsonWriter{w: w}, control: http.NewResponseController(w)}, x, max(in.LastEventID, in.After), in.Follow) // the client resumes
	}}, err
}

// stream sends the journal after an entry, and then the exec's state.
func (s *Server) stream(ctx context.Context, out *sender, x store.Exec, after int64, follow bool) error {
	for range s.db.Watch(ctx, heartbeat/3, store.Progress(x.ID)) {
		x, err := s.db.ExecState(ctx, x.ID)
		for err == nil && after < x.Entries {
			after, err = s.sendEntries(ctx, out, x, after)
		}
		if err == nil && (x.Over() || !follow) {
			if err = s.sendState(ctx, out, x, after); err == nil {
				return nil
			}
		}
		if err != nil && !errors.Is(err, errNoRoom) { // a stream has begun, so it waits on, with its heartbeat
			return err
		}
		if err := out.flush(); err != nil {
			return err
		}
	}
	return nil
}

// sendEntries sends the next few, and gives the number of the last.
func (s *Server) sendEntries(ctx context.Context, out *sender, x store.Exec, after int64) (int64, error) {
	defer budget.Of(ctx).Clear()
	entries, err := counted(ctx, s, func() ([]store.Entry, error) { return s.db.Journal(ctx, x.ID, after) }, weighEntries)
	if err == nil && (len(entries) == 0 || entries[len(entries)-1].N != after+int64(len(entries))) {
		err = store.ErrNotFound // it is being deleted, and a stream must skip nothing
	}
	for _, entry := range entries {
		if err == nil {
			after, err = entry.N, out.entry(entry, x.Name.Name)
		}
	}
	return after, err
}

func weighEntries(entries []store.Entry) (weight int64) {
	const escaped, decoded = 6, 8 // how a piece of text and an event may grow
	var scratch int64
	for _, e := range entries {
		size := int64(len(e.Data))
		weight, scratch = weight+size, max(scratch, escaped*min(size, piece))
		if e.Kind == store.EventKind {
			scratch = max(scratch, decoded*size)
		}
	}
	return weight + scratch
}

func (s *Server) sendState(ctx context.Context, out *sender, x store.Exec, after int64) error {
	state, err := s.describeExec(ctx, x)
	if err != nil {
		return err
	} else if !x.Over() {
		return out.send(after, "state", state)
	}
	return out.send(x.Entries+1, "result", state)
}

// sender writes server-sent events. JSON holds no line break, so a command's output cannot forge one.
type sender struct {
	jsonWriter
	control *http.ResponseController
	last    time.Time
}

func (s *sender) begin(id int64, kind string) {
	s.last = time.Now()
	s.raw(fmt.Sprintf("id: %d\nevent: %s\ndata: ", id, kind))
}

func (s *sender) send(id int64, kind string, value any) error {
	s.begin(id, kind)
	_, _ = s.Write(s.encode(value))
	s.raw("\n\n")
	return s.err
}

func (s *sender) entry(e store.Entry, execName string) error {
	switch e.Kind {
	case store.LostKind:
		return s.send(e.N, e.Kind, lost{json.Number(e.Data)})
	case store.EventKind:
		var event map[string]any
		_ = json.Unmarshal(e.Data, &event)
		if event != nil {
			event["execId"] = execName // the agent knows it by another
		}
		return s.send(e.N, e.Kind, event)
	}
	s.begin(e.N, e.Kind) // an api.Chunk
	s.raw(fmt.Sprintf(`{"offset":%d,`, e.Pos))
	if utf8.Valid(e.Data) && bytes.IndexByte(e.Data, 0) < 0 {
		s.raw(`"text":`)
		s.text(bytes.NewReader(e.Data), false)
	} else {
		s.raw(`"base64":`)
		s.base64(e.Data)
	}
	s.raw("}\n\n")
	return s.err
}

func (s *sender) flush() error {
	if time.Since(s.last) > heartbeat*2/3 {
		s.last = time.Now()
		s.raw(":\n\n")
	}
	return s.control.Flush()
}
