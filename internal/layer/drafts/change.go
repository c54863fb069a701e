package drafts

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/result"
)

// LongestPath bounds a path beneath a grant. A directory that holds longer ones is one change, with an Obstacle.
const LongestPath = 4096

// Change is a path at which the draft differs both from the host's files and from what they were.
type Change struct {
	Layer int    // in [Draft.Layers]
	Rel   string // beneath the grant; "." for the grant itself
	Path  string // on the host
	Kind  result.ChangeKind
	Old   State // what the host has now
	New   State // what the draft has

	// Conflict says how the host has changed the path too, as in "the host changed it". It is "" if it has not.
	Conflict string
	// Obstacle says why the change cannot be applied in any case. What lies beneath it is not listed.
	Obstacle string
}

// State describes a file without following it. Its zero value is no file.
type State struct {
	Exists       bool
	Mode         fs.FileMode // with the type
	Size         int64
	Inode, Links uint64
	Mtime, Ctime int64  // in nanoseconds
	Target       string // of a symbolic link
}

// IsDir says whether there is a directory.
func (s State) IsDir() bool { return s.Exists && s.Mode.IsDir() }

// IsRegular says whether there is a regular file.
func (s State) IsRegular() bool { return s.Exists && s.Mode.IsRegular() }

// IsLink says whether there is a symbolic link.
func (s State) IsLink() bool { return s.Exists && s.Mode&fs.ModeSymlink != 0 }

// Listed leaves out of [Draft.Scan]'s changes the added and deleted directories that those beneath them imply, and
// sorts the rest by path.
func Listed(changes []Change) []Change {
	listed := make([]Change, 0, len(changes))
	for i, c := range changes {
		implied := c.Kind != result.Modified && i+1 < len(changes) && path.Dir(changes[i+1].Path) == c.Path
		if !implied {
			listed = append(listed, c)
		}
	}
	slices.SortFunc(listed, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return listed
}

// Changes tells how the grants in the draft differ from the host's, sorted by path. It may be called while a sandbox runs.
func (d *Draft) Changes() ([]result.Change, error) {
	changes, err := d.Scan()
	return brief(changes), err
}

func brief(changes []Change) []result.Change {
	all := make([]result.Change, 0, len(changes))
	for _, c := range Listed(changes) {
		all = append(all, result.Change{Path: c.Path, Kind: c.Kind})
	}
	return all
}
