//go:build linux

package broker

import (
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/access"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// entry is a name in a directory that the broker holds. Whatever the guest does meanwhile, a call that is made on
// the two and follows no link stays in that directory.
type entry struct {
	dir   int
	name  string       // one component; "." is the directory itself
	slash bool         // the caller's name ended in one, and so asks for a directory
	file  *unix.Stat_t // nil if there is none
	moved bool         // the caller's name means another place to the kernel
}

func (e entry) close() { fds.CloseAll(e.dir) }

// spelt gives the name for a call that never follows its last component.
func (e entry) spelt() string {
	if e.slash {
		return e.name + "/"
	}
	return e.name
}

func (e entry) is(kind uint32) bool { return e.file != nil && e.file.Mode&unix.S_IFMT == kind }

const (
	sharedMemory = "/dev/shm"
	maxLinks     = 40 // as in the kernel
)

// entryOf finds what the caller means by a name, from its descriptor dir. It runs as the guest's user. If it fails
// with ELOOP or ENOSYS, the caller's own lookup might not.
func (b *Broker) entryOf(c call, dir int, name string, follow bool) (e entry, err error) {
	if name == "" {
		return e, unix.ENOENT
	}
	from, moved := -1, false
	if b.inSharedMemory(name) {
		name, moved = b.scope.Provisions.SharedMemory+strings.TrimPrefix(path.Clean(name), sharedMemory), true
	} else if name[0] != '/' {
		if from, err = c.Locate(dir); err != nil {
			return e, err
		}
	}
	for range maxLinks {
		e, err = b.step(c, from, name, follow)
		fds.CloseAll(from)
		if err != nil {
			return entry{dir: -1}, err
		}
		if !c.Waiting() {
			e.close()
			return entry{dir: -1}, unix.ESRCH
		}
		if e.moved = moved; !follow || !e.is(unix.S_IFLNK) {
			return e, nil
		}
		target := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(e.dir, e.name, target)
		if err != nil || n == 0 || procName(e.dir) != "" { // the text of a magic link is not where it leads
			e.close()
			return entry{dir: -1}, unix.ENOSYS
		}
		from, name = e.dir, string(target[:n])
		if e.slash {
			name += "/"
		}
	}
	fds.CloseAll(from)
	return entry{dir: -1}, unix.ELOOP
}

// inSharedMemory says whether a name is that of the sandbox's own /dev/shm, or of a file directly in it.
func (b *Broker) inSharedMemory(name string) bool {
	if b.scope.Provisions == nil || b.scope.Provisions.SharedMemory == "" || !strings.HasPrefix(name, sharedMemory) {
		return false
	}
	name = path.Clean(name)
	return name == sharedMemory || path.Dir(name) == sharedMemory
}

// step is [entryAt] for a name that may lead through one of the caller's magic links, such as /dev/stdout.
func (b *Broker) step(c call, from int, name string, follow bool) (entry, error) {
	process := c.Thread
	if f, _ := parseProc(name); strings.HasPrefix(name, "/proc/") && isNumber(f.process) { // as with /proc/$$/fd/0
		if id, _ := strconv.Atoi(f.process); b.scope.owns(id) {
			process, name = id, "/proc/self/"+f.rest
		}
	}
	r := request{name: name, process: process, thread: c.Thread}
	if !follow {
		r.how.Flags = unix.O_NOFOLLOW
	}
	link := r.personalise()
	if link == "" {
		return entryAt(from, r.name)
	}
	fd, err := unix.Open("/proc/"+strconv.Itoa(process)+"/"+link, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return entry{}, err
	}
	defer fds.CloseAll(fd)
	if !r.reopen {
		return entryAt(fd, r.name)
	}
	var stat unix.Stat_t
	e, err := entryOfFile(fd)
	if err == nil && unix.Fstat(fd, &stat) == nil && e.file != nil && access.Same(e.file, &stat) && !e.is(unix.S_IFLNK) {
		return e, nil
	}
	if err == nil {
		e.close()
	}
	return entry{}, unix.ENOSYS
}

// entryAt follows every component of a name but the last.
func entryAt(from int, name string) (e entry, err error) {
	trimmed := strings.TrimRight(name, "/")
	parent, last := path.Split(trimmed)
	if last == "" || last == "." || last == ".." {
		parent, last = name, "."
	}
	if parent == "" {
		parent = "."
	}
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS}
	if e.dir, err = unix.Openat2(from, parent, &how); err != nil {
		return e, err
	}
	e.name, e.slash, e.file = last, trimmed != name, new(unix.Stat_t)
	switch err := unix.Fstatat(e.dir, last, e.file, unix.AT_SYMLINK_NOFOLLOW); err {
	case nil:
	case unix.ENOENT:
		e.file = nil
	default:
		e.close()
		return entry{dir: -1}, err
	}
	return e, nil
}

// errNameless is for a file that was never in a directory, such as a pipe.
const errNameless = unix.ENXIO

// entryOfFile gives the name that an open file has, or had before it was removed.
func entryOfFile(fd int) (entry, error) {
	name, err := os.Readlink(handle(fd))
	if err != nil {
		return entry{}, unix.EACCES
	}
	if !path.IsAbs(name) {
		return entry{}, errNameless
	}
	var stat unix.Stat_t
	former, marked := strings.CutSuffix(name, " (deleted)")
	if marked && (unix.Lstat(name, &stat) != nil || !isFile(fd, &stat)) {
		name = former
	}
	return entryAt(unix.AT_FDCWD, name)
}

func isFile(fd int, file *unix.Stat_t) bool {
	var stat unix.Stat_t
	return unix.Fstat(fd, &stat) == nil && access.Same(&stat, file)
}

// handle gives a name that leads to one of the host's open files, even if that is a symbolic link.
func handle(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// verdict closes everything to an entry that cannot be judged.
func (b *Broker) verdict(e entry) access.Verdict {
	if b.scope.Access == nil {
		return access.Verdict{}
	}
	v, _ := b.scope.Access.At(e.dir, e.name, e.file)
	return v
}

// mayWrite says whether the command may write to an entry, or make it if there is none.
func (b *Broker) mayWrite(e entry) bool { return b.verdict(e).MayWrite() }

// verdictOnFile is for a file that the host has open. A guarded one stays where it is, so its name is good.
func (b *Broker) verdictOnFile(fd int) access.Verdict {
	for range 3 { // a directory above it may have been renamed just now
		e, err := entryOfFile(fd)
		switch err {
		case nil:
			defer e.close()
			return b.verdict(e)
		case errNameless:
			return access.Verdict{}
		}
	}
	return access.Verdict{Class: access.Hidden}
}
