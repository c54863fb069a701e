//go:build linux

package jail

import (
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
	"github.com/hutch-sandbox/hutch/policy"
)

// supervisor meters a sandbox that has no cgroup, by sampling /proc from the host.
type supervisor struct {
	rounds  int
	own     map[string]int64 // each live process's ticks, by pid and start time
	sampled int64            // ticks of processes that were seen and are gone
	ticks   int64
	memfds  int64
	peak    int64
}

const (
	tick       = 10 * time.Millisecond // USER_HZ is 100 on every architecture
	memfdEvery = 5                     // rounds; listing descriptors is the costly part
)

// procFS is a directory of /proc, by descriptor and a prefix.
type procFS struct {
	fd     int
	prefix string
}

var hostProc = procFS{unix.AT_FDCWD, "/proc/"}

// sample is what one round saw of a process of the guest's.
type sample struct {
	dir      string // in /proc
	parent   int64
	threads  int
	resident int64
	size     [2]int64 // of its address space, and how much of that is present
	forked   bool     // it has not executed a program since
	young    bool     // the round before did not see it
}

func (s *supervisor) read(j *Jail) Reading {
	began := time.Now()
	proc, pids := j.processes()
	samples := s.sample(j, proc, pids)
	var threads int
	var resident int64
	var dirs []string
	for _, p := range samples {
		threads += p.threads
		if !p.borrows(samples[p.parent]) {
			resident, dirs = resident+p.resident, append(dirs, p.dir)
		}
	}
	if !j.shepherded.Load() && j.shape.Namespaces && samples[int64(j.parkedPID)].dir == "" {
		threads++ // a shell exits when it is refused a fork, and so takes the count back under the limit
	}
	limit, shared := int64(j.limits.Memory), j.sharedMemory()
	over := func(bytes int64) bool { return limit != policy.Unlimited && bytes > limit }
	s.rounds++
	if s.rounds%memfdEvery == 0 || over(resident+shared+s.memfds) {
		s.memfds = proc.memfds(dirs)
	}
	memory := resident + shared + s.memfds
	if over(memory) {
		memory = proc.proportional(dirs, shared+s.memfds)
	}
	s.peak = max(s.peak, memory)
	return Reading{
		CPU: time.Duration(s.ticks) * tick, PeakMemory: s.peak, OverMemory: over(memory),
		OverProcesses: j.limits.Processes != policy.Unlimited && threads > j.limits.Processes,
		Again:         min(max(20*time.Millisecond, 10*time.Since(began)), 200*time.Millisecond),
	}
}

// sample looks at each process, and brings the count of CPU time up to date.
func (s *supervisor) sample(j *Jail, proc procFS, pids []string) map[int64]sample {
	const forkNoExec = 0x40 // PF_FORKNOEXEC
	var family int64
	samples, own := make(map[int64]sample, len(pids)), make(map[string]int64, len(pids))
	for _, pid := range pids {
		stat := proc.read(pid + "/stat")
		fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
		if len(fields) < 22 {
			continue
		}
		field := func(n int) int64 { return number(fields[n-3]) } // as numbered in proc_pid_stat(5)
		family += field(14) + field(15) + field(16) + field(17)
		if j.isHelper(number(pid), field(4)) {
			continue
		}
		identity := pid + " " + fields[22-3]
		own[identity] = field(14) + field(15)
		_, known := s.own[identity]
		p := sample{
			dir: pid, parent: field(4), threads: int(field(20)), size: [2]int64{field(23), field(24)},
			forked: field(9)&forkNoExec != 0, young: !known,
		}
		if fields[0] == "Z" && p.threads > 1 { // only a live thread shows the memory
			if tasks := proc.list(pid + "/task"); len(tasks) > 1 {
				p.dir += "/task/" + tasks[1]
			}
		}
		p.resident = kibibytes(proc.read(p.dir+"/status"), "RssAnon:", "RssShmem:", "VmSwap:")
		samples[number(pid)] = p
	}
	s.countCPU(own, family)
	return samples
}

// borrows says whether p seems to be between vfork and execve, when /proc shows all of its parent's memory
// as its own too. Its parent's other threads may allocate meanwhile, so a young one need not match exactly.
func (p sample) borrows(parent sample) bool {
	return p.forked && p.threads == 1 && parent.resident > p.resident/2 && (p.young || p.size == parent.size)
}

// isHelper says whether a process is init or a shepherd. Where commands have shepherds, init has no
// other children: an orphan goes to its shepherd.
func (j *Jail) isHelper(pid, parent int64) bool {
	initPID := int64(1)
	if !j.shape.Namespaces {
		initPID = int64(j.init.PID)
	}
	return pid == initPID || parent == initPID && j.shepherded.Load()
}

