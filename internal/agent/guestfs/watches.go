//go:build linux

package guestfs

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/agent/draft"
	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/internal/agent/tree"
	"github.com/hutch-sandbox/hutch/internal/plan"
)

const (
	// maxWatches bounds the directories of all watchers together, and maxWatchedName the name of each.
	maxWatches, maxWatchedName = 8192, 1024
	// watchPatience bounds the work on one batch of events, or on a new watcher, for which all others wait. A rename
	// costs the guest one call, and may cost the agent a walk of the whole tree.
	watchPatience = 10 * time.Second

	watchMask = unix.IN_CREATE | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_DELETE | unix.IN_MOVE | unix.IN_DELETE_SELF |
		unix.IN_MOVE_SELF | unix.IN_ONLYDIR | unix.IN_EXCL_UNLINK
	appeared = unix.IN_CREATE | unix.IN_MOVED_TO
)

var (
	errTooManyWatches = rpc.Refuse(http.StatusTooManyRequests, "a machine may watch %d directories at once; watch a smaller tree", maxWatches)
	errWatchTooDeep   = rpc.Refuse(http.StatusBadRequest, "a watched tree may be %d directories deep, with names of %d bytes", MaxDepth, maxWatchedName)
	errWatchTooLarge  = rpc.Refuse(http.StatusTooManyRequests, "the watched tree could not be read within %v; watch a smaller one", watchPatience)
	errOverflow       = errors.New("files changed faster than their events were taken, so some are lost; list the directory, and watch it again")
	errWatchedGone    = errors.New("the watched directory has been moved or removed")
)

// watches serves all of a machine's watchers with one inotify instance, since a user of the host may have only 128.
// There is one only while something is watched.
type watches struct {
	mu       sync.Mutex // it guards the watchers too
	watchers map[string]*watcher
	closed   bool
	patience time.Duration
	deadline time.Time // of the work at hand

	file   *os.File
	fd     int
	buffer []byte
	dirs   map[int][]watched // by the kernel's watch
	count  int               // of all in dirs
	upload uint32            // the cookie of the last rename of a draft
}

// watched is a directory, by its name beneath a watcher's.
type watched struct {
	by   *watcher
	name string
}

func (w *watches) beginWork()    { w.deadline = time.Now().Add(w.patience) }
func (w *watches) overdue() bool { return !time.Now().Before(w.deadline) }

func (w *watches) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	for _, watcher := range w.watchers {
		w.remove(watcher)
	}
}

func (f *FS) openInotify() (err error) {
	w := &f.watches
	if w.file != nil {
		return nil
	}
	if w.fd, err = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC); err != nil {
		return rpc.Refuse(http.StatusTooManyRequests, "no inotify instance is to be had (%v); raise the host's fs.inotify.max_user_instances", err)
	}
	w.file, w.buffer, w.dirs = os.NewFile(uintptr(w.fd), "inotify"), make([]byte, 64<<10), map[int][]watched{}
	return tree.WhenReadable(w.file, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		f.drain()
	})
}

// drop ends by's watches at and beneath a name, or with "." all of them.
func (w *watches) drop(by *watcher, name string) {
	for watch, all := range w.dirs {
		w.set(watch, slices.DeleteFunc(all, func(dir watched) bool { return dir.by == by && (name == "." || plan.Within(dir.name, name)) }))
	}
	if w.count == 0 && w.file != nil {
		go func(file *os.File) { _ = file.Close() }(w.file) // it waits for the reader, which may wait for the lock
		w.file, w.buffer, w.dirs = nil, nil, nil
	}
}

// set says who has a use for one of the kernel's watches.
func (w *watches) set(watch int, all []watched) {
	w.count += len(all) - len(w.dirs[watch])
	if len(all) > 0 {
		w.dirs[watch] = all
		return
	}
	_, _ = unix.InotifyRmWatch(w.fd, uint32(watch))
	delete(w.dirs, watch)
}

