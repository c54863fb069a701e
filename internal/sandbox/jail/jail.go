//go:build linux

package jail

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/cgroup"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child/forked"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
	"github.com/hutch-sandbox/hutch/policy"
)

// Jail is a sandbox. Its init is a puppet that is confined like the workload, and cannot be traced by it.
type Jail struct {
	builder    *Builder
	shape      plan.Shape
	options    Options
	limits     policy.Limits
	init       *child.Process
	first      *child.Program // init's, which makes the namespaces
	group      *cgroup.Group
	temp       *tempDir // stands in for scratch space without namespaces
	held       [heldFiles]int
	uncovered  bool // guarded by the meter's lock
	meter      meter
	closing    sync.Once
	shepherded atomic.Bool // commands run under shepherds

	mu         sync.Mutex  // held while init is spoken to; guards the rest
	parked     *child.Conn // the process that will become the one command
	parkedPID  int
	shepherds  int
	generation int             // counts the times that every command was killed
	added      map[string]bool // installations bound after the start
	installed  []plan.Mount    // the same, without namespaces
}

// The descriptors of the sandbox's that the host holds.
const (
	heldScratch = iota
	heldProc
	heldSysV
	heldRoot // writable, unlike the guest's view of it
	heldUserNS
	heldMountNS
	heldMounts // the mount table, which can be polled for changes
	heldResolver
	heldBundle
	heldSockets
	heldFiles = heldSockets + len(filterSockets)
)

// buildTimeout only stops a build from hanging for ever on a dead file system.
const buildTimeout = time.Minute

// Build makes a sandbox. It has no limits until [Jail.Limit].
func (b *Builder) Build(shape plan.Shape, options Options) (*Jail, error) {
	j := b.jailFor(shape)
	j.shape, j.options = shape, options
	if err := j.build(); err != nil {
		j.Close()
		return nil, b.classify(err)
	}
	if shape.Namespaces {
		b.built.Store(true)
	}
	return j, nil
}

func (b *Builder) newJail() *Jail {
	j := &Jail{builder: b}
	for i := range j.held {
		j.held[i] = -1
	}
	return j
}

func (j *Jail) build() (err error) {
	if j.init == nil {
		if err := j.startInit(); err != nil {
			return err
		}
	}
	j.init.SetDeadline(time.Now().Add(buildTimeout))
	s := &setup{Program: child.Large(), jail: j, made: map[string]bool{}}
	defer s.closeFiles()
	// The host's part overlaps with the making of the network namespace, which is the slowest step.
	if err := j.mapUser(); err != nil {
		return err
	}
	if err := s.joinCgroup(); err != nil {
		return err
	}
	s.pending = j.first
	if j.shape.Namespaces {
		err = s.buildRoot()
	} else {
		err = s.useHostRoot()
	}
	if err != nil {
		return err
	}
	if err := s.confine(); err != nil {
		return err
	}
	if !j.options.Session {
		if j.parked, err = s.fork(true); err != nil {
			return err
		}
	}
	j.parkedPID, err = s.flush()
	j.init.SetDeadline(time.Time{})
	return err
}

// startInit forks init, and sends it a first program.
func (j *Jail) startInit() error {
	b, birthplace := j.builder, -1
	if j.shape.Cgroup && b.cgroups.Version == 2 {
		if err := j.makeGroup(); err != nil {
			return err
		}
		birthplace = j.group.Birthplace()
	}
	var flags uint64
	if j.shape.Namespaces {
		flags = unix.CLONE_NEWUSER | unix.CLONE_NEWPID
	}
	var err error
	if j.init, err = b.spawner.Fork(flags, birthplace); err != nil {
		var refused *child.Error
		switch {
		case !errors.As(err, &refused):
			return err
		case birthplace >= 0 && refused.Errno != unix.EPERM && lasting(err):
			return b.lacks(&b.host.LacksCgroup, fmt.Errorf("start a process in a cgroup: %w", err))
		case flags != 0:
			return b.lacksNamespaces(err)
		}
		return err
	}
	p := new(child.Program)
	p.Step("start init", "")
	child.Forget(p)
	p.Call(unix.SYS_PRCTL, unix.PR_SET_NAME, "hutch-init")
	p.Call(unix.SYS_SETSID)
	if j.shape.Namespaces {
		p.Step(stepNamespaces, "namespaces")
		p.Call(unix.SYS_UNSHARE, unix.CLONE_NEWNS|unix.CLONE_NEWNET|unix.CLONE_NEWIPC|unix.CLONE_NEWUTS)
		p.Call(unix.SYS_MOUNT, 0, "/", 0, unix.MS_REC|unix.MS_PRIVATE, 0)
		p.Call(unix.SYS_SETHOSTNAME, plan.Hostname, len(plan.Hostname))
		p.Call(unix.SYS_SETDOMAINNAME, "(none)", len("(none)"))
		p.Step(stepNamespaces, "loopback")
		request := make([]byte, 40) // struct ifreq: a name, then flags
		copy(request, "lo")
		request[unix.IFNAMSIZ] = unix.IFF_UP
		p.Call(unix.SYS_IOCTL, p.Call(unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_DGRAM), unix.SIOCSIFFLAGS, p.Bytes(request))
	} else {
		p.Call(unix.SYS_PRCTL, unix.PR_SET_CHILD_SUBREAPER, 1)
	}
	j.first = p
	return j.init.Send(p)
}

