//go:build linux

package supervisor

import (
	"fmt"
	"testing"
)

func TestJudge(t *testing.T) {
	const limit = 100
	// Each round has what is shared, and then what the trees 1, 2 and so on hold. The last passes the limit.
	for name, c := range map[string]struct {
		rounds [][]int64
		want   string
	}{
		"a newcomer beside the largest": {[][]int64{{0, 1}, {0, 60}, {0, 60, 20}, {0, 60, 45}}, "[20] false"},
		"the largest grows":             {[][]int64{{0, 60}, {0, 60, 5}, {0, 99, 5}}, "[10] false"},
		"a last straw":                  {[][]int64{{0, 60}, {0, 60, 39}, {0, 62, 39}}, "[20] false"},
		"files grow":                    {[][]int64{{0, 60}, {10, 60, 1}, {50, 60, 1}}, "[] true"},
	} {
		s, census := Supervisor{Divided: true}, Census{IDs: map[int]int{1: 10, 2: 20}}
		var got string
		for _, round := range c.rounds {
			now := usage{total: round[0], shared: round[0], byTree: map[int]int64{}}
			for i, amount := range round[1:] {
				now.add(i+1, amount)
			}
			got = fmt.Sprint(s.judge(census, &s.memory, now, limit))
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestACommandHasNoMemoryUntilItIsExecuted(t *testing.T) {
	trees := groupByTree(map[int]sample{
		3: {parent: 2, threads: 1, resident: 100, forked: true, waiting: true},
		5: {parent: 4, threads: 1, resident: 100, forked: true},
	}, true)
	if waiting, orphan := trees[2], trees[4]; waiting.resident != 0 || waiting.threads != 1 || orphan.resident != 100 {
		t.Errorf("got %+v and %+v", waiting, orphan)
	}
}
