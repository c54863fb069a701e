// Package procfs reads processes from Linux's /proc. A process can end at any moment, so a file that cannot
// be read counts as empty.
package procfs

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Stat is what /proc/PID/stat says of a process.
type Stat struct {
	State                  byte // such as R, S, T or Z
	Parent, Group, Session int
	Terminal               int  // the device number of its controlling one, or 0
	Forked                 bool // it has executed no program since it was forked
	Threads                int
	CPU, ReapedCPU         time.Duration // its own, and that of the children that it has waited for
	Started                int64         // in ticks since boot; with the pid, it names the process for good
	Virtual, ResidentPages int64

	// The addresses of its arguments and its environment, which follows them. They are 0 for a stranger.
	ArgStart, EnvStart, EnvEnd int64
}

// ParseStat reads the text of a stat file. It reports false if that is empty or cut short.
func ParseStat(text string) (Stat, bool) {
	const (
		tick       = 10 * time.Millisecond // USER_HZ is 100 on every architecture
		forkNoExec = 0x40                  // PF_FORKNOEXEC
	)
	fields := strings.Fields(text[strings.LastIndexByte(text, ')')+1:]) // the name before it may hold anything
	field := func(n int) (value int64) {                                // as numbered in proc_pid_stat(5)
		if n-3 < len(fields) {
			value, _ = strconv.ParseInt(fields[n-3], 10, 64)
		}
		return value
	}
	if len(fields) <= 24-3 {
		return Stat{}, false
	}
	return Stat{
		State: fields[0][0], Parent: int(field(4)), Group: int(field(5)), Session: int(field(6)), Terminal: int(field(7)),
		Forked: field(9)&forkNoExec != 0, Threads: int(field(20)), Started: field(22),
		CPU: time.Duration(field(14)+field(15)) * tick, ReapedCPU: time.Duration(field(16)+field(17)) * tick,
		Virtual: field(23), ResidentPages: field(24), ArgStart: field(48), EnvStart: field(50), EnvEnd: field(51),
	}, true
}

// StatOf reports false if there is no such process.
func StatOf(pid int) (Stat, bool) { return readStat(strconv.Itoa(pid)) }

// Self is [StatOf] this process, even if /proc belongs to another pid namespace.
func Self() (Stat, bool) { return readStat("self") }

func readStat(dir string) (Stat, bool) {
	text, _ := os.ReadFile("/proc/" + dir + "/stat")
	return ParseStat(string(text))
}

// All lists every process.
func All() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Children lists the processes whose parent is pid, zombies included, on any kernel.
func Children(pid int) []int {
	return slices.DeleteFunc(All(), func(child int) bool {
		stat, ok := StatOf(child)
		return !ok || stat.Parent != pid
	})
}

// ListedChildren is [Children] without reading all of /proc. It needs a kernel with CONFIG_PROC_CHILDREN.
func ListedChildren(pid int) (pids []int) {
	dir := "/proc/" + strconv.Itoa(pid) + "/task/"
	threads, _ := os.ReadDir(dir)
	for _, thread := range threads {
		children, _ := os.ReadFile(dir + thread.Name() + "/children")
		for child := range strings.FieldsSeq(string(children)) {
			if n, err := strconv.Atoi(child); err == nil {
				pids = append(pids, n)
			}
		}
	}
	return pids
}

// Descendants lists the processes beneath pid, parents first, by [ListedChildren]. It may miss those that change their
// parent meanwhile.
func Descendants(pid int) []int {
	pids := []int{pid}
	for i := 0; i < len(pids); i++ {
		pids = append(pids, ListedChildren(pids[i])...)
	}
	return pids[1:]
}
