//go:build linux

package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/internal/agent/spool"
	"github.com/hutch-sandbox/hutch/internal/config/utf8text"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// maxWait bounds a long poll.
const maxWait = time.Minute

// refusal is an answer other than success.
type refusal struct {
	status int
	text   string
}

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

var unknownExec = refuse(http.StatusNotFound, "no exec has that id")

// answer is a body, and how to sign it.
type answer struct {
	status int
	body   any // []byte goes as it is, and all else as JSON
	sign   func(header http.Header, status int, body []byte)
}

// ServeHTTP routes by hand, since an id may hold what a router would clean away.
func (a *Agent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	out, refused := answer{status: http.StatusOK}, (*refusal)(nil)
	id, isExec := strings.CutPrefix(r.URL.Path, "/exec/")
	switch route := r.Method + " " + r.URL.Path; {
	case route == "GET /health":
		out.body = map[string]string{"status": "ok"}
	case route == "POST /exec":
		refused = a.serveSubmit(r, &out)
	case isExec && r.Method == http.MethodGet:
		refused = a.servePoll(r, id, &out)
	case isExec || r.URL.Path == "/exec" || r.URL.Path == "/health":
		refused = refuse(http.StatusMethodNotAllowed, "method not allowed")
	default:
		refused = a.serveRouted(r, route, &out)
	}
	if refused != nil {
		out.status, out.body = refused.status, wire.ErrorBody{Error: refused.text}
	}
	if talk, ok := out.body.(rpc.Talk); ok {
		a.switchTo(talk, w, r, out)
		return
	}
	body, raw := out.body.([]byte)
	w.Header().Set("Content-Type", "application/octet-stream")
	if !raw {
		body, _ = json.Marshal(out.body) // none of the protocol's types fails
		w.Header().Set("Content-Type", "application/json")
	}
	if out.sign != nil {
		out.sign(w.Header(), out.status, body)
	}
	if out.status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(out.status)
	_, _ = w.Write(body)
}

func readBody(r *http.Request) ([]byte, *refusal) {
	tooLarge := refuse(http.StatusRequestEntityTooLarge, "the request is larger than %d MiB", wire.MaxBody>>20)
	if r.ContentLength > wire.MaxBody { // it is read all the same, or many clients would see only a broken pipe
		_, _ = io.CopyN(io.Discard, r.Body, 4*wire.MaxBody)
		return nil, tooLarge
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, wire.MaxBody+1))
	switch {
	case err != nil:
		return nil, refuse(http.StatusBadRequest, "cannot read the request: %v", err)
	case len(body) > wire.MaxBody:
		return nil, tooLarge
	}
	return body, nil
}

// admit verifies a request that is signed with an exec's id, and has a successful answer signed alike.
func (a *Agent) admit(r *http.Request, id string, body []byte, out *answer) *refusal {
	if err := a.config.Key.Verify(r.Header, id, body, time.Now()); err != nil {
		return refuse(http.StatusUnauthorized, "%v", err)
	}
	out.sign = func(header http.Header, _ int, body []byte) { a.config.Key.Sign(header, id, body, time.Now()) }
	return nil
}

