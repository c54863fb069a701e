package server

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/policy"
)

// The types that inputs embed are exported, or huma would not see their fields.

// ByID is the part of an input that names a record.
type ByID struct {
	ID string `path:"id"`
}

// Waiting is the part of an input that makes it a long poll.
type Waiting struct {
	Wait string `query:"wait" doc:"How long to wait for the outcome, such as 30s; a minute at most."`
	wait time.Duration
}

// Resolve implements huma.Resolver.
func (w *Waiting) Resolve(huma.Context) (faults []error) {
	var err error
	if w.wait, err = time.ParseDuration(w.Wait); err != nil && w.Wait != "" {
		w.wait, err = units.ParseDuration(w.Wait)
		if err != nil {
			faults = append(faults, &huma.ErrorDetail{Location: "query.wait", Message: err.Error()})
		}
	}
	if w.wait == policy.Unlimited || w.wait > time.Minute {
		w.wait = time.Minute
	}
	return faults
}

type idAndWait struct {
	ByID
	Waiting
}

// Raw is the part of an input that reads the body as it arrives.
type Raw struct{ body io.Reader }

// Resolve implements huma.Resolver.
func (r *Raw) Resolve(ctx huma.Context) []error {
	r.body = ctx.BodyReader()
	return nil
}

// await reads a record until it is ready, the wait has passed, or the server drains.
func await[T any](ctx context.Context, s *Server, wait time.Duration, topic store.Topic, read func() (T, error), ready func(T) bool) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	defer context.AfterFunc(s.draining, cancel)()
	changed, stop := s.db.Subscribe(topic)
	defer stop()
	for {
		record, err := read()
		if err != nil || ready(record) || ctx.Err() != nil {
			return record, err
		}
		store.Sleep(ctx, 5*time.Second, changed)
	}
}

var (
	validName  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:@=-]{0,199}$`)
	errBadName = huma.Error422UnprocessableEntity("an id has up to 200 letters, digits and . _ - : @ =, and starts with a letter or a digit")
)

// name gives the name of a new record: the caller's, or else the record's id.
func name(tenant *Tenant, given, id string, request any) (store.Name, error) {
	if given == "" {
		given = id
	} else if !validName.MatchString(given) {
		return store.Name{}, errBadName
	}
	// The digest is stored, so a new field of a request must be left out when it is empty.
	canonical, err := json.Marshal(request)
	return store.Name{Tenant: tenant.Name, Name: given, Digest: fmt.Sprintf("%x", sha256.Sum256(canonical))}, err
}

// lookUp gives one of the caller's records. Another tenant's is not found.
func lookUp[T any](ctx context.Context, kind, name string, read func(ctx context.Context, tenant, name string) (T, error)) (record T, err error) {
	err = store.ErrNotFound
	if validName.MatchString(name) {
		record, err = read(ctx, tenantOf(ctx).Name, name)
	}
	if errors.Is(err, store.ErrNotFound) {
		err = huma.Error404NotFound(fmt.Sprintf("there is no %s with the id %.200q", kind, name))
	}
	return record, err
}

// Paging is the input of a list.
type Paging struct {
	Cursor string `query:"cursor" doc:"The next of the page before."`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100"`
}

// A page is read a few records at a time, and ends early once it has maxPage bytes.
const pageStep, maxPage = 25, 8 << 20

// page gives one page of a list. place gives a record's time of creation and id.
func page[Record, Item any](ctx context.Context, s *Server, in Paging, state string, read func(context.Context, store.Page) ([]Record, error),
	place func(Record) (time.Time, string), show func(Record) Item,
) (*body[api.Page[Item]], error) {
	query := store.Page{Tenant: tenantOf(ctx).Name, State: state}
	if in.Cursor != "" {
		created, id, _ := strings.Cut(in.Cursor, ".")
		ms, err := strconv.ParseInt(created, 36, 48)
		if err != nil || !validName.MatchString(id) {
			return nil, huma.Error422UnprocessableEntity("the cursor is not the next of a page")
		}
		query.Before, query.BeforeID = time.UnixMilli(ms), id
	}
	out, err := counted(ctx, s, func() (api.Page[Item], error) {
		out, query := api.Page[Item]{Items: []Item{}}, query
		for size := int64(0); ; {
			query.Limit = min(pageStep, in.Limit-len(out.Items)) + 1
			records, err := read(ctx, query)
			for _, record := range records {
				if len(out.Items) == in.Limit || size > maxPage {
					out.Next = strconv.FormatInt(query.Before.UnixMilli(), 36) + "." + query.BeforeID
					return out, err
				}
				item := show(record)
				out.Items, size = append(out.Items, item), size+sizeAsJSON(item)
				query.Before, query.BeforeID = place(record)
			}
			if err != nil || len(records) < query.Limit {
				return out, err
			}
		}
	}, asAnswer)
	return &body[api.Page[Item]]{out}, err
}
