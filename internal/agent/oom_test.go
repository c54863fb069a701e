//go:build linux

package agent

import (
	"strconv"
	"strings"
	"testing"
)

func TestOnlyTheCommandThatRanOutOfMemoryIsBlamed(t *testing.T) {
	// In a history, "a" starts a command, "a=1" ends it with that code, and "kill" is one by the kernel.
	for _, c := range []struct{ name, history, blamed string }{
		{"alone", "a kill a=137", "a"},
		{"alone, and its child was killed", "a kill a=2", "a"},
		{"alone at the time", "a kill b b=1 a=2", "a"},
		{"it got over it", "a kill a=0", ""},
		{"before its start", "kill a a=137", ""},
		{"a bystander fails later", "a b kill b=137 a=1", "b"},
		{"a bystander fails sooner", "a b kill a=1 b=137", "b"},
		{"a bystander is killed later", "a b kill b=137 a=137", "b"},
		{"a bystander of one that got over it", "a b kill b=0 a=1", ""},
		{"both", "a b kill kill b=137 a=137", "ba"},
	} {
		kills, blamed := 0, ""
		ledger, accounts := oomLedger{count: func() int { return kills }}, map[string]*oomAccount{}
		for event := range strings.FieldsSeq(c.history) {
			name, status, ends := strings.Cut(event, "=")
			code, _ := strconv.Atoi(status)
			switch {
			case event == "kill":
				kills++
			case !ends:
				accounts[name] = ledger.open()
			case ledger.close(accounts[name], code):
				blamed += name
			}
		}
		if blamed != c.blamed {
			t.Errorf("%s: blamed %q, want %q", c.name, blamed, c.blamed)
		}
	}
}
