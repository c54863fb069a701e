package policy

import (
	"path/filepath"
	"slices"
	"strings"
)

type access int

const (
	noAccess access = iota
	readAccess
	writeAccess
)

// grants maps clean paths to what may be done at and beneath them.
type grants map[string]access

func newGrants(read, write []string) grants {
	g := grants{}
	for _, path := range read {
		g[path] = readAccess
	}
	for _, path := range write {
		g[path] = writeAccess
	}
	return g
}

// at returns the deepest grant at or above path.
func (g grants) at(path string) (a access, root string) {
	for g[path] == noAccess && path != filepath.Dir(path) {
		path = filepath.Dir(path)
	}
	return g[path], path
}

// narrowFiles gives each path the lesser of the two accesses. Access changes only at a path that one
// of the policies names, so those are the only paths to decide.
func narrowFiles(n *notes, ceiling, run Files) Files {
	out := Files{Read: ceiling.Read, Write: ceiling.Write, Hide: union(ceiling.Hide, run.Hide), Home: narrowHome(n, ceiling, run)}
	if run.Read == nil && run.Write == nil {
		return out
	}
	ceilingRead, ceilingWrite := cleanPaths(ceiling.Read), cleanPaths(ceiling.Write)
	b := fileBounds{
		allowed: newGrants(ceilingRead, ceilingWrite),
		hidden:  newGrants(cleanPaths(ceiling.Hide), nil),
	}
	read, write := ceilingRead, ceilingWrite
	if run.Read != nil {
		read = b.admit(n, "files.read", run.Read, readAccess)
	}
	if run.Write != nil {
		write = b.admit(n, "files.write", run.Write, writeAccess)
	}
	asked := newGrants(read, write)
	b.guardGit(n, asked, write)

	effective := func(path string) access {
		a, _ := asked.at(path)
		c, _ := b.allowed.at(path)
		return min(a, c)
	}
	var paths orderedSet
	paths.add(slices.Concat(read, write, ceilingRead, ceilingWrite)...)
	out.Read, out.Write = []string{}, []string{}
	for _, path := range paths.list {
		a, parent := effective(path), filepath.Dir(path)
		switch {
		case asked[path] == noAccess && parent != path && a == effective(parent):
			// The run does not name this path, and nothing changes at it.
		case a == readAccess:
			out.Read = append(out.Read, path)
		case a == writeAccess:
			out.Write = append(out.Write, path)
		}
	}
	return out
}

// narrowHome counts the kept home as a writable path. A run that names a wrong one gets none, and not the
// ceiling's, which may hold the homes of others.
func narrowHome(n *notes, ceiling, run Files) string {
	switch {
	case run.Home == "" && run.Write == nil:
		return ceiling.Home
	case run.Home == "":
		return ""
	}
	home := filepath.Clean(run.Home)
	if a, _ := newGrants(nil, cleanPaths([]string{ceiling.Home})).at(home); a == noAccess {
		n.add("files.home: %s is neither the ceiling's kept home nor beneath it; dropped", home)
		return ""
	}
	return home
}

// fileBounds are the paths of a ceiling.
type fileBounds struct{ allowed, hidden grants }

// admit returns the paths of one list that can take part, and notes those that ask for too much.
func (b fileBounds) admit(n *notes, field string, paths []string, want access) []string {
	var out []string
	for _, path := range cleanPaths(paths) {
		hidden, _ := b.hidden.at(path)
		switch have, _ := b.allowed.at(path); {
		case b.allowed[path] >= want:
		case !filepath.IsAbs(path):
			n.add("%s: %q is not an absolute path; dropped", field, path)
			continue
		case hidden != noAccess:
			n.add("%s: %s is hidden by the ceiling; dropped", field, path)
			continue
		case have >= want:
		case b.grantsBeneath(path):
			n.add("%s: %s is beyond the ceiling; cut down to the ceiling's grants", field, path)
		case have == readAccess:
			n.add("%s: %s is read-only in the ceiling; granted read-only", field, path)
		default:
			n.add("%s: %s is beyond the ceiling; dropped", field, path)
		}
		out = append(out, path)
	}
	return out
}

func (b fileBounds) grantsBeneath(dir string) bool {
	prefix := strings.TrimSuffix(dir, "/") + "/"
	for path := range b.allowed {
		if path != dir && strings.HasPrefix(path, prefix) {
			return true
		}
	}
	return false
}

// guardGit keeps a run from naming a git directory, or a part of one, as writable. A sandbox keeps
// hooks and config read-only unless they are granted by name, so only the ceiling may name them.
func (b fileBounds) guardGit(n *notes, asked grants, write []string) {
	var named []string
	for _, path := range write {
		have, root := b.allowed.at(path)
		if have == writeAccess && path != root && asked[path] == writeAccess &&
			(filepath.Base(root) == ".git" || strings.Contains("/"+path[len(root):]+"/", "/.git/")) {
			delete(asked, path)
			named = append(named, path)
		}
	}
	for _, path := range named {
		if a, _ := asked.at(path); a == noAccess {
			asked[path] = readAccess
		}
		n.add("files.write: %s is in a git directory, which only the ceiling may grant by name", path)
	}
}

func cleanPaths(paths []string) []string {
	out := make([]string, len(paths))
	for i, path := range paths {
		if path != "" { // Clean would turn it into "."
			out[i] = filepath.Clean(path)
		}
	}
	return out
}