// countCPU keeps the larger of two sums. The kernel adds a child's time to the parent that reaps it, which
// covers short lives; a parent that ignores SIGCHLD escapes that, but not being sampled.
func (s *supervisor) countCPU(own map[string]int64, family int64) {
	for process, ticks := range s.own {
		if _, alive := own[process]; !alive {
			s.sampled += ticks
		}
	}
	total := s.sampled
	for _, ticks := range own {
		total += ticks
	}
	s.own, s.ticks = own, max(s.ticks, total, family)
}

// processes lists the sandbox's processes: its own /proc, or else init's descendants.
func (j *Jail) processes() (procFS, []string) {
	if j.shape.Namespaces {
		proc := procFS{j.held[heldProc], "./"}
		return proc, proc.list("")
	}
	pids := []string{strconv.Itoa(j.init.PID)}
	for _, pid := range procfs.Descendants(j.init.PID) {
		pids = append(pids, strconv.Itoa(pid))
	}
	return hostProc, pids
}

// sharedMemory gives the bytes in scratch files and System V segments.
func (j *Jail) sharedMemory() (bytes int64) {
	var fs unix.Statfs_t
	if unix.Fstatfs(j.held[heldScratch], &fs) == nil {
		bytes = int64(fs.Blocks-fs.Bfree) * fs.Bsize
	}
	if _, err := unix.Seek(j.held[heldSysV], 0, 0); err == nil {
		for line := range strings.Lines(readAll(j.held[heldSysV])) {
			if fields := strings.Fields(line); len(fields) >= 16 {
				bytes += number(fields[14]) + number(fields[15]) // resident and swapped
			}
		}
	}
	return bytes
}

// proportional counts memory again, with each shared page once. That is too slow to do every time.
func (p procFS) proportional(dirs []string, files int64) int64 {
	var private, mapped int64
	for _, dir := range dirs {
		if rollup := p.read(dir + "/smaps_rollup"); rollup != "" {
			private += kibibytes(rollup, "Pss_Anon:", "SwapPss:")
			mapped += kibibytes(rollup, "Pss_Shmem:")
		} else {
			private += kibibytes(p.read(dir+"/status"), "RssAnon:", "RssShmem:", "VmSwap:")
		}
	}
	return private + max(mapped, files) // a mapped file is in both
}

// memfds gives the bytes in anonymous files, which need not be mapped to take memory.
func (p procFS) memfds(dirs []string) (bytes int64) {
	seen := map[uint64]bool{}
	target := make([]byte, len("/memfd:"))
	for _, dir := range dirs {
		for _, fd := range p.list(dir + "/fd") {
			name := p.prefix + dir + "/fd/" + fd
			var stat unix.Stat_t
			if n, _ := unix.Readlinkat(p.fd, name, target); n == len(target) && string(target) == "/memfd:" &&
				unix.Fstatat(p.fd, name, &stat, 0) == nil && !seen[stat.Ino] {
				seen[stat.Ino], bytes = true, bytes+stat.Blocks*512
			}
		}
	}
	return bytes
}

// list gives the entries of a directory that are numbers. A process that has just ended gives none.
func (p procFS) list(name string) (numbers []string) {
	fd, err := unix.Openat(p.fd, p.prefix+name, unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	dir := os.NewFile(uintptr(fd), name)
	defer func() { _ = dir.Close() }()
	names, _ := dir.Readdirnames(0)
	for _, name := range names {
		if '0' <= name[0] && name[0] <= '9' {
			numbers = append(numbers, name)
		}
	}
	return numbers
}

func (p procFS) read(name string) string {
	fd, err := unix.Openat(p.fd, p.prefix+name, unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer fds.CloseAll(fd)
	return readAll(fd)
}

func readAll(fd int) string {
	var text strings.Builder
	var buffer [4096]byte
	for {
		n, _ := unix.Read(fd, buffer[:])
		if n <= 0 {
			return text.String()
		}
		text.Write(buffer[:n])
	}
}

// kibibytes adds up the values of keys in a file such as status, and gives bytes.
func kibibytes(text string, keys ...string) (bytes int64) {
	for _, key := range keys {
		if _, rest, ok := strings.Cut(text, "\n"+key); ok {
			value, _, _ := strings.Cut(rest, "kB")
			bytes += number(strings.TrimSpace(value)) << 10
		}
	}
	return bytes
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}
