package drafts

import (
	"errors"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// walk compares layers with the host's files. It goes by descriptors, and follows no link on either side. It enters
// a directory of the host's only where the layer has one too, or hides it.
type walk struct {
	old, next bases
	start     int64 // of the last run
	budget    int64 // of bytes, for the digests of new bases
	indexes   map[int]*os.File
	prune     bool // remove the copies that changed nothing and that the host has left behind
	changes   []Change

	layer  int
	top    string // the grant's name
	losses losses
}

// place is a path in a layer and on the host.
type place struct {
	rel       string
	upper     *layer.Dir // that holds it; nil if the layer has no such directory
	host      int        // likewise, or -1
	upperName string
	hostName  string
	hidden    bool // the guest sees nothing of the host's here
	wasHidden bool // nor did it at the last walk, so a host's file that has no base is new
	stirred   bool // the host has added or removed names here since the last run began
	old, new  State
}

func (w *walk) grant(i int, l Layer, replaced bool) error {
	w.layer, w.top, w.losses = i, l.Name, losses{}
	parent, err := openHostDir(path.Dir(l.Name))
	if err != nil && !isGone(err) {
		return err
	}
	defer fds.CloseAll(parent)
	first := len(w.changes)
	err = w.visit(place{rel: ".", upper: &layer.Dir{FD: unix.AT_FDCWD}, upperName: l.Upper, host: parent, hostName: path.Base(l.Name)})
	if first == len(w.changes) {
		return err
	}
	w.markLosses(w.changes[first:])
	top := w.changes[first]
	for i := first; i < len(w.changes); i++ {
		if !l.File && top.Rel == "." && !top.Old.IsDir() {
			w.changes[i].Conflict = "the host has moved or removed " + l.Name
		} else if replaced {
			w.changes[i].Conflict = "the host has replaced " + l.Name
		}
	}
	return err
}

func (w *walk) visit(p place) (err error) {
	if p.upper != nil {
		if p.new, err = stateAt(p.upper.FD, p.upperName); err != nil {
			return err
		}
	}
	if p.host != -1 {
		if p.old, err = stateAt(p.host, p.hostName); err != nil {
			return err
		}
	}
	if isWhiteout(p.new) {
		p.new = State{}
	} else if !p.new.Exists && !p.hidden {
		return nil // a guest has just removed its own file, or an apply has taken it
	}
	k := key{w.layer, p.rel}
	b, changed, conflict := w.judge(k, p)
	b.flags &^= spare
	change := Change{Layer: w.layer, Rel: p.rel, Path: path.Join(w.top, p.rel), Kind: kindOf(p), Old: p.old, New: p.new, Conflict: conflict}
	at := len(w.changes)
	if changed {
		w.changes = append(w.changes, change)
	}
	if p.old.IsDir() && changed || p.new.IsDir() {
		if change.Obstacle, err = w.descend(p, &b); err != nil {
			return err
		}
	}
	if !p.new.IsDir() {
		b.flags |= whole // of a directory that the host may yet put here
	}
	if !changed && len(w.changes) == at && w.dropIfStale(p, &b) {
		return nil
	}
	w.next[k] = b
	switch {
	case change.Obstacle != "":
		w.changes = append(w.changes[:at], change)
	case !changed && len(w.changes) > at && !p.old.IsDir():
		// The guest left the directory as it was, and the host has since removed it. What is beneath needs it back.
		if p.old.Exists {
			change.Conflict = "the host has replaced the directory"
		}
		w.changes = slices.Insert(w.changes, at, change)
	}
	return nil
}

func kindOf(p place) result.ChangeKind {
	switch {
	case !p.old.Exists:
		return result.Added
	case !p.new.Exists:
		return result.Deleted
	}
	return result.Modified
}

// descend visits what either side has beneath p, and notes in b whether the host's directory is hidden.
func (w *walk) descend(p place, b *base) (obstacle string, err error) {
	inner := place{host: -1, hidden: p.hidden || !p.new.IsDir(), stirred: p.stirred}
	if p.old.IsDir() {
		inner.stirred = p.old.Ctime > w.start
	}
	var names []string
	if p.new.IsDir() {
		if inner.upper, err = p.upper.Enter(p.upperName); err != nil {
			return "", unlessGone(err)
		}
		defer inner.upper.Close()
		if names, err = inner.upper.Names(); err != nil {
			return "", unlessGone(err)
		}
		inner.hidden = inner.hidden || p.rel != "." && layer.IsOpaque(inner.upper.FD) // overlayfs ignores the mark at the top
	}
	inner.wasHidden = inner.hidden && (p.wasHidden || b.flags&whole != 0)
	b.flags &^= whole
	if inner.hidden {
		b.flags |= whole
	}
	if p.old.IsDir() && (inner.hidden || len(names) > 0) {
		var covered []string
		inner.host, covered, err = enterHost(p.host, p.hostName, inner.hidden)
		defer fds.CloseAll(inner.host)
		if errors.Is(err, os.ErrPermission) {
			return "the host's directory cannot be read", nil
		} else if unlessGone(err) != nil {
			return "", err
		}
		names = append(names, covered...)
		slices.Sort(names)
		names = slices.Compact(names)
	}
	if slices.ContainsFunc(names, func(name string) bool { return len(p.rel)+1+len(name) > LongestPath }) {
		return "it holds paths of more than 4096 bytes", nil
	}
	for _, name := range names {
		inner.rel, inner.upperName, inner.hostName = path.Join(p.rel, name), name, name
		if err := w.visit(inner); err != nil {
			return "", err
		}
	}
	return "", nil
}

// enterHost opens a directory of the host's for looking names up, and lists it if asked to.
func enterHost(parent int, name string, list bool) (dir int, names []string, err error) {
	access := unix.O_PATH
	if list {
		access = unix.O_RDONLY
	}
	if dir, err = unix.Openat(parent, name, access|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0); err != nil {
		return -1, nil, err
	}
	if _, err = stateAt(dir, "."); err == nil && list {
		names, err = layer.Names(dir)
	}
	return dir, names, err
}
