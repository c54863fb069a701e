package sidecar

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
)

// maxPiece keeps a piece, in base64, within one frame.
const maxPiece = 512 << 10

// streams are the input and output of one run. If the client fails to give or take a piece, the run is canceled.
type streams struct {
	server *server
	// ctx outlasts a cancel of the run, so that what was printed before still arrives.
	ctx   context.Context
	end   context.CancelFunc
	abort context.CancelCauseFunc
}

// newStreams gives the context for a run, and its streams. The caller must close them once the run has ended.
func (s *server) newStreams(ctx context.Context) (context.Context, *streams) {
	r := &streams{server: s}
	r.ctx, r.end = context.WithCancel(s.ctx)
	ctx, r.abort = context.WithCancelCause(ctx)
	return ctx, r
}

func (r *streams) close() {
	r.end()
	r.abort(nil)
}

// reader gives the run's input, or nil.
func (r *streams) reader(f protocol.Reader) io.Reader {
	if f == 0 {
		return nil
	}
	return watchedReader{r.server.reader(r.ctx, f), func(err error) {
		r.abort(fmt.Errorf("its input failed: %w", err))
		<-r.ctx.Done() // or the guest would take the part for the whole, before it is killed
	}}
}

// writer gives one of the run's outputs, or nil.
func (r *streams) writer(f protocol.Writer) io.Writer {
	if f == 0 {
		return nil
	}
	return watchedWriter{r.server.writer(r.ctx, f), func(err error) { r.abort(fmt.Errorf("its output was refused: %w", err)) }}
}

// A watchedReader tells of a failure before it returns it.
type watchedReader struct {
	from   io.Reader
	failed func(error)
}

func (r watchedReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	if err != nil && err != io.EOF {
		r.failed(err)
	}
	return n, err
}

// A watchedWriter tells of a failure before it returns it.
type watchedWriter struct {
	to     io.Writer
	failed func(error)
}

func (w watchedWriter) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	if err != nil {
		w.failed(err)
	}
	return n, err
}

// writer gives the stream into a client's function, or nil if there is none. A Write waits for the client, until ctx is done.
func (s *server) writer(ctx context.Context, f protocol.Writer) io.Writer {
	if f == 0 {
		return nil
	}
	return &clientWriter{ctx, s, f}
}

type clientWriter struct {
	ctx    context.Context
	server *server
	take   protocol.Writer
}

func (w *clientWriter) Write(p []byte) (n int, _ error) {
	for piece := range slices.Chunk(p, maxPiece) {
		if _, err := invoke(w.ctx, w.server, w.take, protocol.Piece{Data: piece}); err != nil {
			return n, err
		}
		n += len(piece)
	}
	return n, nil
}

// reader gives the stream out of a client's function, or nil if there is none. It asks for a piece only when the
// last one has been read.
func (s *server) reader(ctx context.Context, f protocol.Reader) io.Reader {
	if f == 0 {
		return nil
	}
	return &clientReader{ctx: ctx, server: s, give: f}
}

type clientReader struct {
	ctx    context.Context
	server *server
	give   protocol.Reader
	unread []byte
	err    error
}

func (r *clientReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 && r.err == nil {
		var piece protocol.Piece
		piece, r.err = invoke(r.ctx, r.server, r.give, protocol.None{})
		r.unread = piece.Data
		if r.err == nil && len(r.unread) == 0 {
			r.err = io.EOF
		}
	}
	if len(r.unread) == 0 {
		return 0, r.err
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
