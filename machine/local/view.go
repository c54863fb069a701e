//go:build linux

package local

import (
	"fmt"
	"os"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/agent/guestfs"
	"github.com/hutch-sandbox/hutch/internal/agent/tree"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
	"github.com/hutch-sandbox/hutch/internal/sandbox/scratch"
	"github.com/hutch-sandbox/hutch/machine"
)

// view is the agent's View of a sandbox. Where that shares the host's root, no name is trusted to stay inside:
// the file routes run on threads that the kernel holds to the commands' rules.
type view struct {
	launch.View
	paths     machine.Paths // as commands must name them
	unmounted []unmounted
	// home and temp are the real names of an interactive machine's home and /tmp, where it cannot mount them.
	home, temp string
	account    string
	asRoot     bool
	pins       pins
}

const tempDir = "/tmp"

// unmounted is a place that commands know by the host's name.
type unmounted struct {
	plan.Place
	id [2]uint64
}

// newView takes the paths that the machine would have if it could mount.
func newView(opened launch.Machine, mounted machine.Paths, asRoot bool) (*view, error) {
	v := &view{View: opened.View, paths: mounted, account: plan.UserName}
	if opened.Interactive {
		v.account = plan.InteractiveUser
	}
	if v.Shared == nil {
		pins, err := readPins(v.Root)
		if err != nil {
			return nil, final(machine.Unenforceable, "%w", err)
		}
		v.pins, v.asRoot = pins, opened.Interactive && asRoot
		return v, nil
	}
	if opened.Interactive {
		v.home, v.temp = v.Home, (&scratch.Dir{Name: v.Shared.Scratch}).Temp()
	}
	for _, place := range opened.Places {
		if err := checkApart(place, v.Shared); err != nil {
			return nil, err
		}
		dir, err := survey.Resolve(place.From)
		if err != nil {
			return nil, final(machine.Invalid, "%w", err)
		}
		v.unmounted = append(v.unmounted, unmounted{place, dir.ID})
	}
	v.paths = machine.Paths{Workspace: v.real(mounted.Workspace), Step: v.real(mounted.Step), Libs: v.real(mounted.Libs), Refs: v.real(mounted.Refs)}
	return v, nil
}

// Sandbox implements [agent.View].
func (v *view) Sandbox() guestfs.Sandbox {
	sandbox := guestfs.Sandbox{Root: v.Root, Overrides: v.asRoot, Owners: v.owners, Pinned: v.pins.has, RootRoom: v.Own.Room}
	if v.Shared != nil {
		sandbox.Real, sandbox.Shows, sandbox.Scratch = v.real, v.Shared.Lists, v.Shared.Scratch
	}
	return sandbox
}

// owners names a file's ids, which are the host's.
func (v *view) owners(uid, gid uint32) (owner, group string) {
	name := func(id, own int, unmapped string) string {
		switch {
		case id == own:
			return v.account
		case v.Shared == nil: // a user namespace maps only the commands' own
			return unmapped
		case id == 0:
			return "root"
		}
		return strconv.Itoa(id)
	}
	return name(int(uid), v.UID, "nobody"), name(int(gid), v.GID, "nogroup")
}

// checkApart refuses a place that only a mount could keep apart from the host's other files.
func checkApart(place plan.Place, shared *launch.SharedRoot) error {
	if plan.Within(shared.Scratch, place.From) || plan.Within(shared.Scratch, place.To) {
		const text = "without namespaces every machine's scratch space is in %s, which lies in this one's %s; set TMPDIR to another directory"
		return final(machine.Unenforceable, text, path.Dir(shared.Scratch), place.To)
	}
	if slices.ContainsFunc(shared.Guarded, func(grant string) bool { return plan.Overlap(grant, place.From) }) {
		const text = "without namespaces %s cannot be served from %s, which overlaps a writable directory that has a hidden or read-only path in it; " +
			"keep the workspace, the stores and the policy's files apart"
		return final(machine.Unenforceable, text, place.To, place.From)
	}
	return nil
}

// real gives the commands' name for one of the machine's.
func (v *view) real(name string) string {
	for _, place := range v.unmounted {
		if plan.Within(name, place.To) {
			return path.Join(place.From, name[len(place.To):])
		}
	}
	switch {
	case v.home == "" || plan.Within(name, v.Shared.Scratch):
	case plan.Within(name, machine.HomeDir):
		return path.Join(v.home, name[len(machine.HomeDir):])
	case plan.Within(name, tempDir) && !v.granted(name):
		return path.Join(v.temp, name[len(tempDir):])
	}
	return name
}

// granted says whether a name lies in a part of the host's /tmp that the policy grants.
func (v *view) granted(name string) bool {
	guarded := slices.ContainsFunc(v.Shared.Guarded, func(grant string) bool { return plan.Within(name, grant) })
	return guarded || v.Shared.Lists(name) || slices.ContainsFunc(plan.Between("/", name), v.Shared.Lists)
}

// Name undoes [view.real]. A name that could be either is the machine's, as it is on every other host.
func (v *view) Name(name string) string {
	if slices.ContainsFunc(v.unmounted, func(place unmounted) bool { return plan.Within(name, place.To) }) {
		return name
	}
	for _, place := range slices.Backward(v.unmounted) { // the step is last
		if plan.Within(name, place.From) {
			return path.Join(place.To, strings.TrimPrefix(name, place.From))
		}
	}
	for real, usual := range map[string]string{v.home: machine.HomeDir, v.temp: tempDir} {
		if other := usual + strings.TrimPrefix(name, real); real != "" && plan.Within(name, real) && v.real(other) == name {
			return other
		}
	}
	return name
}

// Open asks the kernel where a directory is once it has been opened, so a link that leads out gains nothing. A confined
// thread would do too, but it is too slow for each directory that a command makes.
func (v *view) Open(name string) (int, error) {
	fd, err := tree.OpenDirIn(v.Root, v.real(name))
	if err != nil || v.Shared == nil {
		return fd, err
	}
	if found, err := os.Readlink(fmt.Sprint("/proc/self/fd/", fd)); err != nil || !v.Shared.Lists(found) {
		_ = unix.Close(fd)
		return -1, unix.EACCES
	}
	return fd, nil
}

// As runs work on a thread that has the workload's rights over files, and no others.
func (v *view) As(work func()) error {
	otherUser := v.UID != os.Geteuid()
	if !otherUser && v.UID != 0 && v.Shared == nil {
		work()
		return nil
	}
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends with the goroutine
		if otherUser {
			_ = unix.Setgroups(nil)
			_, _ = unix.Setfsgid(v.GID), unix.Setfsuid(v.UID)
		}
		err := shedCapabilities()
		if err == nil && v.Shared != nil {
			err = v.Shared.Confine()
		}
		if err == nil {
			work()
		}
		done <- err
	}()
	return <-done
}

// shedCapabilities puts aside those of the calling thread. A change of user leaves a root some that bear on files, such
// as the one to pass a quota.
func shedCapabilities() error {
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return os.NewSyscallError("capget", err)
	}
	sets[0].Effective, sets[1].Effective = 0, 0
	return os.NewSyscallError("capset", unix.Capset(&header, &sets[0]))
}

// Check finds a place that has lost its name. A mount would follow the directory, but here commands would get
// whatever has the name now, while the agent served the old one.
func (v *view) Check() error {
	for _, place := range v.unmounted {
		if dir, err := survey.Resolve(place.From); err != nil || len(dir.Via) > 0 || dir.ID != place.id {
			return fmt.Errorf("%s has been moved, removed or replaced since the machine was made; put it back, or make a new machine", place.To)
		}
	}
	return nil
}
