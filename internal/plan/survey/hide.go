package survey

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/config/glob"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// Hidden makes an entry of files.hide independent of the working directory. A name that exists as typed is a
// path, and any other must be a pattern.
func Hidden(typed string) (entry string, isPattern bool, err error) {
	name, missing := Absolute(typed)
	if missing == nil {
		_, missing = os.Stat(name)
	}
	if missing == nil || !glob.Is(typed) && !strings.HasPrefix(typed, "!") {
		return name, false, missing
	}
	if _, err := glob.Parse(typed); err != nil || glob.Floats(typed) {
		return typed, true, err
	}
	dir, rest := glob.Split(typed)
	dir, err = Absolute(dir)
	return glob.Join(dir, rest), true, err
}

func hideError(entry string, err error) error {
	return fmt.Errorf("cannot hide %s: %w", entry, withoutPath(err))
}

// hiding is the part of files.hide that is matched anew for each run.
type hiding struct {
	patterns  []string
	ambiguous []string // paths that exist, and are spelt like patterns

	matches []plan.Path
	notes   []advice.Remark
}

// resolveHidden sorts files.hide into paths and patterns.
func (g *Grants) resolveHidden() error {
	list := slices.Clone(g.Real.Files.Hide)
	for i, typed := range list {
		entry, isPattern, err := Hidden(typed)
		var file plan.Path
		if err == nil && !isPattern {
			file, err = Resolve(entry)
		}
		switch {
		case err != nil:
			return hideError(cmp.Or(entry, typed), err)
		case isPattern:
			list[i], g.hiding.patterns = entry, append(g.hiding.patterns, entry)
			continue
		case glob.Is(entry):
			g.hiding.ambiguous = append(g.hiding.ambiguous, entry)
		}
		list[i], g.found = file.Name, append(g.found, file)
	}
	g.Real.Files.Hide = list
	return nil
}

// Prepare does what each run needs before [Grants.Facts]: it makes the kept home, and finds what the patterns match.
func (g *Grants) Prepare(ctx context.Context, system plan.Facts) error {
	if err := g.makeHome(); err != nil || len(g.hiding.patterns)+len(g.hiding.ambiguous) == 0 {
		return err
	}
	s := search{ctx: ctx, ceiling: g.ceiling, route: g.route, granted: slices.Concat(g.paths(g.Real.Files.Read), g.paths(g.Real.Files.Write))}
	if home := g.keptHome(); home.Name != "" {
		s.granted = append(s.granted, home)
	}
	s.granted = slices.DeleteFunc(s.granted, func(grant plan.Path) bool { return plan.Within(grant.Name, "/proc") })
	s.hidden = g.paths(g.Real.Files.Hide)
	for _, text := range g.hiding.patterns {
		s.add(text, "")
	}
	for _, name := range g.hiding.ambiguous {
		g.distrust(&s, name)
	}
	if err := s.run(system.System); err != nil {
		return err
	}
	g.hiding.matches, g.hiding.notes = s.matches, s.describe()
	return g.CheckHome()
}

// distrust keeps a guest from switching a pattern off by making a file of that very name. Where a guest can
// write, a name with * or ? is hidden, and is read as a pattern too. Brackets alone are common in real names, as
// in app/[id].
func (g *Grants) distrust(s *search, name string) {
	var dir, rest string
	for at := name; at != filepath.Dir(at); at = filepath.Dir(at) {
		parent, err := Resolve(filepath.Dir(at))
		if err == nil && glob.Is(filepath.Base(at)) && g.guestsWrite(parent.Name) {
			dir, rest = filepath.Dir(at), strings.TrimLeft(filepath.ToSlash(name[len(filepath.Dir(at)):]), "/")
		}
	}
	switch {
	case !strings.ContainsAny(rest, "*?"):
		s.note("%s exists, so it is hidden as a name and not read as a pattern", name)
	case glob.Floats(rest):
		s.add(rest, name)
	default:
		s.add(glob.Join(dir, rest), name)
	}
}

// guestsWrite says whether any run under the ceiling may have written in dir.
func (g *Grants) guestsWrite(dir string) bool {
	return withinAny(dir, g.operator) || g.home.ceiling != "" && plan.Within(dir, g.home.ceiling)
}

// describe gives a note for each pattern, so that none hides too much or too little in silence.
func (s *search) describe() []advice.Remark {
	for _, r := range s.rules {
		switch {
		case r.namesake != "":
			s.note("%s exists where a guest could have made it, so it is also read as the pattern %s, which hides %s", r.namesake, r.text, some(r.hid))
		case r.searched || r.Dir == "":
			s.note("the pattern %s hides %s", r.text, some(r.hid))
		default:
			s.note("the pattern %s hides nothing, since %s is missing or not granted; one that starts with **/ matches in every grant", r.text, filepath.Clean(r.Dir))
		}
		if len(r.bundles) > 0 {
			s.note("the pattern %s leaves lists of public certificate authorities, which TLS needs, in %s", r.text, some(r.bundles))
		}
		if len(r.links) > 0 {
			s.note("the pattern %s leaves symbolic links that lead nowhere, out of the grants or to a directory around them, in %s", r.text, some(r.links))
		}
	}
	if len(s.closed) > 0 {
		s.note("hutch cannot search some directories for patterns, so it hides the whole of %s", some(s.closed))
	}
	return s.notes
}

func (s *search) note(format string, args ...any) {
	s.notes = append(s.notes, advice.Remark{Layer: plan.Filesystem, Text: fmt.Sprintf(format, args...)})
}

// some counts names, and quotes the first few, which a guest may have chosen.
func some(names []string) string {
	const shown = 3
	switch len(names) {
	case 0:
		return "nothing"
	case 1:
		return fmt.Sprintf("1 path: %.300q", names[0])
	}
	var quoted []string
	for _, name := range names[:min(len(names), shown)] {
		quoted = append(quoted, fmt.Sprintf("%.300q", name))
	}
	if len(names) > shown {
		quoted = append(quoted, "...")
	}
	return fmt.Sprintf("%d paths: %s", len(names), strings.Join(quoted, ", "))
}
