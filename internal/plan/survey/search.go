package survey

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/config/glob"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// A search that passes one of these refuses its run.
const (
	maxSearched = 200_000 // directories
	maxMatches  = 1000    // each costs a mount
)

// search finds what patterns match in the grants. It follows no link to a directory.
type search struct {
	ctx     context.Context
	granted []plan.Path
	ceiling []string    // the grants before they were narrowed
	hidden  []plan.Path // by name, so there is no need to look in them
	rules   []*rule
	route   route

	searched int
	matches  []plan.Path
	closed   []string // directories that could not be searched
	notes    []advice.Remark
}

// rule is a pattern, with what it has found.
type rule struct {
	*glob.Pattern
	text     string
	namesake string      // the existing path that was read as this pattern, if any
	via      []plan.Link // on the way to its Dir

	searched            bool
	hid, bundles, links []string
}

// cursor is a rule's place in a directory.
type cursor struct {
	*rule
	state glob.State
}

// add passes over text that is no pattern, as only a namesake's can be.
func (s *search) add(text, namesake string) {
	pattern, err := glob.Parse(text)
	if err == nil && !slices.ContainsFunc(s.rules, func(r *rule) bool { return r.text == text }) {
		s.rules = append(s.rules, &rule{Pattern: pattern, text: text, namesake: namesake})
	}
}

