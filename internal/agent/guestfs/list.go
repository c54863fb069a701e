//go:build linux

package guestfs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
)

// firstNames gives a page of the names in dir that follow after, in order. A huge directory takes little memory.
func (f *FS) firstNames(dir *node, after string) (names []string, more bool, err error) {
	var beyond string // no name from here on is among the first
	trim := func() {
		slices.Sort(names)
		if len(names) > entriesPerPage {
			names, beyond = names[:entriesPerPage], names[entriesPerPage]
		}
	}
	err = f.eachName(dir, func(base string) error {
		if base > after && (beyond == "" || base < beyond) && f.shows(path.Join(dir.name, base)) {
			names = append(names, base)
		}
		if len(names) == 2*entriesPerPage {
			trim()
		}
		return nil
	})
	trim()
	return names, beyond != "", err
}

// Children describes a page of a directory's entries: those whose names follow after, in order.
func (p *Place) Children(after string) (page []fs.FileInfo, more bool, err error) {
	names, more, err := p.fs.firstNames(p.node, after)
	for _, base := range names {
		if n, err := p.fs.child(p.node, base); err == nil {
			page = append(page, n.info)
			n.close()
		}
	}
	return page, more, err
}

func (f *FS) list(ctx context.Context, in ListRequest) (Page, error) {
	if in.Depth < 0 || in.Depth > MaxDepth {
		return Page{}, rpc.Refuse(http.StatusBadRequest, "the depth of a listing is from 1 to %d", MaxDepth)
	}
	at, err := f.Find(in.Path)
	if err != nil {
		return Page{}, err
	}
	defer at.Close()
	l := listing{describer: f.describer(), top: f.Absolute(in.Path), page: Page{Entries: []Entry{}}}
	switch err := l.add(ctx, at.node, "", cmp.Or(in.Depth, 1), string(in.After)); {
	case errors.Is(err, errPageFull):
		l.page.Next = []byte(l.last)
	case err != nil:
		return Page{}, err
	}
	return l.page, nil
}

var errPageFull = errors.New("the page is full")

// listing is a page in the making.
type listing struct {
	*describer
	top  string
	page Page
	size int
	last string // the name beneath top of the last entry
}

// add lists dir, whose name beneath the top is within. It begins after the name after, which is relative to dir.
func (l *listing) add(ctx context.Context, dir *node, within string, depth int, after string) error {
	after, deeper, _ := strings.Cut(after, "/")
	if after != "" && after != "." && after != ".." && l.fs.shows(path.Join(dir.name, after)) {
		if n, err := l.fs.child(dir, after); err == nil {
			err = l.descend(ctx, n, path.Join(within, after), depth, deeper)
			n.close()
			if err != nil {
				return err
			}
		}
	}
	for more := true; more; {
		names, others, err := l.fs.firstNames(dir, after)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		for _, after = range names {
			if err := cmp.Or(l.addEntry(ctx, dir, path.Join(within, after), depth), ctx.Err()); err != nil {
				return err
			}
		}
		more = others
	}
	return nil
}

func (l *listing) addEntry(ctx context.Context, dir *node, name string, depth int) error {
	if len(l.page.Entries) == entriesPerPage || l.size > answerSize {
		return errPageFull
	}
	n, err := l.fs.child(dir, path.Base(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer n.close()
	entry := l.describe(n, path.Join(l.top, name))
	l.page.Entries, l.size, l.last = append(l.page.Entries, entry), l.size+entry.size(), name
	return l.descend(ctx, n, name, depth, "")
}

// descend passes over a directory that is closed or has gone, so that one such does not spoil a whole listing.
func (l *listing) descend(ctx context.Context, n *node, name string, depth int, after string) error {
	if depth == 1 || !n.info.IsDir() {
		return nil
	}
	if err := l.add(ctx, n, name, depth-1, after); !outOfReach(err) {
		return err
	}
	return nil
}

func outOfReach(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, errKernels)
}
