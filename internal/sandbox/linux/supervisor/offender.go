//go:build linux

package supervisor

import (
	"maps"
	"time"

	"github.com/hutch-sandbox/hutch/policy"
)

// tree is the processes of one command. It goes by its subreaper's pid, or by 0 if it has none.
type tree struct {
	dirs              []string
	threads, resident int64
}

func groupByTree(samples map[int]sample, subreaped bool) map[int]*tree {
	trees, roots := map[int]*tree{}, map[int]int{}
	for pid, p := range samples {
		root := 0
		if subreaped {
			root = rootOf(pid, samples, roots)
		}
		if trees[root] == nil {
			trees[root] = new(tree)
		}
		t := trees[root]
		t.threads += int64(p.threads)
		if !p.waiting && !p.borrows(samples[p.parent]) {
			t.resident, t.dirs = t.resident+p.resident, append(t.dirs, p.dir)
		}
	}
	return trees
}

// rootOf gives the first of pid's ancestors that is not the guest's, and remembers the answers in roots.
func rootOf(pid int, samples map[int]sample, roots map[int]int) int {
	p, guests := samples[pid]
	if !guests {
		return pid
	}
	if _, known := roots[pid]; !known {
		roots[pid] = pid // pids that were used again during the round could form a loop
		roots[pid] = rootOf(p.parent, samples, roots)
	}
	return roots[pid]
}

// leaveOutDoomed keeps commands that are being killed from counting against the others.
func (s *Supervisor) leaveOutDoomed(trees map[int]*tree) {
	maps.DeleteFunc(s.doomed, func(root int, _ bool) bool { return trees[root] == nil })
	maps.DeleteFunc(trees, func(root int, _ *tree) bool { return s.doomed[root] })
}

// usage is how much of something was in use in one round.
type usage struct {
	total  int64
	shared int64 // is no command's
	byTree map[int]int64
}

func (u *usage) add(root int, amount int64) {
	u.total += amount
	u.byTree[root] += amount
}

// growth tells a command that is taking more from one that merely holds much.
type growth struct {
	last  usage // of the latest round within the limit
	base  usage // of one before the newest command began, or about a second ago
	since time.Time
}

// note records a round, and says whether it was within the limit.
func (g *growth) note(now usage, limit int64) (within bool) {
	renew := time.Since(g.since) > time.Second
	for root := range now.byTree {
		_, known := g.last.byTree[root]
		renew = renew || !known
	}
	if renew {
		g.base, g.since = g.last, time.Now()
	}
	within = limit == policy.Unlimited || now.total <= limit
	if within {
		g.last = now
	}
	return within
}

// offender gives the tree that has grown most, unless what is no command's has grown more.
func (g *growth) offender(now usage) (root int, told bool) {
	var most int64
	for tree, amount := range now.byTree {
		if grown := amount - g.base.byTree[tree]; grown > most {
			root, most = tree, grown
		}
	}
	return root, most > 0 && most >= now.shared-g.base.shared
}

// judge says who must end because of a limit: nobody, the commands with some IDs, or all. If one offender's end
// is not enough, the next round finds another.
func (s *Supervisor) judge(census Census, g *growth, now usage, limit int64) (offenders []int, all bool) {
	if g.note(now, limit) {
		return nil, false
	}
	if s.doomed == nil {
		s.doomed = map[int]bool{}
	}
	if root, told := g.offender(now); s.Divided && told && census.IDs[root] != 0 {
		s.doomed[root] = true
		return []int{census.IDs[root]}, false
	}
	for root := range now.byTree {
		if census.IDs[root] != 0 {
			s.doomed[root] = true
		}
	}
	return nil, true
}
