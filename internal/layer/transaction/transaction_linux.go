package transaction

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Change is what becomes of one path.
type Change struct {
	Root string // the real name of a directory
	Path string // clean, and relative to Root; "." for Root, of which only the mode can change
	Old  Stamp  // of what must be there, or zero for nothing
	New  *File  // or nil for nothing
	// Overwrite keeps the inode of a regular file, and leaves its directory alone.
	Overwrite bool
}

// File describes a new file of any type.
type File struct {
	Mode     uint32 // with the type, as stat has it
	Modified time.Time
	Target   string                   // of a symbolic link
	Open     func() (*os.File, error) // gives the content of a regular file
	Inode    uint64                   // files that have the same, other than 0, become hard links
}

// Stamp tells one state of a file from another. A rename does not change it.
type Stamp struct {
	Inode    uint64 `json:"inode"`
	Mode     uint32 `json:"mode"`
	Size     int64  `json:"size,omitempty"`
	Modified int64  `json:"modified,omitempty"`
}

// StampOf gives a file's stamp. That of a directory has only its identity.
func StampOf(stat *unix.Stat_t) Stamp {
	if isDir(stat.Mode) {
		return Stamp{Inode: stat.Ino, Mode: unix.S_IFDIR}
	}
	return Stamp{stat.Ino, stat.Mode, stat.Size, stat.Mtim.Nano()}
}

func isDir(mode uint32) bool     { return mode&unix.S_IFMT == unix.S_IFDIR }
func isRegular(mode uint32) bool { return mode&unix.S_IFMT == unix.S_IFREG }

var (
	// ErrChanged is in the [fs.PathError] for a path that is not as its [Change] says.
	ErrChanged = errors.New("something else has changed it meanwhile")
	// ErrUnfinished is in the error of a transaction that needs [Recover].
	ErrUnfinished = errors.New("the change is unfinished")
)

// Outcome is how a transaction ended.
type Outcome struct {
	Committed bool
	Skipped   []string // paths that Recover left as it found them
	Kept      []string // files that were to go, but that somebody had changed, by their present names
}

type transaction struct {
	journal
	folder string
	keep   string
	trees  []*tree // one for each of the Roots
	many   bool    // there are so many files that syncing whole file systems is quicker
	Outcome

	// interrupt is called before each write, and a test's may fail or never return.
	interrupt func() error
	// noExchange lets a test stand in for a file system that lacks RENAME_EXCHANGE.
	noExchange bool
}

// fewFiles is how many are synced one by one. Syncing a file system also waits for what others have written there.
const fewFiles = 32

// Run makes all the changes, or none. They must include all that is in a directory which goes, and each new directory.
// folder is for the journal, and must not exist. The caller calls [Forget] and removes it, except after [ErrUnfinished].
func Run(ctx context.Context, folder string, changes []Change) (Outcome, error) {
	t := &transaction{folder: folder, interrupt: func() error { return nil }}
	return t.run(ctx, changes)
}

func (t *transaction) run(ctx context.Context, changes []Change) (Outcome, error) {
	defer t.close()
	t.journal = journal{Version: version, ID: strings.ToLower(rand.Text()[:12])}
	t.many = len(changes) > fewFiles
	if err := t.plan(changes); err != nil {
		return Outcome{}, err
	}
	if err := t.begin(); err != nil {
		return Outcome{}, err
	}
	err := inTurn(t.unlock, func() error { return t.stage(ctx) }, t.sync, t.verify, func() error { return t.record(readyFile) })
	if err == nil {
		var undone bool
		if undone, err = t.swapAll(); err != nil && !undone {
			return t.Outcome, unfinished(err)
		}
	}
	t.Committed = err == nil
	if !t.Committed {
		if failed := t.retract(); failed != nil {
			return t.Outcome, unfinished(err)
		}
	}
	if failed := t.end(); failed != nil {
		return t.Outcome, unfinished(cmp.Or(err, failed))
	}
	return t.Outcome, err
}

// Recover finishes or undoes the transaction whose journal is in folder. It may be repeated. Call [Forget] afterwards.
// keep, on the same file system, gets the old content of a file that somebody edited while it was half overwritten.
func Recover(folder, keep string) (Outcome, error) {
	t := &transaction{folder: folder, keep: keep, interrupt: func() error { return nil }}
	return t.recover()
}

func (t *transaction) recover() (Outcome, error) {
	defer t.close()
	if err := t.load(); err != nil {
		return Outcome{}, err
	}
	t.many = len(t.Steps) > fewFiles
	for _, r := range t.Roots {
		found, err := openTree(string(r.Name))
		if err == nil && found.stat.Ino != r.Inode {
			found.close()
			err = &fs.PathError{Op: "open", Path: string(r.Name), Err: ErrChanged}
		}
		if err != nil && !gone(err) {
			return Outcome{}, err
		}
		if err != nil {
			found = &tree{name: string(r.Name), fd: -1, last: -1}
		}
		t.trees = append(t.trees, found)
	}
	if err := t.unlock(); err != nil {
		return Outcome{}, err
	}
	for i := 0; t.Committed && i < len(t.Steps); i++ {
		if err := t.resume(&t.Steps[i]); err != nil {
			return Outcome{}, err
		}
	}
	err := t.end()
	return t.Outcome, err
}

// end syncs before it sweeps, so that nothing old goes until the new is sure to stay.
func (t *transaction) end() error { return inTurn(t.sync, t.sweep, t.relock, t.sync) }

func (t *transaction) close() {
	for _, opened := range t.trees {
		opened.close()
	}
}

func inTurn(phases ...func() error) error {
	for _, phase := range phases {
		if err := phase(); err != nil {
			return err
		}
	}
	return nil
}

func unfinished(cause error) error { return fmt.Errorf("%w; %w", cause, ErrUnfinished) }

// sync makes the directories of the steps durable, and with many files their contents too.
func (t *transaction) sync() error {
	var places []place
	for _, s := range t.Steps {
		places = append(places, place{s.Root, name(s.dir())})
	}
	for _, d := range t.Dirs {
		places = append(places, d.place)
	}
	seen, devices := map[place]bool{}, []uint64{}
	for _, at := range places {
		if seen[at] {
			continue
		}
		seen[at] = true
		fd, err := t.trees[at.Root].open(string(at.Path), unix.O_RDONLY|unix.O_DIRECTORY)
		if gone(err) || errors.Is(err, unix.EACCES) {
			continue
		} else if err != nil {
			return t.failure(at, err)
		}
		var stat unix.Stat_t
		if !t.many {
			err = unix.Fsync(fd)
		} else if err = unix.Fstat(fd, &stat); err == nil && !slices.Contains(devices, stat.Dev) {
			devices, err = append(devices, stat.Dev), unix.Syncfs(fd)
		}
		_ = unix.Close(fd)
		if err != nil && !errors.Is(err, unix.EINVAL) { // some file systems cannot sync a directory
			return t.failure(at, err)
		}
	}
	return nil
}

// failure gives err the name of the host's file, in place of a temporary one.
func (t *transaction) failure(at place, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return &fs.PathError{Op: "change", Path: t.fullName(at), Err: err}
}
