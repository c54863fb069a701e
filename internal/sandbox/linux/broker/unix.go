//go:build linux

package broker

import (
	"crypto/rand"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/sockets"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// attachUnix answers bind, connect and listen on a unix socket. An opener makes them, so that a peer is told of the
// guest's user and not the host's, and so that Landlock holds too.
func (b *Broker) attachUnix(c socketCall, address []byte) {
	name, err := sockets.DecodeUnix(address)
	use := func(o *opener) error { return b.listenUnix(c, o) }
	switch c.Number {
	case unix.SYS_LISTEN:
		err = nil
	case unix.SYS_BIND:
		use = func(o *opener) error { return b.bindUnix(c, o, name) }
	default:
		use = func(o *opener) error { return b.connectUnix(c, o, name) }
		if err == nil { // the C library tries sockets that are not there, which is not worth an opener
			var file int
			file, err = b.openSocketFile(c.call, name)
			fds.CloseAll(file)
		}
	}
	if err != nil {
		c.Answer(err)
		return
	}
	go func() { c.Answer(b.openers.with(c.call, use)) }() // first, so that a call which waits holds nothing of the host's
}

// runClosing has the opener run a program, and close its copy of the socket before the caller goes on.
func (o *opener) runClosing(c call, program *child.Program) error {
	_, err := o.run(c, program)
	if err == nil {
		_, _ = o.run(c, new(child.Program)) // the call has been made, whatever becomes of the opener
	}
	return err
}

func (b *Broker) listenUnix(c socketCall, o *opener) error {
	return c.socket.ListenUnix(c.takeSocket, func(fd int) error {
		program := new(child.Program)
		program.Call(unix.SYS_LISTEN, program.File(fd), c.Int(1))
		return o.runClosing(c.call, program)
	})
}

func (b *Broker) bindUnix(c socketCall, o *opener, name string) (err error) {
	if name == "" { // which asks for any abstract name
		name = "\x00" + strings.ToLower(rand.Text()[:5])
	}
	file, status := name, readTable(c.Proc("status"))
	umask := int(status.number("Umask", 8))
	if sockets.IsAbstract(name) {
		file, umask = b.scope.Network.Temp+"/.socket-"+rand.Text(), 0o077
	} else if !b.hasOpenersRights(c.call, status) {
		return unix.EACCES
	}
	e := entry{dir: -1}
	b.scope.User.Act(func() {
		switch e, err = b.entryOf(c.call, unix.AT_FDCWD, file, false); {
		case err != nil:
			e.dir = -1
		case e.file != nil:
			err = unix.EADDRINUSE
		case !b.mayWrite(e):
			err = unix.EACCES
		}
	})
	defer e.close()
	if err != nil {
		return err
	}
	return c.socket.BindUnix(name, func(fd int) (bound int, err error) {
		var watch *nameWatch
		if !sockets.KnowsFiles() {
			if watch, err = b.watchName(e); err != nil {
				return -1, err
			}
			defer watch.close()
		}
		address := sockets.EncodeUnix(e.spelt())
		program := new(child.Program)
		program.Call(unix.SYS_UMASK, umask)
		program.Call(unix.SYS_FCHDIR, program.File(e.dir))
		program.Call(unix.SYS_BIND, program.File(fd), program.Bytes(address), min(len(address), unix.SizeofSockaddrUnix))
		program.Call(unix.SYS_CHDIR, "/")
		if _, err := o.run(c.call, program); err != nil {
			return -1, err
		}
		b.scope.User.Act(func() {
			bound, err = unix.Openat(e.dir, e.name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
			if err == nil && watch != nil && !watch.madeOnce() {
				fds.CloseAll(bound)
				bound, err = -1, unix.EACCES
			}
			if sockets.IsAbstract(name) {
				_ = unix.Unlinkat(e.dir, e.name, 0) // unless the guest has
			}
		})
		return bound, err
	})
}

func (b *Broker) connectUnix(c socketCall, o *opener, name string) error {
	file, err := b.openSocketFile(c.call, name)
	if err != nil {
		return err
	}
	defer fds.CloseAll(file)
	return c.socket.ConnectUnix(name, func(fd int) error {
		program := new(child.Program)
		address := sockets.EncodeUnix(handle(spare))
		program.Call(unix.SYS_DUP3, program.File(file), spare, 0)
		program.Call(unix.SYS_CONNECT, program.File(fd), program.Bytes(address), len(address))
		return o.runClosing(c.call, program)
	})
}

// openSocketFile gives an O_PATH descriptor for a socket that the caller may connect to, or -1. That is one which the
// sandbox has bound or is granted. The host's others stay closed even in a writable grant, which /tmp often is.
func (b *Broker) openSocketFile(c call, name string) (file int, err error) {
	if sockets.IsAbstract(name) {
		return b.scope.Network.OpenAbstract(name)
	}
	file, writable := -1, false
	b.scope.User.Act(func() {
		var e entry
		if e, err = b.entryOf(c, unix.AT_FDCWD, name, true); err == nil {
			defer e.close()
			file, err = unix.Openat(e.dir, e.spelt(), unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
			writable = err == nil && b.mayWrite(e)
		}
	})
	if err != nil {
		return -1, err
	}
	var stat unix.Stat_t
	if unix.Fstat(file, &stat) == nil && (b.scope.Network.Bound(sockets.FileID{stat.Dev, stat.Ino}) || b.isGranted(file, &stat)) {
		return file, nil
	}
	fds.CloseAll(file)
	if writable { // as for one that a dead server has left, which programs then replace
		return -1, unix.ECONNREFUSED
	}
	return -1, unix.EACCES
}

// isGranted goes by the name too, since the inode of a granted socket that was removed can be used again.
func (b *Broker) isGranted(file int, stat *unix.Stat_t) bool {
	name, _ := os.Readlink(handle(file))
	return slices.ContainsFunc(b.scope.Network.Granted, func(granted plan.Path) bool {
		return granted.Name == name && granted.ID == [2]uint64{stat.Dev, stat.Ino}
	})
}
