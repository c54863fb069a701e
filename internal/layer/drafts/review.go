package drafts

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// History is when a draft was used.
type History struct {
	Created, Used time.Time
	Running       bool // a sandbox has it now
	Crashed       bool // the machine went down during a run, whose last writes may not have reached the disk
}

// History tells that of the draft.
func (d *Draft) History() History {
	d.mu.Lock()
	defer d.mu.Unlock()
	return History{Created: d.manifest.Created, Used: time.Unix(0, d.holder.start).UTC(), Running: d.holder.running, Crashed: d.holder.crashed}
}

// Beneath gives the changes at and beneath any of paths, or all if there are none. A path that has none is an error.
func (d *Draft) Beneath(changes []Change, paths []string) ([]Change, error) {
	if len(paths) == 0 {
		return changes, nil
	}
	chosen := make([]bool, len(changes))
	for _, typed := range paths {
		name, err := filepath.Abs(typed)
		if err != nil {
			return nil, err
		}
		// The last name may be a changed link, and is followed only if it is not.
		parent := filepath.Join(RealName(filepath.Dir(name)), filepath.Base(name))
		found := slices.ContainsFunc([]string{name, parent, RealName(name)}, func(top string) (found bool) {
			for i, c := range changes {
				if plan.Within(c.Path, top) {
					chosen[i], found = true, true
				}
			}
			return found
		})
		if !found || typed == "" {
			return nil, advice.Remarkf("", "draft %s changes nothing at %q", d.Name, typed).With(advice.Do("`hutch draft diff --stat " + d.Name + "` lists what it does change"))
		}
	}
	var some []Change
	for i, c := range changes {
		if chosen[i] {
			some = append(some, c)
		}
	}
	return some, nil
}

// RealName follows the links in an absolute name, as far as the host has it.
func RealName(name string) string {
	if real, err := filepath.EvalSymlinks(name); err == nil {
		return real
	} else if name == filepath.Dir(name) {
		return name
	}
	return filepath.Join(RealName(filepath.Dir(name)), filepath.Base(name))
}
