//go:build linux

package broker

import (
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/access"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/notify"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// opening is a call of openat, or of one of its older forms.
type opening struct {
	place
	flags int
	mode  uint32
	name  string // once it has been read
}

func (c call) opening() (opening, bool) {
	if c.Number == unix.SYS_OPENAT {
		return opening{place: place{c.Int(0), c.Args[1]}, flags: c.Int(2), mode: uint32(c.Args[3])}, true
	}
	return c.olderOpening()
}

func (o opening) reads() bool  { return o.flags&unix.O_ACCMODE == unix.O_RDONLY }
func (o opening) writes() bool { return !o.reads() || o.flags&unix.O_CREAT != 0 }

// follows says whether a symbolic link at the end of the name is followed.
func (o opening) follows() bool {
	const exclusive = unix.O_CREAT | unix.O_EXCL
	return o.flags&exclusive != exclusive && (o.flags&unix.O_NOFOLLOW == 0 || strings.HasSuffix(o.name, "/"))
}

// errNoReader is for a FIFO that the caller would wait at.
const errNoReader = unix.ENOLINK

// openAt answers openat in a sandbox without namespaces. Most calls are left to the kernel, and so to Landlock.
func (b *Broker) openAt(c call, o opening) {
	fd, err := -1, notify.ErrProceed
	var unread error
	if o.name, unread = b.readName(c, o.address); unread == nil {
		if c.Repeated(o.name) {
			return
		}
		fd, err = b.openInstead(c, o)
	}
	if o.flags&unix.O_CREAT != 0 {
		b.noteTemp(o.name)
	}
	concealed := err == notify.ErrProceed && b.scope.Access.Conceals() && o.reads()
	switch {
	case err == nil:
		c.Give(fd, o.flags&unix.O_CLOEXEC != 0)
	case err == errNoReader:
		go b.awaitReader(c, o)
	case concealed && unread != nil:
		c.Answer(unread)
	case concealed:
		go b.openWith(c, func() (request, error) { return b.requestFor(c, o.dir, o.name, o.how()) })
	default:
		c.Answer(err)
	}
}

// how gives the arguments of openat2, which refuses what openat ignores.
func (o opening) how() unix.OpenHow {
	const known = unix.O_ACCMODE | unix.O_CREAT | unix.O_EXCL | unix.O_NOCTTY | unix.O_TRUNC | unix.O_APPEND | unix.O_NONBLOCK | unix.O_SYNC |
		unix.O_ASYNC | unix.O_DIRECT | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_NOATIME | unix.O_CLOEXEC | unix.O_TMPFILE
	how := unix.OpenHow{Flags: uint64(o.flags & known)}
	if o.flags&unix.O_CREAT != 0 {
		how.Mode = uint64(o.mode & 0o7777)
	}
	return how
}

// readName reads a name from the caller's memory.
func (b *Broker) readName(c call, address uint64) (name string, err error) {
	if name, ok := c.ShortName(address); ok {
		return name, nil
	}
	b.scope.User.Do(func() {
		memory, closed := c.Memory()
		if closed != nil {
			err = unix.EACCES
			return
		}
		defer memory.Close()
		name, err = memory.Name(address)
	})
	return name, err
}

// openInstead opens a file that the command may have, and Landlock would not give it. For any other the error
// is [notify.ErrProceed].
func (b *Broker) openInstead(c call, o opening) (fd int, err error) {
	fd, err = -1, notify.ErrProceed
	open := b.provider(c, &o)
	if open == nil && (b.scope.Access.Conceals() || b.scope.Access.Guards() && o.writes()) {
		open = b.openEntry
	}
	if open != nil && (!b.hasOwnRules(c) || b.scope.Provisions.Texts[o.name] != "") {
		b.scope.User.Act(func() { fd, err = open(c, o) })
	}
	return fd, err
}

// openEntry opens a file in a split grant or in /dev/shm. If something is concealed, it also spares an opener the
// plain files that are opened for reading.
func (b *Broker) openEntry(c call, o opening) (int, error) {
	e, err := b.entryOf(c, o.dir, o.name, o.follows())
	if err == unix.ENOTDIR || err == unix.ENOENT && !strings.HasPrefix(o.name, "/proc/") {
		return -1, err
	} else if err != nil {
		return -1, notify.ErrProceed
	}
	defer e.close()
	if e.file == nil && o.flags&unix.O_CREAT == 0 && procName(e.dir) == "" {
		return -1, unix.ENOENT
	}
	v := b.verdict(e)
	switch {
	case v.Class == access.Hidden:
		return -1, unix.EACCES
	case o.flags&unix.O_TMPFILE == unix.O_TMPFILE:
		if v.MayWrite() && (e.moved || v.Rights&unix.LANDLOCK_ACCESS_FS_WRITE_FILE == 0) {
			return -1, unix.EOPNOTSUPP // it could not be linked, and programs do without
		}
	case e.moved && v.MayWrite(), o.writes() && v.Class == access.Brokered && v.Rights&unix.LANDLOCK_ACCESS_FS_WRITE_FILE == 0:
		return c.openWritable(e, o)
	case !o.writes() && (e.is(unix.S_IFREG) || isMemoryDevice(e)) && v.Rights&unix.LANDLOCK_ACCESS_FS_READ_FILE != 0,
		!o.writes() && e.is(unix.S_IFDIR) && v.Rights&unix.LANDLOCK_ACCESS_FS_READ_DIR != 0:
		return openReadable(e, o)
	}
	return -1, notify.ErrProceed
}

// isMemoryDevice says whether an entry is /dev/null or one of its kin, which are the same whoever opens them.
func isMemoryDevice(e entry) bool {
	const null, zero, full, random, urandom = 0x103, 0x105, 0x107, 0x108, 0x109
	return e.is(unix.S_IFCHR) && slices.Contains([]uint64{null, zero, full, random, urandom}, e.file.Rdev)
}

// openReadable leaves to an opener any file that is not the one that was judged, and /proc, where the host is "self".
func openReadable(e entry, o opening) (int, error) {
	fd, err := e.open(o, 0)
	if err != nil || !isFile(fd, e.file) || procName(fd) != "" {
		fds.CloseAll(fd)
		return -1, notify.ErrProceed
	}
	return fd, nil
}

// openWritable opens an entry of a directory in which the command may do as it likes.
func (c call) openWritable(e entry, o opening) (fd int, err error) {
	switch {
	case e.is(unix.S_IFCHR), e.is(unix.S_IFBLK), e.is(unix.S_IFIFO) && o.reads():
		return -1, notify.ErrProceed
	case e.slash && o.flags&unix.O_CREAT != 0:
		return -1, unix.EISDIR
	case e.file == nil:
		exclusive := o
		exclusive.flags |= unix.O_EXCL // so that the mode of no other file is changed
		err = c.create(e, o.mode, func(mode uint32) (err error) {
			fd, err = e.open(exclusive, mode)
			return err
		})
		if err != unix.EEXIST || o.flags&unix.O_EXCL != 0 {
			return fd, err
		}
	}
	fd, err = e.open(o, o.mode&0o700) // it may have been removed just now
	if err == unix.ENXIO && e.is(unix.S_IFIFO) && o.flags&unix.O_NONBLOCK == 0 {
		err = errNoReader
	}
	return fd, err
}

// open never waits, as it would for a FIFO or a lease.
func (e entry) open(o opening, mode uint32) (int, error) {
	flags := int(o.how().Flags) &^ unix.O_ASYNC
	if e.slash {
		flags |= unix.O_DIRECTORY
	}
	fd, err := unix.Openat(e.dir, e.name, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, mode)
	if err != nil {
		return -1, err
	}
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, flags) // without O_NONBLOCK, unless the caller asked for it
	return fd, nil
}

// awaitReader tries to open a FIFO for writing until another process has opened it for reading.
func (b *Broker) awaitReader(c call, o opening) {
	for wait := time.Millisecond; ; wait = min(2*wait, pause) {
		time.Sleep(wait)
		fd, err := b.openInstead(c, o)
		if err == nil {
			c.Give(fd, o.flags&unix.O_CLOEXEC != 0)
			return
		}
		if err == errNoReader {
			err = c.interruption()
		}
		if err != nil {
			c.Answer(err)
			return
		}
	}
}
