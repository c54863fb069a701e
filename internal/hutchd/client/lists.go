package client

import (
	"context"
	"iter"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// maxPage is the most items that the server gives at once.
const maxPage = 1000

// List gives the first limit items of a list, or with 0 all of them. page asks for up to size items.
func List[T any](ctx context.Context, s Server, limit int, page func(c *api.Client, cursor string, size int) (api.Page[T], error)) ([]T, error) {
	items := []T{}
	for item, err := range api.All(func(cursor string) (api.Page[T], error) {
		size := maxPage
		if limit > 0 {
			size = min(size, limit-len(items))
		}
		return Ask(ctx, s, func(c *api.Client) (api.Page[T], error) { return page(c, cursor, size) })
	}) {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
		if len(items) == limit {
			break
		}
	}
	return items, nil
}

// Files gives every entry of a machine's directory, by name.
func (s Server) Files(ctx context.Context, machine, dir string) iter.Seq2[wire.File, error] {
	return api.All(func(cursor string) (api.Page[wire.File], error) {
		return Ask(ctx, s, func(c *api.Client) (api.Page[wire.File], error) { return c.Files(ctx, machine, dir, cursor) })
	})
}
