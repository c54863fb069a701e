//go:build linux

// Package draft writes a file that appears whole or not at all, and leaves nothing behind if its writer is killed.
// A draft has no name where the file system allows. Elsewhere it has one that [IsName] knows, for a sweep to find.
package draft

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

const prefix = ".hutch-upload-"

// IsName says whether the last element of a path is one that a draft may have.
func IsName(base string) bool {
	digits, ok := strings.CutPrefix(base, prefix)
	return ok && len(digits) == 16 && strings.Trim(digits, "0123456789abcdef") == ""
}

// IsNameless says whether base is what inotify calls a file that has no name: "#" and its inode.
func IsNameless(base string) bool {
	digits, ok := strings.CutPrefix(base, "#")
	return ok && digits != "" && strings.Trim(digits, "0123456789") == ""
}

// File is the next content of its target. Its methods are for one goroutine at a time.
type File struct {
	dir      int
	target   string
	replaces *access // nil for a new file
	file     *os.File
	name     string // in dir, or empty
	size     int64

	attributes map[string]string
}

// New begins a draft of the entry target in dir, which must stay open until the draft is closed.
func New(dir int, target string) (*File, error) {
	return begin(dir, target, (*File).openNameless)
}

func begin(dir int, target string, openNameless func(*File) error) (*File, error) {
	d := &File{dir: dir, target: target, replaces: accessAt(dir, target)}
	if openNameless(d) != nil {
		if err := d.openNamed(); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// Imitate gives the draft the access of an open file, for a target that is a link to that.
func (d *File) Imitate(model int) {
	if d.replaces = accessOf(model); d.replaces != nil {
		_ = d.file.Chmod(d.firstMode())
	}
}

// firstMode keeps a replacement private until it is committed. A new file gets what the umask leaves.
func (d *File) firstMode() fs.FileMode {
	if d.replaces != nil {
		return 0o600
	}
	return 0o644
}

func (d *File) openNameless() error { return d.open(".", unix.O_TMPFILE) }

func (d *File) openNamed() error {
	name := freshName()
	err := d.open(name, os.O_CREATE|os.O_EXCL)
	if err == nil {
		d.name = name
	}
	return err
}

func (d *File) open(name string, flags int) error {
	fd, err := unix.Openat(d.dir, name, flags|unix.O_RDWR|unix.O_CLOEXEC, uint32(d.firstMode()))
	if err == nil {
		d.file = os.NewFile(uintptr(fd), d.target)
	}
	return err
}

func freshName() string { return fmt.Sprintf("%s%016x", prefix, rand.Uint64()) }

// handle leads to an open file, for the calls that take only a name.
func handle(fd int) string { return fmt.Sprint("/proc/self/fd/", fd) }

// SetAttribute gives the draft an extended attribute.
func (d *File) SetAttribute(name, value string) error {
	if d.attributes == nil {
		d.attributes = map[string]string{}
	}
	d.attributes[name] = value
	return unix.Fsetxattr(int(d.file.Fd()), name, []byte(value), 0)
}

// Write stores data at offset, which must leave no hole.
func (d *File) Write(data []byte, offset int64) error {
	if offset > d.size {
		return fmt.Errorf("the upload has %d bytes so far, so offset %d would leave a hole", d.size, offset)
	}
	n, err := d.file.WriteAt(data, offset)
	d.size = max(d.size, offset+int64(n))
	return err
}

// Commit puts the draft in the target's place, with the access of the file that it replaces. executable adds x
// wherever there is r. A symbolic link is replaced and not followed, so whoever planted it cannot steer the write.
func (d *File) Commit(executable bool) error {
	if now := accessAt(d.dir, d.target); now != nil {
		d.replaces = now
	}
	if err := d.finish(executable); err != nil {
		return err
	}
	if err := d.place(executable); err != nil {
		return err
	}
	d.announce()
	if d.replaces != nil && !d.replaces.owns(d.file) { // last, since only its owner may link a file or set its mode
		_ = d.file.Chown(d.replaces.owner, -1)
	}
	return nil
}

func (d *File) finish(executable bool) error {
	if err := grant(d.file, d.replaces, executable); err != nil {
		return err
	}
	return d.file.Sync()
}

func (d *File) place(executable bool) error {
	if d.link(d.target) == nil {
		return nil
	}
	if d.name == "" { // a link replaces nothing, so the draft needs a name for an instant
		if name := freshName(); d.link(name) == nil {
			d.name = name
		} else if err := d.copyToNamed(executable); err != nil {
			return err
		}
	}
	if err := unix.Renameat(d.dir, d.name, d.dir, d.target); err != nil {
		return err
	}
	d.name = ""
	return nil
}

func (d *File) link(name string) error {
	return unix.Linkat(unix.AT_FDCWD, handle(int(d.file.Fd())), d.dir, name, unix.AT_SYMLINK_FOLLOW)
}

// announce has inotify report a write to the target, by setting its time. The real writes had another name, or none.
func (d *File) announce() {
	fd, err := unix.Openat(d.dir, d.target, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer fds.CloseAll(fd)
	var ours, found unix.Stat_t
	if unix.Fstat(int(d.file.Fd()), &ours) == nil && unix.Fstat(fd, &found) == nil && ours.Dev == found.Dev && ours.Ino == found.Ino {
		_ = unix.UtimesNano(handle(fd), []unix.Timespec{{Nsec: unix.UTIME_OMIT}, {Nsec: unix.UTIME_NOW}})
	}
}

// copyToNamed is for a file system that makes nameless files and will not link them.
func (d *File) copyToNamed(executable bool) error {
	nameless := d.file
	if err := d.openNamed(); err != nil {
		return err
	}
	_, err := io.Copy(d.file, io.NewSectionReader(nameless, 0, d.size))
	for name, value := range d.attributes {
		err = cmp.Or(err, d.SetAttribute(name, value))
	}
	if err = cmp.Or(err, nameless.Close()); err != nil {
		return err
	}
	return d.finish(executable)
}

// Close discards the draft, unless it was committed.
func (d *File) Close() {
	_ = d.file.Close()
	if d.name != "" {
		_ = unix.Unlinkat(d.dir, d.name, 0)
	}
}
