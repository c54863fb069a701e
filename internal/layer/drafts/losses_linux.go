package drafts

import (
	"io"

	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/plan/survey/gitindex"
)

const deletedInRun = "the host seems to have deleted it while a run was using the draft"

// losses finds the files that the host deleted while the last run changed them. They look like new ones, and no run
// lists the host's files first. But overlayfs marks its copies, and git's index says what a repository had.
type losses struct {
	suspects map[string]bool // new files in directories that the host changed; true for a copy that the run wrote in
	deletes  bool            // the run deleted a file, so a copy may be that one under a new name
}

// note is for each path that the last run was the first to change.
func (l *losses) note(p place, draft side, start int64) {
	l.deletes = l.deletes || p.old.IsRegular() && !p.new.Exists
	if p.old.Exists || !p.new.IsRegular() || !p.stirred || p.hidden {
		return
	}
	if l.suspects == nil {
		l.suspects = map[string]bool{}
	}
	l.suspects[p.rel] = draft.Mtime > start && draft.Links == 1 && draft.isCopy()
}

func (s side) isCopy() bool {
	file, err := s.open()
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	return layer.IsCopy(int(file.Fd()))
}

// markLosses makes conflicts of those of a layer's changes that are losses.
func (w *walk) markLosses(changes []Change) {
	if len(w.losses.suspects) == 0 {
		return
	}
	tracked := w.trackedSuspects()
	for i, c := range changes {
		if tracked[c.Rel] || w.losses.suspects[c.Rel] && !w.losses.deletes {
			changes[i].Conflict = deletedInRun
			w.next[key{w.layer, c.Rel}] = base{flags: unknown | whole}
		}
	}
}

// trackedSuspects gives those that git's index had when the run began.
func (w *walk) trackedSuspects() map[string]bool {
	index := w.indexes[w.layer]
	if index == nil {
		return nil
	}
	text, _ := io.ReadAll(io.NewSectionReader(index, 0, largestIndex))
	for _, idSize := range []int{gitindex.SHA1, gitindex.SHA256} {
		tracked := map[string]bool{}
		err := gitindex.Read(string(text), idSize, func(entry gitindex.Entry) {
			if _, suspect := w.losses.suspects[string(entry.Name)]; suspect && !entry.Skipped {
				tracked[string(entry.Name)] = true
			}
		})
		if err == nil {
			return tracked
		}
	}
	return nil
}
