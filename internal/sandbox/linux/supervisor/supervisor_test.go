//go:build linux

package supervisor

import (
	"testing"
	"time"
)

func TestCountCPU(t *testing.T) {
	var s Supervisor
	for i, round := range []struct {
		own          map[string]time.Duration
		family, want time.Duration
	}{
		{map[string]time.Duration{"a": 5, "b": 3}, 8, 8},
		{map[string]time.Duration{"a": 6}, 6, 9},   // b ended, and its parent ignores SIGCHLD
		{map[string]time.Duration{"a": 6}, 30, 30}, // a reaped children that no round saw
		{nil, 0, 30},
	} {
		s.countCPU(round.own, round.family)
		if s.cpu != round.want {
			t.Errorf("round %d: %d, want %d", i, s.cpu, round.want)
		}
	}
}

func TestBorrows(t *testing.T) {
	parent := sample{resident: 100, size: [2]int64{500, 110}}
	for name, c := range map[string]struct {
		child sample
		want  bool
	}{
		"vfork":                    {sample{forked: true, threads: 1, resident: 100, size: parent.size}, true},
		"vfork of a busy parent":   {sample{forked: true, threads: 1, resident: 101, young: true}, true},
		"a worker that was forked": {sample{forked: true, threads: 1, resident: 100}, false},
		"a new, large worker":      {sample{forked: true, threads: 1, resident: 300, young: true}, false},
		"the same program again":   {sample{threads: 1, resident: 100, size: parent.size, young: true}, false},
	} {
		if got := c.child.borrows(parent); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
