package api

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"strconv"
)

// ExecQuery chooses a page of execs. The zero value is the newest 100.
type ExecQuery struct {
	State   string
	Machine string // the id of the one that they ran in
	Cursor  string // the Next of the page before
	Limit   int    // of the page, up to 1,000
}

// MachineQuery is like [ExecQuery].
type MachineQuery struct {
	State  string
	Cursor string
	Limit  int
}

// ListExecs gives a page of execs.
func (c *Client) ListExecs(ctx context.Context, q ExecQuery) (Page[Exec], error) {
	query := paging(q.State, q.Cursor, q.Limit)
	query.Set("machine", q.Machine)
	return call[Page[Exec]](ctx, c, http.MethodGet, "execs", query, nil)
}

// ListMachines gives a page of machines.
func (c *Client) ListMachines(ctx context.Context, q MachineQuery) (Page[Machine], error) {
	return call[Page[Machine]](ctx, c, http.MethodGet, "machines", paging(q.State, q.Cursor, q.Limit), nil)
}

func paging(state, cursor string, limit int) url.Values {
	query := url.Values{"state": {state}, "cursor": {cursor}}
	if limit != 0 {
		query.Set("limit", strconv.Itoa(limit))
	}
	return query
}

// All gives the items of every page of a list, and asks for each page only when it is reached. An error is the last value.
//
//	for file, err := range api.All(func(cursor string) (api.Page[wire.File], error) { return c.Files(ctx, "box", ".", cursor) }) {
func All[T any](page func(cursor string) (Page[T], error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for cursor := ""; ; {
			next, err := page(cursor)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range next.Items {
				if !yield(item, nil) {
					return
				}
			}
			if cursor = next.Next; cursor == "" {
				return
			}
		}
	}
}
