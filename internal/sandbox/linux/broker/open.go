//go:build linux

package broker

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/access"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/notify"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
)

// open answers openat2. Where an opener's result would not be the caller's, the answer is ENOSYS, at which
// most programs use openat.
func (b *Broker) open(c call) {
	if b.scope.Layers != nil && b.scope.Layers.Drafted {
		b.prepareOpenat2(c)
	}
	b.openWith(c, func() (request, error) { return b.copyRequest(c) })
}

// openWith has an opener make a call.
func (b *Broker) openWith(c call, copyRequest func() (request, error)) {
	var r request
	var fd int
	err := b.openers.with(c, func(o *opener) (err error) { // first, so that a call which waits holds nothing of the host's
		b.scope.User.Do(func() { r, err = copyRequest() })
		defer fds.CloseAll(r.dir)
		switch {
		case err != nil:
		case c.Number == unix.SYS_OPENAT2 && b.provides(c, r):
			fd, err = b.openProvided(c, r)
		default:
			fd, err = o.openFor(c, r)
		}
		return err
	})
	switch isOpenat2 := c.Number == unix.SYS_OPENAT2; {
	case err == unix.EACCES && isOpenat2 && b.scope.Access.Guards() && r.asked.writes():
		err = unix.ENOSYS // the broker may allow it of openat
	case err == unix.ENOSYS && !isOpenat2: // for which there is nothing to fall back on
		err = unix.EACCES
	case err == nil && b.hides(fd):
		fds.CloseAll(fd)
		err = unix.EACCES
	}
	if err != nil {
		c.Answer(err)
		return
	}
	c.Give(fd, r.how.Flags&unix.O_CLOEXEC != 0)
}

func (b *Broker) provides(c call, r request) bool { return b.provider(c, &r.asked) != nil }

// openProvided is [Broker.openInstead] for openat2, whose ways to resolve a name it does not know.
func (b *Broker) openProvided(c call, r request) (int, error) {
	r.how.Resolve &^= unix.RESOLVE_NO_MAGICLINKS
	if r.how != r.asked.how() {
		return -1, unix.ENOSYS
	}
	fd, err := b.openInstead(c, r.asked)
	if err == notify.ErrProceed || err == errNoReader {
		err = unix.ENOSYS
	}
	return fd, err
}

// hides says whether an opener has opened what only the broker keeps from the command.
func (b *Broker) hides(fd int) (hidden bool) {
	if b.scope.Access.Conceals() {
		b.scope.User.Act(func() { hidden = b.verdictOnFile(fd).Class == access.Hidden })
	}
	return hidden
}

// openFor gives a descriptor that the caller may have, and can be given.
func (o *opener) openFor(c call, r request) (int, error) {
	fd, err := o.openWithoutMagic(c, r)
	switch {
	case err == unix.ENXIO && !o.sharesTerminal(c), // as /dev/tty gives to a process that has none
		err == unix.EACCES && strings.HasPrefix(r.name, "/proc/"): // a process may see more of itself than the opener may
		return -1, unix.ENOSYS
	case err != nil:
		return -1, err
	}
	if rest, ok := strings.CutPrefix(procName(fd)+"/", "/proc/"+strconv.Itoa(o.pid)+"/"); ok { // as by /proc/mounts
		fds.CloseAll(fd)
		rest = strings.Replace("/"+rest, fmt.Sprintf("/task/%d/", o.pid), fmt.Sprintf("/task/%d/", r.thread), 1)
		r.name, r.reopen, r.how.Resolve = path.Join("/proc", strconv.Itoa(r.process), rest), false, unix.RESOLVE_NO_SYMLINKS
		if fd, err = o.open(c, r); err != nil {
			return -1, err
		}
	}
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || o.owns(fd) || isTTY(&stat) && !o.sharesTerminal(c) {
		fds.CloseAll(fd)
		return -1, unix.ENOSYS
	}
	if r.how.Flags&unix.O_PATH != 0 {
		defer fds.CloseAll(fd)
		return o.replacePath(c, fd, &stat)
	}
	if r.how.Flags&unix.O_ACCMODE != unix.O_RDONLY {
		// The opener closes its copy after it has answered, and until then the file could not be executed.
		_, _ = o.run(c, new(child.Program))
	}
	return fd, nil
}

