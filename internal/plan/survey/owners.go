//go:build unix

package survey

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// noteOwner records a grant in which the guest may change a directory whose owner or group it lacks. A draft has to
// prepare for those. Root's guest has the ids of the grant, and any other those of the caller.
func (g *guardian) noteOwner(grant plan.Path, dir *unix.Stat_t) {
	if dir == nil {
		return
	}
	uid, gid := g.uid, g.gid
	if uid == 0 {
		uid, gid = grant.UID, grant.GID
	}
	owned := int(dir.Uid) == uid
	mixed := owned && int(dir.Gid) != gid || !owned && dir.Mode&(unix.S_IWGRP|unix.S_IWOTH) != 0
	if mixed && !slices.Contains(g.facts.MixedOwners, grant.Name) {
		g.facts.MixedOwners = append(g.facts.MixedOwners, grant.Name)
	}
}

// noteOwnerOf is noteOwner for a directory that the search does not enter.
func (g *guardian) noteOwnerOf(grant plan.Path, dir string) {
	var stat unix.Stat_t
	if unix.Lstat(dir, &stat) == nil {
		g.noteOwner(grant, &stat)
	}
}
