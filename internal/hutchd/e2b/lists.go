package e2b

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
)

// A page has at most maxPage items, and is read pageStep records at a time.
const maxPage, pageStep = 100, 25

var validCursor = regexp.MustCompile(`^([0-9a-z]{1,9})\.([a-z0-9]{21})$`)

// paging reads where a page begins, and how long it may be.
func (c *call) paging() (after store.Cursor, limit int, _ error) {
	query := c.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), strconv.Itoa(maxPage)))
	if err != nil || limit < 1 {
		return after, 0, refuse(http.StatusBadRequest, "limit must be a number from 1 up")
	}
	if token := query.Get("nextToken"); token != "" {
		match := validCursor.FindStringSubmatch(token)
		if match == nil {
			return after, 0, refuse(http.StatusBadRequest, "nextToken is not the X-Next-Token of a page")
		}
		ms, _ := strconv.ParseInt(match[1], 36, 64)
		after = store.Cursor{Created: time.UnixMilli(ms), ID: match[2]}
	}
	return after, min(limit, maxPage), nil
}

func (c *call) announceNext(after store.Cursor) {
	c.w.Header().Set("X-Next-Token", strconv.FormatInt(after.Created.UnixMilli(), 36)+"."+after.ID)
}

// filter chooses sandboxes. What it leaves empty matches all.
type filter struct {
	states   []string
	template string
	since    time.Time
	metadata map[string]string
}

func (c *call) filter() (f filter, err error) {
	query := c.URL.Query()
	f = filter{template: query.Get("template"), metadata: map[string]string{}}
	for state := range strings.FieldsFuncSeq(strings.Join(query["state"], ","), func(r rune) bool { return r == ',' }) {
		if state != "running" && state != "paused" {
			return f, refuse(http.StatusBadRequest, "state is running or paused, and not %.100q", state)
		}
		f.states = append(f.states, state)
	}
	if !strings.HasPrefix(c.URL.Path, "/v2/") {
		f.states = []string{"running"}
	}
	if text := query.Get("startedAfter"); text != "" {
		if f.since, err = time.Parse(time.RFC3339, text); err != nil {
			return f, refuse(http.StatusBadRequest, "startedAfter must be a time such as 2030-01-31T12:00:00Z")
		}
	}
	pairs, err := url.ParseQuery(query.Get("metadata"))
	for escaped := range pairs { // the SDKs escape each name and value once more
		name, nameErr := url.PathUnescape(escaped)
		value, valueErr := url.PathUnescape(pairs.Get(escaped))
		f.metadata[name], err = value, cmp.Or(err, nameErr, valueErr)
	}
	if err != nil {
		return f, refuse(http.StatusBadRequest, "metadata must be a query such as user=ada&app=chat: %.200v", err)
	}
	return f, nil
}

func (f filter) matches(box store.Sandbox) bool {
	for name, wanted := range f.metadata {
		if value, ok := box.Settings.Metadata[name]; !ok || value != wanted {
			return false
		}
	}
	ended := box.State == store.Running && box.Settings.OnTimeout == "" && box.Expires.Before(time.Now()) // and is about to be removed
	return !ended && (f.states == nil || slices.Contains(f.states, stateOf(box))) && (f.template == "" || f.template == box.Template) && !box.Created.Before(f.since)
}

func (c *call) list() (any, error) {
	after, limit, err := c.paging()
	if err != nil {
		return nil, err
	}
	f, err := c.filter()
	if err != nil {
		return nil, err
	}
	order := c.URL.Query().Get("order")
	if order != "" && order != "asc" && order != "desc" {
		return nil, refuse(http.StatusBadRequest, "order is asc or desc")
	}
	out, page := []listed{}, store.SandboxPage{Tenant: c.tenant, OldestFirst: order == "asc", After: after, Limit: pageStep}
	for {
		boxes, err := c.sandboxes.DB.Sandboxes(c.Context(), page)
		for _, box := range boxes {
			if f.matches(box) && len(out) == limit {
				c.announceNext(page.After)
				return out, nil
			} else if f.matches(box) {
				out = append(out, c.show(box))
				if err := c.Take(c.Context(), weigh(box.Settings.Metadata)); err != nil {
					return nil, err
				}
			}
			page.After = store.Cursor{Created: box.Created, ID: box.ID}
		}
		if err != nil || len(boxes) < pageStep {
			return out, err
		}
	}
}

// weigh gives about the memory that metadata takes, as a map and in an answer.
func weigh(metadata map[string]string) (bytes int64) {
	for name, value := range metadata {
		bytes += 64 + 4*int64(len(name)+len(value))
	}
	return bytes
}

var printable = regexp.MustCompile(`^[ -~]{0,200}$`)

func (c *call) listSnapshots() (any, error) {
	after, limit, err := c.paging()
	if err != nil {
		return nil, err
	}
	out, sandbox, name := []snapshotInfo{}, c.URL.Query().Get("sandboxID"), c.URL.Query().Get("name")
	if !printable.MatchString(sandbox) || !printable.MatchString(name) {
		return out, nil
	}
	if name != "" && !strings.Contains(name, ":") { // with any tag
		name += ":"
	}
	found, err := c.sandboxes.DB.Snapshots(c.Context(), c.tenant, sandbox, name, after, limit+1)
	if len(found) > limit {
		found = found[:limit]
		c.announceNext(store.Cursor{Created: found[limit-1].Created, ID: found[limit-1].ID})
	}
	for _, snapshot := range found {
		out = append(out, showSnapshot(snapshot))
	}
	return out, err
}
