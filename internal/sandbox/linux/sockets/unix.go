//go:build linux

package sockets

import (
	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// The calls on a unix socket are made by a process of the guest's user, since each end can ask who made the other's.
// So the methods here only keep the table, and lend the socket to a function that makes the call.

// FileID tells a file from all others, for as long as it is open.
type FileID [2]uint64

// lend gives call a copy of the socket, and runs done under the lock if that succeeds. done gives descriptors to close.
func (s *Socket) lend(call func(fd int) error, done func() []int) error {
	n := s.network
	n.mu.Lock()
	fd, err := duplicate(s.fd)
	if s.busy = err == nil; s.connected {
		err = unix.EISCONN
	} else if s.listening {
		err = unix.EINVAL
	}
	n.mu.Unlock()
	if err != nil {
		return err
	}
	err = call(fd)
	n.mu.Lock()
	unused := []int{fd}
	if s.busy = false; err == nil {
		unused = append(unused, done()...)
	}
	n.mu.Unlock()
	fds.CloseAll(unused...)
	return err
}

// BindUnix has bind make the socket's file, and give an O_PATH descriptor for what it then finds under that name.
// Unless [KnowsFiles], it is for bind to make sure that the two are the same.
func (s *Socket) BindUnix(name string, bind func(fd int) (file int, err error)) error {
	n, file := s.network, -1
	err := n.insist(s, func() error {
		switch {
		case s.name != "" || s.connected:
			return unix.EINVAL
		case IsAbstract(name) && n.named(name) != nil:
			return unix.EADDRINUSE
		}
		s.name = name
		return nil
	})
	if err != nil {
		return err
	}
	var stat unix.Stat_t
	err = s.lend(func(fd int) (err error) {
		if file, err = bind(fd); err == nil && (unix.Fstat(file, &stat) != nil || !s.isBoundTo(&stat)) {
			fds.CloseAll(file)
			return unix.EACCES
		}
		return err
	}, func() []int {
		if s.fd < 0 { // the network has been closed
			return []int{file}
		}
		s.anchor, s.file = file, FileID{stat.Dev, stat.Ino}
		return nil
	})
	if err != nil {
		n.mu.Lock()
		defer n.mu.Unlock()
		s.name = ""
	}
	return err
}

// isBoundTo is false if the guest has moved another's socket into the place of its own.
func (s *Socket) isBoundTo(file *unix.Stat_t) bool {
	if isSocket := file.Mode&unix.S_IFMT == unix.S_IFSOCK; !isSocket || !KnowsFiles() {
		return isSocket
	}
	inode, err := boundFile(s.inode)
	return err == nil && inode == uint32(file.Ino)
}

// ListenUnix has listen make the call. To change a listener's backlog it needs take, as [Socket.LetGo] does.
func (s *Socket) ListenUnix(take func() int, listen func(fd int) error) error {
	s.network.mu.Lock()
	listening, bound := s.listening, s.anchor >= 0
	s.network.mu.Unlock()
	switch {
	case listening:
		fd := take()
		if fd < 0 {
			return nil
		}
		defer fds.CloseAll(fd)
		return listen(fd)
	case !bound:
		return unix.EINVAL
	}
	return s.lend(func(fd int) error {
		s.network.mu.Lock()
		err := s.network.enrol(fd)
		s.network.mu.Unlock()
		if err != nil {
			return err
		}
		return listen(fd)
	}, func() (unused []int) {
		s.listening, s.fd, unused = true, -1, []int{s.fd}
		return unused
	})
}

// ConnectUnix has connect make the call.
func (s *Socket) ConnectUnix(name string, connect func(fd int) error) error {
	return s.lend(connect, func() []int {
		s.connected, s.peerName = true, name
		return s.network.release(s)
	})
}

// named gives the socket that has an abstract name. The caller holds the lock.
func (n *Network) named(name string) *Socket {
	for _, s := range n.sockets {
		if s.name == name {
			return s
		}
	}
	return nil
}

// OpenAbstract gives an O_PATH descriptor for the file that an abstract name stands for.
func (n *Network) OpenAbstract(name string) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	s := n.named(name)
	if s == nil || s.anchor < 0 {
		return -1, unix.ECONNREFUSED
	}
	return duplicate(s.anchor)
}

// Bound says whether a file is that of a socket which the guest has bound.
func (n *Network) Bound(file FileID) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, s := range n.sockets {
		if s.file == file && s.anchor >= 0 {
			return true
		}
	}
	return false
}
