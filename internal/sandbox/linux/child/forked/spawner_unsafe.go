//go:build linux

package forked

import (
	"syscall"
	"unsafe"

	"github.com/hutch-sandbox/hutch/internal/reexec"
)

func init() {
	reexec.Spawner.Enter(func() int {
		if problem := spawn(); problem != "" {
			reexec.Refuse(problem)
		}
		return 0
	})
}

// spawn forks children on request until the host is gone.
func spawn() (problem string) {
	if problem := shedPrivilege(); problem != "" {
		return problem
	}
	forker, err := NewForker(false)
	if err != nil {
		return err.Error()
	}
	var flags uint64
	control := make([]byte, syscall.CmsgSpace(2*4))
	for {
		n, controlLen, _, _, err := syscall.Recvmsg(0, Bytes(&flags), control, syscall.MSG_CMSG_CLOEXEC)
		if err == syscall.EINTR {
			continue
		}
		if err != nil || n == 0 {
			return ""
		}
		if flags&Unconfined != 0 {
			standBesideCommands()
		}
		fds := Descriptors(control[:controlLen])
		pid, pidfd, err := 0, -1, error(syscall.EMFILE)
		if len(fds) > 0 {
			cgroup := -1
			if len(fds) > 1 {
				cgroup = fds[1]
			}
			// CLONE_PARENT makes the child the host's child, as if the host had forked it.
			pid, pidfd, err = forker.Fork(flags&^Unconfined|syscall.CLONE_PARENT, fds[0], cgroup)
		}
		reply := Reply{Event: Done, Value: int32(pid)}
		var attached []byte
		if errno, failed := err.(syscall.Errno); failed {
			reply = Reply{Event: Failed, Errno: uint32(errno)}
		} else if pidfd >= 0 {
			attached, fds = syscall.UnixRights(pidfd), append(fds, pidfd)
		}
		_ = syscall.Sendmsg(0, Bytes(&reply), attached, nil, syscall.MSG_NOSIGNAL) // the next read sees a lost host
		for _, fd := range fds {
			_ = syscall.Close(fd)
		}
	}
}

// standBesideCommands readies the spawner for commands that have its user, and no limits of their own.
func standBesideCommands() {
	try(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0, 0, 0)
	// Go has raised the soft limit on open files, and only Exec puts it back, even if it then fails.
	_ = syscall.Exec("", nil, nil)
}

// shedPrivilege makes sure that the spawner can do no more than whoever started it. Children make any
// system call that they are sent, so a set-uid binary or one with file capabilities must not lend its power.
func shedPrivilege() (problem string) {
	peer, err := syscall.GetsockoptUcred(0, syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	if err != nil {
		return reexec.Reserved
	}
	uid := syscall.Getuid()
	if uid != int(peer.Uid) {
		return "a set-uid or set-gid program cannot host sandboxes"
	}
	if uid == 0 {
		return ""
	}
	// Initialisers run on the main thread, which is therefore the one that forks.
	header := [2]uint32{0x20080522}
	var none [6]uint32
	if _, _, errno := syscall.RawSyscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&none)), 0); errno != 0 {
		return "drop capabilities: " + errno.Error()
	}
	// File capabilities cleared this flag, and without it the host cannot write a child's uid_map.
	try(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 1, 0, 0)
	return ""
}

// Descriptors gives the descriptors in the control data of a received message.
func Descriptors(control []byte) []int {
	messages, err := syscall.ParseSocketControlMessage(control)
	if err != nil || len(messages) == 0 {
		return nil
	}
	fds, _ := syscall.ParseUnixRights(&messages[0])
	return fds
}
