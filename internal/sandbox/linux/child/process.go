//go:build linux

package child

import (
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// exitPatience is how long a process that was killed or let go is waited for.
const exitPatience = 5 * time.Second

// Process is a forked child whose parent is this process.
type Process struct {
	*Conn
	PID     int
	pidfd   *os.File
	helper  *helper // that forked it, if one did
	reaping sync.Mutex
	release sync.Once
	exited  bool
}

// Exited says, without waiting, whether the child has ended.
func (p *Process) Exited() bool {
	ready := 0
	raw, _ := p.pidfd.SyscallConn()
	return raw.Control(func(fd uintptr) { ready, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0) }) != nil || ready > 0
}

// WithPID calls use with the child's pid, unless the child has ended. It is not reaped meanwhile, so the pid
// cannot pass to another process.
func (p *Process) WithPID(use func(pid int) error) error {
	p.reaping.Lock()
	defer p.reaping.Unlock()
	if p.Exited() {
		return ErrGone
	}
	return use(p.PID)
}

// Kill sends SIGKILL.
func (p *Process) Kill() { p.signal(unix.SIGKILL) }

// Continue resumes a child that has been stopped.
func (p *Process) Continue() { p.signal(unix.SIGCONT) }

func (p *Process) signal(signal unix.Signal) {
	raw, _ := p.pidfd.SyscallConn()
	_ = raw.Control(func(fd uintptr) { _ = unix.PidfdSendSignal(int(fd), signal, nil, 0) })
}

// abandon disposes of a child that nobody was given.
func (p *Process) abandon() {
	p.Close()
	if p.pidfd != nil { // or else the host reaps it
		p.Kill()
		p.Release()
	}
}

// Release closes the child's socket, and says whether it then exited. For the init of a pid namespace,
// that means that every process in the namespace has. One that is stuck in the kernel, as on a dead
// network file system, is given up on after a while. Release may be called more than once.
func (p *Process) Release() bool {
	p.Close()
	p.release.Do(func() {
		_ = p.pidfd.SetReadDeadline(time.Now().Add(exitPatience))
		if p.exited = p.reap(); !p.exited {
			_ = p.pidfd.SetReadDeadline(time.Time{})
			go p.reap()
		}
	})
	return p.exited
}

func (p *Process) reap() bool {
	raw, _ := p.pidfd.SyscallConn()
	if raw.Read(func(fd uintptr) bool {
		p.reaping.Lock()
		defer p.reaping.Unlock()
		var info unix.Siginfo
		// An error is ECHILD: a host that reaps all of its children got there first.
		err := unix.Waitid(unix.P_PIDFD, int(fd), &info, unix.WEXITED|unix.WNOHANG|unix.WALL, nil)
		return err != nil || info.Signo != 0
	}) != nil {
		return false
	}
	_ = p.pidfd.Close()
	if p.helper != nil {
		p.helper.delivered.CompareAndDelete(p.PID, p)
	}
	return true
}
