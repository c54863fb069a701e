package server

import (
	"context"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hutch-sandbox/hutch/internal/sys/budget"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// sendBytes answers with what write gives, which is about size bytes, a chunk at a time. If that fails, the
// connection is broken, so that the caller cannot take a part for the whole.
func (s *Server) sendBytes(ctx context.Context, size int64, write func(io.Writer) error) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(response huma.Context) {
		response.SetHeader("Content-Type", "application/octet-stream")
		w := &inTurns{ctx: s.streaming(ctx), w: response.BodyWriter(), left: size}
		if w.awaitTurn() != nil || write(w) != nil {
			panic(http.ErrAbortHandler)
		}
	}}
}

// inTurns holds room for one chunk, and queues for it anew after each. So a tenant's slow readers share a budget
// that is too small for all of them.
type inTurns struct {
	ctx  context.Context
	w    io.Writer
	left int64
}

func (t *inTurns) Write(chunk []byte) (int, error) {
	n, err := t.w.Write(chunk)
	if err != nil {
		return n, err
	}
	t.left -= int64(n)
	return n, t.awaitTurn()
}

func (t *inTurns) awaitTurn() error {
	account := budget.Of(t.ctx)
	account.Clear()
	return account.Take(t.ctx, max(0, min(t.left, wire.MaxChunk)))
}
