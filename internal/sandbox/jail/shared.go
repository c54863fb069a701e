//go:build linux

package jail

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/broker"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/seccomp"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// A sandbox without namespaces shares the host's root, processes and network. Init is only a subreaper under
// the first seccomp filter. Each command enters a Landlock domain and a second filter of its own, so that
// init and the shepherds are as far out of its reach as the host is.

// overrides is CAP_DAC_OVERRIDE, as a set.
const overrides = uint64(1) << unix.CAP_DAC_OVERRIDE

// useHostRoot makes the directories of a sandbox without namespaces.
func (s *setup) useHostRoot() (err error) {
	j := s.jail
	if j.shape.Embedded {
		return nil
	}
	if j.temp, err = newTempDir(j.shape.HostUID, j.shape.HostGID); errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EPERM) {
		return j.builder.lacks(&j.builder.host.LacksDrop, err)
	} else if err != nil {
		return fmt.Errorf("make scratch space: %w; set TMPDIR to a writable directory", err)
	}
	for _, file := range j.shape.Files {
		if err := j.temp.write(path.Base(file.Name), file.Content); err != nil {
			return err
		}
	}
	for _, link := range j.shape.Links {
		if err := j.temp.link(link, j.shape.HostUID, j.shape.HostGID); err != nil {
			return err
		}
	}
	return nil
}

// FilesDir gives the directory that has the shape's Files, by their base names, if there is no root of the
// sandbox's own to hold them. Otherwise it gives "".
func (j *Jail) FilesDir() string {
	if j.temp == nil {
		return ""
	}
	return j.temp.name + "/" + ownFiles
}

// leaveRoot makes init the workload's user. It keeps the one capability that a command may need.
func (s *setup) leaveRoot() {
	var kept uint64
	if s.jail.shape.Drop && s.jail.builder.Host().Overrides {
		kept = overrides
		s.Step(stepDrop, "")
		s.Call(unix.SYS_PRCTL, unix.PR_SET_KEEPCAPS, 1)
		// It cannot become inheritable once it has left the bounding set.
		held := permitted()
		s.Call(unix.SYS_CAPSET, s.Words(unix.LINUX_CAPABILITY_VERSION_3), s.Words(held<<32|held, kept, 0))
	}
	s.dropBoundingSet()
	s.becomeUser()
	s.Step("drop capabilities", "")
	s.Call(unix.SYS_CAPSET, s.Words(unix.LINUX_CAPABILITY_VERSION_3), s.Words(kept<<32, kept, 0))
}

// permitted gives the first 32 of the host's capabilities, as a set.
func permitted() uint64 {
	var data [2]unix.CapUserData
	_ = unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &data[0])
	return uint64(data[0].Permitted)
}

// enclose confines a process that is about to become e.
func (p *Process) enclose(e Exec) error {
	j, shape := p.jail, &p.jail.shape
	j.mu.Lock()
	mounts := slices.Concat(shape.Mounts, j.installed)
	j.mu.Unlock()
	override := shape.Override || e.Override

	program := new(child.Program)
	program.Step("drop capabilities", "")
	if override {
		program.Call(unix.SYS_CAPSET, program.Words(unix.LINUX_CAPABILITY_VERSION_3), program.Words(overrides<<32|overrides, overrides, 0))
		program.Call(unix.SYS_PRCTL, unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_RAISE, unix.CAP_DAC_OVERRIDE, 0, 0)
	} else {
		program.Call(unix.SYS_CAPSET, program.Words(unix.LINUX_CAPABILITY_VERSION_3), program.Words(0, 0, 0))
	}
	program.Call(unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, int(unix.SIGKILL)) // should its reaper be killed from outside
	if shape.Landlock > 0 {
		rules := p.rules(mounts, e)
		defer fds.CloseAll(rules.fd)
		p.pins = rules.pins
		if rules.err != nil {
			return fmt.Errorf("apply Landlock: %w", rules.err)
		}
		program.Step("apply Landlock", "")
		program.Call(unix.SYS_LANDLOCK_RESTRICT_SELF, program.File(rules.fd), 0)
	}
	p.child.SetDeadline(time.Now().Add(buildTimeout))
	if _, err := p.child.Run(program); err != nil || !shape.Seccomp {
		return err
	}

	command := seccomp.Command{PID: p.pid, Reaper: j.init.PID, Landlock: shape.Landlock, Brokered: !shape.Embedded}
	if p.shepherd {
		command.Reaper = p.reaperPID
	}
	reply, err := p.filter(command)
	if errors.Is(err, unix.EBUSY) { // a process has at most one listener, and the host's container has taken it
		command.Brokered = false
		reply, err = p.filter(command)
	}
	if err == nil && command.Brokered {
		user := broker.User{UID: shape.HostUID, GID: shape.HostGID, Powerful: override}
		p.broker = broker.Start(reply.Files[0], broker.Scope{Reaper: command.Reaper, Writable: j.writable(mounts), User: user})
	}
	return err
}

// filter installs the command's filter. The reply has its listener, if it is brokered.
func (p *Process) filter(command seccomp.Command) (child.Reply, error) {
	program, flags := new(child.Program), 0
	if command.Brokered {
		flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER
	}
	if command.Brokered && command.Landlock >= 2 { // both came with Linux 5.19
		flags |= unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	}
	listener := installFilter(program, command.Filter(), flags)
	if command.Brokered {
		program.Give(listener)
	}
	return p.child.Run(program)
}

func installFilter(p *child.Program, filter []byte, flags int) child.Arg {
	p.Step(stepSeccomp, "")
	return p.Call(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, p.Sized(len(filter)/seccomp.InstructionSize, p.Bytes(filter)))
}

// admit lets the later commands of a session read the installations in mounts.
func (j *Jail) admit(mounts []plan.Mount) {
	if j.added == nil {
		j.added = map[string]bool{}
	}
	for _, m := range mounts {
		j.added[m.Name], j.installed = true, append(j.installed, m)
	}
}

// machineTasks gives a number of processes and threads that is no less than any one user has.
func machineTasks() int {
	var info unix.Sysinfo_t
	var running, all int
	if _, err := fmt.Sscanf(hostProc.read("loadavg"), "%s %s %s %d/%d", new(string), new(string), new(string), &running, &all); err != nil {
		all = 1 << 16
	}
	_ = unix.Sysinfo(&info) // a container's loadavg may count only its own
	return max(all, int(info.Procs))
}
