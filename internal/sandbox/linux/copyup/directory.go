//go:build linux

package copyup

import (
	"cmp"
	"io"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
)

const (
	// maxDepth bounds the descriptors that are open at once. A deeper tree cannot be renamed.
	maxDepth = 256
	// batch is how many calls go into one program.
	batch = 512
	// attempts is how often a directory is emptied into its copy, while another process keeps adding to it.
	attempts = 8
)

// Merged says whether an entry is a directory that the kernel may refuse to rename.
func Merged(e Entry) bool {
	f, _ := e.open()
	defer f.close()
	return f.is(unix.S_IFDIR) && f.merged()
}

// merged copies a directory up, without its content. If a lower layer has it too, overlayfs then counts one link. So
// does btrfs for every directory, which only costs time.
func (f file) merged() bool {
	if unix.UtimesNano(f.path(), []unix.Timespec{f.times()[0], {Nsec: unix.UTIME_OMIT}}) != nil {
		return false
	}
	now, err := describe(f.fd)
	return err == nil && now.Nlink == 1
}

// Rename is renameat2 for directories that may be [Merged]. The kernel has its say first, so a call that has to fail
// copies nothing. After any error the tree looks as it did before.
func (g Guest) Rename(from, to Entry, flags int) error {
	err := g.rename(from, to, flags)
	if err != unix.EXDEV || !sameMount(from.Dir, to.Dir) {
		return err
	}
	if parent, err := describe(from.Dir); err == nil { // a guest that seems to be root needs no right to write there
		defer parent.loosen()()
	}
	if flags&unix.RENAME_EXCHANGE != 0 {
		err = g.remake(to, 0)
	} else {
		err = vacant(to)
	}
	if err == nil {
		err = g.remake(from, 0)
	}
	if err != nil {
		return err
	}
	return g.rename(from, to, flags)
}

func sameMount(a, b int) bool {
	first, _ := describe(a)
	second, _ := describe(b)
	return first.Mnt_id == second.Mnt_id
}

// vacant is the one check of a rename that overlayfs makes after it has refused a lower directory.
func vacant(e Entry) error {
	f, _ := e.open()
	defer f.close()
	if names, _ := f.names(1); len(names) > 0 {
		return unix.ENOTEMPTY
	}
	return nil
}

// remake replaces a merged directory by one that only the upper layer has. It works from the bottom up, and copies a
// directory's files where they are before it moves any. So the slow part changes nothing that the guest can see, and
// at any moment the content of at most one directory is divided between two.
func (g Guest) remake(e Entry, depth int) error {
	dir, err := e.open()
	defer dir.close()
	switch {
	case err != nil:
		return err
	case depth == maxDepth || dir.isMounted() || dir.is(unix.S_IFDIR) && g.unmapped(dir):
		return unix.EXDEV
	case !dir.is(unix.S_IFDIR) || !dir.merged():
		return nil
	}
	defer dir.restoreTimes() // if it is still there
	defer dir.loosen()()
	for range attempts {
		names, err := dir.names(0)
		if err == nil {
			err = g.copyContent(dir, names, depth)
		}
		if err == nil {
			err = g.replace(e, dir, names)
		}
		if err != unix.ENOTEMPTY {
			return err
		}
	}
	return unix.EXDEV
}

// copyContent leaves nothing in a directory that could not be moved at once.
func (g Guest) copyContent(dir file, names []string, depth int) error {
	for some := range slices.Chunk(names, batch) {
		program := new(child.Program)
		at := program.File(dir.fd)
		for _, name := range some {
			e := Entry{dir.fd, name}
			f, err := e.open()
			f.close()
			switch {
			case !g.Waiting():
				return unix.ESRCH
			case err != nil:
			case f.is(unix.S_IFDIR) || f.isMounted():
				err = g.remake(e, depth+1)
			case g.unmapped(f):
				err = g.Adopt(e, Move)
			default: // setting a time to what it is has the kernel copy the file up
				times := program.Words(uint64(f.Atime.Sec), uint64(f.Atime.Nsec), 0, unix.UTIME_OMIT)
				program.Call(unix.SYS_UTIMENSAT, at, name, times, unix.AT_SYMLINK_NOFOLLOW)
				program.Tolerate(unix.ENOENT)
			}
			if err != nil && err != unix.ENOENT {
				return err
			}
		}
		if err := g.Run(program); err != nil {
			return err
		}
	}
	return nil
}

// replace moves the content of dir, which is at e, to a new directory that then takes its name.
func (g Guest) replace(e Entry, dir file, names []string) error {
	spare := e.beside()
	if err := unix.Mkdirat(spare.Dir, spare.Name, 0o700); err != nil {
		return err
	}
	fresh, err := spare.open()
	defer fresh.close()
	// The guest may have put another in its place. But an empty directory holds no mount point, and can never get one.
	if err != nil || !fresh.is(unix.S_IFDIR) || fresh.isMounted() {
		return unix.EXDEV
	}
	_ = unix.Chmod(fresh.path(), 0o700) // whatever the host's umask
	if _, err := fresh.names(1); err != io.EOF {
		return unix.EXDEV
	}
	for _, name := range names { // to move a directory is to change its entry ".."
		inner, _ := Entry{dir.fd, name}.open()
		if !inner.is(unix.S_IFDIR) || inner.Mode&unix.S_IWUSR != 0 {
			inner.close()
			continue
		}
		defer inner.close()
		defer inner.loosen()()
	}
	if err = g.move(dir, fresh, names); err == nil {
		err = g.rename(spare, e, 0)
	}
	if err == nil {
		return fresh.imitate(dir)
	}
	// The command may have been killed, and its helper with it. If that came just after the rename, dir is gone.
	if now, _ := spare.open(); now.fd >= 0 {
		now.close()
		return cmp.Or(putBack(spare, fresh, dir), err)
	}
	_ = fresh.imitate(dir)
	return err
}

func (g Guest) move(from, to file, names []string) error {
	for some := range slices.Chunk(names, batch) {
		program := new(child.Program)
		source, target := program.File(from.fd), program.File(to.fd)
		for _, name := range some {
			text := program.String(name)
			program.Call(unix.SYS_RENAMEAT2, source, text, target, text, unix.RENAME_NOREPLACE)
			program.Tolerate(unix.ENOENT)
		}
		if err := g.Run(program); err != nil {
			return err
		}
	}
	return nil
}

// putBack undoes a move without the guest's help. It replaces nothing, and no name in fresh is a mount point.
func putBack(spare Entry, fresh, dir file) error {
	names, _ := fresh.names(0)
	for _, name := range names {
		_ = unix.Renameat2(fresh.fd, name, dir.fd, name, unix.RENAME_NOREPLACE)
	}
	if unix.Unlinkat(spare.Dir, spare.Name, unix.AT_REMOVEDIR) != nil {
		return unix.EIO // what is left stays there
	}
	return nil
}
