package drafts

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
	"github.com/hutch-sandbox/hutch/internal/sys/filelock"
)

const (
	lockFile = "lock"
	// patience is long enough for a sandbox to be torn down.
	patience = 2 * time.Second
)

// Open opens a draft that exists, and that no sandbox is using.
func Open(ctx context.Context, name string) (*Draft, error) {
	d, err := locate(name)
	if err == nil {
		err = d.acquire(ctx)
	}
	if err != nil {
		return nil, err
	}
	if err := d.load(); err != nil {
		d.release()
		return nil, err
	}
	return d, nil
}

// Inspect opens a draft for reading. It keeps no lock, so it neither waits for a run nor holds one up.
func Inspect(ctx context.Context, name string) (*Draft, error) {
	d, err := locate(name)
	if err != nil {
		return nil, err
	}
	if !d.running() {
		opened, err := Open(ctx, name) // to complete what a killed process left
		if err == nil {
			opened.release()
		}
		if !errors.Is(err, ErrBusy) || !d.running() {
			return opened, err
		}
	}
	return d, d.readManifest()
}

// running says whether a sandbox has the draft, and reads the lock's file.
func (d *Draft) running() bool {
	file, err := os.Open(filepath.Join(d.Dir, lockFile))
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	defer filelock.Release(file)
	d.holder = readHolder(file)
	return d.holder.running && errors.Is(filelock.Try(file), filelock.ErrHeld)
}

// acquire takes the lock of a draft whose folder exists.
func (d *Draft) acquire(ctx context.Context) error {
	name := filepath.Join(d.Dir, lockFile)
	for {
		fd, err := unix.Open(name, unix.O_RDWR|unix.O_CREAT|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0o600)
		if err == unix.ENOENT {
			return notFound(d.Name)
		} else if err != nil {
			return &os.PathError{Op: "open", Path: name, Err: err}
		}
		file := os.NewFile(uintptr(fd), name)
		if err := d.wait(ctx, file); err != nil {
			_ = file.Close()
			return err
		}
		var locked, named unix.Stat_t
		if unix.Fstat(fd, &locked) == nil && unix.Stat(name, &named) == nil && locked.Ino == named.Ino {
			d.lock, d.holder = file, readHolder(file)
			return nil
		}
		_ = file.Close() // the draft was discarded meanwhile
	}
}

func (d *Draft) wait(ctx context.Context, file *os.File) error {
	if err := filelock.Try(file); !errors.Is(err, filelock.ErrHeld) {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, ErrBusy)
	defer cancel()
	if err := filelock.Wait(ctx, file); !errors.Is(err, ErrBusy) {
		return err
	}
	h, who := readHolder(file), "a command"
	if h.running {
		who = "a sandbox"
	}
	return advice.Remarkf("", "%w: %s is held by %s of process %d", ErrBusy, d.Name, who, h.pid).With(advice.Do("wait until that has ended"))
}

// load reads a locked draft, and completes what a killed holder left undone.
func (d *Draft) load() error {
	if err := d.readManifest(); err != nil {
		return err
	}
	d.holder.pid, d.holder.running = os.Getpid(), false
	if d.holder.unsettled && d.holder.boot != bootID() {
		d.holder.crashed = true
	}
	if err := d.holder.write(d.lock); err != nil {
		return err
	}
	if err := d.finishApply(); err != nil {
		return err
	}
	if d.holder.unsettled {
		_, err := d.settle()
		return err
	}
	return nil
}

func bootID() string {
	fd, err := unix.Open("/proc/sys/kernel/random/boot_id", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer fds.CloseAll(fd)
	return strings.TrimSpace(fds.ReadAll(fd))
}

// Close gives the lock up. Nothing may write in the layers any more.
func (d *Draft) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.lock != nil && d.holder.unsettled && !d.removed {
		_, _ = d.settle() // or else the next holder does
	}
	d.release()
}

func (d *Draft) release() {
	d.tidying.Wait()
	for _, index := range d.indexes {
		_ = index.Close()
	}
	d.indexes = nil
	if d.lock != nil {
		filelock.Release(d.lock)
		_ = d.lock.Close()
		d.lock = nil
	}
}

// Discard removes a draft, even a damaged one.
func Discard(ctx context.Context, name string) error {
	d, err := locate(name)
	if err == nil {
		err = d.acquire(ctx)
	}
	if err != nil {
		return err
	}
	defer d.release()
	d.holder.unsettled = false // nobody will ask for its changes
	if err := d.load(); err != nil && !errors.Is(err, errDamaged) {
		return err
	}
	return d.Remove()
}

// Remove discards a draft whose lock is held. Others see it go in one step. Close it all the same.
func (d *Draft) Remove() error {
	parent := filepath.Dir(d.Dir)
	trash := filepath.Join(parent, "."+rand.Text())
	if err := os.Rename(d.Dir, trash); err != nil {
		// On a full disk there may be no room for a new name. Without its manifest, the draft is gone too.
		if os.Remove(filepath.Join(d.Dir, manifestFile)) != nil {
			return err
		}
		trash = d.Dir
	}
	d.removed = true
	err := layer.RemoveAll(trash)
	sweep(parent)
	return err
}

// sweep removes what killed discards have left.
func sweep(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if trash := filepath.Join(parent, entry.Name()); entry.IsDir() && entry.Name()[0] == '.' {
			_ = layer.RemoveAll(trash) // which can share the work with a discard that is still at it
		}
	}
}

// Size measures what the layers take on disk, by the rules of [layer.Size]. Nothing lasts in a work directory.
func (d *Draft) Size() (size int64) {
	for _, l := range d.allLayers() {
		size += layer.Size(l.Upper)
	}
	return size
}

// ChangesImage says whether the draft holds anything over its image.
func (d *Draft) ChangesImage() bool {
	root, _ := d.Root()
	if root.Upper == "" {
		return false
	}
	dir, err := layer.OpenDir(root.Upper)
	if err != nil {
		return !isGone(err)
	}
	defer dir.Close()
	names, err := dir.Names()
	return err != nil || len(names) > 0
}
