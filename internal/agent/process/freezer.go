//go:build linux

package process

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
)

// maxMembers ends a survey that a guest prolongs by forking ahead of it.
const maxMembers = 1 << 16

// A freezer stops the descendants of some processes with SIGSTOP, since few hosts and no containers let a cgroup be
// frozen. A parent is stopped before its children and continued after them, so a shell never sees its job stopped, and
// leaves it in the foreground.
type freezer struct {
	reapers func() []int
	stopped map[identity]bool // by the freezer, and not before
}

// identity names a process for good.
type identity struct {
	pid     int
	started int64
}

// member is a process as it was found.
type member struct {
	identity
	parent  int // 0 for a reaper's child
	awake   bool
	blocked bool // it has a thread in the kernel, where no signal but SIGKILL reaches it
}

// freeze returns once no process runs. Those that fork or wake each other meanwhile are caught by a later look. For the
// time of courtesy a child is left running until its parent has stopped, which one in vfork may never do.
func (f *freezer) freeze(courtesy, patience time.Duration) error {
	var quiet []member // what the last look found, if nothing ran then
	for began, wait := time.Now(), 50*time.Microsecond; ; {
		hurried := time.Since(began) >= courtesy
		members := f.survey()
		restless, err := f.stop(members, hurried)
		switch {
		case err != nil:
			return err
		case restless == 0 && slices.Equal(members, quiet): // one look can miss a process that changes its parent
			f.forget(members)
			return nil
		case time.Since(began) > patience:
			f.forget(members)
			return fmt.Errorf("a process would not stop within %v", patience)
		case restless == 0:
			quiet = members
		default:
			quiet = nil
			time.Sleep(wait)
			wait = min(2*wait, 10*time.Millisecond)
		}
	}
}

// stop signals the members whose turn it is, and counts those that may still run.
func (f *freezer) stop(members []member, hurried bool) (restless int, err error) {
	moving := map[int]bool{}
	for _, m := range members {
		if !m.awake && !m.blocked {
			moving[m.pid] = moving[m.parent]
			continue
		}
		moving[m.pid] = true
		if m.awake || !hurried || !f.stopped[m.identity] { // one that is blocked will stop before it does anything else
			restless++
		}
		if moving[m.parent] && !hurried {
			continue
		}
		if err := m.signal(syscall.SIGSTOP); errors.Is(err, syscall.EPERM) {
			return 0, fmt.Errorf("process %d belongs to another user", m.pid)
		}
		if f.stopped == nil {
			f.stopped = map[identity]bool{}
		}
		f.stopped[m.identity] = true
	}
	return restless, nil
}

// forget drops the processes that have ended, of which a long pause could gather any number.
func (f *freezer) forget(members []member) {
	if len(f.stopped) <= len(members) {
		return
	}
	for id := range f.stopped {
		if !id.alive() {
			delete(f.stopped, id)
		}
	}
}

// thaw continues what freeze has stopped.
func (f *freezer) thaw() {
	for _, m := range slices.Backward(f.survey()) {
		if f.stopped[m.identity] {
			_ = m.signal(syscall.SIGCONT)
			delete(f.stopped, m.identity)
		}
	}
	for id := range f.stopped { // which have ended, or were changing their parent
		_ = id.signal(syscall.SIGCONT)
	}
	f.stopped = nil
}

// survey lists the reapers' descendants, parents first.
func (f *freezer) survey() (members []member) {
	for _, reaper := range f.identifyReapers() {
		for _, m := range childrenOf(reaper) {
			m.parent = 0
			members = append(members, m)
		}
	}
	for i := 0; i < min(len(members), maxMembers); i++ {
		members = append(members, childrenOf(members[i].identity)...)
	}
	return members
}

// identifyReapers lists them twice, since by the time that a pid has been looked up it may be a stranger's.
func (f *freezer) identifyReapers() (reapers []identity) {
	for _, pid := range f.reapers() {
		if stat, ok := procfs.StatOf(pid); ok {
			reapers = append(reapers, identity{pid, stat.Started})
		}
	}
	still := f.reapers()
	return slices.DeleteFunc(reapers, func(id identity) bool { return !slices.Contains(still, id.pid) })
}

// childrenOf checks each pid that it has read, since by then it may be a stranger's, as may the parent's.
func childrenOf(parent identity) (children []member) {
	for _, pid := range procfs.ListedChildren(parent.pid) {
		stat, ok := procfs.StatOf(pid)
		if !ok || stat.Parent != parent.pid { // something is astir, though nothing can be signalled by this identity
			children = append(children, member{identity: identity{pid, -1}, awake: true})
			continue
		}
		m := member{identity: identity{pid, stat.Started}, parent: parent.pid}
		m.note(stat.State)
		if stat.Threads > 1 {
			for _, thread := range threads(pid) {
				if stat, ok := procfs.StatOf(thread); ok {
					m.note(stat.State)
				}
			}
		}
		children = append(children, m)
	}
	if len(children) > 0 && !parent.alive() {
		return nil
	}
	return children
}

// note takes in the state of one of the process's threads.
func (m *member) note(state byte) {
	switch state {
	case 'T', 't', 'Z', 'X':
	case 'D':
		m.blocked = true
	default:
		m.awake = true
	}
}

func (id identity) alive() bool {
	stat, ok := procfs.StatOf(id.pid)
	return ok && stat.Started == id.started
}

// signal cannot reach another process that has the pid by now, on any kernel that has pidfds.
func (id identity) signal(signal syscall.Signal) error {
	process, err := os.FindProcess(id.pid)
	if err != nil {
		return err
	}
	defer func() { _ = process.Release() }()
	if !id.alive() {
		return os.ErrProcessDone
	}
	return process.Signal(signal)
}

func threads(pid int) (ids []int) {
	entries, _ := os.ReadDir("/proc/" + strconv.Itoa(pid) + "/task")
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}
