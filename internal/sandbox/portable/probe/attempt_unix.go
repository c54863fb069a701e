//go:build unix

package probe

import (
	"strconv"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/reexec"
)

// Try makes the attempt in this process.
func (a Attempt) Try() (err error) {
	number, _ := strconv.Atoi(a.Target)
	switch a.Action {
	case Read:
		return open(a.Target, syscall.O_RDONLY)
	case Write:
		return open(a.Target, syscall.O_WRONLY)
	case Link:
		if err = syscall.Link(a.Target, a.Target+".link"); err == nil {
			_ = syscall.Unlink(a.Target + ".link")
		}
		return err
	case Rename:
		if err = syscall.Rename(a.Target, a.Target+".moved"); err == nil {
			_ = syscall.Rename(a.Target+".moved", a.Target)
		}
		return err
	case Connect:
		return connect(number)
	case Signal:
		return syscall.Kill(number, 0)
	case Inspect:
		return inspect(number)
	case Spawn:
		pid, err := syscall.ForkExec(a.Target, reexec.Probe.Argv(), &syscall.ProcAttr{Env: Env(nil), Files: []uintptr{0, 1, 2}})
		if err == nil {
			_, _ = syscall.Wait4(pid, nil, 0, nil)
		}
		return err
	}
	return syscall.ENOSYS
}

func connect(port int) error {
	syscall.ForkLock.RLock()
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fd)
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return err
	}
	defer func() { _ = syscall.Close(fd) }()
	err = syscall.Connect(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port})
	if err == syscall.EINTR { // it was not refused, and goes on in the background
		return nil
	}
	return err
}
