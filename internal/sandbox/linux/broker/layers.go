//go:build linux

package broker

import (
	"encoding/binary"
	"errors"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/copyup"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/notify"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/seccomp"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// Layers is what the commands of a sandbox with a draft or an image share.
type Layers struct {
	seccomp.Layers
	Guest User

	mu sync.Mutex // only one call at a time rearranges files
}

// unmapped says whether a file has ids that keep a draft from copying it up. All of an image's are the guest's.
func (l *Layers) unmapped(file *unix.Stat_t) bool {
	return l.Drafted && (int(file.Uid) != l.Guest.UID || int(file.Gid) != l.Guest.GID)
}

// handleLayered lets a call proceed, once an overlay has no cause to refuse it. Nearly always that is at once.
func (b *Broker) handleLayered(c call) {
	if b.scope.Layers.AsRoot && b.handleAsRoot(c) {
		return
	}
	ed, _ := c.edit()
	if ed.number == unix.SYS_RENAMEAT2 {
		b.handleRename(c, ed)
		return
	}
	switch file, use, ok := b.fileUsed(c); {
	case ok && ed.number == unix.SYS_LINKAT && c.distrustsLink(file):
		c.Answer(unix.EXDEV)
	case !ok || !b.needsHelp(c, file, false):
		c.Answer(notify.ErrProceed)
	case file.name == "":
		go func() { c.Answer(b.changeCopy(c, file, use)) }()
	default:
		go func() { c.Answer(proceedAfter(b.adopt(c, file, use))) }()
	}
}

// distrustsLink says whether the caller is better off without a hard link. A new link to a file of a lower layer has
// another inode number than the file had. git clone takes that for an attack, but git copies where it cannot link.
func (c call) distrustsLink(file named) bool {
	if readTable(c.Proc("comm")) != "git\n" {
		return false
	}
	fd, err := c.lookUp(file)
	defer fds.CloseAll(fd)
	return err == nil && copyup.Overlaid(fd)
}

// proceedAfter leaves the answer to the kernel, unless help has failed for a reason that the caller should hear.
func proceedAfter(err error) error {
	if err == unix.ENOSPC || err == unix.EDQUOT || err == errRestart {
		return err
	}
	return notify.ErrProceed
}

// fileUsed gives the existing file that a call would have the kernel copy up.
func (b *Broker) fileUsed(c call) (file named, use copyup.Use, ok bool) {
	at := place{unix.AT_FDCWD, c.Args[0]}
	file.follows, use = true, copyup.Touch
	if o, ok := c.opening(); ok {
		at, file.follows, use = o.place, o.follows(), copyup.Write
	} else if ch, ok := c.change(); ok {
		at, file.follows = place{ch.dir, ch.name}, ch.flags&unix.AT_SYMLINK_NOFOLLOW == 0
		if ch.what != times || ch.values[0] != 0 {
			use = copyup.Own
		}
		if !ch.byName {
			return named{dir: ch.dir}, use, ch.dir >= 0
		}
	} else if ed, ok := c.edit(); ok && ed.number == unix.SYS_LINKAT {
		at, file.follows = ed.from, ed.flags()&unix.AT_SYMLINK_FOLLOW != 0
	} else if ok {
		use = copyup.Write // truncate
	} else if c.Number == unix.SYS_LSETXATTR || c.Number == unix.SYS_LREMOVEXATTR {
		file.follows = false
	}
	name, err := b.readName(c, at.address)
	file.dir, file.name = at.dir, name
	return file, use, err == nil && name != ""
}

// needsHelp says whether a file lies on an overlay, and is one of unmapped ids or, if it is to be moved, a directory.
func (b *Broker) needsHelp(c call, file named, moved bool) bool {
	fd, err := c.lookUp(file)
	defer fds.CloseAll(fd)
	var stat unix.Stat_t
	if err != nil || unix.Fstat(fd, &stat) != nil {
		return false
	}
	needs := b.scope.Layers.unmapped(&stat)
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		needs = moved
	}
	return needs && copyup.Overlaid(fd) && !b.hasOwnRules(c)
}

