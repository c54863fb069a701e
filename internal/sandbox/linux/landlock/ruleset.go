//go:build linux

package landlock

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey/packaged"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/access"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/seccomp"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

const (
	// machineProc tell only of the hardware and the kernel. The rest of /proc would show the host's
	// command lines and connections.
	machineProc = "cpuinfo meminfo stat loadavg uptime version filesystems sys/vm sys/kernel/osrelease sys/kernel/pid_max"
	// ownProc are given for a command's first process. A rule cannot name those that it has yet to start.
	ownProc = "maps smaps stat statm status cmdline comm auxv limits cgroup mountinfo mounts fd"
	// libraries are all of the system that a guest needs to start, and to tell the time.
	libraries = "/lib /lib64 /usr/lib /usr/lib64 /usr/local/lib /nix/store /gnu/store /etc/ld.so.cache /etc/localtime /usr/share/zoneinfo"
)

// ruleset is the Landlock domain of one command. The host fills it, since
// the workload's user may be unable to reach a grant.
type ruleset struct {
	fd      int
	handled uint64
	holes   []string // that must stay closed, though they lie beneath something readable
	pins    []int    // a rule on a file in /proc lasts only while that is open
	splits  map[string]*access.Split
	copy    *access.Map // for the broker
	err     error
}

// rules makes the ruleset of a command. The caller closes it, and its pins. With a nil p it is for a thread of the
// host's, which gets only mounts and scratch space, and must still be able to signal the other threads.
func (s *Sandbox) rules(p *linux.Process, mounts []plan.Mount) *ruleset {
	shape := &s.Shape
	r := &ruleset{handled: linux.HandledRights(s.Landlock), splits: s.splits, copy: access.New(s.splits)}
	attributes := unix.LandlockRulesetAttr{Handled_access_fs: r.handled}
	if p != nil && s.Landlock >= seccomp.ScopesSignals {
		attributes.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	if r.fd, r.err = createRuleset(&attributes); r.err != nil {
		return r
	}
	for _, m := range mounts {
		if m.Nested && (m.Kind == plan.Hide || m.Kind == plan.Mask && m.Type != plan.Socket) {
			r.holes = append(r.holes, m.Name)
		}
	}
	// With root's access to files, the embedded runtime gets no part of the system where root keeps secrets.
	narrow := shape.Embedded && (s.override || shape.HostUID == 0)
	for _, m := range mounts {
		switch {
		case m.Kind == plan.Write && r.splits[m.Name] != nil: // only an opener binds a socket, and the broker says where
			r.allow(m.Name, linux.MayRead|unix.LANDLOCK_ACCESS_FS_MAKE_SOCK|unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX)
		case m.Kind == plan.Write:
			r.allow(m.Name, linux.MayAll)
		case m.Kind == plan.Read && m.Type == plan.Socket:
			r.allow(m.Name, unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX)
		case m.Kind == plan.System && narrow:
			for name := range strings.FieldsSeq(libraries) {
				if plan.Within(name, m.Name) && shape.Shows(name) {
					r.allowAround(name)
				}
			}
		case m.Kind < plan.Mask:
			r.allowAround(m.Name)
		}
	}
	if s.scratch != nil {
		r.allow(s.scratch.Name, linux.MayRead)
		for _, place := range s.writable(nil) {
			r.allow(place.Name, linux.MayAll)
		}
	}
	if p == nil {
		return r
	}
	for name, split := range r.splits {
		r.allowBeside(name, split)
	}
	r.allowPackaged(shape.PackagedParts())
	for name := range strings.FieldsSeq(linux.Devices) {
		r.allow(name, linux.MayDevice)
	}
	if slave := p.Terminal[1]; slave >= 0 {
		r.add(slave, linux.MayDevice)
	}
	if p.Binary != 0 {
		r.add(p.Binary, linux.MayRead)
	}
	if s.scratch == nil {
		return r
	}
	if shape.ShowsProc {
		r.allow("/proc", linux.MayRead)
		return r
	}
	if s.brokered { // so that a process's directories can be listed without the broker
		r.allow("/proc", unix.LANDLOCK_ACCESS_FS_READ_DIR)
	}
	for dir, names := range map[string]string{"/proc/": machineProc, fmt.Sprintf("/proc/%d/", p.PID): ownProc} {
		for name := range strings.FieldsSeq(names) {
			if fd := r.open(dir + name); fd >= 0 {
				r.add(fd, linux.MayRead)
				r.pins = append(r.pins, fd)
			}
		}
	}
	return r
}

// writable gives scratch space, and the writable ones of mounts.
func (s *Sandbox) writable(mounts []plan.Mount) (places []plan.Path) {
	if s.scratch != nil && !s.Shape.ReadOnly {
		places = []plan.Path{{Name: s.scratch.Home(), UID: s.Shape.HostUID}, {Name: s.scratch.Temp(), UID: s.Shape.HostUID}}
		if s.brokered {
			places = append(places, plan.Path{Name: s.scratch.SharedMemory(), UID: s.Shape.HostUID})
		}
	}
	for _, m := range mounts {
		if m.Kind == plan.Write {
			places = append(places, m.Path)
		}
	}
	return places
}

// open gives -1 for a name that is gone, closed to the host, or a symbolic link, which gets no rule.
func (r *ruleset) open(name string) int {
	fd, err := linux.OpenExactly(name)
	if err != nil && !slices.ContainsFunc([]error{unix.ENOENT, unix.ENOTDIR, unix.EACCES, unix.ELOOP}, func(e error) bool { return errors.Is(err, e) }) {
		r.err = err
	}
	return fd
}

func (r *ruleset) add(fd int, rights uint64) {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		r.err = err
		return
	}
	r.addFor(fd, &stat, rights)
}

