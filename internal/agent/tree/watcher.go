//go:build linux

package tree

import (
	"fmt"
	"os"
	"path"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

const (
	maxWatches = 20_000
	watchMask  = unix.IN_CLOSE_NOWRITE | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CREATE | unix.IN_DELETE |
		unix.IN_MOVED_FROM | unix.IN_MOVED_TO | unix.IN_ONLYDIR
)

// Why provenance may be wrong.
const (
	tooMany   = "there are too many files or directories to observe"
	unread    = "a directory could not be read"
	overflown = "files changed faster than they could be observed"
	raced     = "a new directory was used before it could be watched"
	mended    = "a name is not UTF-8, and is listed with U+FFFD"
	shared    = "another command ran at the same time, and its files are listed too"
)

// Watcher serves every command of a machine with one inotify instance, since a user may have only 128.
// Its watches last, so that a large store is walked once.
type Watcher struct {
	openDir          Opener
	always, optional []string

	mu       sync.Mutex
	fd       int
	file     *os.File       // of fd; nil until there is an instance
	dirs     map[int]string // by watch
	roots    map[string]watched
	watching map[*Observation]struct{}
	buffer   []byte
}

// watched is a tree whose directories have watches.
type watched struct {
	watch int    // of its top
	gap   string // why some have none
}

// NewWatcher observes the directories in always, those in optional that exist when a command starts, and each
// command's own.
func NewWatcher(open Opener, always []string, optional ...string) *Watcher {
	return &Watcher{openDir: open, always: always, optional: optional, dirs: map[int]string{}, roots: map[string]watched{}, watching: map[*Observation]struct{}{}}
}

// Close stops watching.
func (w *Watcher) Close() {
	w.mu.Lock()
	file := w.file
	w.file = nil
	w.mu.Unlock()
	if file != nil {
		_ = file.Close()
	}
}

func (w *Watcher) open() (err error) {
	if w.file != nil {
		return nil
	}
	if w.fd, err = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC); err != nil {
		return fmt.Errorf("no inotify instance, so reads are not seen (%w); raise fs.inotify.max_user_instances", err)
	}
	w.file, w.buffer = os.NewFile(uintptr(w.fd), "inotify"), make([]byte, 64<<10)
	return WhenReadable(w.file, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.drain()
	})
}

// cover makes sure that the tree at name is watched, and says why it is not, or not wholly.
func (w *Watcher) cover(name string) string {
	if err := w.open(); err != nil {
		return err.Error()
	}
	fd, err := w.openDir(name)
	if err != nil {
		return unread
	}
	watch, err := w.addWatch(fd)
	known, ok := w.roots[name]
	if err != nil || !ok || known.watch != watch {
		known = watched{watch, w.watchTree(fd, name, nil)}
		w.roots[name] = known
	} else {
		_ = unix.Close(fd)
	}
	return known.gap
}

func (w *Watcher) addWatch(fd int) (int, error) {
	if len(w.dirs) >= maxWatches {
		return -1, unix.ENOSPC
	}
	return unix.InotifyAddWatch(w.fd, fmt.Sprint("/proc/self/fd/", fd), watchMask)
}

// watchTree closes fd, and gives the gap that it leaves.
func (w *Watcher) watchTree(fd int, name string, file func(string, stamp)) string {
	walk := walker{file: file}
	walk.dir = func(fd int, name string) bool {
		watch, err := w.addWatch(fd)
		if err != nil {
			walk.overflow = true
			return false
		}
		w.dirs[watch] = name
		return true
	}
	walk.walk(fd, name, 0)
	switch {
	case walk.overflow:
		return tooMany
	case walk.closed:
		return unread
	}
	return ""
}

// drain handles the events that are queued. The caller holds the lock.
func (w *Watcher) drain() {
	if w.file == nil {
		return
	}
	for notice := range Notices(w.fd, w.buffer) {
		w.handle(notice.Watch, notice.Mask, notice.Base)
	}
}

func (w *Watcher) handle(watch int, mask uint32, base string) {
	dir, known := w.dirs[watch]
	name := path.Join(dir, base)
	switch {
	case mask&unix.IN_Q_OVERFLOW != 0:
		clear(w.roots) // new directories may have been missed
		for o := range w.watching {
			o.gaps[overflown], o.blind = true, true
		}
	case mask&unix.IN_IGNORED != 0:
		delete(w.dirs, watch)
	case !known || base == "":
	case mask&unix.IN_ISDIR == 0:
		w.tell(name, func(o *Observation) { o.note(name, mask) })
	case mask&(unix.IN_CREATE|unix.IN_MOVED_TO) != 0:
		w.adopt(name)
	case mask&unix.IN_MOVED_FROM != 0:
		w.forget(name)
	}
}

// adopt watches a directory that has appeared.
func (w *Watcher) adopt(name string) {
	gap, used := "", true
	if fd, err := w.openDir(name); err == nil {
		used = false
		gap = w.watchTree(fd, name, func(string, stamp) { used = true })
	}
	for top, known := range w.roots {
		if gap != "" && plan.Within(name, top) {
			w.roots[top] = watched{known.watch, gap}
		}
	}
	w.tell(name, func(o *Observation) {
		o.dirty = true
		if gap != "" {
			o.gaps[gap], o.blind = true, true
		}
		if used {
			o.gaps[raced] = true
		}
	})
}

// forget drops the watches beneath a name that is no longer theirs.
func (w *Watcher) forget(name string) {
	for watch, dir := range w.dirs {
		if plan.Within(dir, name) {
			_, _ = unix.InotifyRmWatch(w.fd, uint32(watch))
			delete(w.dirs, watch)
		}
	}
	w.tell(name, func(o *Observation) { o.dirty = true })
}

// tell calls do for each observation that name concerns.
func (w *Watcher) tell(name string, do func(*Observation)) {
	for o := range w.watching {
		if o.covers(name) {
			do(o)
		}
	}
}
