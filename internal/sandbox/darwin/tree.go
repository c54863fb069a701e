//go:build unix

package darwin

import (
	"cmp"
	"slices"
	"time"
)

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