func (b *Broker) adopt(c call, file named, use copyup.Use) error {
	return b.rearrange(c, func(guest copyup.Guest) error {
		e, err := c.entryInside(file)
		defer fds.CloseAll(e.Dir)
		if err != nil || !c.Waiting() || !copyup.Overlaid(e.Dir) {
			return err
		}
		return guest.Adopt(e, use)
	})
}

// changeCopy sets a mode or times through a descriptor that is open for reading, as Java does. The descriptor stays
// with the original, so the call cannot proceed.
func (b *Broker) changeCopy(c call, file named, use copyup.Use) error {
	ch, _ := c.change()
	var when []unix.Timespec
	if ch.what == times && ch.values[0] != 0 {
		memory, _ := c.Memory()
		defer memory.Close()
		when = make([]unix.Timespec, 2)
		if _, err := binary.Decode(memory.Read(ch.values[0], binary.Size(when)), binary.NativeEndian, when); err != nil {
			return notify.ErrProceed
		}
	}
	verdict := notify.ErrProceed
	err := b.rearrange(c, func(guest copyup.Guest) error {
		e, err := c.entryInside(file)
		defer fds.CloseAll(e.Dir)
		if err != nil || !copyup.Overlaid(e.Dir) || !b.isUnmapped(e) {
			return err
		}
		if err := guest.Adopt(e, use); err != nil || b.isUnmapped(e) {
			return err
		}
		fd, err := unix.Openat(e.Dir, e.Name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		defer fds.CloseAll(fd)
		if err == nil && ch.what == times {
			verdict = unix.UtimesNano(handle(fd), when)
		} else if err == nil {
			verdict = b.setPlainMode(c, fd, uint32(ch.values[0]))
		}
		return err
	})
	if err != nil {
		return proceedAfter(err)
	}
	return verdict
}

// prepareOpenat2 takes the name as openat would. If that means another file, a copy is made for nothing.
func (b *Broker) prepareOpenat2(c call) {
	memory, _ := c.Memory()
	how, err := readHow(memory, c.Args[2], c.Args[3])
	memory.Close()
	if err != nil || how.Flags&(unix.O_ACCMODE|unix.O_TRUNC) == 0 || how.Flags&unix.O_EXCL != 0 {
		return
	}
	name, err := b.readName(c, c.Args[1])
	if how.Resolve&unix.RESOLVE_IN_ROOT != 0 {
		name = "./" + name
	}
	file := named{c.Int(0), name, how.Flags&unix.O_NOFOLLOW == 0}
	if err == nil && b.needsHelp(c, file, false) {
		_ = b.adopt(c, file, copyup.Write) // the call tells what is still wrong
	}
}

func (b *Broker) isUnmapped(e copyup.Entry) bool {
	var stat unix.Stat_t
	return unix.Fstatat(e.Dir, e.Name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil && b.scope.Layers.unmapped(&stat)
}

// rearrange runs work with the guest's ids, and an opener to make its renames.
func (b *Broker) rearrange(c call, work func(copyup.Guest) error) error {
	layers := b.scope.Layers
	layers.mu.Lock()
	defer layers.mu.Unlock()
	b.copying.Lock()
	defer b.copying.Unlock()
	return b.openers.with(c, func(o *opener) (err error) {
		guest := copyup.Guest{UID: layers.Guest.UID, GID: layers.Guest.GID, Run: o.complete, Waiting: c.Waiting}
		layers.Guest.Act(func() { err = work(guest) })
		return err
	})
}

// complete is [opener.run] for a program that must not go on behind the host's back. It waits until the opener has
// answered or died, as it does with its command.
func (o *opener) complete(program *child.Program) error {
	o.conn.SetDeadline(time.Time{})
	_, err := o.conn.Run(program)
	if failed, ok := errors.AsType[*child.Error](err); ok {
		return failed.Errno
	} else if err != nil {
		o.broken = true
		return unix.EINTR
	}
	return nil
}

// awaitCopying lets a rearrangement that the command's end has cut short put things back, before the draft is read.
func (b *Broker) awaitCopying() {
	const most = 30 * time.Second
	for began := time.Now(); time.Since(began) < most; time.Sleep(time.Millisecond) {
		if b.copying.TryLock() {
			b.copying.Unlock()
			return
		}
	}
}
