package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"time"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/hutch-sandbox/hutch/internal/config/utf8text"
)

const (
	maxSmallBody = 1 << 20
	// maxValues bounds the elements and members in a body. Each costs far more memory than its bytes.
	maxValues, valueWeight = 100_000, 128
	// bodyCopies is about how many times a JSON body is copied on its way to the database.
	bodyCopies = 6
	// bodyPatience is how long a body that is held in memory may take to arrive.
	bodyPatience = time.Minute
	// maxFaults bounds the list in an answer.
	maxFaults = 10
)

var errCutShort = huma.Error400BadRequest("the body was cut short, or took longer than a minute")

func tooLarge(limit int64) error {
	return huma.NewError(http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is too large; the limit is %d MiB", limit>>20))
}

// readBody gives a body of at most limit bytes, and counts it as it arrives.
func readBody(ctx context.Context, body io.Reader, limit int64) ([]byte, error) {
	var parts [][]byte
	for size, began := int64(0), time.Now(); ; {
		part, err := io.ReadAll(io.LimitReader(body, piece))
		part = bytes.Clone(part) // without the room to grow
		parts, size = append(parts, part), size+int64(len(part))
		switch {
		case err != nil || time.Since(began) > bodyPatience:
			return nil, errCutShort
		case size > limit:
			return nil, tooLarge(limit)
		}
		if err := take(ctx, int64(len(part))); err != nil {
			return nil, err
		} else if len(part) < piece {
			return bytes.Join(parts, nil), nil
		}
	}
}

// guardBody reads a JSON body before huma decodes it, and refuses one that would take too much memory, or that
// decoding would change.
func guardBody(ctx huma.Context, next func(huma.Context)) {
	r, w := humago.Unwrap(ctx)
	text, err := readJSON(r, cmp.Or(ctx.Operation().MaxBodyBytes, maxSmallBody))
	if err != nil {
		refuseWith(w, err)
		return
	}
	r.Body = io.NopCloser(&net.Buffers{text}) // which lets go of what has been read
	next(ctx)
}

// readJSON gives a body that is safe to decode, and counts the memory that that takes.
func readJSON(r *http.Request, limit int64) ([]byte, error) {
	text, err := readBody(r.Context(), r.Body, limit)
	values := countValues(text)
	switch {
	case err != nil:
	case int64(len(text)) == limit: // which huma takes for too much
		err = tooLarge(limit)
	case values > maxValues:
		err = huma.NewError(http.StatusRequestEntityTooLarge, fmt.Sprintf("the body has more than %d JSON values; pass large data as one string", maxValues))
	default:
		err = take(r.Context(), int64(bodyCopies*len(text)+valueWeight*values))
	}
	if err == nil {
		err = checkText(text)
	}
	return text, err
}

// checkText refuses a string that would be decoded with U+FFFD in it. A script's context is passed on as it is, and
// JavaScript has a use for half of a surrogate pair.
func checkText(text []byte) error {
	fault := utf8text.CheckJSON(text)
	var members map[string]json.RawMessage
	if fault != nil && utf8.Valid(text) && json.Unmarshal(text, &members) == nil {
		maps.DeleteFunc(members, func(name string, value json.RawMessage) bool {
			return name == "context" || utf8text.CheckJSON(value) == nil
		})
		if len(members) == 0 {
			return nil
		}
	}
	if fault != nil {
		return huma.Error422UnprocessableEntity(fault.Error() + "; send JSON as UTF-8, and other bytes as stdinBase64 or in a file")
	}
	return nil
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

// refuseWith is [refuse] for one of huma's errors.
func refuseWith(w http.ResponseWriter, err error) {
	if with, ok := errors.AsType[huma.HeadersError](err); ok {
		maps.Copy(w.Header(), with.GetHeaders())
	}
	status, _ := errors.AsType[huma.StatusError](err)
	refuse(w, status.GetStatus(), "%v", status)
}

// noRoute puts an error like the others in place of the router's plain text.
type noRoute struct{ http.ResponseWriter }

func (n noRoute) WriteHeader(status int) {
	refuse(n.ResponseWriter, status, "no route has that method and path; /openapi.json lists them")
}

func (noRoute) Write(text []byte) (int, error) { return len(text), nil }
