//go:build linux

package namespaces

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestSwapMap(t *testing.T) {
	for _, c := range []struct {
		own  string
		a, b int64
		want string
	}{
		{"0 0 4294967295\n", 0, 65534, "0 65534 1\n65534 0 1\n1 1 65533\n65535 65535 4294901760\n"},
		{"0 0 10\n", 4, 4, "4 4 1\n0 0 4\n5 5 5\n"},
		{"         0       1000          1\n         1     100000      65536\n", 65536, 0, "65536 0 1\n0 65536 1\n1 1 65535\n"},
	} {
		if got := swapMap(c.own, c.a, c.b); got != c.want {
			t.Errorf("swapMap(%q, %d, %d) = %q, want %q", c.own, c.a, c.b, got, c.want)
		}
	}
}

// The kernel refuses a map with an empty range, with an id twice on either side, or with a range that spans
// two of the writer's own.
func TestSwapMapSwapsTwoAndKeepsTheRest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var own string
		var ids []int64
		rangeOf := map[int64]int{}
		for i, first := 0, random.Int64N(3); i == 0 || i < 4 && random.IntN(2) == 0; i++ {
			count := 1 + random.Int64N(5)
			own += fmt.Sprintln(first, 1000+first, count)
			for id := first; id < first+count; id++ {
				ids, rangeOf[id] = append(ids, id), i
			}
			first += count + random.Int64N(3)
		}
		a, b := ids[random.IntN(len(ids))], ids[random.IntN(len(ids))]
		text, mapped, entries := swapMap(own, a, b), map[int64]int64{}, 0
		for line := range strings.Lines(text) {
			var from, to, count int64
			if _, err := fmt.Sscan(line, &from, &to, &count); err != nil || count < 1 || rangeOf[to] != rangeOf[to+count-1] {
				t.Fatalf("swapMap(%q, %d, %d) has the line %q", own, a, b, line)
			}
			for i := range count {
				mapped[from+i] = to + i
				entries++
			}
		}
		for _, id := range ids {
			want, swapped := map[int64]int64{a: b, b: a}[id]
			if !swapped {
				want = id
			}
			if got, ok := mapped[id]; !ok || got != want || entries != len(ids) {
				t.Fatalf("swapMap(%q, %d, %d) = %q, which is wrong for %d", own, a, b, text, id)
			}
		}
	}
}
