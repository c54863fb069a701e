package plan

import (
	"slices"
	"strings"
)

// Packaged is what the host's packages keep outside /usr, and a guest may have. It never changes once it
// has been found, so that plans can share it. Each list is sorted by name.
type Packaged struct {
	Files   []Setting
	Dirs    []SettingsDir // each after those that enclose it
	Links   []Link
	Data    []Path   // directories of /var
	Changed []string // public settings that are withheld, since they are not as their package shipped them
}

// Setting is a file of /etc as its package shipped it.
type Setting struct {
	Name       string
	Content    string
	Original   string // the file in /usr that it is a copy of, or a link to
	Large      bool   // it has no Content, and the Original is to be mounted
	Executable bool
	Stamp      Stamp
}

// Stamp tells whether a file is still the one that was read.
type Stamp struct {
	ID            [2]uint64 // device and inode
	Size, Changed int64     // the latter is the inode's time, which a write cannot keep
}

// SettingsDir is a directory that holds settings, or that a program searches for them.
type SettingsDir struct {
	Name string
	// Listable says that no directory beneath it holds anything of the host's own. Landlock cannot let a
	// guest list one directory and not those beneath.
	Listable bool
}

// has says whether name is one of the files, or lies in the data.
func (p *Packaged) has(name string) bool {
	if p == nil {
		return false
	}
	_, found := slices.BinarySearchFunc(p.Files, name, func(s Setting, name string) int { return strings.Compare(s.Name, name) })
	return found || slices.ContainsFunc(p.Data, func(dir Path) bool { return Within(name, dir.Name) })
}

// PackagedParts gives what a back end is to add to the mounts: all that is packaged, apart from what the
// policy hides or grants.
func (s *Shape) PackagedParts() (parts Packaged) {
	if s.Packaged == nil {
		return parts
	}
	decided := func(name string) bool { return s.At(name).Kind != None }
	hidesIn := func(dir string) bool {
		return slices.ContainsFunc(s.Mounts, func(m Mount) bool { return m.Kind == Hide && Within(m.Name, dir) })
	}
	parts.Files = slices.DeleteFunc(slices.Clone(s.Packaged.Files), func(f Setting) bool { return decided(f.Name) || f.Original != "" && s.At(f.Original).Kind >= Mask })
	parts.Dirs = slices.DeleteFunc(slices.Clone(s.Packaged.Dirs), func(d SettingsDir) bool { return decided(d.Name) })
	parts.Links = slices.DeleteFunc(slices.Clone(s.Packaged.Links), func(l Link) bool { return decided(l.Name) })
	parts.Data = slices.DeleteFunc(slices.Clone(s.Packaged.Data), func(d Path) bool { return decided(d.Name) || hidesIn(d.Name) })
	for i, dir := range parts.Dirs {
		parts.Dirs[i].Listable = dir.Listable && !hidesIn(dir.Name)
	}
	return parts
}
