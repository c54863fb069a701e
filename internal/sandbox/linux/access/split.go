//go:build linux

package access

import (
	"path"
	"slices"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// Splits gives the directories that must be split for a shape's mounts to hold, by their names.
func Splits(shape *plan.Shape) map[string]*Split {
	splits := map[string]*Split{}
	fix := func(file plan.Path, class Class) {
		name := file.Name
		top, beneath := Grant(shape, name), max(class, ReadOnly)
		for ; top != "" && name != top; name, class = path.Dir(name), Pinned {
			dir, base := path.Dir(name), path.Base(name)
			if splits[dir] == nil {
				splits[dir] = &Split{Writable: shape.At(dir).Kind == plan.Write, Fixed: map[string]Fixed{}}
			}
			before := splits[dir].Fixed[base]
			splits[dir].Fixed[base] = Fixed{max(before.Class, class), max(before.Beneath, beneath), before.IsFile || class == Hidden && file.Type != plan.Dir}
		}
	}
	for _, m := range shape.Mounts {
		switch {
		case m.Kind == plan.Hide, m.Kind == plan.Mask && m.Type != plan.Socket:
			fix(m.Path, Hidden)
		case m.Kind == plan.Guard, m.Kind == plan.Read:
			fix(m.Path, ReadOnly)
		}
		for _, pin := range m.Pins {
			fix(pin, Pinned)
		}
	}
	return splits
}

// Grant gives the outermost writable grant that name lies beneath, or "".
func Grant(shape *plan.Shape, name string) string {
	i := slices.IndexFunc(shape.Mounts, func(m plan.Mount) bool { return m.Kind == plan.Write && m.Name != name && plan.Within(name, m.Name) })
	if i < 0 {
		return ""
	}
	return shape.Mounts[i].Name
}
