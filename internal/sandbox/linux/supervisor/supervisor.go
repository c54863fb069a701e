//go:build linux

// Package supervisor meters a sandbox that has no cgroup, by sampling /proc from the host.
package supervisor

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
	"github.com/hutch-sandbox/hutch/policy"
)

// Supervisor holds what the samples so far have shown. Its zero value is ready.
type Supervisor struct {
	// Divided has readings name the command that has passed a limit, where it can be told.
	Divided bool

	rounds  int
	own     map[string]time.Duration // each live process's CPU time, by pid and start time
	sampled time.Duration            // that of processes that were seen and are gone
	cpu     time.Duration
	peak    int64

	memfds          map[int]int64 // bytes, by tree
	memory, threads growth
	doomed          map[int]bool // trees that a reading has condemned, and that are still there
	forgiven        int64        // bytes of Census.Shared that do not count
}

// Census says where to find a sandbox's processes. Each pid is as Proc has it.
type Census struct {
	Proc   Proc
	PIDs   []int
	Init   int
	Shared int64 // bytes in scratch files and System V segments, if those are the sandbox's own
	// Subreaped says that init's children are subreapers. It then has no others: an orphan goes to its subreaper.
	Subreaped bool
	// IDs has the ID of the command beneath each subreaper.
	IDs map[int]int
	// Starting has the subreapers whose command may not have been executed yet.
	Starting []int
	// Command, if not 0, counts as a process even once it is gone. A shell exits when it is refused a fork,
	// and so would take the count back under the limit.
	Command int
}

const memfdEvery = 5 // rounds; listing descriptors is the costly part

// sample is what one round saw of a process of the guest's.
type sample struct {
	dir      string // in /proc
	parent   int
	threads  int
	resident int64
	size     [2]int64 // of its address space, and how much of that is present
	forked   bool     // it has not executed a program since
	young    bool     // the round before did not see it
	waiting  bool     // it is a command that has yet to be executed, so its memory is still hutch's
}

// Read takes a sample.
func (s *Supervisor) Read(census Census, limits policy.Limits) sandbox.Reading {
	began := time.Now()
	samples := s.sample(census)
	trees := groupByTree(samples, census.Subreaped)
	wasDying := len(s.doomed) > 0
	s.leaveOutDoomed(trees)

	memory := s.weigh(census, trees, limits.Memory)
	s.peak = max(s.peak, memory.total)
	threads := usage{byTree: map[int]int64{}}
	for root, t := range trees {
		threads.add(root, t.threads)
	}
	if _, alive := samples[census.Command]; census.Command != 0 && !alive {
		threads.total++
	}

	reading := sandbox.Reading{CPU: s.cpu, PeakMemory: s.peak}
	reading.MemoryOffenders, reading.OverMemory = s.judge(census, &s.memory, memory, int64(limits.Memory))
	reading.ProcessOffenders, reading.OverProcesses = s.judge(census, &s.threads, threads, int64(limits.Processes))
	s.forgive(census.Shared, limits.Memory, reading.OverMemory || wasDying)
	reading.Again = min(max(20*time.Millisecond, 10*time.Since(began)), 200*time.Millisecond)
	return reading
}

// weigh counts memory roughly, and again with care if that comes to more than the limit.
func (s *Supervisor) weigh(census Census, trees map[int]*tree, limit policy.Size) usage {
	shared := census.Shared - min(s.forgiven, census.Shared)
	if len(s.doomed) > 0 { // a segment outlasts the sight of its process by a moment
		shared = min(shared, s.memory.last.shared)
	}
	roughly := func() usage {
		u := usage{total: shared, shared: shared, byTree: map[int]int64{}}
		for root, t := range trees {
			u.add(root, t.resident+s.memfds[root])
		}
		return u
	}
	over := func(u usage) bool { return limit != policy.Unlimited && u.total > int64(limit) }
	s.rounds++
	if s.rounds%memfdEvery == 0 || over(roughly()) {
		s.memfds = map[int]int64{}
		seen := map[uint64]bool{}
		for _, root := range slices.Sorted(maps.Keys(trees)) { // a file that two hold stays with the same one
			s.memfds[root] = census.Proc.memfds(trees[root].dirs, seen)
		}
	}
	u := roughly()
	if !over(u) {
		return u
	}
	var allPrivate, allMapped int64
	files := shared
	for root, t := range trees {
		private, mapped := census.Proc.proportional(t.dirs)
		u.byTree[root] = private + max(mapped, s.memfds[root])
		allPrivate, allMapped, files = allPrivate+private, allMapped+mapped, files+s.memfds[root]
	}
	u.total = allPrivate + max(allMapped, files) // a mapped file is in both
	return u
}

// forgive keeps files that have filled the memory from ending each later command too, such as the one that would
// remove them. Once they have been punished, they count as leaving a little room, until they shrink.
func (s *Supervisor) forgive(shared int64, limit policy.Size, punished bool) {
	if limit == policy.Unlimited {
		return
	}
	room := min(limit/8, 16*policy.MiB)
	excess := max(0, shared-int64(limit-room))
	if punished || excess < s.forgiven {
		s.forgiven = excess
	}
}

// sample looks at each process, and brings the count of CPU time up to date.
func (s *Supervisor) sample(census Census) map[int]sample {
	var family time.Duration
	samples, own := make(map[int]sample, len(census.PIDs)), make(map[string]time.Duration, len(census.PIDs))
	for _, pid := range census.PIDs {
		dir := strconv.Itoa(pid)
		stat, ok := procfs.ParseStat(census.Proc.Read(dir + "/stat"))
		family += stat.CPU + stat.ReapedCPU
		if !ok || pid == census.Init || census.Subreaped && stat.Parent == census.Init {
			continue
		}
		identity := fmt.Sprint(pid, stat.Started)
		own[identity] = stat.CPU
		_, known := s.own[identity]
		if stat.State == 'Z' && stat.Threads > 1 { // only a live thread shows the memory
			if tasks := census.Proc.List(dir + "/task"); len(tasks) > 1 {
				dir += "/task/" + strconv.Itoa(tasks[1])
			}
		}
		samples[pid] = sample{
			dir: dir, parent: stat.Parent, threads: stat.Threads, forked: stat.Forked, young: !known,
			waiting:  stat.Forked && slices.Contains(census.Starting, stat.Parent),
			size:     [2]int64{stat.Virtual, stat.ResidentPages},
			resident: kibibytes(census.Proc.Read(dir+"/status"), "RssAnon:", "RssShmem:", "VmSwap:"),
		}
	}
	s.countCPU(own, family)
	return samples
}

// borrows says whether p seems to be between vfork and execve, when /proc shows all of its parent's memory
// as its own too. Its parent's other threads may allocate meanwhile, so a young one need not match exactly.
func (p sample) borrows(parent sample) bool {
	return p.forked && p.threads == 1 && parent.resident > p.resident/2 && (p.young || p.size == parent.size)
}

// countCPU keeps the larger of two sums. The kernel adds a child's time to the parent that reaps it, which
// covers short lives; a parent that ignores SIGCHLD escapes that, but not being sampled.
func (s *Supervisor) countCPU(own map[string]time.Duration, family time.Duration) {
	for process, cpu := range s.own {
		if _, alive := own[process]; !alive {
			s.sampled += cpu
		}
	}
	total := s.sampled
	for _, cpu := range own {
		total += cpu
	}
	s.own, s.cpu = own, max(s.cpu, total, family)
}
