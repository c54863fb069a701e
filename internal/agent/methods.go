//go:build linux

package agent

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// serveMethod serves a request that has been verified, and whose path is in the table.
func (a *Agent) serveMethod(r *http.Request, body []byte) (any, *refusal) {
	if r.URL.Query().Has("stream") {
		if refused := a.streams.admit(r.URL.Path, r.Header.Get(wire.SignatureHeader)); refused != nil {
			return nil, refused
		}
	}
	out, err := a.config.Methods[r.URL.Path](r.Context(), body)
	if refused, ok := errors.AsType[*client.Error](err); ok {
		return nil, &refusal{refused.Status, refused.Message}
	} else if err != nil {
		return nil, &refusal{http.StatusInternalServerError, err.Error()}
	}
	return out, nil
}

// switchTo hands the connection to talk, which may hold something, and so is called whatever happens.
func (a *Agent) switchTo(talk rpc.Talk, w http.ResponseWriter, r *http.Request, out answer) {
	out.sign(w.Header(), http.StatusSwitchingProtocols, nil)
	w.Header().Set("Connection", "Upgrade")
	w.Header().Set("Upgrade", "hutch")
	w.WriteHeader(http.StatusSwitchingProtocols)
	conn, buffered, _ := http.NewResponseController(w).Hijack() // the agent speaks only HTTP/1
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(a.life, func() { _ = conn.Close() })()
	var ready io.Reader = conn
	if buffered.Reader.Buffered() > 0 {
		ready = buffered
	}
	_ = conn.SetDeadline(time.Now().Add(30 * time.Second))
	if _, err := ready.Read(make([]byte, 1)); err != nil || r.Header.Get("Upgrade") == "" {
		_ = conn.Close()
	}
	_ = conn.SetDeadline(time.Time{})
	talk(conn)
}
