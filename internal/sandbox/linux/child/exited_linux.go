package child

import "golang.org/x/sys/unix"

// Exited says, without waiting, whether the puppet has ended.
func (p *Process) Exited() bool {
	ready := 0
	raw, _ := p.pidfd.SyscallConn()
	return raw.Control(func(fd uintptr) { ready, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0) }) != nil || ready > 0
}
