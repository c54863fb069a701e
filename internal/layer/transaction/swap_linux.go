package transaction

import (
	"cmp"
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

// verify checks that each place still has what the plan expects, since staging may have taken long.
func (t *transaction) verify() error {
	for _, opened := range t.trees {
		opened.forget()
	}
	for i := range t.Steps {
		s := &t.Steps[i]
		dir, err := t.trees[s.Root].dir(s.dir())
		if err == nil {
			err = s.expects(dir, s.base())
		}
		if gone(err) {
			err = ErrChanged
		}
		if err != nil {
			return t.failure(s.place, err)
		}
	}
	return nil
}

// expects checks that base is the step's old file, or its old tree with nothing added, and that all of it can be removed.
func (s *step) expects(dir int, base string) error {
	now, _, err := look(dir, base)
	if err != nil || now != s.Old {
		return cmp.Or(err, ErrChanged)
	}
	if !isDir(now.Mode) || s.Emptied {
		return nil
	}
	known := setOf(s.Old, s.Beneath)
	var check func(dir int, base string) error
	check = func(dir int, base string) error {
		now, stat, err := look(dir, base)
		if err != nil || !known[now] {
			return cmp.Or(err, ErrChanged)
		}
		if !isDir(now.Mode) {
			return nil
		}
		return inEach(dir, base, func(inner int, base string) error {
			if !owns(&stat) && !canWriteIn(inner) {
				return unix.EACCES
			}
			return check(inner, base)
		})
	}
	return check(dir, base)
}

func setOf(top Stamp, beneath []Stamp) map[Stamp]bool {
	known := map[Stamp]bool{top: true}
	for _, stamp := range beneath {
		known[stamp] = true
	}
	return known
}

// swapAll takes every step. After an error it says whether all is as it was.
func (t *transaction) swapAll() (undone bool, err error) {
	for _, opened := range t.trees {
		opened.forget()
	}
	for i := range t.Steps {
		if err = t.swap(&t.Steps[i]); err == nil {
			continue
		}
		err = t.failure(t.Steps[i].place, err)
		for j := range slices.Backward(t.Steps[:i+1]) {
			if t.undo(&t.Steps[j]) != nil {
				return false, err
			}
		}
		return true, err
	}
	return false, nil
}

func (t *transaction) swap(s *step) error {
	dir, err := t.trees[s.Root].dir(s.dir())
	if err != nil || s.Emptied {
		return err
	}
	if s.Overwrite {
		return t.overwrite(s, dir, newContent)
	}
	if err := t.interrupt(); err != nil {
		return err
	}
	switch temporary := t.temporary(s); {
	case s.Old == Stamp{}:
		if err = move(dir, temporary, s.base()); errors.Is(err, unix.EEXIST) {
			return ErrChanged
		}
		return err
	case s.New == Stamp{}:
		err = move(dir, s.base(), temporary)
	default:
		err = t.exchange(s, dir)
	}
	if err != nil {
		return err
	}
	// Only now can nobody change it by its name.
	if displaced, _, err := look(dir, t.temporary(s)); err != nil || displaced != s.Old {
		return cmp.Or(err, ErrChanged)
	}
	return nil
}

// undo reverses a step, if it was taken.
func (t *transaction) undo(s *step) error {
	dir, err := t.trees[s.Root].dir(s.dir())
	if err != nil || s.Emptied {
		return err
	}
	if s.Overwrite {
		if err := t.overwrite(s, dir, oldContent); !errors.Is(err, ErrChanged) {
			return err
		}
		return nil
	}
	if err := t.mend(s, dir); err != nil {
		return err
	}
	placed, _, err := look(dir, s.base())
	aside, _, asideErr := look(dir, t.temporary(s))
	switch err := cmp.Or(err, asideErr, t.interrupt()); {
	case err != nil || aside == s.New:
		return err
	case placed != s.New:
		return ErrChanged
	case s.New == Stamp{}:
		return move(dir, t.temporary(s), s.base())
	case s.Old == Stamp{}:
		return move(dir, s.base(), t.temporary(s))
	}
	return t.exchange(s, dir)
}

// resume takes a step if it is still to be taken, and can be. It fails only where a file would be left half written.
func (t *transaction) resume(s *step) error {
	dir, err := t.trees[s.Root].dir(s.dir())
	if err == nil && s.Overwrite {
		if err = t.resumeOverwriting(s, dir); err != nil && !gone(err) {
			return t.failure(s.place, err)
		}
	} else if err == nil && !s.Emptied {
		err = t.resumeSwap(s, dir)
	}
	if err != nil {
		t.Skipped = append(t.Skipped, t.fullName(s.place))
	}
	return nil
}

func (t *transaction) resumeSwap(s *step, dir int) error {
	if err := t.mend(s, dir); err != nil {
		return err
	}
	placed, _, err := look(dir, s.base())
	aside, _, asideErr := look(dir, t.temporary(s))
	switch err := cmp.Or(err, asideErr); {
	case err != nil || placed == s.New:
		return err
	case aside != s.New:
		return ErrChanged
	}
	if err := s.expects(dir, s.base()); err != nil {
		return err
	}
	return t.swap(s)
}

// move renames, and replaces nothing.
func move(dir int, from, to string) error {
	err := unix.Renameat2(dir, from, dir, to, unix.RENAME_NOREPLACE)
	if !errors.Is(err, unix.EINVAL) { // as from NFS, which knows no flags
		return err
	}
	if there, _, err := look(dir, to); err != nil || there != (Stamp{}) {
		return cmp.Or(err, error(unix.EEXIST))
	}
	return unix.Renameat(dir, from, dir, to)
}

// exchange swaps a step's place and its temporary name.
func (t *transaction) exchange(s *step, dir int) error {
	if !t.noExchange {
		if err := unix.Renameat2(dir, t.temporary(s), dir, s.base(), unix.RENAME_EXCHANGE); !errors.Is(err, unix.EINVAL) {
			return err
		}
	}
	if err := move(dir, s.base(), t.spare(s)); err != nil {
		return err
	}
	return t.mend(s, dir)
}

// mend completes an exchange by way of the spare name, if one has begun.
func (t *transaction) mend(s *step, dir int) error {
	if spare, _, err := look(dir, t.spare(s)); err != nil || spare == (Stamp{}) {
		return err
	}
	if err := t.interrupt(); err != nil {
		return err
	}
	if err := move(dir, t.temporary(s), s.base()); err != nil && !errors.Is(err, unix.ENOENT) {
		return err
	}
	if err := t.interrupt(); err != nil {
		return err
	}
	return move(dir, t.spare(s), t.temporary(s))
}
