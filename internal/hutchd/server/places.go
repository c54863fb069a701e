package server

import (
	"fmt"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

const lastingKey = "lasting"

// lasting marks a route whose requests stay open for as long as the client or a command likes.
func lasting(op *huma.Operation) { op.Metadata = map[string]any{lastingKey: true} }

// capRequests bounds a tenant's open requests. Brief ones have as many places again, so that a tenant whose
// streams are used up can still cancel.
func (s *Server) capRequests(ctx huma.Context, next func(huma.Context)) {
	r, w := humago.Unwrap(ctx)
	if tenantOf(r.Context()) == nil {
		next(ctx)
		return
	}
	open, most := &s.usageOf(r.Context()).requests, int64(s.config.TenantStreams)
	if ctx.Operation().Metadata[lastingKey] == nil && !waits(ctx.Query("wait")) {
		most *= 2
	}
	defer open.Add(-1)
	if open.Add(1) > most {
		refuseWith(w, retryLater(fmt.Sprintf("this tenant has %d requests open, which is the most; try again later, or raise --max-tenant-streams", most)))
		return
	}
	next(ctx)
}

func waits(text string) bool {
	w := Waiting{Wait: text}
	w.Resolve(nil)
	return w.wait > 0
}