func (r *ruleset) addFor(fd int, stat *unix.Stat_t, rights uint64) {
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= linux.FileRights
	}
	rights &= r.handled
	if rights == 0 {
		return
	}
	if err := addRule(r.fd, &unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}); err != nil {
		r.err = err
	}
	r.copy.Add(stat, rights, nil)
}

func (r *ruleset) allow(name string, rights uint64) {
	if fd := r.open(name); fd >= 0 {
		r.add(fd, rights)
		fds.CloseAll(fd)
	}
}

// allowBeside records a split directory, and lets the guest write to those of its entries that are not fixed. One
// that gets no rule is left to the broker.
func (r *ruleset) allowBeside(name string, split *access.Split) {
	var stat unix.Stat_t
	dir := r.open(name)
	defer fds.CloseAll(dir)
	if dir < 0 || unix.Fstat(dir, &stat) != nil {
		if !r.liesInASplit(name) { // nothing else would keep what is hidden there
			r.err = cmp.Or[error](r.err, &os.PathError{Op: "open", Path: name, Err: unix.EACCES})
		}
		return
	}
	r.addFor(dir, &stat, unix.LANDLOCK_ACCESS_FS_READ_DIR)
	r.copy.Add(&stat, 0, split)
	if !split.Writable {
		return
	}
	entries, _ := os.ReadDir(name)
	for _, entry := range entries {
		fd, err := unix.Openat(dir, entry.Name(), unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err == nil && unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT != unix.S_IFLNK {
			if _, fixed, err := split.Find(dir, ".", entry.Name(), &stat); err == nil && !fixed {
				r.addFor(fd, &stat, linux.MayAll)
			}
		}
		fds.CloseAll(fd)
	}
}

func (r *ruleset) liesInASplit(name string) bool {
	return name != "/" && r.splits[path.Dir(name)] != nil
}

// allowPackaged lets the guest read the packages' data, and each setting that is still the file which was judged.
func (r *ruleset) allowPackaged(parts plan.Packaged) {
	for _, file := range parts.Files {
		var stat unix.Stat_t
		fd := r.open(file.Name)
		if fd >= 0 && unix.Fstat(fd, &stat) == nil && packaged.StampOf(&stat) == file.Stamp {
			r.addFor(fd, &stat, linux.MayRead)
		}
		fds.CloseAll(fd)
	}
	for _, dir := range parts.Dirs {
		if dir.Listable {
			r.allow(dir.Name, unix.LANDLOCK_ACCESS_FS_READ_DIR)
		}
	}
	for _, dir := range parts.Data {
		r.allow(dir.Name, linux.MayRead)
	}
}

// allowAround lets the guest read name, but for the holes. A rule covers all that lies beneath it, so a
// directory above a hole can only be listed, and each of its entries gets a rule of its own.
func (r *ruleset) allowAround(name string) {
	switch {
	case slices.Contains(r.holes, name):
	case !slices.ContainsFunc(r.holes, func(hole string) bool { return plan.Within(hole, name) }):
		r.allow(name, linux.MayRead)
	default:
		r.allow(name, unix.LANDLOCK_ACCESS_FS_READ_DIR)
		entries, _ := os.ReadDir(name)
		for _, entry := range entries {
			r.allowAround(name + "/" + entry.Name())
		}
	}
}
