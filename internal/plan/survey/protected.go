//go:build unix

package survey

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/config/glob"
	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/policy"
)

// Protected tells which of the host's paths a guest may not change, for code that writes on a guest's behalf.
// Unlike a sandbox's mounts, it also covers names that do not exist yet.
type Protected struct {
	access   map[string]plan.Kind // the deepest decides, but nothing lifts Hide
	holders  map[string]bool      // the directories and links on the way to a protected name
	patterns []*glob.Pattern      // each Dir is a real name
	tops     []string             // where a floating pattern starts
}

// Protect surveys the host as it is now. files has real names, of which some may have gone. It searches only on the way
// to names, which are those that will be asked about and the [Landmarks] of earlier surveys.
func Protect(ctx context.Context, files policy.Files, names []string) (*Protected, error) {
	p := &Protected{access: map[string]plan.Kind{}, holders: map[string]bool{}, tops: slices.Concat(files.Read, files.Write)}
	present := policy.Files{Read: existing(files.Read), Write: existing(files.Write)}
	for _, entry := range files.Hide {
		if p.addPattern(entry) || exists(entry) {
			present.Hide = append(present.Hide, entry)
		} else {
			p.mark(plan.Hide, plan.Path{Name: entry})
		}
	}
	g, err := ResolveGrants(policy.Policy{Files: present})
	if err == nil {
		g.route = routeTo(names)
		err = g.Prepare(ctx, plan.Facts{})
	}
	if err != nil {
		return nil, err
	}
	facts := plan.Facts{Home: home()}
	g.addPaths(&facts)
	hideLogins(&facts)
	guardRepositories(&facts, g.operator, g.route)
	guardCache(&facts)
	if name, err := layer.Store(); err == nil {
		if store, err := Resolve(name); err == nil {
			facts.Hide = append(facts.Hide, store)
		}
	}
	for _, dir := range facts.GitDirs { // a mount cannot guard them while they are missing
		facts.Guards = append(facts.Guards, plan.Path{Name: dir + "/hooks"}, plan.Path{Name: dir + "/config"}, plan.Path{Name: dir + "/commondir"})
	}
	for _, name := range files.Read {
		facts.Read = append(facts.Read, plan.Path{Name: name})
	}
	p.mark(plan.Write, facts.Write...)
	p.mark(plan.Guard, facts.Guards...)
	p.mark(plan.Read, facts.Read...)
	p.mark(plan.Hide, facts.Hide...)
	return p, nil
}

func existing(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !exists(name) })
}

// addPattern says whether an entry of files.hide is a pattern. It follows [Grants.distrust].
func (p *Protected) addPattern(entry string) bool {
	if !glob.Is(entry) || exists(entry) && !strings.ContainsAny(entry, "*?") {
		return false
	}
	pattern, err := glob.Parse(entry)
	if err != nil {
		return false
	}
	if pattern.Dir != "" {
		pattern.Dir = realAsFarAsItGoes(filepath.Clean(pattern.Dir))
	}
	p.patterns = append(p.patterns, pattern)
	return true
}

func realAsFarAsItGoes(name string) string {
	if file, err := Resolve(name); err == nil {
		return file.Name
	} else if name == filepath.Dir(name) {
		return name
	}
	return filepath.Join(realAsFarAsItGoes(filepath.Dir(name)), filepath.Base(name))
}

func (p *Protected) mark(kind plan.Kind, files ...plan.Path) {
	for _, file := range files {
		p.access[file.Name] = max(p.access[file.Name], kind)
		if p.access[file.Name] == plan.Write {
			continue
		}
		p.hold(filepath.Dir(file.Name))
		for _, link := range file.Via {
			p.hold(link.Name)
		}
	}
}

func (p *Protected) hold(name string) {
	for ; !p.holders[name]; name = filepath.Dir(name) {
		p.holders[name] = true
	}
}

// Holds says whether name is a directory or a link on the way to a protected path, and so must stay in place.
func (p *Protected) Holds(name string) bool { return p.holders[name] }

// Access gives [plan.Write] for a name that a guest may change, and otherwise the kind of mount that would stop it.
// Where the host lacks the file, content may name a regular file that has what is meant for it.
func (p *Protected) Access(name string, isDir bool, content string) plan.Kind {
	deepest := plan.None
	for at := name; at != ""; at = at[:max(strings.LastIndexByte(at, '/'), 0)] {
		if kind := p.access[at]; deepest == plan.None || kind == plan.Hide {
			deepest = kind
		}
	}
	switch matched := p.match(name, isDir); {
	case matched == "":
		return deepest
	case matched == name && (listsAuthorities(name) || !exists(name) && listsAuthorities(content)):
		return deepest
	}
	return plan.Hide
}

// Hides says whether name is hidden, by name or by a pattern.
func (p *Protected) Hides(name string, isDir bool) bool {
	return p.Access(name, isDir, "") == plan.Hide
}

// match gives the outermost name, at or above name, that a pattern matches, or "".
func (p *Protected) match(name string, isDir bool) (outermost string) {
	if len(p.patterns) == 0 {
		return ""
	}
	top := name
	for _, grant := range p.tops {
		if plan.Within(top, grant) {
			top = grant
		}
	}
	for _, pattern := range p.patterns {
		at, state := pattern.Dir, pattern.Start()
		if at == "" {
			at = filepath.Dir(top)
		}
		if !plan.Within(name, at) {
			continue
		}
		for end := len(strings.TrimSuffix(at, "/")); end < len(name) && state != 0; {
			part, _, more := strings.Cut(name[end+1:], "/")
			end += 1 + len(part)
			var matched bool
			state, matched = pattern.Step(state, part, more || isDir)
			grantedDir := pattern.Dir == "" && name[:end] == top && (more || isDir) // it can begin a match, and cannot be one
			if matched && !grantedDir && (outermost == "" || end < len(outermost)) {
				outermost = name[:end]
			}
		}
	}
	return outermost
}