func (a *Agent) serveSubmit(r *http.Request, out *answer) *refusal {
	body, refused := readBody(r)
	if refused != nil {
		return refused
	}
	var request wire.Request
	if err := json.Unmarshal(body, &request); err != nil {
		return refuse(http.StatusBadRequest, "invalid JSON: %v", err)
	}
	if err := utf8text.CheckJSON(body); err != nil {
		return refuse(http.StatusBadRequest, "invalid JSON: %v; for other bytes use an escape of the shell's, stdinBase64 or a file", err)
	}
	if err := request.Validate(); err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	if refused := a.admit(r, request.ExecID, body, out); refused != nil {
		return refused
	}
	e, refused := a.submit(request)
	if refused != nil {
		return refused
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	out.status, out.body = http.StatusAccepted, wire.Status{ExecID: request.ExecID, Status: status(e.result)}
	return nil
}

// query reads a request's parameters, and keeps the first fault.
type query struct {
	url.Values
	fault *refusal
}

func (q *query) count(name string, absent int64) int64 {
	if q.Get(name) == "" {
		return absent
	}
	n, err := strconv.ParseInt(q.Get(name), 10, 64)
	if (err != nil || n < 0) && q.fault == nil {
		q.fault = refuse(http.StatusBadRequest, "%s must be a whole number that is not negative", name)
	}
	return max(n, 0)
}

func (q *query) sizes(absent int64) wire.Sizes {
	return wire.Sizes{StdoutBytes: q.count("stdout", absent), StderrBytes: q.count("stderr", absent)}
}

// waiting gives a context that ends when the request has waited as long as it asks to.
func (q *query) waiting(r *http.Request) (context.Context, context.CancelFunc) {
	return context.WithTimeout(r.Context(), time.Duration(min(q.count("waitMs", 0), maxWait.Milliseconds()))*time.Millisecond)
}

func (a *Agent) servePoll(r *http.Request, id string, out *answer) *refusal {
	if refused := a.admit(r, id, nil, out); refused != nil {
		return refused
	}
	q := query{Values: r.URL.Query()}
	since, seen := q.count("since", 0), q.sizes(math.MaxInt64)
	ctx, cancel := q.waiting(r)
	defer cancel()
	e := a.find(id)
	if q.fault != nil {
		return q.fault
	} else if e == nil {
		return unknownExec
	}
	denied := len(e.denied())
	poll := e.await(ctx, since, func(now wire.Poll) bool {
		news := len(now.Events) > 0 || len(now.Denials) > denied
		return q.Has("since") && news || now.StdoutBytes > seen.StdoutBytes || now.StderrBytes > seen.StderrBytes
	})
	if poll.Result != nil {
		poll.Result = e.complete(id, poll.Result)
	}
	switch {
	case q.Has("since"):
		out.body = poll
	case poll.Result != nil:
		out.body = poll.Result
	default: // clients take a signed answer here for the result
		out.body, out.sign = wire.Status{ExecID: id, Status: wire.Running}, nil
	}
	return nil
}

// serveRouted serves the routes whose signature covers method, path and query.
func (a *Agent) serveRouted(r *http.Request, route string, out *answer) (refused *refusal) {
	onExec := map[string]func(*exec, *http.Request, *query, []byte) (any, *refusal){
		"POST /cancel": serveCancel, "GET /output": serveOutput, "POST /release": serveRelease,
		"POST /stdin": serveStdin, "POST /stdin/append": serveAppend,
	}[route]
	onFiles := map[string]fileRoute{
		"GET /files": a.files.read, "GET /files/download": a.files.download, "PUT /files": a.files.upload, "GET /files/stat": a.files.stat,
	}[route]
	isMethod := r.Method == http.MethodPost && a.config.Methods[r.URL.Path] != nil
	switch {
	case onExec == nil && onFiles == nil && !isMethod && route != "GET /denials":
		return refuse(http.StatusNotFound, "no such route")
	case r.Header.Get(wire.SignatureHeader) == "":
		return refuse(http.StatusUnauthorized, "%v", wire.ErrMissing)
	}
	body, refused := readBody(r)
	if refused != nil {
		return refused
	}
	if err := a.routed.Verify(r.Header, wire.RequestSubject(r), body, time.Now()); err != nil {
		return refuse(http.StatusUnauthorized, "%v", err)
	}
	out.sign = func(header http.Header, status int, body []byte) {
		a.routed.Sign(header, wire.AnswerSubject(r, status), body, time.Now())
	}
	q := &query{Values: r.URL.Query()}
	switch e := a.find(q.Get("exec")); {
	case isMethod:
		out.body, refused = a.serveMethod(r, body)
	case onFiles != nil:
		out.body, refused = a.files.serve(onFiles, q, body)
	case onExec == nil:
		out.body, refused = a.serveDenials(q)
	case e == nil:
		refused = unknownExec
	default:
		out.body, refused = onExec(e, r, q, body)
	}
	return refused
}

func serveCancel(e *exec, _ *http.Request, _ *query, _ []byte) (any, *refusal) {
	e.cancel(errCanceled)
	return struct{}{}, nil
}

func serveOutput(e *exec, r *http.Request, q *query, _ []byte) (any, *refusal) {
	stream, offset := wire.Stream(q.Get("stream")), q.count("offset", 0)
	ctx, cancel := q.waiting(r)
	defer cancel()
	if q.fault != nil {
		return nil, q.fault
	} else if stream != wire.Stdout && stream != wire.Stderr {
		return nil, refuse(http.StatusBadRequest, "stream must be stdout or stderr")
	}
	e.await(ctx, math.MaxInt64, func(now wire.Poll) bool { return *now.Of(stream) > offset })
	data, err := e.output.Read(stream, offset, wire.MaxChunk)
	switch {
	case errors.Is(err, spool.ErrReleased):
		return nil, refuse(http.StatusGone, "%v", err)
	case err != nil:
		return nil, refuse(http.StatusInternalServerError, "cannot read the output: %v", err)
	}
	return data, nil
}

func serveRelease(e *exec, _ *http.Request, q *query, _ []byte) (any, *refusal) {
	before := q.sizes(0)
	if q.fault == nil {
		e.output.Release(before)
	}
	return struct{}{}, q.fault
}
