//go:build linux

package jail

import (
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/puppet"
)

const tempPrefix = "hutch-scratch-"

// tempDir is the scratch space of a sandbox without a mount namespace. Its host holds a lock on it.
type tempDir struct {
	name string
	lock int
}

// newTempDir makes one, and removes those whose hosts were killed.
func newTempDir(uid, gid int) (*tempDir, error) {
	parent, err := filepath.EvalSymlinks(os.TempDir())
	if err != nil {
		return nil, err
	}
	left, _ := filepath.Glob(filepath.Join(parent, tempPrefix+"*", "home")) // home is made under the lock
	for _, home := range left {
		if stale := (&tempDir{name: filepath.Dir(home)}); stale.acquire() == nil {
			stale.remove()
		}
	}
	name, err := os.MkdirTemp(parent, tempPrefix)
	if err != nil {
		return nil, err
	}
	t := &tempDir{name: name}
	if err = t.acquire(); err == nil && uid != os.Geteuid() {
		err = unix.Fchmod(t.lock, 0o711)
	}
	for _, part := range []string{"/home", "/tmp"} {
		if err == nil {
			err = os.Mkdir(name+part, 0o700)
		}
		if err == nil {
			err = os.Chown(name+part, uid, gid)
		}
	}
	if err != nil {
		t.remove()
		return nil, err
	}
	return t, nil
}

func (t *tempDir) acquire() error {
	t.lock = -1
	fd, err := unix.Open(t.name, unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	var stat unix.Stat_t
	if err = unix.Fstat(fd, &stat); err == nil && int(stat.Uid) != os.Geteuid() {
		err = unix.EPERM
	}
	if err == nil {
		err = unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB)
	}
	if err != nil {
		puppet.CloseAll(fd)
		return err
	}
	t.lock = fd
	return nil
}

// remove deletes the directory. If that fails, a later sweep tries again.
func (t *tempDir) remove() {
	defer puppet.CloseAll(t.lock)
	if os.RemoveAll(t.name) == nil {
		return
	}
	if root, err := os.OpenRoot(t.name); err == nil { // the guest left directories read-only
		_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() {
				_ = root.Chmod(name, 0o700)
			}
			return nil
		})
		_ = root.Close()
	}
	_ = os.RemoveAll(t.name)
}