func (j *Jail) makeGroup() (err error) {
	if j.group, err = j.builder.cgroups.New(); err != nil {
		return j.builder.lacks(&j.builder.host.LacksCgroup, err)
	}
	return nil
}

// Limit sets the limits of a sandbox that nothing has run in. A second call may only lower them.
func (j *Jail) Limit(limits policy.Limits) error {
	before := j.limits
	j.limits = limits
	if limits.Memory == before.Memory && limits.Processes == before.Processes {
		return nil
	}
	if j.group != nil && limits.Memory != policy.Unlimited {
		if err := j.group.LimitMemory(int64(limits.Memory)); err != nil {
			return fmt.Errorf("limit memory: %w", err)
		}
	}
	return j.limitTasks()
}

// helpers is how many of the sandbox's processes are hutch's own. They do not count against the limit.
func (j *Jail) helpers() int { return 1 + j.shepherds }

func (j *Jail) limitTasks() error {
	if j.group == nil || j.limits.Processes == policy.Unlimited {
		return nil
	}
	return j.group.LimitTasks(j.limits.Processes + j.helpers())
}

// Intact says whether a sandbox that waited in a pool is still as it was built.
func (j *Jail) Intact() bool { return j.init.Quiet() && !j.Uncovered() }

// Uncovered says whether a mount that hides or protects something has gone. The guest cannot cause that,
// but the kernel detaches a mount when the host removes or replaces the file beneath it.
func (j *Jail) Uncovered() bool {
	j.meter.Lock()
	defer j.meter.Unlock()
	fd := j.held[heldMounts]
	if j.uncovered || j.meter.closed || fd < 0 {
		return j.uncovered
	}
	fds := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLPRI}}
	if n, err := unix.Poll(fds, 0); n == 0 && err == nil {
		return false
	}
	_, _ = unix.Seek(fd, 0, 0)
	table := readAll(fd)
	escape := strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`)
	j.uncovered = slices.ContainsFunc(j.shape.Mounts, func(m plan.Mount) bool {
		return m.Nested && m.Kind != plan.Mask && m.Kind != plan.Write && !strings.Contains(table, " "+escape.Replace(m.Name)+" ro,")
	})
	return j.uncovered
}

// Added says whether [Jail.Extend] has bound name.
func (j *Jail) Added(name string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.added[name]
}

// Dirs gives the guest's home and its directory for temporary files.
func (j *Jail) Dirs() (home, temp string) {
	if j.temp != nil {
		return j.temp.name + "/home", j.temp.name + "/tmp"
	}
	if j.shape.Embedded { // it needs only a directory to stand in, where no relative name means a user's file
		return "/dev", "/tmp"
	}
	return j.shape.Home, "/tmp"
}

// kill ends the whole sandbox, and says whether every process was seen to die.
func (j *Jail) kill() bool {
	if !j.shape.Namespaces { // only init, as their subreaper, can find the processes, so it lives however long that takes
		j.init.Release()
		return false
	}
	j.init.Kill()
	return j.init.Release()
}

// Close ends every process and removes the sandbox.
func (j *Jail) Close() {
	j.closing.Do(func() {
		if j.init != nil {
			j.kill()
		}
		j.mu.Lock()
		defer j.mu.Unlock()
		j.meter.Lock()
		defer j.meter.Unlock()
		j.meter.closed = true
		if j.parked != nil {
			j.parked.Close()
		}
		fds.CloseAll(j.held[:]...)
		if j.group != nil {
			j.group.Remove()
		}
		if j.temp != nil {
			j.temp.remove()
		}
	})
}

// DisarmRepositories renames any commondir file that has appeared in a guarded repository, and gives
// their names. Git would follow it to hooks and configuration of the guest's choosing. A file that does
// not exist cannot be made read-only, so it is caught afterwards.
func (j *Jail) DisarmRepositories() (names []string) {
	for _, dir := range j.shape.GitDirs {
		if j.shape.At(dir+"/config").Kind != plan.Guard {
			continue
		}
		fd, err := openExactly(dir)
		if err != nil {
			continue
		}
		var stat unix.Stat_t
		if unix.Fstatat(fd, "commondir", &stat, unix.AT_SYMLINK_NOFOLLOW) != unix.ENOENT {
			_ = unix.Chmod(fmt.Sprintf("/proc/self/fd/%d", fd), ownerMay(fd))
			if unix.Renameat(fd, "commondir", fd, fmt.Sprintf("commondir.refused-%d", time.Now().UnixNano())) == nil {
				names = append(names, dir+"/commondir")
			}
		}
		fds.CloseAll(fd)
	}
	return names
}

// ownerMay gives a directory's mode with all of its owner's rights, which a guest may have taken away.
func ownerMay(fd int) uint32 {
	var stat unix.Stat_t
	_ = unix.Fstat(fd, &stat)
	return stat.Mode&0o7777 | 0o700
}

// openExactly opens a real name, and fails if any part of it has become a symbolic link.
func openExactly(name string) (int, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return -1, &os.PathError{Op: "open", Path: name, Err: err}
	}
	return fd, nil
}

// forkStep adds the start of a new puppet to p. The caller closes theirs after sending p.
func forkStep(p *child.Program, watch bool) (conn *child.Conn, theirs int, err error) {
	if conn, theirs, err = child.Pair(); err != nil {
		return nil, -1, err
	}
	watched := 0
	if watch {
		watched = 1
	}
	p.Step("fork", "")
	p.Call(forked.OpFork, p.File(theirs), watched)
	return conn, theirs, nil
}
