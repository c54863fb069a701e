//go:build linux

package cgroup

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// Sweep removes the groups of hosts that were killed. A live host holds a lock on each of its groups.
func (h *Home) Sweep() { h.sweep("") }

// SweepAfter is [Home.Sweep] for the groups that one process made. It says whether all are gone, which they
// cannot be until the last process in them has died.
func (h *Home) SweepAfter(pid int) bool { return h.sweep(fmt.Sprintf("hutch-%d-", pid)) }

func (h *Home) sweep(prefix string) (clean bool) {
	clean = true
	entries, _ := os.ReadDir(h.dirs[memory])
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), prefix) || !isGroupName(entry.Name()) {
			continue
		}
		g := &Group{home: h, name: entry.Name()}
		if g.lock() == nil {
			g.Remove()
		}
		clean = clean && unix.Access(g.Dir(), unix.F_OK) != nil
	}
	return clean
}
