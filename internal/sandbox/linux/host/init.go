//go:build linux

package host

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/cgroup"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// InitKind is how a back end's sandboxes begin. No policy has a say in it.
type InitKind struct {
	Flags uint64               // for clone
	Setup func(*child.Program) // adds init's first calls
}

// Init is the first process of a sandbox.
type Init struct {
	*child.Process
	Group *cgroup.Group  // or nil. In v2 init was born there, and in v1 it has yet to join
	First *child.Program // has been sent, and is not yet answered
	// OwnsPIDs says that it is process 1 of a namespace, whose other processes cannot outlive it.
	OwnsPIDs bool
}

// StartInit forks an init, or gives the one that was begun ahead. A refusal of clone is a [*child.Error].
func (h *Host) StartInit(ctx context.Context, kind *InitKind, inCgroup bool) (*Init, error) {
	ahead := h.begun.Swap(nil)
	if ahead != nil && ahead.kind == kind && ahead.inCgroup == inCgroup {
		return ahead.init, ahead.err
	}
	ahead.discard()
	init := &Init{OwnsPIDs: kind.Flags&unix.CLONE_NEWPID != 0}
	if err := h.start(ctx, init, kind, inCgroup); err != nil {
		init.Remove()
		return nil, err
	}
	return init, nil
}

func (h *Host) start(ctx context.Context, init *Init, kind *InitKind, inCgroup bool) (err error) {
	birthplace := -1
	if inCgroup && h.cgroups.Version == 2 {
		if init.Group, err = h.cgroups.New(); err != nil {
			return h.Failed(Cgroup, err)
		}
		birthplace = init.Group.Birthplace()
	}
	if init.Process, err = h.Spawner.Fork(ctx, kind.Flags, birthplace); err != nil {
		if refused, ok := errors.AsType[*child.Error](err); ok && birthplace >= 0 && refused.Errno != unix.EPERM && Lasting(err) {
			return h.Lacks(Cgroup, fmt.Errorf("start a process in a cgroup: %w", err))
		}
		return err
	}
	init.First = new(child.Program)
	init.First.Step("start init", "")
	child.Forget(init.First)
	init.First.Call(unix.SYS_PRCTL, unix.PR_SET_NAME, "hutch-init")
	init.First.Call(unix.SYS_SETSID)
	kind.Setup(init.First)
	if err := init.Send(init.First); err != nil {
		return err
	}
	// From here the host's part overlaps with init's, whose network namespace is the slowest step of all.
	// Should the whole machine run short of memory, the sandbox goes first. Not every host allows it.
	_ = WriteProc(init.PID, "oom_score_adj", "500")
	if inCgroup && init.Group == nil {
		if init.Group, err = h.cgroups.New(); err != nil {
			return h.Failed(Cgroup, err)
		}
	}
	return nil
}

// End ends the whole sandbox, and says whether every process was seen to die.
func (i *Init) End() bool {
	if !i.OwnsPIDs { // only init, as their subreaper, can find the processes, so it lives however long that takes
		i.Continue()
		i.Release()
		return false
	}
	i.Kill()
	return i.Release()
}

// Remove ends the sandbox, and removes its cgroup.
func (i *Init) Remove() {
	if i.Process != nil {
		i.End()
	}
	if i.Group != nil {
		i.Group.Remove()
	}
}

// WriteProc writes one of a process's files in /proc.
func WriteProc(pid int, file, text string) error {
	fd, err := unix.Open("/proc/"+strconv.Itoa(pid)+"/"+file, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		_, err = unix.Write(fd, []byte(text))
		fds.CloseAll(fd)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", file, err)
	}
	return nil
}
