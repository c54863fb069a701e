//go:build linux

package tree

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// These count the bytes of names in JSON.
const (
	// maxListed bounds an event, and each list of provenance.
	maxListed = 512 << 10
	// A command's events may list maxAllowance in a burst, and then refill each. That bounds the ring, which
	// must hold 256 of any size.
	maxAllowance, refill = 4 << 20, 32 << 10
)

// weight is the most that a name takes in a JSON list.
func weight(name string) int {
	n := len(name) + len(`"",`)
	for _, r := range name {
		if r < ' ' || strings.ContainsRune("\"\\<>&\u2028\u2029\uFFFD", r) {
			n += len(`\u0000`) - 1
		}
	}
	return n
}

// layers says how a file was seen.
type layers uint8

const (
	byInotify layers = 1 << iota
	byScan
)

// touched is a bounded set of absolute names.
type touched struct {
	names map[string]layers
	bytes int
}

// add reports false if the set is full.
func (t *touched) add(name string, by layers) bool {
	if _, ok := t.names[name]; !ok {
		size := weight(name) + 32
		if t.bytes+size > maxListed {
			return false
		}
		t.bytes += size
		if t.names == nil {
			t.names = map[string]layers{}
		}
	}
	t.names[name] |= by
	return true
}

func (t *touched) list() (list []wire.Touch) {
	for _, name := range slices.Sorted(maps.Keys(t.names)) {
		how := [...][]string{byInotify: {"inotify"}, byScan: {"scan"}, byInotify | byScan: {"inotify", "scan"}}
		list = append(list, wire.Touch{Path: name, Layers: how[t.names[name]]})
	}
	return list
}

// Observation follows the files while one command runs. Its methods are for one goroutine.
type Observation struct {
	watcher *Watcher
	cwd     string
	roots   []string
	files   map[string]stamp // beneath cwd, at the last scan
	partial bool             // files is not all of them
	spent   int              // of the allowance

	// These are guarded by the watcher's lock.
	reads, writes, deletes touched
	rewritten              touched // since the last scan
	gaps                   map[string]bool
	dirty                  bool
	blind                  bool // changes may pass without an event
}

// Observe begins an observation. Call it before the command starts, so that nothing is missed.
func (w *Watcher) Observe(cwd string) *Observation {
	o := &Observation{watcher: w, cwd: cwd, roots: w.always, gaps: map[string]bool{}}
	for _, name := range w.optional {
		if !o.covers(name) && !absent(w.openDir, name) {
			o.roots = append(slices.Clip(o.roots), name)
		}
	}
	if !o.covers(cwd) {
		o.roots = append(slices.Clip(o.roots), cwd)
	}
	w.mu.Lock()
	w.drain() // what happened before is not this command's
	for _, name := range o.roots {
		if gap := w.cover(name); gap != "" {
			o.gaps[gap], o.blind = true, true
		}
	}
	w.watching[o] = struct{}{}
	w.mu.Unlock()
	o.files, o.partial = o.scan()
	return o
}

func (o *Observation) covers(name string) bool {
	return slices.ContainsFunc(o.roots, func(root string) bool { return plan.Within(name, root) })
}

func (o *Observation) note(name string, mask uint32) {
	switch {
	case mask&unix.IN_CLOSE_NOWRITE != 0:
		o.record(&o.reads, name, byInotify)
	case mask&(unix.IN_DELETE|unix.IN_MOVED_FROM) != 0:
		o.record(&o.deletes, name, byInotify)
	case mask&unix.IN_ATTRIB == 0:
		o.record(&o.writes, name, byInotify)
		o.rewritten.add(name, byInotify)
	}
	o.dirty = o.dirty || mask&unix.IN_CLOSE_NOWRITE == 0
	if len(o.watcher.watching) > 1 {
		o.gaps[shared] = true
	}
}

func (o *Observation) record(in *touched, name string, by layers) {
	if !in.add(name, by) {
		o.gaps[tooMany] = true
	} else if !utf8.ValidString(name) {
		o.gaps[mended] = true
	}
}

func (o *Observation) scan() (files map[string]stamp, partial bool) {
	files = map[string]stamp{}
	walk := walker{file: func(name string, now stamp) { files[name] = now }}
	if fd, err := o.watcher.openDir(o.cwd); err == nil {
		walk.walk(fd, o.cwd, 0)
	}
	return files, walk.overflow
}

// Changes gives how the files beneath the command's directory differ from the last call, and whether
// they do. Unless sure is set, it trusts inotify to say that they do not.
func (o *Observation) Changes(sure bool) (changes wire.Tree, changed bool) {
	w := o.watcher
	o.spent = max(0, o.spent-refill)
	w.mu.Lock()
	w.drain()
	rewritten, look := o.rewritten.names, sure || o.dirty || o.blind
	o.rewritten, o.dirty = touched{}, false
	w.mu.Unlock()
	if !look {
		return changes, false
	}
	before, wasPartial := o.files, o.partial
	o.files, o.partial = o.scan()

	w.mu.Lock()
	defer w.mu.Unlock()
	room := min(maxListed, maxAllowance-o.spent)
	list := func(in *[]string, provenance *touched, name string) {
		o.record(provenance, name, byScan)
		name, changed = strings.TrimPrefix(name[len(o.cwd):], "/"), true
		changes.Incomplete = changes.Incomplete || !utf8.ValidString(name)
		if size := weight(name); size > room {
			changes.Incomplete = true
		} else {
			*in, room, o.spent = append(*in, name), room-size, o.spent+size
		}
	}
	for name, now := range o.files {
		switch was, known := before[name]; {
		case known && (was != now || rewritten[name] != 0):
			list(&changes.Modified, &o.writes, name)
		case !known && (!wasPartial || rewritten[name] != 0):
			list(&changes.Added, &o.writes, name)
		}
	}
	for name := range before {
		if _, still := o.files[name]; !still && (!o.partial || o.deletes.names[name] != 0) {
			list(&changes.Removed, &o.deletes, name)
		}
	}
	slices.Sort(changes.Added)
	slices.Sort(changes.Modified)
	slices.Sort(changes.Removed)
	if wasPartial || o.partial {
		changes.Incomplete, o.gaps[tooMany] = true, true
	}
	return changes, changed
}

// End gives all that was seen, and about how many bytes that takes. Call Changes first.
func (o *Observation) End() (_ *wire.Provenance, size int) {
	w := o.watcher
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.watching, o)
	return &wire.Provenance{
		Reads: o.reads.list(), Writes: o.writes.list(), Deletes: o.deletes.list(),
		Roots: o.roots, Incomplete: slices.Sorted(maps.Keys(o.gaps)),
	}, o.reads.bytes + o.writes.bytes + o.deletes.bytes
}
