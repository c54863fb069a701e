package drafts

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer/transaction"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// Apply makes the draft's changes at and beneath paths on the host, or all of them if there are no paths. Unless force
// is set, it fails with [Conflicts] if the host has changed any of those too. The draft's lock must be held.
func (d *Draft) Apply(ctx context.Context, paths []string, force bool) (*Applied, error) {
	if d.holder.crashed && !force {
		return nil, advice.Remarkf("", "the machine went down during a run in draft %s, so its files may be incomplete", d.Name).
			With(advice.Do(fmt.Sprintf("check them with `hutch draft diff %s`, and then force the apply", d.Name)))
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	all, err := d.scanLayers(0, len(d.manifest.Grants))
	if err != nil {
		return nil, err
	}
	wanted, err := d.choose(all, paths)
	if err != nil {
		return nil, err
	}
	protected, err := d.protected(ctx)
	if err != nil {
		return nil, err
	}
	withheld := d.withhold(protected, all)
	var going, staying []Change
	applied := &Applied{}
	for _, c := range all {
		reason := withheld[c.Path]
		if wanted[c.Path] && reason == "" {
			going = append(going, c)
			continue
		}
		staying = append(staying, c)
		if wanted[c.Path] && (reason == aboveProtected || withheld[path.Dir(c.Path)] != reason) {
			applied.Withheld = append(applied.Withheld, Notice{c.Path, reason})
		}
	}
	if conflicts := conflictsIn(going); len(conflicts) > 0 && !force {
		return nil, conflicts
	}
	applied.Changes = brief(going)
	cautions := d.cautions(going)
	for _, c := range going {
		if reason := cautions[c.Path]; reason != "" {
			applied.Cautions = append(applied.Cautions, Notice{c.Path, reason})
		}
	}
	d.takeNotices(comingFile) // of an apply that failed
	d.addNotices(comingFile, applied.Cautions)
	if err := d.transact(ctx, slices.Concat(going, d.namesakes(protected, all, going))); err != nil {
		return nil, err
	}
	applied.Cautions = append(applied.Cautions, d.takeNotices(untoldFile)...)
	applied.Removed = len(staying) == 0 && !d.ChangesImage()
	if applied.Removed {
		err = d.Remove()
	} else {
		err = d.keepOnly(staying)
	}
	if err != nil {
		return nil, fmt.Errorf("the changes are applied, but cannot be taken out of draft %s: %w", d.Name, err)
	}
	return applied, nil
}

func conflictsIn(changes []Change) (conflicts Conflicts) {
	for _, c := range changes {
		if c.Conflict != "" {
			conflicts = append(conflicts, c.Path)
		}
	}
	return conflicts
}

// transact changes the host's files. It leaves the journal's folder unless it has changed nothing.
func (d *Draft) transact(ctx context.Context, changes []Change) error {
	if len(changes) == 0 {
		return nil
	}
	layers := d.Layers()
	steps := make([]transaction.Change, len(changes))
	for i, c := range changes {
		steps[i] = transaction.Change{Root: layers[c.Layer].Name, Path: c.Rel, Old: hostStamp(c.Old), New: d.newFile(c)}
		if layers[c.Layer].File { // its folder is not granted, and it may be a mount
			steps[i].Root, steps[i].Path, steps[i].Overwrite = path.Dir(c.Path), path.Base(c.Path), true
		} else if c.Rel == "." && !c.Old.IsDir() {
			return advice.Remarkf("", "cannot apply draft %s: %s is no longer a directory", d.Name, c.Path).With(advice.Do("put it back, or discard the draft"))
		}
	}
	outcome, err := transaction.Run(ctx, d.journal(), steps)
	d.noteKept(outcome.Kept)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, transaction.ErrUnfinished):
		return advice.Remarkf("", "applying draft %s stopped half way: %w", d.Name, visible{err}).
			With(advice.Do("remove the cause, and the next command that uses the draft finishes or rolls back"))
	}
	_ = d.dropJournal() // or else the next holder does
	if failed, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, transaction.ErrChanged) {
		return Conflicts{failed.Path}
	}
	remark := advice.Remarkf("", "cannot apply draft %s, and nothing has changed: %w", d.Name, visible{err})
	if isFull(err) {
		return remark.With(advice.Do("make room, or apply some of its paths at a time"))
	}
	return remark
}

// visible is an error with names in it that a guest chose.
type visible struct{ error }

func (v visible) Error() string { return Printable(v.error.Error()) }
func (v visible) Unwrap() error { return v.error }

func isFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

func (d *Draft) newFile(c Change) *transaction.File {
	if !c.New.Exists {
		return nil
	}
	file := &transaction.File{Mode: rawMode(c.New.Mode), Modified: time.Unix(0, c.New.Mtime), Target: c.New.Target}
	file.Open = func() (*os.File, error) { return d.OpenNew(c) }
	if c.New.Links > 1 {
		file.Inode = c.New.Inode
	}
	return file
}

func hostStamp(s State) transaction.Stamp {
	switch {
	case !s.Exists:
		return transaction.Stamp{}
	case s.IsDir():
		return transaction.Stamp{Inode: s.Inode, Mode: unix.S_IFDIR}
	case s.Mode&fs.ModeDevice != 0:
		s.Size = 0 // it holds the device's number
	}
	return transaction.Stamp{Inode: s.Inode, Mode: rawMode(s.Mode), Size: s.Size, Modified: s.Mtime}
}

// rawMode undoes [modeOf].
func rawMode(mode fs.FileMode) uint32 {
	raw := uint32(mode.Perm())
	for _, kind := range []uint32{unix.S_IFREG, unix.S_IFDIR, unix.S_IFLNK, unix.S_IFIFO, unix.S_IFSOCK, unix.S_IFCHR, unix.S_IFBLK} {
		if modeOf(kind) == mode.Type() {
			raw |= kind
		}
	}
	for _, special := range []uint32{unix.S_ISVTX, unix.S_ISGID, unix.S_ISUID} {
		if mode&modeOf(special) != 0 {
			raw |= special
		}
	}
	return raw
}
