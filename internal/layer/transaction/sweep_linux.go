package transaction

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// sweep frees the temporary names.
func (t *transaction) sweep() error {
	for i := range slices.Backward(t.Steps) {
		s := &t.Steps[i]
		if s.Overwrite {
			continue
		}
		dir, err := t.trees[s.Root].dir(s.dir())
		if err == nil && s.Emptied && t.Committed {
			err = t.replaceEmptied(s, dir)
		} else if err == nil {
			err = cmp.Or(t.free(s, dir, t.temporary(s)), t.free(s, dir, t.spare(s)))
		}
		if err != nil && !gone(err) {
			return t.failure(s.place, err)
		}
	}
	return nil
}

// free removes what was staged, or what was displaced. Whatever the journal does not know there is somebody's
// work, made while it had its place or through an open file, and gets a proper name again.
func (t *transaction) free(s *step, dir int, base string) error {
	found, _, err := look(dir, base)
	if err != nil || found == (Stamp{}) {
		return err
	}
	var known map[Stamp]bool
	if t.Committed && found != s.New {
		known = setOf(s.Old, s.Beneath)
	} else if t.Staged {
		known = setOf(s.New, s.Built)
	}
	err = t.remove(dir, base, known)
	if left, _, _ := look(dir, base); left == (Stamp{}) || err != nil && (known == nil || !lasting(err)) {
		return err
	}
	as, err := s.giveName(dir, base)
	if err == nil {
		t.noteKept(s, as)
	}
	return err
}

// replaceEmptied removes a step's old directory, unless somebody has put a file in it, and gives the new file its name.
func (t *transaction) replaceEmptied(s *step, dir int) error {
	found, _, err := look(dir, s.base())
	if err = cmp.Or(err, t.interrupt()); err == nil && found == s.Old {
		err = unix.Unlinkat(dir, s.base(), unix.AT_REMOVEDIR)
	}
	if errors.Is(err, unix.ENOTEMPTY) || lasting(err) {
		t.noteKept(s, s.base())
		err = nil
	}
	if err = cmp.Or(err, t.interrupt()); err != nil || s.New == (Stamp{}) {
		return err
	}
	as, err := s.giveName(dir, t.temporary(s))
	if err == nil && as != s.base() {
		t.noteKept(s, as)
	}
	return err
}

// giveName moves a temporary name to the step's place, or beside it if that is taken.
func (s *step) giveName(dir int, temporary string) (as string, err error) {
	as = s.base()
	if err = move(dir, temporary, as); errors.Is(err, unix.EEXIST) {
		as = s.keptName(temporary)
		err = move(dir, temporary, as)
	}
	return as, err
}

func (t *transaction) noteKept(s *step, base string) {
	t.Kept = append(t.Kept, t.fullName(place{s.Root, name(path.Join(s.dir(), base))}))
}

// lasting says whether trying again would fail in the same way.
func lasting(err error) bool {
	return errors.Is(err, unix.EACCES) || errors.Is(err, unix.EPERM) || errors.Is(err, unix.EBUSY)
}

func (s *step) keptName(temporary string) string {
	const longest = 200
	base := s.base()
	return base[:min(len(base), longest)] + ".kept" + strings.TrimPrefix(temporary, ".hutch")
}

// remove removes a file or a tree: all of it if known is nil, and otherwise the files that have those stamps.
func (t *transaction) remove(dir int, base string, known map[Stamp]bool) error {
	found, stat, err := look(dir, base)
	if err != nil || known != nil && !known[found] {
		return err
	}
	if err := t.interrupt(); err != nil {
		return err
	}
	if !isDir(found.Mode) {
		return unix.Unlinkat(dir, base, 0)
	}
	if stat.Mode&unix.S_IRWXU != unix.S_IRWXU && owns(&stat) {
		if err := chmod(dir, base, stat.Mode&^unix.S_IFMT|unix.S_IRWXU); err != nil {
			return err
		}
	}
	if err := inEach(dir, base, func(dir int, base string) error { return t.remove(dir, base, known) }); err != nil {
		return err
	}
	if err := unix.Unlinkat(dir, base, unix.AT_REMOVEDIR); known == nil || !errors.Is(err, unix.ENOTEMPTY) {
		return err
	}
	return nil
}
