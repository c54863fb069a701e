//go:build linux

package agent

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// serveMethod serves a request that has been verified, and whose path is in the table.
func (a *Agent) serveMethod(r *http.Request, body []byte) (any, *refusal) {
	if r.URL.Query().Has("stream") && !a.streams.first(r.Header.Get(wire.SignatureHeader)) {
		return nil, refuse(http.StatusUnauthorized, "this request has opened a stream before")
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

// signatures are those that have opened streams. What a stream carries is not signed, so a replay would hand it to
// whoever had seen the request.
type signatures struct {
	mu    sync.Mutex
	seen  map[string]time.Time
	swept time.Time
}

// first records a signature, and says whether it is new.
func (s *signatures) first(signature string) bool {
	const valid = 11 * time.Minute // a timestamp may be five minutes off, either way
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.seen == nil {
		s.seen = map[string]time.Time{}
	}
	if time.Since(s.swept) > time.Minute {
		s.swept = time.Now()
		maps.DeleteFunc(s.seen, func(_ string, at time.Time) bool { return time.Since(at) > valid })
	}
	_, known := s.seen[signature]
	s.seen[signature] = time.Now()
	return !known
}
