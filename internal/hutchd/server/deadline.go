package server

import (
	"io"
	"net/http"
	"slices"
	"sync"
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
	http1   bool
	awaited bool // see [exchange.AwaitBody]
	duplex  bool // see [exchange.EnableFullDuplex]

	mu     sync.Mutex // a proxy reads the body in a goroutine of its own, which may outlast the handler
	unread bool       // there is more of the body
	ended  bool       // control must no longer be used
}

// newExchange takes over r's body. The caller ends with [exchange.end].
func newExchange(w http.ResponseWriter, r *http.Request) *exchange {
	e := &exchange{ResponseWriter: w, control: http.NewResponseController(w), body: r.Body, http1: r.ProtoMajor == 1, unread: r.ContentLength != 0}
	r.Body = io.NopCloser(e)
	return e
}

// AwaitBody is for a body that is a stream of messages, such as keystrokes, and so may be quiet for any time.
func (e *exchange) AwaitBody() { e.awaited = true }

// EnableFullDuplex is what an http.ResponseController calls. It lets the body go on after the answer has begun.
func (e *exchange) EnableFullDuplex() error {
	e.duplex = true
	return e.control.EnableFullDuplex()
}

func (e *exchange) Read(data []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.unread {
		return 0, io.EOF
	} else if e.ended {
		return 0, http.ErrBodyReadAfterClose
	}
	if !e.awaited {
		_ = e.control.SetReadDeadline(time.Now().Add(readPatience))
	}
	e.mu.Unlock()
	n, err := e.body.Read(data)
	e.mu.Lock()
	if !e.ended && (err == nil || err == io.EOF) {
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
	e.mu.Lock()
	switch {
	case e.unread && !e.duplex:
		e.giveUpBody()
	case e.unread && e.http1: // or what is left unread could pass for the next request
		e.Header().Set("Connection", "close")
	}
	e.mu.Unlock()
	e.status = status
	e.ResponseWriter.WriteHeader(status)
}

// giveUpBody keeps net/http from waiting for ever for the rest.
func (e *exchange) giveUpBody() { _ = e.control.SetReadDeadline(time.Now().Add(time.Second)) }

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

// Flush makes an exchange an http.Flusher, which Connect's streams insist on. The next write reports a failure.
func (e *exchange) Flush() { _ = e.FlushError() }

// FlushError is what an http.ResponseController calls.
func (e *exchange) FlushError() error {
	e.WriteHeader(http.StatusOK)
	e.setWriteDeadline()
	defer e.clearWriteDeadline()
	return e.control.Flush()
}

func (e *exchange) setWriteDeadline() { _ = e.control.SetWriteDeadline(time.Now().Add(writePatience)) }

func (e *exchange) clearWriteDeadline() { _ = e.control.SetWriteDeadline(time.Time{}) }

// end sets the deadlines for what net/http does after the handler has returned.
func (e *exchange) end() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.ended = true
	if e.unread && e.duplex {
		e.giveUpBody()
	}
	e.setWriteDeadline()
}

func (e *exchange) Unwrap() http.ResponseWriter { return e.ResponseWriter }
