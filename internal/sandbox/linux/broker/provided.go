//go:build linux

package broker

import (
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/notify"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// Provisions are what the broker gives a command in the place of the mounts that it cannot have.
type Provisions struct {
	Texts        map[string]string // the content of files such as /etc/passwd, by their names
	Outline      map[string]string // for a directory that bun may not list, one that it may
	SharedMemory string            // the directory that stands in for /dev/shm, or ""
	Temp         string            // the one that takes the nameless files of /tmp, or ""
	Limits       bool              // it may read the limits of cgroups
}

// provider gives the way to open a name that means one of the provisions, a pty or a file in /proc, and otherwise nil.
// It may change the name.
func (b *Broker) provider(c call, o *opening) func(call, opening) (int, error) {
	has := b.scope.Provisions
	if has == nil || o.flags&unix.O_PATH != 0 {
		return nil
	}
	var open func(call, opening) (int, error)
	name := b.absolute(c, *o)
	switch {
	case has.Texts[name] != "" && !o.writes():
		open = b.openText
	case isOwnProc(name):
		open = b.openProc
	case isTerminal(name), name == "/dev/tty" && b.scope.Access.Conceals() && o.reads(): // an opener's would be another
		open = b.openTerminal
	case has.Limits && isLimit(name) && !o.writes():
		open = openLimit
	// The rest lie in scratch space, which a grant may let the guest change. So they are judged like any other name.
	case b.inSharedMemory(o.name):
		return b.openEntry
	case has.Outline[name] != "" && o.flags&(unix.O_DIRECTORY|unix.O_NOFOLLOW) == unix.O_DIRECTORY && !o.writes() && b.isBun(c):
		name, open = has.Outline[name], b.openEntry
	case has.Temp != "" && name == "/tmp" && o.flags&unix.O_TMPFILE == unix.O_TMPFILE: // as for tmpfile(3), which ignores $TMPDIR
		name, open = has.Temp, b.openNameless
	default:
		return nil
	}
	o.name = name
	return open
}

// absolute gives the name from the root, as far as that is needed to know the provisions. It follows no link, and
// gives "" for a name that it cannot tell.
func (b *Broker) absolute(c call, o opening) string {
	name := o.name
	if !path.IsAbs(name) && slices.Contains(procFiles, path.Base(name)) {
		dir, link := "", "cwd"
		if o.dir != unix.AT_FDCWD {
			link = "fd/" + strconv.Itoa(o.dir)
		}
		b.scope.User.Do(func() { dir, _ = os.Readlink(c.Proc(link)) })
		if strings.HasPrefix(dir, "/proc") {
			name = dir + "/" + name
		}
	}
	if !path.IsAbs(name) || strings.Contains(name, "/..") {
		return ""
	}
	return path.Clean(name)
}

// isBun says whether the caller is the one program that gets an outline. Another might go on from such a
// directory, as tar -C does, and take its links for the files.
func (b *Broker) isBun(c call) bool {
	var program string
	b.scope.User.Do(func() { program, _ = os.Readlink(c.Proc("exe")) })
	return IsBun(program)
}

// IsBun says whether a name is one of bun's.
func IsBun(name string) bool {
	return slices.Contains([]string{"bun", "bunx", "bun.exe"}, path.Base(name))
}

// openText gives a file in memory. One on disk could have been replaced by a link.
func (b *Broker) openText(_ call, o opening) (int, error) {
	file, err := unix.MemfdCreate(path.Base(o.name), unix.MFD_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer fds.CloseAll(file)
	if _, err := unix.Write(file, []byte(b.scope.Provisions.Texts[o.name])); err != nil {
		return -1, err
	}
	return unix.Open(handle(file), o.flags&(unix.O_NONBLOCK|unix.O_DIRECTORY)|unix.O_CLOEXEC, 0)
}

func (b *Broker) openNameless(c call, o opening) (int, error) {
	e, err := b.entryOf(c, o.dir, o.name+"/.", false)
	if err != nil {
		return -1, notify.ErrProceed
	}
	defer e.close()
	if !b.mayWrite(e) {
		return -1, notify.ErrProceed
	}
	return e.open(o, o.mode&0o700)
}

const cgroups = "/sys/fs/cgroup/"

// limitFiles are those by which runtimes size their heaps and pools. Some stop if one is there and cannot be read.
var limitFiles = strings.Fields(`cgroup.controllers cpu.max cpu.weight cpu.cfs_period_us cpu.cfs_quota_us cpu.shares cpuset.cpus cpuset.cpus.effective
	memory.max memory.high memory.swap.max memory.limit_in_bytes memory.soft_limit_in_bytes memory.memsw.limit_in_bytes pids.max`)

func isLimit(name string) bool {
	return strings.HasPrefix(name, cgroups) && slices.Contains(limitFiles, path.Base(name))
}

func openLimit(_ call, o opening) (int, error) {
	dir, err := unix.Open(cgroups, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	defer fds.CloseAll(dir)
	how := unix.OpenHow{Flags: unix.O_CLOEXEC | unix.O_NOFOLLOW, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_MAGICLINKS}
	return unix.Openat2(dir, strings.TrimPrefix(o.name, cgroups), &how)
}
