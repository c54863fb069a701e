package snapshot

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// What files are taken to cost in a metered tree, as package scratch will measure them.
const (
	blockCost = 4 << 10
	inodeCost = 2 << 10
	nameCost  = 32 // beyond its length
)

// builder carries out records. It goes by descriptors and single names, follows no link, and writes only in files
// that it has just made.
type builder struct {
	trees []Tree
	room  int64

	boundary
	metered bool
	levels  []opened // the tree, and the directories that have been entered in it
	file    opened   // the file or FIFO of the last record, if its kind is set
	written int64    // where the data of that file ends so far
	name    string   // of the entry at hand, for errors

	// links is a directory at the top of the tree, for as long as that is being built. It has a name for each file that
	// has several, since the first may be too deep for a path, or in a directory that is closed by now.
	links opened
}

// opened is a file that is still to be given its record's mode and times.
type opened struct {
	fd int
	record
}

func (b *builder) dir() int { return b.levels[len(b.levels)-1].fd }

// locate adds to an error where it happened.
func (b *builder) locate(err error) error {
	if err == nil || len(b.levels) == 0 {
		return err
	}
	var names []string
	for _, level := range b.levels {
		names = append(names, level.name)
	}
	return at(append(names, b.name), err)
}

func (b *builder) apply(r record) error {
	switch {
	case (r.kind == treeRecord) != (len(b.levels) == 0):
		return errMalformed
	case r.kind == treeRecord:
		return b.enterTree(r)
	case r.kind == xattrRecord:
		return b.setXattr(r)
	}
	if err := b.finishFile(); err != nil {
		return err
	}
	b.name = r.name
	switch r.kind {
	case dirRecord, opaqueRecord:
		return b.enter(r)
	case leaveRecord:
		return b.leave()
	case fileRecord, fifoRecord, symlinkRecord:
		return b.leaf(r)
	case linkRecord:
		if b.links.name == "" {
			return errMalformed
		}
		return b.create(r.name, 0, func() error { return unix.Linkat(b.links.fd, linkName(r), b.dir(), r.name, 0) })
	case removedRecord:
		return cmp.Or(b.spend(nameCost+int64(len(r.name))), b.remove(b.dir(), r.name, 0))
	}
	return errMalformed
}

func (b *builder) enterTree(r record) error {
	i := slices.IndexFunc(b.trees, func(tree Tree) bool { return tree.Name == r.name })
	if i < 0 {
		return fmt.Errorf("the snapshot has files of a machine's %.20q, and this machine keeps none there; make it of the same image, in the same way", r.name)
	}
	tree := b.trees[i]
	top, before, done, err := openTop(tree.Dir)
	if err != nil {
		return at([]string{r.name}, err)
	}
	fd, err := unix.FcntlInt(uintptr(top.FD), unix.F_DUPFD_CLOEXEC, 0)
	done()
	if err != nil {
		return err
	}
	b.levels, b.name = append(b.levels, opened{fd, r}), ""
	b.device, b.metered = before.device(), tree.Metered
	_ = unix.Fchmod(fd, before.permissions()|0o700) // a container's /tmp may be root's
	if tree.Upper != nil {
		return nil
	}
	return unlessMounted(b.empty(fd, 0))
}

func (b *builder) enter(r record) error {
	if len(b.levels) > maxDepth {
		return errTooDeep
	}
	if err := b.spend(blockCost); err != nil {
		return err
	}
	err := unix.Mkdirat(b.dir(), r.name, 0o700)
	if err == unix.EEXIST {
		err = b.reuse(r)
	}
	if err != nil {
		return err
	}
	fd, err := openToChange(b.dir(), r.name)
	if err != nil {
		return err
	}
	b.levels, b.name = append(b.levels, opened{fd, r}), ""
	return nil
}

// reuse sees to it that a name which is taken is the directory that r asks for.
func (b *builder) reuse(r record) error {
	s, err := stat(b.dir(), r.name)
	switch {
	case err != nil:
		return err
	case b.excludes(&s):
		return errMounted
	case s.kind() == unix.S_IFDIR && r.kind == dirRecord:
		return nil
	}
	if err := b.remove(b.dir(), r.name, 0); err != nil {
		return unlessMounted(err) // then it is a directory, and holds only the way to mounts
	}
	return unix.Mkdirat(b.dir(), r.name, 0o700)
}

func (b *builder) leave() error {
	isTop, dir := len(b.levels) == 1, b.levels[len(b.levels)-1]
	if isTop && b.links.name != "" {
		name := b.links.name
		fds.CloseAll(b.links.fd)
		b.links = opened{}
		if err := b.remove(dir.fd, name, 0); err != nil {
			return err
		}
	}
	err := cmp.Or(setTimes(dir.fd, ".", dir.record), unix.Fchmod(dir.fd, uint32(dir.mode)&^unix.S_ISUID))
	if err != nil && (!isTop || !errors.Is(err, unix.EPERM)) {
		return err
	}
	fds.CloseAll(dir.fd)
	b.levels = b.levels[:len(b.levels)-1]
	return nil
}

