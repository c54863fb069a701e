package server

import (
	"context"
	"fmt"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/hutch-sandbox/hutch/internal/hutchd/e2b"
)

const lastingKey = "lasting"

// lasting marks a route whose requests stay open for as long as the client or a command likes.
func lasting(op *huma.Operation) { op.Metadata = map[string]any{lastingKey: true} }

// capRequests bounds a tenant's open requests.
func (s *Server) capRequests(ctx huma.Context, next func(huma.Context)) {
	r, w := humago.Unwrap(ctx)
	if tenantOf(r.Context()) == nil {
		next(ctx)
		return
	}
	stay := e2b.Brief
	if ctx.Operation().Metadata[lastingKey] != nil || waits(ctx.Query("wait")) {
		stay = e2b.Lasting
	}
	leave, err := s.takePlace(r.Context(), stay)
	if err != nil {
		refuseWith(w, err)
		return
	}
	defer leave()
	next(ctx)
}

// takePlace counts an open request. Brief ones have as many places again, so that a tenant whose streams are used up
// can still cancel. The visitors of its previews get half, so that they leave it room for streams.
func (s *Server) takePlace(ctx context.Context, stay e2b.Stay) (leave func(), _ error) {
	open, most := &s.usageOf(ctx).requests, int64(s.config.TenantStreams)
	switch stay {
	case e2b.Brief:
		most *= 2
	case e2b.Visitor:
		most = (most + 1) / 2
	}
	if open.Add(1) > most {
		open.Add(-1)
		return nil, retryLater(fmt.Sprintf("this tenant has %d requests open, which is the most; try again later, or raise --max-tenant-streams", most))
	}
	return func() { open.Add(-1) }, nil
}

func waits(text string) bool {
	w := Waiting{Wait: text}
	w.Resolve(nil)
	return w.wait > 0
}
