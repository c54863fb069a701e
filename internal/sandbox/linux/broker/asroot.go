//go:build linux

package broker

import (
	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/copyup"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/seccomp"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// handleAsRoot takes the calls that would make a set-id file or a device, and makes a plain file. No filter beneath
// stops the set-id bits, so none of these calls may proceed. That rests on registers alone.
func (b *Broker) handleAsRoot(c call) bool {
	if o, ok := c.opening(); ok && o.mode&seccomp.SetID != 0 && o.flags&(unix.O_CREAT|unix.O_TMPFILE&^unix.O_DIRECTORY) != 0 {
		go b.createPlain(c, o)
	} else if ch, ok := c.change(); ok && ch.what == mode && ch.values[0]&seccomp.SetID != 0 {
		go func() { c.Answer(b.chmodPlain(c, ch)) }()
	} else if ed, ok := c.edit(); ok && ed.number == unix.SYS_MKNODAT {
		go func() { c.Answer(b.mknodPlain(c, ed)) }()
	} else {
		return false
	}
	return true
}

func (b *Broker) createPlain(c call, o opening) {
	name, err := b.readName(c, o.address)
	if err != nil {
		c.Answer(err)
		return
	}
	o.name = name
	how := o.how()
	how.Mode = uint64(o.mode & 0o1777)
	if file := (named{o.dir, name, o.follows()}); o.flags&unix.O_EXCL == 0 && b.needsHelp(c, file, false) {
		_ = b.adopt(c, file, copyup.Write) // the call tells what is still wrong
	}
	b.openWith(c, func() (request, error) { return b.requestFor(c, o.dir, name, how) })
}

func (b *Broker) chmodPlain(c call, ch change) (err error) {
	file := named{dir: ch.dir, follows: ch.flags&unix.AT_SYMLINK_NOFOLLOW == 0}
	if ch.byName {
		file.name, err = b.readName(c, ch.name)
	}
	switch {
	case err != nil:
		return err
	case ch.flags&^(unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH) != 0:
		return unix.EINVAL
	case ch.byName && file.name == "" && ch.flags&unix.AT_EMPTY_PATH == 0:
		return unix.ENOENT
	case !ch.byName && ch.dir < 0:
		return unix.EBADF
	case ch.byName && b.needsHelp(c, file, false):
		_ = b.adopt(c, file, copyup.Own)
	}
	b.scope.Layers.Guest.Act(func() {
		var fd int
		if fd, err = c.lookUp(file); err == nil {
			defer fds.CloseAll(fd)
			err = b.setPlainMode(c, fd, uint32(ch.values[0]))
		}
	})
	return err
}

// setPlainMode lets a directory have the set-gid bit where any guest may give it that.
func (b *Broker) setPlainMode(c call, fd int, wanted uint32) error {
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || !c.Waiting() {
		return unix.ESRCH
	}
	kept := uint32(0o1777)
	switch kind := stat.Mode & unix.S_IFMT; {
	case kind == unix.S_IFLNK:
		return unix.EOPNOTSUPP
	case kind == unix.S_IFDIR && !b.scope.Filter.NoSetgid:
		kept |= unix.S_ISGID
	}
	return unix.Chmod(handle(fd), wanted&kept)
}

// mknodPlain makes an empty file in place of a device, so that its owner and mode can be set afterwards.
func (b *Broker) mknodPlain(c call, ed edit) error {
	name, err := b.readName(c, ed.at.address)
	if err != nil {
		return err
	}
	wanted := int(ed.value & (unix.S_IFMT | 0o1777))
	if kind := wanted & unix.S_IFMT; kind == unix.S_IFCHR || kind == unix.S_IFBLK {
		wanted = wanted&^kind | unix.S_IFREG
	}
	return b.openers.with(c, func(o *opener) error {
		r, err := b.requestFor(c, ed.at.dir, name, unix.OpenHow{Flags: unix.O_NOFOLLOW})
		defer fds.CloseAll(r.dir)
		if err != nil {
			return unix.EPERM
		}
		program := new(child.Program)
		program.Call(unix.SYS_UMASK, r.umask)
		var dir any = -1
		if r.dir >= 0 {
			dir = program.File(r.dir)
		}
		program.Call(unix.SYS_MKNODAT, dir, r.name, wanted, 0)
		_, err = o.run(c, program)
		return err
	})
}
