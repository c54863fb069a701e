package guest

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/hutch-sandbox/hutch/internal/guest/wire"
)

// Call calls a method of a guest that serves many, as its bridge's Call does.
func (g *Guest) Call(ctx context.Context, method string, params any) (json.RawMessage, error) {
	answer, err := g.conn.Call(ctx, method, params)
	if err != nil && method == wire.MethodLoad {
		return nil, cmp.Or(g.compiler.startError(), err)
	}
	return answer, err
}

// Err returns why the bridge ended, or nil while it lasts.
func (g *Guest) Err() error { return g.conn.Err() }
