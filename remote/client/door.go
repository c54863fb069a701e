package client

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/remote/wire"
)

// maxCallback bounds a callback: a result whose inline output has every byte escaped.
const maxCallback = 7 * wire.MaxInline

// Door is the http.Handler for the callback transport, at paths that end in /sandbox/ID/event and
// /sandbox/ID/complete. What does not verify is refused here, and has no effect on any exec.
type Door struct {
	// Secret gives the secret of the exec's machine, or "" if there is no such exec.
	Secret func(ctx context.Context, execID string) (string, error)
	// Deliver is called for each callback that verifies, repeated ones too, with a nil result for an
	// event. After an error from either function, the agent tries again.
	Deliver func(ctx context.Context, execID string, result *wire.Result) error
}

func (d Door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Minute)) // anyone may knock
	status, err := d.admit(w, r)
	if err == nil {
		w.WriteHeader(status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(wire.ErrorBody{Error: err.Error()})
}

var errTryAgain = errors.New("try again later")

func (d Door) admit(w http.ResponseWriter, r *http.Request) (int, error) {
	_, rest, _ := strings.Cut(r.URL.Path, "/sandbox/")
	id, complete := strings.CutSuffix(rest, "/complete")
	event := false
	if !complete {
		id, event = strings.CutSuffix(rest, "/event")
	}
	switch {
	case r.Method != http.MethodPost || !complete && !event || len(id) > wire.MaxID:
		return http.StatusNotFound, errors.New("no such route")
	case r.Header.Get(wire.SignatureHeader) == "":
		return http.StatusUnauthorized, wire.ErrMissing
	}
	secret, err := d.Secret(r.Context(), id)
	if err != nil {
		return http.StatusServiceUnavailable, errTryAgain
	}
	key, err := wire.ParseKey(secret)
	if err != nil { // a stranger does not learn which ids exist
		return http.StatusUnauthorized, wire.ErrBadSignature
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxCallback))
	if err != nil {
		return http.StatusRequestEntityTooLarge, errors.New("the body is too large, or was cut short")
	}
	if err := key.Verify(r.Header, id, body, time.Now()); err != nil {
		return http.StatusUnauthorized, err
	}
	var result *wire.Result
	if complete && (json.Unmarshal(body, &result) != nil || result == nil || !genuine(result, id)) {
		return http.StatusBadRequest, errors.New("the body is not this exec's result")
	}
	if d.Deliver(r.Context(), id, result) != nil {
		return http.StatusServiceUnavailable, errTryAgain
	}
	return http.StatusNoContent, nil
}
