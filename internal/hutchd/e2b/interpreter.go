package e2b

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/interpreter"
	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/internal/sys/budget"
)

func (h *Handler) routeInterpreter() {
	h.inside("POST /execute", Lasting, h.execute)
	h.inside("POST /contexts", Brief, h.createContext)
	h.inside("GET /contexts", Brief, listContexts)
	h.inside("DELETE /contexts/{id}", Brief, changeContext(interpreter.Remove))
	h.inside("POST /contexts/{id}/restart", Brief, changeContext(interpreter.Restart))
}

func (h *Handler) createContext(w http.ResponseWriter, r *http.Request) error {
	var in struct {
		Language string `json:"language"`
		Dir      string `json:"cwd"`
	}
	if err := h.readRequest(r, maxBody, &in); err != nil {
		return err
	}
	v := visitOf(r.Context())
	made, err := despitePause(r.Context(), h, v, func() (interpreter.Context, error) {
		return interpreter.Create.Call(r.Context(), v.agent, v.kernel(in.Language, in.Dir))
	})
	if err == nil {
		reply(w, http.StatusOK, made)
	}
	return err
}

// kernel gives the settings of a context.
func (v *visit) kernel(language, dir string) interpreter.Settings {
	return interpreter.Settings{Language: language, Dir: v.absolute(dir), Env: v.variables(nil)}
}

func listContexts(w http.ResponseWriter, r *http.Request) error {
	all, err := interpreter.List.Call(r.Context(), visitOf(r.Context()).agent, rpc.None{})
	if err == nil {
		reply(w, http.StatusOK, all)
	}
	return err
}

func changeContext(method rpc.Method[interpreter.Selector, rpc.None]) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		_, err := method.Call(r.Context(), visitOf(r.Context()).agent, interpreter.Selector{ID: r.PathValue("id")})
		if err == nil {
			w.WriteHeader(http.StatusNoContent)
		}
		return err
	}
}

// execute interrupts the cell if its client leaves, and leaves it running if the server stops.
func (h *Handler) execute(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	events, err := h.sendCell(r)
	if err != nil {
		return err
	}
	defer func() { _ = events.Close() }()
	budget.Of(ctx).Clear() // the agent has the code now

	w.Header().Set("Content-Type", "application/x-ndjson")
	relay := cellRelay{from: events, to: w}
	switch err := relay.run(ctx); {
	case err == nil:
		return nil
	case !errors.Is(context.Cause(ctx), ErrDraining):
		interruptCell(events)
	case !relay.midLine:
		const text = "hutchd is stopping; the cell runs on and its context is kept, but the rest of its output is lost"
		_ = json.NewEncoder(w).Encode(interpreter.Event{Type: "error", Failure: &interpreter.Failure{Name: "ServerStopping", Value: text}})
		return nil
	}
	// The SDKs would take a plain end for the cell's. At a broken connection they ask whether the sandbox was killed.
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}

// sendCell gives a connection that outlasts the request, since an interrupt is sent after that has ended.
func (h *Handler) sendCell(r *http.Request) (net.Conn, error) {
	var in struct {
		Code     string            `json:"code"`
		Context  string            `json:"context_id"`
		Language string            `json:"language"`
		Env      map[string]string `json:"env_vars"`
	}
	if err := h.readRequest(r, 8*interpreter.MaxCode, &in); err != nil { // JSON may spell a byte with six
		return nil, err
	}
	v, cell := visitOf(r.Context()), interpreter.Cell{Code: in.Code, Env: in.Env, Context: in.Context}
	switch {
	case in.Context == "":
		cell.Default = v.kernel(in.Language, "")
	case in.Language != "":
		return nil, refuse(http.StatusBadRequest, "give context_id or language, but not both")
	}
	return despitePause(r.Context(), h, v, func() (net.Conn, error) {
		return interpreter.Execute.Open(context.WithoutCancel(r.Context()), v.agent, cell)
	})
}

// interruptCell reads on for a moment, since closing a connection with unread bytes may discard what was just sent.
func interruptCell(events net.Conn) {
	_ = events.SetDeadline(time.Now().Add(time.Second))
	if _, err := events.Write([]byte{interpreter.Interrupt}); err == nil {
		_, _ = io.Copy(io.Discard, events)
	}
}

const (
	// cellLinger is how long events wait for more. So a quick cell's answer is one write, with its headers.
	cellLinger = 5 * time.Millisecond
	// cellKeepalive is the longest silence, which is less than proxies put up with.
	cellKeepalive = 20 * time.Second
)

// A cellRelay passes a cell's events on as they come, since they have the form that the SDKs read. It holds no whole line.
type cellRelay struct {
	from    net.Conn
	to      http.ResponseWriter
	midLine bool
}

// run returns nil after the cell's last event.
func (c *cellRelay) run(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { _ = c.from.SetReadDeadline(time.Now()) })()
	lines, unflushed := bufio.NewReader(c.from), true
	_ = c.from.SetReadDeadline(time.Now().Add(cellLinger))
	for ctx.Err() == nil {
		part, err := lines.ReadSlice('\n')
		last := !c.midLine && string(part) == interpreter.End
		silent := errors.Is(err, os.ErrDeadlineExceeded)
		if silent && !unflushed && !c.midLine && len(part) == 0 {
			part = []byte(`{"type":"keepalive"}` + "\n")
		}
		if len(part) > 0 {
			if _, err := c.to.Write(part); err != nil || last {
				return err
			}
			c.midLine = part[len(part)-1] != '\n'
		}
		switch {
		case silent:
			if err := http.NewResponseController(c.to).Flush(); err != nil {
				return err
			}
			unflushed = false
			_ = c.from.SetReadDeadline(time.Now().Add(cellKeepalive))
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return err
		case !unflushed:
			unflushed = true
			_ = c.from.SetReadDeadline(time.Now().Add(cellLinger))
		}
	}
	return context.Cause(ctx)
}
