//go:build linux

package tree

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// Long names cost a command little, and its observer, which no limit holds, a lot.
func TestLongNamesAreBounded(t *testing.T) {
	top := t.TempDir()
	dir := top + strings.Repeat("/"+strings.Repeat("\x01", 250), 7)
	deep := dir + strings.Repeat("/"+strings.Repeat("d", 250), 2)
	w := NewWatcher(OpenDir, []string{top})
	defer w.Close()
	o := w.Observe(top)
	testenv.Check(t, os.MkdirAll(deep, 0o755))
	_ = os.WriteFile(deep+"/f", nil, 0o644)
	if changes, _ := o.Changes(true); len(o.files) > 0 || !changes.Incomplete {
		t.Errorf("it keeps %d files of a directory with too long a name", len(o.files))
	}

	const rounds = 16
	total := 0
	for round := range rounds {
		for n := range 60 {
			_ = os.WriteFile(fmt.Sprint(dir, "/", n), make([]byte, round), 0o644)
		}
		changes, changed := o.Changes(true)
		event, _ := json.Marshal(changes)
		total += len(event)
		if !changed || !changes.Incomplete || len(event) > maxListed+100 || len(changes.Added)+len(changes.Modified) == 0 {
			t.Fatalf("event %d has %d bytes", round, len(event))
		}
	}
	if total > maxAllowance+rounds*refill {
		t.Errorf("the events come to %d bytes", total)
	}

	fd, _ := OpenDir(dir)
	walk := walker{names: maxNames - 10*len(dir)}
	walk.walk(fd, dir, 0)
	if !walk.overflow || walk.entries > 10 {
		t.Errorf("the walk went on for %d entries", walk.entries)
	}
}
