package server

import (
	"io"
	"net/http"
	"slices"
	"time"
)

// A client that stalls is cut off, so that what is held for it is freed. One that is merely slow is not.
const (
	readPatience  = time.Minute      // for any of a body
	writePatience = 30 * time.Second // for each piece of an answer
	piece         = 32 << 10
)

// exchange is a request's body and its answer, with a deadline on each read and write. Between them there is none,
// since HTTP/2 would enforce it on a stream that is only quiet.
type exchange struct {
	http.ResponseWriter
	control *http.ResponseController
	status  int // 0 until the answer has begun

	body    io.ReadCloser
	unread  bool // there is more of the body
	awaited bool // see [exchange.AwaitBody]
}

// newExchange takes over r's body. The caller ends with [exchange.end].
func newExchange(w http.ResponseWriter, r *http.Request) *exchange {
	e := &exchange{ResponseWriter: w, control: http.NewResponseController(w), body: r.Body, unread: r.ContentLength != 0}
	r.Body = io.NopCloser(e)
	return e
}

// AwaitBody is for a body that is a stream of messages, such as keystrokes, and so may be quiet for any time.
func (e *exchange) AwaitBody() { e.awaited = true }

func (e *exchange) Read(data []byte) (int, error) {
	if !e.unread {
		return 0, io.EOF
	}
	if !e.awaited {
		_ = e.control.SetReadDeadline(time.Now().Add(readPatience))
	}
	n, err := e.body.Read(data)
	if err == nil || err == io.EOF {
		_ = e.control.SetReadDeadline(time.Time{})
	}
	e.unread = err != io.EOF
	return n, err
}

func (e *exchange) WriteHeader(status int) {
	if e.status != 0 {
		return
	} else if status < http.StatusOK { // a guest's early hints, which another answer follows
		e.ResponseWriter.WriteHeader(status)
		return
	}
	if e.unread { // net/http would wait for ever for the rest
		_ = e.control.SetReadDeadline(time.Now().Add(time.Second))
	}
	e.status = status
	e.ResponseWriter.WriteHeader(status)
}

func (e *exchange) Write(data []byte) (written int, _ error) {
	e.WriteHeader(http.StatusOK)
	defer e.clearWriteDeadline()
	for part := range slices.Chunk(data, piece) {
		e.setWriteDeadline()
		n, err := e.ResponseWriter.Write(part)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// FlushError is what an http.ResponseController calls.
func (e *exchange) FlushError() error {
	e.WriteHeader(http.StatusOK)
	e.setWriteDeadline()
	defer e.clearWriteDeadline()
	return e.control.Flush()
}

func (e *exchange) setWriteDeadline() { _ = e.control.SetWriteDeadline(time.Now().Add(writePatience)) }

func (e *exchange) clearWriteDeadline() { _ = e.control.SetWriteDeadline(time.Time{}) }

// end sets the deadline for what net/http sends after the handler has returned.
func (e *exchange) end() { e.setWriteDeadline() }

func (e *exchange) Unwrap() http.ResponseWriter { return e.ResponseWriter }
