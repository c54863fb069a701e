//go:build linux

package broker

import "golang.org/x/sys/unix"

func (c call) olderChange() (change, bool) {
	ch := change{what: owner, dir: unix.AT_FDCWD, byName: true, name: c.Args[0], values: c.Args[1:]}
	switch c.Number {
	case unix.SYS_CHMOD:
		ch.what = mode
	case unix.SYS_LCHOWN:
		ch.flags = unix.AT_SYMLINK_NOFOLLOW
	case unix.SYS_CHOWN:
	default:
		return ch, false
	}
	return ch, true
}

func (c call) olderOpening() (opening, bool) {
	name := place{unix.AT_FDCWD, c.Args[0]}
	switch c.Number {
	case unix.SYS_OPEN:
		return opening{place: name, flags: c.Int(1), mode: uint32(c.Args[2])}, true
	case unix.SYS_CREAT:
		return opening{place: name, flags: unix.O_CREAT | unix.O_WRONLY | unix.O_TRUNC, mode: uint32(c.Args[1])}, true
	}
	return opening{}, false
}

func (c call) olderEdit() (edit, bool) {
	first, second := place{unix.AT_FDCWD, c.Args[0]}, place{unix.AT_FDCWD, c.Args[1]}
	switch c.Number {
	case unix.SYS_MKDIR:
		return edit{number: unix.SYS_MKDIRAT, at: first, value: c.Args[1]}, true
	case unix.SYS_MKNOD:
		return edit{number: unix.SYS_MKNODAT, at: first, value: c.Args[1]}, true
	case unix.SYS_UNLINK:
		return edit{number: unix.SYS_UNLINKAT, at: first}, true
	case unix.SYS_RMDIR:
		return edit{number: unix.SYS_UNLINKAT, at: first, value: unix.AT_REMOVEDIR}, true
	case unix.SYS_SYMLINK:
		return edit{number: unix.SYS_SYMLINKAT, from: first, at: second}, true
	case unix.SYS_LINK:
		return edit{number: unix.SYS_LINKAT, from: first, at: second}, true
	case unix.SYS_RENAME:
		return edit{number: unix.SYS_RENAMEAT2, from: first, at: second}, true
	}
	return edit{}, false
}