// cover watches n, and if the watcher is recursive all beneath it. With announce it tells of what is there
// already, since that was made before there was a watch.
func (f *FS) cover(n *node, dir watched, depth int, announce bool) error {
	w := &f.watches
	switch {
	case w.count >= maxWatches:
		return errTooManyWatches
	case depth > MaxDepth || len(dir.name) > maxWatchedName:
		return errWatchTooDeep
	}
	if err := cmp.Or(n.checkStored(), dir.by.checkLocal(n)); err != nil {
		return err
	}
	restore := f.loosen(n, mayRead)
	watch, err := unix.InotifyAddWatch(w.fd, n.handle(), watchMask)
	restore()
	switch {
	case err == unix.ENOSPC:
		return rpc.Refuse(http.StatusTooManyRequests, "the host has no more inotify watches; raise its fs.inotify.max_user_watches")
	case err != nil:
		return err
	case slices.Contains(w.dirs[watch], dir):
		return nil
	}
	w.set(watch, append(w.dirs[watch], dir))
	if !dir.by.Recursive {
		return nil
	}
	return f.eachName(n, func(base string) error {
		if w.overdue() {
			return errWatchTooLarge
		}
		child, err := f.child(n, base)
		defer child.close()
		inner := watched{dir.by, path.Join(dir.name, base)}
		switch {
		case err != nil:
		case !f.shows(child.name), draft.IsName(base):
		case announce && !dir.by.push(inner.name, Created):
			return errOverflow
		case announce && child.info.Mode().IsRegular() && child.info.Size() > 0 && !dir.by.push(inner.name, Written):
			return errOverflow
		case child.info.IsDir():
			err = f.cover(child, inner, depth+1, announce)
		}
		if outOfReach(err) {
			return nil
		}
		return err
	})
}

// drain hands the kernel's events to the watchers. The caller holds the lock.
func (f *FS) drain() {
	w := &f.watches
	if w.file == nil {
		return
	}
	notices := slices.Collect(tree.Notices(w.fd, w.buffer))
	handle := func() {
		w.beginWork()
		for _, notice := range notices {
			if w.overdue() {
				w.failAll(errOverflow)
			}
			if w.file == nil { // every watcher has failed, and the descriptor may soon be another's
				return
			}
			f.notice(notice)
		}
	}
	var err error
	if slices.ContainsFunc(notices, func(n tree.Notice) bool { return n.Mask&unix.IN_ISDIR != 0 && n.Mask&appeared != 0 }) {
		err = f.config.View.As(handle)
	} else {
		handle()
	}
	if err != nil {
		w.failAll(fmt.Errorf("cannot take the commands' rights: %w", err))
	}
}

func (w *watches) failAll(why error) {
	for _, watcher := range w.watchers {
		w.fail(watcher, why)
	}
}

func (f *FS) notice(n tree.Notice) {
	w := &f.watches
	switch {
	case n.Mask&unix.IN_Q_OVERFLOW != 0:
		w.failAll(errOverflow)
	case n.Mask&unix.IN_IGNORED != 0:
		w.set(n.Watch, nil)
	case n.Mask&unix.IN_ATTRIB != 0 && draft.IsNameless(n.Base):
	case draft.IsName(n.Base):
		w.upload = cmp.Or(n.Cookie, w.upload)
	case n.Cookie != 0 && n.Cookie == w.upload: // an upload has replaced a file, and tells of a write next
	default:
		for _, dir := range slices.Clone(w.dirs[n.Watch]) {
			if dir.by.failure != nil {
				continue
			}
			if err := f.noticeIn(dir, n); err != nil {
				w.fail(dir.by, err)
			}
		}
	}
}

func (f *FS) noticeIn(dir watched, n tree.Notice) error {
	by, name := dir.by, path.Join(dir.name, n.Base)
	real := path.Join(by.real, name)
	switch {
	case n.Base == "" && name != ".": // its parent's watch tells of it
	case !f.shows(real):
	case !by.push(name, opOf(n.Mask)):
		return errOverflow
	case n.Mask&(unix.IN_DELETE_SELF|unix.IN_MOVE_SELF|unix.IN_UNMOUNT) != 0:
		return errWatchedGone
	case !by.Recursive || n.Mask&unix.IN_ISDIR == 0:
	case n.Mask&unix.IN_MOVED_FROM != 0:
		f.watches.drop(by, name)
	case n.Mask&appeared != 0:
		return f.adopt(watched{by, name}, real, n.Mask&unix.IN_CREATE != 0)
	}
	return nil
}

// adopt watches a directory that has appeared, if it is still there.
func (f *FS) adopt(dir watched, real string, made bool) error {
	at, err := f.resolveReal(real, lookup{})
	if err == nil {
		defer at.Close()
		if at.node.name == real && at.node.info.IsDir() {
			err = f.cover(at.node, dir, len(elements(dir.name)), made)
		}
	}
	if outOfReach(err) || errors.Is(err, unix.ENOTDIR) {
		return nil
	}
	return err
}

func opOf(mask uint32) Op {
	switch {
	case mask&appeared != 0:
		return Created
	case mask&unix.IN_MODIFY != 0:
		return Written
	case mask&unix.IN_ATTRIB != 0:
		return Chmoded
	case mask&(unix.IN_MOVED_FROM|unix.IN_MOVE_SELF) != 0:
		return Renamed
	}
	return Removed
}