func (b *builder) leaf(r record) error {
	const flags = unix.O_NOFOLLOW | unix.O_NOCTTY | unix.O_CLOEXEC
	dir, fd := b.dir(), -1
	err := b.create(r.name, inodeCost, func() (err error) {
		switch r.kind {
		case fileRecord:
			fd, err = unix.Openat(dir, r.name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|flags, 0o600)
		case fifoRecord:
			if err = unix.Mkfifoat(dir, r.name, 0o600); err == nil {
				fd, err = unix.Openat(dir, r.name, unix.O_RDONLY|unix.O_NONBLOCK|flags, 0)
			}
		case symlinkRecord:
			if err = unix.Symlinkat(string(r.data), dir, r.name); err == nil {
				err = cmp.Or(b.spend(int64(len(r.data))), setTimes(dir, r.name, r))
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	if fd >= 0 {
		b.file, b.written = opened{fd, r}, 0
	}
	if r.kind == fileRecord && len(r.data) > 0 {
		if err := b.claimExtent(0, int64(len(r.data))); err != nil {
			return err
		}
		if err := writeAt(fd, r.data, 0); err != nil {
			return err
		}
	}
	if r.link != 0 {
		return b.keepForLinks(r)
	}
	return nil
}

// create pays for a new name, and makes it in place of whatever has it.
func (b *builder) create(name string, cost int64, attempt func() error) error {
	if err := b.spend(max(cost, nameCost+int64(len(name)))); err != nil {
		return err
	}
	if err := attempt(); err != unix.EEXIST {
		return err
	}
	if err := b.remove(b.dir(), name, 0); err != nil {
		return err
	}
	return attempt()
}

func (b *builder) keepForLinks(r record) error {
	if b.links.name == "" {
		top, name := b.levels[0].fd, ".hutch-links-"+rand.Text()
		if err := unix.Mkdirat(top, name, 0o700); err != nil {
			return err
		}
		fd, err := openToChange(top, name)
		if err != nil {
			return err
		}
		b.links = opened{fd, record{name: name}}
	}
	return unix.Linkat(b.dir(), r.name, b.links.fd, linkName(r), 0)
}

func linkName(r record) string { return strconv.FormatInt(r.link, 10) }

// claimExtent pays for data of the open file. It must come in order, and lie within the file's size.
func (b *builder) claimExtent(offset, length int64) error {
	if b.file.kind != fileRecord || offset < b.written || length > b.file.size-offset {
		return errMalformed
	}
	cost := ((offset+length-1)/blockCost - offset/blockCost + 1) * blockCost
	if b.written == 0 {
		cost -= inodeCost // which is only the least that a file costs
	}
	b.written = offset + length
	return b.spend(cost)
}

func (b *builder) setXattr(r record) error {
	fd := b.dir()
	if b.file.kind != 0 {
		fd = b.file.fd
	}
	if err := b.spend(nameCost + int64(len(r.name)+len(r.data))); err != nil {
		return err
	}
	return os.NewSyscallError("setxattr", unix.Fsetxattr(fd, r.name, r.data, 0))
}

func (b *builder) finishFile() error {
	file := b.file
	if file.kind == 0 {
		return nil
	}
	b.file = opened{}
	defer fds.CloseAll(file.fd)
	if file.kind == fileRecord && b.written < file.size {
		if err := unix.Ftruncate(file.fd, file.size); err != nil {
			return err
		}
	}
	// Without namespaces the file is on the host's disk, where set-id bits would count.
	return cmp.Or(setTimes(b.dir(), file.name, file.record), unix.Fchmod(file.fd, uint32(file.mode)&^(unix.S_ISUID|unix.S_ISGID)))
}

func setTimes(dir int, name string, r record) error {
	return unix.UtimesNanoAt(dir, name, []unix.Timespec{r.accessed.timespec(), r.modified.timespec()}, unix.AT_SYMLINK_NOFOLLOW)
}

func (b *builder) spend(bytes int64) error {
	if !b.metered {
		return nil
	}
	if b.room -= bytes; b.room < 0 {
		return unix.ENOSPC
	}
	return nil
}

// abandon closes what a failure has left open.
func (b *builder) abandon() {
	for _, file := range append(b.levels, b.file, b.links) {
		if file.name != "" {
			fds.CloseAll(file.fd)
		}
	}
}

// openToChange opens a directory, and gives its owner every right over it.
func openToChange(parent int, name string) (int, error) {
	dir, err := (&layer.Dir{FD: parent}).Enter(name)
	if err != nil {
		return -1, err
	}
	if err := unix.Fchmod(dir.FD, 0o700); err != nil {
		dir.Close()
		return -1, err
	}
	return dir.FD, nil
}
