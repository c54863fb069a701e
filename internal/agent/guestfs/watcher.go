//go:build linux

package guestfs

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
)

const (
	maxWatchers = 64
	// maxQueued bounds the events that wait for one watcher. Each counts eventSize, and its name.
	maxQueued, eventSize = 1 << 20, 64
	// watcherIdle is how long a watcher lasts without being polled.
	watcherIdle = 10 * time.Minute
)

var (
	errTooManyWatchers = rpc.Refuse(http.StatusTooManyRequests, "a machine may have %d watchers at once; stop one", maxWatchers)
	errNoWatcher       = rpc.Refuse(http.StatusNotFound, "there is no such watcher: it has been removed, or was not polled for ten minutes")
)

// watcher is one client's watch of a directory.
type watcher struct {
	WatchRequest
	id   string
	real string // the directory's name, without links
	news chan struct{}

	expiry  *time.Timer // nil for a stream's
	queue   []Event
	queued  int
	failure error
}

// checkLocal refuses a directory whose changes inotify may miss, unless the client has accepted that.
func (w *watcher) checkLocal(dir *node) error {
	remote := []uint32{unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC}
	if system, _ := dir.system(); !w.Remote && slices.Contains(remote, system) {
		return rpc.Refuse(http.StatusBadRequest, "it is on a network file system, where others' changes are not seen; allow network mounts to watch it all the same")
	}
	return nil
}

// push queues an event, and reports false if there is no room. A run of writes to one file is one event.
func (w *watcher) push(name string, op Op) bool {
	event := Event{Name: name, Op: op}
	switch {
	case op == Written && len(w.queue) > 0 && w.queue[len(w.queue)-1] == event:
	case w.queued > maxQueued:
		return false
	default:
		w.queue, w.queued = append(w.queue, event), w.queued+eventSize+len(name)
		w.wake()
	}
	return true
}

func (w *watcher) wake() {
	select {
	case w.news <- struct{}{}:
	default:
	}
}

// fail ends a watch. Its client gets the events that wait, and then why.
func (w *watches) fail(by *watcher, why error) {
	if by.failure == nil {
		by.failure = why
		w.drop(by, ".")
		by.wake()
	}
}

func (w *watches) remove(by *watcher) {
	w.fail(by, errNoWatcher)
	delete(w.watchers, by.id)
	if by.expiry != nil {
		by.expiry.Stop()
	}
}

func (f *FS) endWatch(by *watcher) {
	f.watches.mu.Lock()
	defer f.watches.mu.Unlock()
	f.watches.remove(by)
}

// watch begins a watcher. It expires after idle, unless that is 0.
func (f *FS) watch(in WatchRequest, idle time.Duration) (*watcher, error) {
	at, err := f.Find(in.Path)
	if err != nil {
		return nil, err
	}
	defer at.Close()
	if !at.node.info.IsDir() {
		return nil, unix.ENOTDIR
	}
	in.Path = f.Absolute(in.Path)
	w, by := &f.watches, &watcher{WatchRequest: in, id: rand.Text(), real: at.node.name, news: make(chan struct{}, 1)}
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.watchers) >= maxWatchers || w.closed {
		return nil, errTooManyWatchers
	}
	f.drain() // what happened before is not this watcher's
	w.beginWork()
	if err = f.openInotify(); err == nil {
		err = f.cover(at.node, watched{by, "."}, 0, false)
	}
	if err != nil {
		w.remove(by)
		return nil, err
	}
	if w.watchers == nil {
		w.watchers = map[string]*watcher{}
	}
	w.watchers[by.id] = by
	if idle > 0 {
		by.expiry = time.AfterFunc(idle, func() { f.endWatch(by) })
	}
	return by, nil
}

// take gives the oldest of the events that wait, or if none does the watcher's failure.
func (f *FS) take(by *watcher) Changes {
	f.watches.mu.Lock()
	defer f.watches.mu.Unlock()
	f.drain()
	if len(by.queue) == 0 && by.failure != nil {
		return Changes{Error: cause(by.failure)}
	}
	events := slices.Clone(by.queue[:min(len(by.queue), eventsPerAnswer)])
	if by.Entries && len(events) > 0 {
		if err := f.config.View.As(func() { events = f.withEntries(by, events) }); err != nil {
			f.watches.fail(by, err)
		}
	}
	for _, event := range events {
		by.queued -= eventSize + len(event.Name)
	}
	if by.queue = by.queue[len(events):]; len(by.queue) == 0 {
		by.queue = nil
	}
	return Changes{Events: events}
}

// withEntries describes the files of as many events as fit in one answer, and gives those.
func (f *FS) withEntries(by *watcher, events []Event) []Event {
	describer, size := f.describer(), 0
	for i, event := range events {
		if size += len(event.Name); size > answerSize {
			return events[:i]
		}
		if event.Op == Removed || event.Op == Renamed {
			continue
		}
		if at, err := f.resolveReal(path.Join(by.real, event.Name), lookup{}); err == nil {
			events[i].Entry = new(describer.describe(at.node, path.Join(by.Path, event.Name)))
			size += events[i].Entry.size()
			at.Close()
		}
	}
	return events
}

func (f *FS) streamWatch(_ context.Context, in WatchRequest) (rpc.Talk, error) {
	by, err := f.watch(in, 0)
	if err != nil {
		return nil, err
	}
	return func(conn net.Conn) {
		defer f.endWatch(by)
		go func() { // the caller says nothing, so this waits for it to go
			_, _ = io.Copy(io.Discard, conn)
			f.endWatch(by)
		}()
		for out := json.NewEncoder(conn); ; {
			changes := f.take(by)
			if len(changes.Events) == 0 && changes.Error == "" {
				<-by.news
			} else if out.Encode(changes) != nil || changes.Error != "" {
				return
			}
		}
	}, nil
}

func (f *FS) createWatcher(_ context.Context, in WatchRequest) (Watcher, error) {
	by, err := f.watch(in, watcherIdle)
	if err != nil {
		return Watcher{}, err
	}
	return Watcher{by.id}, nil
}

// polled finds a watcher, and puts off its expiry.
func (f *FS) polled(in Watcher) (*watcher, error) {
	f.watches.mu.Lock()
	defer f.watches.mu.Unlock()
	by := f.watches.watchers[in.ID]
	if by == nil || by.expiry == nil {
		return nil, errNoWatcher
	}
	by.expiry.Reset(watcherIdle)
	return by, nil
}

func (f *FS) pollWatcher(_ context.Context, in Watcher) (Changes, error) {
	by, err := f.polled(in)
	if err != nil {
		return Changes{}, err
	}
	return f.take(by), nil
}

func (f *FS) removeWatcher(_ context.Context, in Watcher) (rpc.None, error) {
	by, err := f.polled(in)
	if err == nil {
		f.endWatch(by)
	}
	return rpc.None{}, err
}