// openWithoutMagic follows no magic link, since it might be one of the opener's own.
func (o *opener) openWithoutMagic(c call, r request) (int, error) {
	if r.reopen || r.how.Resolve&noMagic != 0 {
		return o.open(c, r)
	}
	strict := r
	strict.how.Resolve |= unix.RESOLVE_NO_MAGICLINKS
	fd, err := o.open(c, strict)
	if err != unix.ELOOP {
		return fd, err
	}
	// That is the caller's answer too, unless a magic link was the cause.
	r.how.Flags, r.how.Mode = unix.O_PATH|r.how.Flags&unix.O_NOFOLLOW, 0
	fd, err = o.open(c, r)
	defer fds.CloseAll(fd)
	var stat unix.Stat_t
	if err == unix.ELOOP || err == unix.EXDEV || err == errRestart {
		return -1, err
	} else if err == nil && unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFLNK {
		return -1, unix.ELOOP
	}
	return -1, unix.ENOSYS
}

// open has the opener make the call.
func (o *opener) open(c call, r request) (int, error) {
	program := new(child.Program)
	program.Call(unix.SYS_UMASK, r.umask)
	var dir any = -1
	if r.dir >= 0 {
		dir = program.File(r.dir)
	}
	if r.reopen {
		program.Call(unix.SYS_DUP3, dir, spare, 0)
		r.name = "/proc/self/fd/" + strconv.Itoa(spare)
	}
	if r.how.Flags&unix.O_PATH == 0 {
		r.how.Flags |= unix.O_NOCTTY
	}
	how := program.Words(r.how.Flags, r.how.Mode, r.how.Resolve)
	program.Give(program.Call(unix.SYS_OPENAT2, dir, r.name, how, unix.SizeofOpenHow))
	reply, err := o.run(c, program)
	if err != nil {
		return -1, err
	}
	return reply.Files[0], nil
}

// replacePath opens a directory or a regular file for reading, since a descriptor with O_PATH cannot be given.
// To open anything else would have effects.
func (o *opener) replacePath(c call, fd int, stat *unix.Stat_t) (int, error) {
	r := request{dir: fd, reopen: true}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
	case unix.S_IFREG:
		r.how.Flags = unix.O_NONBLOCK // or it would wait for a lease
	default:
		return -1, unix.ENOSYS
	}
	readable, err := o.open(c, r)
	if err != nil && err != errRestart {
		err = unix.ENOSYS
	}
	return readable, err
}

// owns says whether a file may be in the opener's directory in /proc, where the kernel lets only itself in.
// In a proc file system that is mounted elsewhere, as beneath a grant, the opener may have any id.
func (o *opener) owns(fd int) bool {
	name := procName(fd)
	elsewhere := !strings.HasPrefix(name+"/", "/proc/")
	return name != "" && (elsewhere || slices.Contains(strings.Split(name, "/"), strconv.Itoa(o.pid)))
}

// procName gives the name of a file in a proc file system, "?" if there is no telling, and "" for any other file.
func procName(fd int) string {
	var fs unix.Statfs_t
	if unix.Fstatfs(fd, &fs) == nil && fs.Type != unix.PROC_SUPER_MAGIC {
		return ""
	}
	name, err := os.Readlink(handle(fd))
	if err != nil {
		return "?"
	}
	return name
}

// isTTY says whether a file is /dev/tty, which is the terminal of whoever opens it.
func isTTY(file *unix.Stat_t) bool {
	return file.Mode&unix.S_IFMT == unix.S_IFCHR && file.Rdev == unix.Mkdev(5, 0)
}

func (o *opener) sharesTerminal(c call) bool {
	caller, alive := procfs.StatOf(c.Thread)
	return alive && caller.Terminal == o.stat().Terminal
}
