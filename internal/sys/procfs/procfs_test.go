package procfs

import (
	"strings"
	"testing"
	"time"
)

// afterName is a stat file from its third field on. Each field that is read holds its own number.
const afterName = " S 4 5 6 0 -1 64 0 0 0 0 14 15 16 17 20 0 20 0 22 23 24 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 48 49 50 51 0\n"

var sample = Stat{
	State: 'S', Parent: 4, Group: 5, Session: 6, Forked: true, Threads: 20, CPU: 290 * time.Millisecond, ReapedCPU: 330 * time.Millisecond,
	Started: 22, Virtual: 23, ResidentPages: 24, ArgStart: 48, EnvStart: 50, EnvEnd: 51,
}

func TestStatThatIsCutShort(t *testing.T) {
	before, _, _ := strings.Cut(afterName, " 24 ")
	for _, text := range []string{"", "1 (sh", "1 (sh)", "1 (sh)" + before} {
		if stat, ok := ParseStat(text); ok {
			t.Errorf("%q gave %+v", text, stat)
		}
	}
	if stat, ok := ParseStat("1 (sh)" + before + " 24"); !ok || stat.ResidentPages != 24 || stat.EnvEnd != 0 {
		t.Errorf("without the later fields: %+v, %v", stat, ok)
	}
}

// A process chooses its name, which must not pass for a field.
func FuzzParseStat(f *testing.F) {
	for _, name := range []string{"sh", "", "a b", ") Z 1 1 1 (", "a\n)", "x)" + afterName} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		_, _ = ParseStat(name) // nor may any text make it panic
		if got, ok := ParseStat("1 (" + name + ")" + afterName); !ok || got != sample {
			t.Errorf("got %+v, %v", got, ok)
		}
	})
}
