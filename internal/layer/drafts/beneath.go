package drafts

import (
	"path"
	"path/filepath"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// Beneath gives the changes at and beneath any of paths, or all if there are none. A path that has none is an error.
func (d *Draft) Beneath(changes []Change, paths []string) (some []Change, err error) {
	if len(paths) == 0 {
		return changes, nil
	}
	covers := map[string]bool{} // the paths of changes, and the directories above them
	for _, c := range changes {
		for at := c.Path; !covers[at]; at = path.Dir(at) {
			covers[at] = true
		}
	}
	named := map[string]bool{}
	for _, typed := range paths {
		name, err := filepath.Abs(typed)
		if err != nil {
			return nil, err
		}
		// A link may itself be what has changed, so each is followed only if that is needed.
		if !covers[name] {
			name = filepath.Join(RealName(filepath.Dir(name)), filepath.Base(name))
		}
		if !covers[name] {
			name = RealName(name)
		}
		if !covers[name] || typed == "" { // an unset variable must not stand for the working directory
			return nil, advice.Remarkf("", "draft %s changes nothing at %q", d.Name, typed).With(advice.Do("`hutch draft diff --stat " + d.Name + "` lists what it does change"))
		}
		named[name] = true
	}
	for _, c := range changes {
		at := c.Path
		for !named[at] && at != "/" {
			at = path.Dir(at)
		}
		if named[at] {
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
