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