// run searches each directory once for all the patterns that start there. A pattern that names a directory of the
// system's applies there too, as a path would.
func (s *search) run(system []plan.Path) error {
	starts := map[string][]cursor{}
	granted, visible := outermost(s.granted), outermost(slices.Concat(s.granted, system))
	for _, r := range s.rules {
		begin := s.float
		roots := granted
		if r.Dir != "" {
			begin, roots = s.anchor, visible
		}
		if err := begin(r, roots, starts); err != nil {
			return err
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(starts)) {
		if err := s.walk(dir, starts[dir]); err != nil {
			return err
		}
	}
	return nil
}

func outermost(paths []plan.Path) (list []plan.Path) {
	for _, file := range slices.SortedFunc(slices.Values(paths), func(a, b plan.Path) int { return strings.Compare(a.Name, b.Name) }) {
		if !slices.ContainsFunc(list, func(outer plan.Path) bool { return plan.Within(file.Name, outer.Name) }) {
			list = append(list, file)
		}
	}
	return list
}

// float starts a rule in each grant. It begins at the ceiling's, so that a run cannot get beneath a match by asking for less.
func (s *search) float(r *rule, roots []plan.Path, starts map[string][]cursor) error {
	for _, root := range roots {
		top := root.Name
		for _, name := range s.ceiling {
			if plan.Within(top, name) {
				top = name
			}
		}
		// The name of a granted directory can begin a match, and cannot be one. A granted file's can.
		state, matched := r.Step(r.Start(), filepath.Base(top), false)
		if matched && top == root.Name && root.Type != plan.Dir {
			if err := s.hide(r, top); err != nil {
				return err
			}
		}
		if err := s.descend(cursor{r, state}, top, root, starts); err != nil {
			return err
		}
	}
	for _, grant := range s.granted { // a file that was granted by way of a link
		if grant.Type == plan.Dir || len(grant.Via) == 0 {
			continue
		}
		link := grant.Via[len(grant.Via)-1].Name
		if _, matched := r.Step(r.Start(), filepath.Base(link), false); matched && !beneath(link, roots) {
			if err := s.hide(r, link); err != nil {
				return err
			}
		}
	}
	return nil
}

// anchor starts a rule where its directory and the roots overlap.
func (s *search) anchor(r *rule, roots []plan.Path, starts map[string][]cursor) error {
	dir, err := Resolve(filepath.FromSlash(r.Dir))
	if gone(err) {
		return nil
	} else if err != nil {
		return hideError(r.text, err)
	}
	r.via = dir.Via
	if beneath(dir.Name, roots) {
		roots = []plan.Path{dir}
	}
	for _, root := range roots {
		if !plan.Within(root.Name, dir.Name) {
			continue
		}
		if err := s.descend(cursor{r, r.Start()}, dir.Name, root, starts); err != nil {
			return err
		}
	}
	return nil
}

// descend takes a cursor from dir down to root, without reading the directories between.
func (s *search) descend(c cursor, dir string, root plan.Path, starts map[string][]cursor) error {
	c.searched = true
	for name := range strings.FieldsFuncSeq(root.Name[len(dir):], func(c rune) bool { return c == filepath.Separator }) {
		dir = filepath.Join(dir, name)
		var matched bool
		if c.state, matched = c.Step(c.state, name, dir != root.Name || root.Type == plan.Dir); matched {
			return s.hide(c.rule, dir)
		}
	}
	if c.state != 0 && root.Type == plan.Dir {
		starts[dir] = append(starts[dir], c)
	}
	return nil
}

func (s *search) walk(dir string, cursors []cursor) error {
	if s.searched++; s.searched > maxSearched {
		return advice.Remarkf(plan.Filesystem, "cannot hide %s: that means searching more than %d directories", cursors[0].text, maxSearched).
			With(advice.Do("grant less, or start the pattern at a directory"))
	}
	if err := s.ctx.Err(); err != nil || beneath(dir, s.hidden) {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return s.unreadable(dir, err)
	}
	var inside []cursor
	for _, entry := range entries {
		inside = inside[:0]
		hidden := false
		for _, c := range cursors {
			state, matched := c.Step(c.state, entry.Name(), entry.IsDir() || entry.Type() == fs.ModeSymlink)
			if matched {
				hidden = true
				if err := s.hide(c.rule, filepath.Join(dir, entry.Name())); err != nil {
					return err
				}
			} else if state != 0 {
				inside = append(inside, cursor{c.rule, state})
			}
		}
		if entry.IsDir() && !hidden && len(inside) > 0 && s.route.enters(dir, entry.Name()) {
			if err := s.walk(filepath.Join(dir, entry.Name()), inside); err != nil {
				return err
			}
		}
	}
	return nil
}

// hide deals with a match. A link stands for its target, as it does when it is hidden by name. But a guest may have
// made it, so it can take away neither the system nor a whole grant.
func (s *search) hide(r *rule, name string) error {
	file, err := Resolve(name)
	info, statErr := os.Lstat(name)
	switch {
	case statErr != nil:
		return s.unreadable(filepath.Dir(name), statErr)
	case info.Mode().Type() == fs.ModeSymlink && (err != nil || !s.mayFollow(name, file)):
		r.links = append(r.links, name)
		return nil
	case err != nil:
		return s.unreadable(filepath.Dir(name), err)
	case listsAuthorities(file.Name):
		r.bundles = append(r.bundles, name)
		return nil
	}
	file.Via = slices.Concat(r.via, file.Via)
	r.hid = append(r.hid, name)
	return s.keep(file, r.text)
}

func (s *search) mayFollow(link string, target plan.Path) bool {
	holdsGrant := slices.ContainsFunc(outermost(s.granted), func(grant plan.Path) bool { return plan.Within(grant.Name, target.Name) })
	return beneath(target.Name, s.granted) && (target.Type != plan.Dir || !holdsGrant && !plan.Within(link, target.Name))
}

// unreadable hides a directory that cannot be searched, if a guest could still get into it: by a name that it
// knows, or by changing the mode of what is its own.
func (s *search) unreadable(name string, cause error) error {
	if gone(cause) {
		return nil
	}
	dir, err := Resolve(name)
	switch {
	case !errors.Is(cause, fs.ErrPermission):
		return fmt.Errorf("cannot search %.300q for what to hide: %w; remove it, or hide a directory above it by name", name, withoutPath(cause))
	case err != nil && name != filepath.Dir(name):
		return s.unreadable(filepath.Dir(name), err)
	case slices.Contains(s.closed, name):
		return nil
	}
	if _, err := os.Lstat(name + "/."); err != nil && dir.UID != os.Geteuid() && os.Geteuid() > 0 {
		return nil
	}
	s.closed = append(s.closed, name)
	return s.keep(dir, "the directories that cannot be searched")
}

func (s *search) keep(file plan.Path, what string) error {
	if !slices.ContainsFunc(s.matches, func(had plan.Path) bool { return had.Name == file.Name && slices.Equal(had.Via, file.Via) }) {
		s.matches = append(s.matches, file)
	}
	if len(s.matches) > maxMatches {
		return advice.Remarkf(plan.Filesystem, "cannot hide %s: patterns match more than %d paths, such as %.300q", what, maxMatches, file.Name).
			With(advice.Do("write a narrower one, or hide a directory that holds many"))
	}
	return nil
}

func gone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }
