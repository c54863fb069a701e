// Package scratch keeps a guest's home and temporary files in a directory on the host's disk, for the back
// ends that cannot mount a file system.
package scratch

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sys/filelock"
)

// Dir is one sandbox's scratch space. Its host holds a lock on it.
type Dir struct {
	Name string
	lock *os.File

	sampling sync.Mutex
	used     int64 // at the last sample
	files    int64 // likewise
	due      time.Time
	took     time.Duration // by the last sample
}

// Home gives the guest's home.
func (d *Dir) Home() string { return filepath.Join(d.Name, "home") }

// Temp gives the guest's directory for temporary files.
func (d *Dir) Temp() string { return filepath.Join(d.Name, "tmp") }

// SharedMemory gives the directory that may stand in for /dev/shm. [New] does not make it.
func (d *Dir) SharedMemory() string { return filepath.Join(d.Name, "shm") }

// New makes a directory whose name starts with prefix.
func New(prefix string) (*Dir, error) {
	name, err := os.MkdirTemp(filepath.Split(prefix))
	if err != nil {
		return nil, err
	}
	d := &Dir{Name: name}
	if err = d.acquire(); err == nil {
		err = errors.Join(os.Mkdir(d.Home(), 0o700), os.Mkdir(d.Temp(), 0o700))
	}
	if err != nil {
		d.Remove()
		return nil, err
	}
	return d, nil
}

func (d *Dir) acquire() (err error) {
	if d.lock, err = openLock(d.Name); err != nil {
		return err
	}
	if err = filelock.Try(d.lock); err != nil {
		_ = d.lock.Close()
	}
	return err
}

// GiveTo makes another user the owner of home and the temporary directory.
func (d *Dir) GiveTo(uid, gid int) error {
	return cmp.Or(os.Chmod(d.Name, 0o711), os.Chown(d.Home(), uid, gid), os.Chown(d.Temp(), uid, gid))
}

// WriteFiles writes files in dir by their base names, for anyone to read.
func WriteFiles(dir string, files []plan.Text) error {
	for _, file := range files {
		name := filepath.Join(dir, path.Base(file.Name))
		if err := cmp.Or(os.WriteFile(name, []byte(file.Content), file.Mode()), os.Chmod(name, file.Mode())); err != nil {
			return err
		}
	}
	return nil
}

// Sweep removes this user's directories with that prefix whose hosts were killed.
func Sweep(prefix string) {
	parent, start := filepath.Split(prefix)
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), start) {
			continue
		}
		d := &Dir{Name: filepath.Join(parent, entry.Name())}
		if info, err := os.Lstat(d.Name); err != nil || !info.IsDir() || !owned(info) {
			continue
		}
		if _, err := os.Lstat(d.Home()); err == nil && d.acquire() == nil { // home is made under the lock
			d.Remove()
		}
	}
}

// Remove deletes the directory when the guest is dead, and is called once. If that fails, a later sweep tries again.
func (d *Dir) Remove() {
	d.sampling.Lock()  // for good, so that no sample follows
	_ = d.lock.Close() // Windows removes no open file
	if os.RemoveAll(d.Name) == nil {
		return
	}
	d.walk(walker{needs: 0o700, visit: func(fs.FileInfo, int) bool { return true }}) // the guest left directories closed
	_ = os.RemoveAll(d.Name)
}
