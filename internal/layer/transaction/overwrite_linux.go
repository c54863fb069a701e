package transaction

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// The files that the journal's folder has for a step that overwrites, after the step's number.
const (
	oldContent = ".old"
	newContent = ".new"
	begun      = ".begun"   // empty; without it the host's file is untouched
	written    = ".written" // empty; with it, what the host's file lacks of the new content is somebody's edit
)

func (t *transaction) stepFile(s *step, kind string) string {
	return filepath.Join(t.folder, strconv.Itoa(s.Number)+kind)
}

// openOld opens the file that a step overwrites, and no other.
func (s *step) openOld(dir, flags int) (*os.File, Stamp, error) {
	handle, err := openBeneath(dir, s.base(), unix.O_PATH)
	if err != nil {
		return nil, Stamp{}, err
	}
	defer closeFD(handle)
	var stat unix.Stat_t
	if err := unix.Fstat(handle, &stat); err != nil || stat.Ino != s.Old.Inode || !isRegular(stat.Mode) {
		return nil, Stamp{}, cmp.Or(err, ErrChanged)
	}
	file, err := os.OpenFile(byDescriptor(handle), flags, 0)
	if errors.Is(err, unix.EACCES) && owns(&stat) { // the guest made it writable first
		if err = unix.Chmod(byDescriptor(handle), stat.Mode&plainBits|0o600); err == nil {
			file, err = os.OpenFile(byDescriptor(handle), flags, 0)
			_ = unix.Chmod(byDescriptor(handle), stat.Mode&^unix.S_IFMT)
		}
	}
	return file, StampOf(&stat), err
}

func (t *transaction) stageContents(ctx context.Context, s *step) error {
	dir, err := t.trees[s.Root].dir(s.dir())
	if err != nil {
		return err
	}
	old, _, err := s.openOld(dir, os.O_RDWR)
	if err != nil {
		return err
	}
	defer func() { _ = old.Close() }()
	file := s.files[0].New
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	s.New = Stamp{Inode: s.Old.Inode, Mode: file.Mode &^ setIDBits, Modified: file.Modified.UnixNano()}
	if err := t.save(ctx, t.stepFile(s, oldContent), old); err != nil {
		return err
	}
	return t.save(ctx, t.stepFile(s, newContent), content)
}

func (t *transaction) save(ctx context.Context, as string, from *os.File) error {
	if err := t.interrupt(); err != nil {
		return err
	}
	to, err := os.OpenFile(as, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	return cmp.Or(copySparse(ctx, to, from), to.Sync(), to.Close())
}

// overwrite gives a step's file its old or its new content, unless somebody else has written in it.
func (t *transaction) overwrite(s *step, dir int, content string) error {
	_, err := os.Stat(t.stepFile(s, begun))
	untouched := err != nil
	if untouched && content == oldContent {
		return nil
	}
	file, now, err := s.openOld(dir, os.O_RDWR)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	switch {
	case untouched && now == s.Old:
		err = cmp.Or(os.WriteFile(t.stepFile(s, begun), nil, 0o600), syncDir(t.folder))
	case untouched:
		err = ErrChanged
	default:
		err = t.checkPartial(s, file)
	}
	if err != nil {
		return err
	}
	_ = os.Remove(t.stepFile(s, written))
	from, err := os.Open(t.stepFile(s, content))
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	want := s.New
	if content == oldContent {
		want = s.Old
	}
	err = inTurn(
		t.interrupt, func() error { return unlessRefused(dropSetID(file, now.Mode)) },
		func() error { return file.Truncate(0) },
		t.interrupt, func() error { return copySparse(context.Background(), file, from) },
		t.interrupt,
	)
	if err == nil && now.Mode&^setIDBits != want.Mode {
		err = unlessRefused(unix.Fchmod(int(file.Fd()), want.Mode&^unix.S_IFMT))
	}
	if err != nil {
		return err
	}
	err = cmp.Or(unlessRefused(os.Chtimes(byDescriptor(int(file.Fd())), time.Time{}, time.Unix(0, want.Modified))), file.Sync())
	if err == nil && content == newContent {
		_ = os.WriteFile(t.stepFile(s, written), nil, 0o600) // without it, recovery writes the file again
	}
	return err
}

// dropSetID does what a write does by itself, except root's.
func dropSetID(file *os.File, mode uint32) error {
	if mode&setIDBits == 0 {
		return nil
	}
	return unix.Fchmod(int(file.Fd()), mode&plainBits)
}

// checkPartial checks that a file is the start of its old or of its new content, as an interrupted write leaves it.
func (t *transaction) checkPartial(s *step, file *os.File) error {
	for _, content := range []string{newContent, oldContent} {
		whole, err := os.Open(t.stepFile(s, content))
		if err != nil {
			return err
		}
		starts := startsWith(bufio.NewReader(whole), bufio.NewReader(io.NewSectionReader(file, 0, math.MaxInt64)))
		_ = whole.Close()
		if starts {
			return nil
		}
	}
	return ErrChanged
}

func startsWith(whole, start io.ByteReader) bool {
	for {
		want, err := start.ReadByte()
		if err != nil {
			return err == io.EOF
		}
		if got, err := whole.ReadByte(); err != nil || got != want {
			return false
		}
	}
}

// resumeOverwriting keeps the old content of a file that somebody has edited since hutch began to write it.
func (t *transaction) resumeOverwriting(s *step, dir int) error {
	if _, err := os.Stat(t.stepFile(s, written)); err == nil {
		return nil
	}
	err := t.overwrite(s, dir, newContent)
	if _, untouched := os.Stat(t.stepFile(s, begun)); untouched != nil || !gone(err) {
		return err
	}
	kept := filepath.Join(t.keep, s.keptName(t.temporary(s)))
	if failed := cmp.Or(os.MkdirAll(t.keep, 0o700), os.Link(t.stepFile(s, oldContent), kept)); failed != nil && !errors.Is(failed, os.ErrExist) {
		return errors.New(failed.Error()) // it is not about the step's file, so it must not count as gone
	}
	t.Kept = append(t.Kept, kept)
	return err
}
