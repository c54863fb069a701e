//go:build unix

package cell

import (
	"cmp"
	"os"
	"slices"
	"time"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/darwin/seatbelt"
	"github.com/hutch-sandbox/hutch/internal/sandbox/jail"
	"github.com/hutch-sandbox/hutch/policy"
)

// system is what macOS has beyond Unix.
type system struct {
	sandboxExec string
	scratch     string // the start of the name of each scratch directory
	// list gives this user's processes, and may leave out those that began before since.
	list func(since int64) ([]proc, error)
	use  func(pid int) (usage, error)
}

func (s system) scratchPrefix() string { return s.scratch }

func (system) plan(pol policy.Policy, facts plan.Facts) (*plan.Plan, error) {
	return seatbelt.Plan(pol, facts, os.Geteuid())
}

// proc is a row of the table of processes.
type proc struct {
	pid, parent, session int
	began                int64 // with pid, it names the process for good
	zombie               bool
}

// usage is what one process uses.
type usage struct {
	cpu, reapedCPU time.Duration // its own, and that of the children that it has waited for
	memory         int64
	threads        int
}

// tree follows the processes of a command, which leads a session.
type tree struct {
	leader int
	since  int64         // when the leader began, once it has been seen
	known  map[int]int64 // when each member began, by pid
}

// update gives the members in table, oldest first: those in the session, those that were members before,
// and their descendants. It misses a process that left the session and lost its parent since the last call.
func (t *tree) update(table []proc) (members []proc) {
	now := map[int]int64{}
	for grew := true; grew; {
		grew = false
		for _, p := range table {
			_, seen := now[p.pid]
			_, child := now[p.parent]
			if began, was := t.known[p.pid]; !seen && (child || p.session == t.leader || was && began == p.began) {
				now[p.pid], members, grew = p.began, append(members, p), true
			}
		}
	}
	t.known, t.since = now, cmp.Or(t.since, now[t.leader])
	slices.SortStableFunc(members, func(a, b proc) int { return cmp.Compare(a.began, b.began) })
	return members
}

// holder is the part of a Cell that differs by system. The Cell's lock guards it.
type holder struct {
	spent time.Duration // by commands that have ended
}

func (*Cell) open() error  { return nil }
func (*Cell) limit() error { return nil }
func (*Cell) release()     {}

// read samples every running command.
func (c *Cell) read() (r jail.Reading) {
	r.CPU = c.spent
	threads := 0
	for p := range c.running {
		var cpu time.Duration
		members, _ := p.members()
		for _, member := range members { // a parent comes first, so a child that it reaps meanwhile is not counted twice
			if used, err := c.builder.system.use(member.pid); err == nil {
				cpu, r.PeakMemory, threads = cpu+used.cpu+used.reapedCPU, r.PeakMemory+used.memory, threads+used.threads
			}
		}
		p.cpu = max(p.cpu, cpu)
		r.CPU += p.cpu
	}
	r.OverMemory = c.limits.Memory > 0 && r.PeakMemory > int64(c.limits.Memory)
	r.OverProcesses = c.limits.Processes > 0 && threads > c.limits.Processes
	return r
}
