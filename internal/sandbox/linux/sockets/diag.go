//go:build linux

package sockets

import (
	"encoding/binary"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// diagnose asks the kernel about sockets, and calls found with each part of the answer.
func diagnose(flags uint16, request []byte, found func([]byte)) error {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return err
	}
	defer fds.CloseAll(fd)
	if _, err := unix.Write(fd, message(unix.NlMsghdr{Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST | flags}, request)); err != nil {
		return err
	}
	buffer := buffers.Get().(*[MaxDatagram]byte)
	defer buffers.Put(buffer)
	for {
		size, err := unix.Read(fd, buffer[:])
		if err != nil {
			return err
		}
		messages, _ := syscall.ParseNetlinkMessage(buffer[:size])
		for _, m := range messages {
			switch m.Header.Type {
			case unix.NLMSG_ERROR, unix.NLMSG_DONE: // a list can end in an error too
				if errno := -int32(native.Uint32(m.Data)); errno > 0 {
					return unix.Errno(errno)
				}
				return nil
			}
			if found(m.Data); m.Header.Flags&unix.NLM_F_MULTI == 0 {
				return nil
			}
		}
	}
}

// Places in struct inet_diag_msg.
const portAt, peerPortAt, inodeAt = 4, 6, 68

const idSize = 48 // of struct inet_diag_sockid

// serverOf gives the inode of the accepted end of a connection between two ports of 127.0.0.1, or 0.
func serverOf(server, client uint16) (inode uint64) {
	const all = ^uint32(0)
	ports := binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(nil, server), client)
	addr := [16]byte{127, 0, 0, 1}
	_ = diagnose(0, pack([]byte{unix.AF_INET, unix.IPPROTO_TCP, 0, 0}, all, ports, addr, addr, uint32(0), all, all), func(m []byte) {
		inode = uint64(native.Uint32(m[inodeAt:]))
	})
	return inode
}

type ends struct{ own, peer uint16 }

// localPorts gives the real ports of each connected TCP socket of a family, by its inode. It gives none if the
// kernel lacks the module tcp_diag.
func localPorts(family int) map[uint64]ends {
	const connected = 1<<unix.BPF_TCP_ESTABLISHED | 1<<unix.BPF_TCP_FIN_WAIT1 | 1<<unix.BPF_TCP_FIN_WAIT2 | 1<<unix.BPF_TCP_CLOSE_WAIT
	ports := map[uint64]ends{}
	_ = diagnose(unix.NLM_F_DUMP, pack([]byte{byte(family), unix.IPPROTO_TCP, 0, 0}, uint32(connected), make([]byte, idSize)), func(m []byte) {
		if inode := native.Uint32(m[inodeAt:]); inode != 0 {
			ports[uint64(inode)] = ends{binary.BigEndian.Uint16(m[portAt:]), binary.BigEndian.Uint16(m[peerPortAt:])}
		}
	})
	return ports
}

// isShutDown says whether a TCP listener has stopped. It is false if the kernel lacks the module tcp_diag.
func (s *Socket) isShutDown() bool {
	if s.Kind != TCP {
		return false
	}
	id, listens := make([]byte, idSize), false
	binary.BigEndian.PutUint16(id, s.real)
	err := diagnose(unix.NLM_F_DUMP, pack([]byte{byte(s.Family), unix.IPPROTO_TCP, 0, 0}, uint32(1<<unix.BPF_TCP_LISTEN), id), func(m []byte) {
		listens = listens || uint64(native.Uint32(m[inodeAt:])) == s.inode
	})
	return err == nil && !listens
}

// KnowsFiles says whether the kernel tells which file a unix socket is bound to. That takes netlink and the module
// unix_diag.
var KnowsFiles = sync.OnceValue(func() bool {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	defer fds.CloseAll(fd)
	var stat unix.Stat_t
	if err != nil || unix.Fstat(fd, &stat) != nil {
		return false
	}
	_, err = boundFile(stat.Ino)
	return err == nil
})

// boundFile gives the low half of the inode of the file that a unix socket is bound to. It fails with ENOENT if the
// kernel lacks the module unix_diag.
func boundFile(socket uint64) (inode uint32, err error) {
	const (
		showFile, fileAttribute = 2, 1 // UDIAG_SHOW_VFS, UNIX_DIAG_VFS
		attributeAt             = 16   // after struct unix_diag_msg
		all                     = ^uint32(0)
	)
	err = diagnose(0, pack([]byte{unix.AF_UNIX, 0, 0, 0}, all, uint32(socket), uint32(showFile), all, all), func(m []byte) {
		if m = m[attributeAt:]; len(m) >= 8 && native.Uint16(m[2:]) == fileAttribute {
			inode = native.Uint32(m[4:])
		}
	})
	return inode, err
}
