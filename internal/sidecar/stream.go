package sidecar

import (
	"context"
	"io"
	"slices"

	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
)

// maxPiece keeps a piece, in base64, within one frame.
const maxPiece = 512 << 10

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
