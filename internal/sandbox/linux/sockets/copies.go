//go:build linux

package sockets

import "github.com/hutch-sandbox/hutch/internal/sys/fds"

// Copy gives a descriptor for the socket, or -1 if the host has let go of it.
func (s *Socket) Copy() int {
	s.network.mu.Lock()
	defer s.network.mu.Unlock()
	fd, _ := duplicate(s.fd)
	return fd
}

// LetGo closes the host's copy of a TCP socket that has failed to connect. A program mostly closes such a one, and
// counts on that to take it out of its epoll set. It may try again instead, so the copy stays unless take can get
// another from the guest. take gives -1 if not.
func (s *Socket) LetGo(take func() int) {
	if s.Kind != TCP {
		return
	}
	other, own := take(), -1
	s.network.mu.Lock()
	if other >= 0 && s.fd >= 0 && !s.busy {
		own, s.fd, s.loose = s.fd, -1, true
	}
	s.network.mu.Unlock()
	fds.CloseAll(other, own)
}

// Regain undoes [Socket.LetGo], if there is anything to undo.
func (s *Socket) Regain(take func() int) {
	s.network.mu.Lock()
	loose := s.loose
	s.network.mu.Unlock()
	if !loose {
		return
	}
	fd := take()
	s.network.mu.Lock()
	if fd >= 0 && s.loose && s.network.sockets[s.inode] == s {
		s.fd, s.loose, fd = fd, false, -1
	}
	s.network.mu.Unlock()
	fds.CloseAll(fd)
}
