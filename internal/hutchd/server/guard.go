package server

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

const (
	maxSmallBody = 1 << 20
	// maxValues bounds the elements and members in a body. Each costs far more memory than its bytes.
	maxValues = 100_000
	// maxHeld bounds the bytes of one tenant's bodies that are being served at once.
	maxHeld = 128 << 20
	// maxFaults bounds the list in an answer.
	maxFaults = 10
)

// usage is what one tenant's requests have of this host at the moment.
type usage struct{ held, scripts atomic.Int64 }

// guardBody reads a JSON body before huma decodes it, and refuses one that would take too much memory.
func (s *Server) guardBody(ctx huma.Context, next func(huma.Context)) {
	r, w := humago.Unwrap(ctx)
	held, limit := &s.usage[tenantOf(r.Context())].held, cmp.Or(ctx.Operation().MaxBodyBytes, maxSmallBody)
	_ = ctx.SetReadDeadline(time.Now().Add(time.Minute))
	var body bytes.Buffer
	defer func() { held.Add(-int64(body.Len())) }()
	for {
		n, err := io.CopyN(&body, r.Body, 64<<10)
		switch {
		case held.Add(n) > maxHeld && err == nil: // a small request still passes
			w.Header().Set("Retry-After", "1")
			w.Header().Set("Connection", "close") // or net/http holds the answer back until it has the rest
			refuse(w, http.StatusTooManyRequests, "this tenant's requests in progress come to more than %d MiB; try again later", maxHeld>>20)
		case int64(body.Len()) >= limit:
			refuse(w, http.StatusRequestEntityTooLarge, "the body is too large; the limit is %d MiB", limit>>20)
		case err == nil:
			continue
		case err != io.EOF:
			refuse(w, http.StatusBadRequest, "the body was cut short, or took longer than a minute")
		case countValues(body.Bytes()) > maxValues:
			refuse(w, http.StatusRequestEntityTooLarge, "the body has more than %d JSON values; pass large data as one string", maxValues)
		default:
			r.Body = io.NopCloser(bytes.NewReader(body.Bytes()))
			next(ctx)
		}
		return
	}
}

// countValues gives about how many elements and members a JSON text has, and never too few.
func countValues(text []byte) (count int) {
	for i, quoted := 0, false; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case !quoted && (c == ',' || c == '[' || c == '{'):
			count++
		}
	}
	return count
}

// briefFaults cuts huma's list of faults short. Each would repeat the value around it, which may be the
// whole body.
func briefFaults(_ huma.Context, _ string, answer any) (any, error) {
	if problem, ok := answer.(*huma.ErrorModel); ok {
		problem.Errors = problem.Errors[:min(len(problem.Errors), maxFaults)]
		for i, fault := range problem.Errors {
			problem.Errors[i] = &huma.ErrorDetail{Message: fmt.Sprintf("%.1000s", fault.Message), Location: fmt.Sprintf("%.300s", fault.Location)}
		}
	}
	return answer, nil
}

// refuse answers with an error, from outside huma.
func refuse(w http.ResponseWriter, status int, format string, args ...any) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(huma.NewError(status, fmt.Sprintf(format, args...)))
}

// noRoute puts an error like the others in place of the router's plain text.
type noRoute struct{ http.ResponseWriter }

func (n noRoute) WriteHeader(status int) {
	refuse(n.ResponseWriter, status, "no route has that method and path; /openapi.json lists them")
}

func (noRoute) Write(text []byte) (int, error) { return len(text), nil }
