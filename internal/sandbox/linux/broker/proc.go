//go:build linux

package broker

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/notify"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// procFiles are what a command may read of each of its processes and threads. The others tell of the host, as
// net does, or of the kernel's memory. Landlock lets it list the directories.
var procFiles = strings.Fields(`auxv cgroup children cmdline comm coredump_filter cpuset environ fdinfo io limits maps mem mountinfo
	mounts numa_maps oom_score oom_score_adj personality sched schedstat smaps smaps_rollup stat statm status wchan`)

// procFile is a name beneath /proc/PID.
type procFile struct {
	process string // a number, "self" or "thread-self"
	rest    string
	kind    string // rest, without the thread or the descriptor that it is about
}

func parseProc(name string) (f procFile, ok bool) {
	if name == "/proc/mounts" {
		name = "/proc/self/mounts"
	}
	name, ok = strings.CutPrefix(name, "/proc/")
	f.process, f.rest, _ = strings.Cut(name, "/")
	if !ok || !isNumber(f.process) && f.process != "self" && f.process != "thread-self" {
		return f, false
	}
	parts := strings.Split(f.rest, "/")
	if len(parts) > 1 && parts[0] == "task" && isNumber(parts[1]) {
		parts = parts[2:]
	}
	if len(parts) == 2 && parts[0] == "fdinfo" {
		parts = parts[:1]
	}
	f.kind = strings.Join(parts, "/")
	return f, slices.Contains(procFiles, f.kind)
}

func isNumber(text string) bool {
	_, err := strconv.ParseUint(text, 10, 31)
	return err == nil
}

// isOwnProc says whether a name may be one of those that the broker opens in /proc.
func isOwnProc(name string) bool {
	_, ok := parseProc(name)
	return ok
}

// openProc opens a file about one of the command's processes. A Landlock rule cannot name those that are yet to start.
// An opener passes for one of them, but it is not dumpable, so the kernel refuses what would reveal its memory.
func (b *Broker) openProc(c call, o opening) (int, error) {
	f, _ := parseProc(o.name)
	if o.flags&unix.O_CREAT != 0 && f.kind != "comm" || !o.reads() && f.kind != "comm" && f.kind != "mem" {
		return -1, notify.ErrProceed
	}
	flags := o.flags&(unix.O_ACCMODE|unix.O_NONBLOCK|unix.O_DIRECTORY) | unix.O_CLOEXEC
	id, _ := strconv.Atoi(f.process)
	switch f.process {
	case "self":
		id = int(readTable(c.Proc("status")).number("Tgid", 10))
	case "thread-self":
		id, f.rest = c.Thread, "task/"+strconv.Itoa(c.Thread)+"/"+f.rest
	}
	// The directory is that of one process for good, so it is opened before that process is judged.
	dir, err := unix.Open("/proc/"+strconv.Itoa(id), unix.O_PATH|unix.O_CLOEXEC, 0)
	defer fds.CloseAll(dir)
	if err != nil || !c.Waiting() || isNumber(f.process) && !b.scope.owns(id) {
		return -1, notify.ErrProceed
	}
	return unix.Openat2(dir, "./"+f.rest, &unix.OpenHow{Flags: uint64(flags), Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS})
}

// owns says whether a process or a thread is the command's.
func (s *Scope) owns(id int) bool { return id > 0 && s.reach(id) == notify.ErrProceed }
