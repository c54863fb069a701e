package snapshot

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

var errMounted = errors.New("this machine has a mount there; give it the same grants as the one that was saved")

func unlessMounted(err error) error {
	if err == errMounted {
		return nil
	}
	return err
}

// remove removes a name with all that is beneath it, if it exists. It leaves mounts and the directories above them,
// and then gives errMounted. The kernel would not protect them, since a keeper is in another mount namespace.
func (b boundary) remove(parent int, name string, depth int) error {
	s, err := stat(parent, name)
	switch {
	case err == unix.ENOENT:
		return nil
	case err != nil:
		return err
	case b.excludes(&s):
		return errMounted
	case s.kind() != unix.S_IFDIR:
		return unix.Unlinkat(parent, name, 0)
	case depth > maxDepth:
		return errTooDeep
	}
	dir, err := openToChange(parent, name)
	if err != nil {
		return err
	}
	defer fds.CloseAll(dir)
	if err := b.empty(dir, depth+1); err != nil {
		_ = unix.Fchmod(dir, s.permissions())
		return err
	}
	return unix.Unlinkat(parent, name, unix.AT_REMOVEDIR)
}

// empty is [boundary.remove] for each entry of a directory that was just opened.
func (b boundary) empty(dir, depth int) (kept error) {
	names, err := layer.Names(dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := b.remove(dir, name, depth); err == errMounted {
			kept = err
		} else if err != nil {
			return err
		}
	}
	return kept
}
