//go:build linux

package jail

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

const (
	tempPrefix = "hutch-scratch-"
	ownFiles   = "own" // beside home and tmp, and read-only
)

// tempDir is the scratch space of a sandbox without a mount namespace. Its host holds a lock on it.
type tempDir struct {
	name string
	lock int
}

// newTempDir makes one, and removes those whose hosts were killed.
func newTempDir(uid, gid int) (*tempDir, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err == nil {
		parent, err = filepath.EvalSymlinks(parent)
	}
	if err != nil {
		return nil, err
	}
	for dir := parent; uid != os.Geteuid() && dir != "/"; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || info.Mode()&0o001 == 0 { // root's own is closed to the workload
			parent = "/tmp"
		}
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
	if err == nil {
		err = errors.Join(os.Mkdir(name+"/"+ownFiles, 0o755), os.Chmod(name+"/"+ownFiles, 0o755))
	}
	if err != nil {
		t.remove()
		return nil, err
	}
	return t, nil
}

// write makes one of hutch's own files, whatever the umask.
func (t *tempDir) write(base, content string) error {
	name := filepath.Join(t.name, ownFiles, base)
	return errors.Join(os.WriteFile(name, []byte(content), 0o644), os.Chmod(name, 0o644))
}

// link makes a link in home, where nothing has run yet.
func (t *tempDir) link(link plan.Link, uid, gid int) error {
	home := t.name + "/home"
	for _, dir := range plan.Between(home, home+link.Name) {
		if err := os.Mkdir(dir, 0o700); err == nil {
			_ = os.Lchown(dir, uid, gid) // home has just been given to the same user
		} else if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return os.Symlink(link.Target, home+link.Name)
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
		fds.CloseAll(fd)
		return err
	}
	t.lock = fd
	return nil
}

// remove deletes the directory. If that fails, a later sweep tries again.
func (t *tempDir) remove() {
	defer fds.CloseAll(t.lock)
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
