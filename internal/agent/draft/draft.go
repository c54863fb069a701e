//go:build linux

// Package draft writes a file that appears whole or not at all, and leaves nothing behind if its writer is killed.
// A draft has no name where the file system allows. Elsewhere it has one that [IsName] knows, for a sweep to find.
package draft

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const prefix = ".hutch-upload-"

// IsName says whether the last element of a path is one that a draft may have.
func IsName(base string) bool {
	digits, ok := strings.CutPrefix(base, prefix)
	return ok && len(digits) == 16 && strings.Trim(digits, "0123456789abcdef") == ""
}

// File is the next content of its target. Its methods are for one goroutine at a time.
type File struct {
	root     *os.Root
	target   string
	replaces *access // nil for a new file
	file     *os.File
	name     string // beneath root, or empty
	size     int64
}

// New begins a draft of target, and makes the directories above it.
func New(root *os.Root, target string) (*File, error) {
	return begin(root, target, (*File).openNameless)
}

func begin(root *os.Root, target string, openNameless func(*File) error) (*File, error) {
	if info, err := root.Lstat(target); err == nil && info.IsDir() {
		return nil, syscall.EISDIR
	}
	if err := root.MkdirAll(path.Dir(target), 0o755); err != nil {
		return nil, err
	}
	d := &File{root: root, target: target, replaces: accessOf(root, target)}
	if openNameless(d) != nil {
		if err := d.openNamed(); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// firstMode keeps a replacement private until it is committed. A new file gets what the umask leaves.
func (d *File) firstMode() fs.FileMode {
	if d.replaces != nil {
		return d.replaces.mode & 0o600
	}
	return 0o644
}

func (d *File) openNameless() error {
	return inDir(d.root, d.target, func(dir int) error {
		fd, err := unix.Openat(dir, ".", unix.O_TMPFILE|unix.O_RDWR|unix.O_CLOEXEC, uint32(d.firstMode()))
		if err == nil {
			d.file = os.NewFile(uintptr(fd), d.target)
		}
		return err
	})
}

func (d *File) openNamed() error {
	name := d.freshName()
	file, err := d.root.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, d.firstMode())
	if err == nil {
		d.file, d.name = file, name
	}
	return err
}

func (d *File) freshName() string {
	return path.Join(path.Dir(d.target), fmt.Sprintf("%s%016x", prefix, rand.Uint64()))
}

// inDir calls work with a descriptor of the directory that holds name.
func inDir(root *os.Root, name string, work func(dir int) error) error {
	dir, err := root.OpenFile(path.Dir(name), os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	return work(int(dir.Fd()))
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
	if now := accessOf(d.root, d.target); now != nil {
		d.replaces = now
	}
	if err := d.finish(executable); err != nil {
		return err
	}
	if err := d.place(executable); err != nil {
		return err
	}
	if d.replaces != nil { // last, since only its owner may link a file or set its mode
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
	if d.name == "" {
		if d.link(d.target) == nil {
			return nil
		}
		// A link replaces nothing, so the draft needs a name for an instant.
		if name := d.freshName(); d.link(name) == nil {
			d.name = name
		} else if err := d.copyToNamed(executable); err != nil {
			return err
		}
	}
	if err := d.root.Rename(d.name, d.target); err != nil {
		return err
	}
	d.name = ""
	return nil
}

func (d *File) link(name string) error {
	return inDir(d.root, name, func(dir int) error {
		return unix.Linkat(unix.AT_FDCWD, fmt.Sprint("/proc/self/fd/", d.file.Fd()), dir, path.Base(name), unix.AT_SYMLINK_FOLLOW)
	})
}

// copyToNamed is for a file system that makes nameless files and will not link them.
func (d *File) copyToNamed(executable bool) error {
	nameless := d.file
	if err := d.openNamed(); err != nil {
		return err
	}
	_, err := io.Copy(d.file, io.NewSectionReader(nameless, 0, d.size))
	if err := errors.Join(err, nameless.Close()); err != nil {
		return err
	}
	return d.finish(executable)
}

// Close discards the draft, unless it was committed.
func (d *File) Close() {
	_ = d.file.Close()
	if d.name != "" {
		_ = d.root.Remove(d.name)
	}
}
