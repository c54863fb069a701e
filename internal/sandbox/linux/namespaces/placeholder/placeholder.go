//go:build linux

// Package placeholder keeps account of the mount points and links that hutch makes in a kept home, and removes them.
//
// Removing a mount point takes the mount from every sandbox that has one there. So each sandbox holds a shared lock
// on the home, and the last to leave clears up for all. After a kill, the next to come does.
package placeholder

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// The list is a file at the top of the home. Each record is the version, a name in the home and, for a link, its
// target, with a NUL after each. A guest can rewrite it, and so have its own links and empty files removed.
const (
	listName  = ".hutch-placeholders"
	version   = "1"
	mostBytes = 4 << 20
)

// Ledger is one sandbox's hold on a kept home.
type Ledger struct {
	root *os.Root
	lock *os.File
}

// Open takes hold of the directory that dir, a descriptor, stands for.
func Open(dir int) (*Ledger, error) {
	root, err := os.OpenRoot(fmt.Sprintf("/proc/self/fd/%d", dir))
	if err != nil {
		return nil, err
	}
	lock, err := root.Open(".")
	if err != nil {
		return nil, errors.Join(err, root.Close())
	}
	l := &Ledger{root, lock}
	l.clearIfAlone()
	const patience = 500 // another host holds it only while it clears, but a guest could for ever
	for try := 0; try < patience && l.flock(unix.LOCK_SH) == unix.EWOULDBLOCK; try++ {
		time.Sleep(2 * time.Millisecond)
	}
	return l, nil
}

func (l *Ledger) flock(how int) error { return unix.Flock(int(l.lock.Fd()), how|unix.LOCK_NB) }

// Close lets go of the home.
func (l *Ledger) Close() {
	_ = l.flock(unix.LOCK_UN) // of two that leave at once, the later then finds itself alone
	l.clearIfAlone()
	_, _, _ = l.flock(unix.LOCK_UN), l.lock.Close(), l.root.Close()
}

// Reserve lists those of the mount points and links that lie in the home, which the guest knows as home, and are missing.
func (l *Ledger) Reserve(home string, mounts []plan.Mount, links []plan.Link) error {
	var records strings.Builder
	reserve := func(name, target string, fits func(fs.FileMode) bool) error {
		rest, inHome := strings.CutPrefix(name, home+"/")
		if !inHome {
			return nil
		}
		info, err := l.root.Lstat(rest)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			records.WriteString(version + "\x00" + rest + "\x00" + target + "\x00")
		case err == nil && !fits(info.Mode()):
			return fmt.Errorf("the kept home has a ~/%s of its own, which is in the way of the host's; remove it", rest)
		}
		return nil
	}
	withParents := func(name, target string, fits func(fs.FileMode) bool) error {
		for _, dir := range plan.Between(home, name) {
			if err := reserve(dir, "", fs.FileMode.IsDir); err != nil {
				return err
			}
		}
		return reserve(name, target, fits)
	}
	for _, m := range mounts {
		fits := fs.FileMode.IsRegular
		if m.Type == plan.Dir {
			fits = fs.FileMode.IsDir
		}
		if m.Nested || m.Kind == plan.Hide {
			continue
		}
		if err := withParents(m.Name, "", fits); err != nil {
			return err
		}
	}
	for _, link := range links { // what the home has by that name stays, and wins
		if err := withParents(link.Name, link.Target, func(fs.FileMode) bool { return true }); err != nil {
			return err
		}
	}
	return l.record(records.String())
}

func (l *Ledger) record(records string) error {
	if records == "" {
		return nil
	}
	list, err := l.openList(unix.O_WRONLY | unix.O_APPEND | unix.O_CREAT)
	if err != nil {
		return fmt.Errorf("write %s in the kept home: %w", listName, err)
	}
	_, err = list.WriteString(records)
	return errors.Join(err, list.Close())
}

func (l *Ledger) openList(flags int) (*os.File, error) {
	fd, err := unix.Openat(int(l.lock.Fd()), listName, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG || stat.Nlink != 1 {
		return nil, errors.Join(errors.New("it is not a plain file; remove it"), unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), listName), nil
}

// clearIfAlone removes each placeholder that is still as it was made.
func (l *Ledger) clearIfAlone() {
	if l.flock(unix.LOCK_EX) != nil {
		return
	}
	var text []byte
	if list, err := l.openList(unix.O_RDONLY); err == nil {
		text, _ = io.ReadAll(io.LimitReader(list, mostBytes))
		_ = list.Close()
	}
	var made []plan.Link
	for record := range slices.Chunk(strings.Split(string(text), "\x00"), 3) {
		if len(record) == 3 && record[0] == version {
			made = append(made, plan.Link{Name: record[1], Target: record[2]})
		}
	}
	slices.SortFunc(made, func(a, b plan.Link) int { return strings.Compare(b.Name, a.Name) }) // the deepest first
	for _, file := range slices.Compact(made) {
		if l.untouched(file) {
			_ = l.root.Remove(file.Name) // a directory that has been put to use stays
		}
	}
	_ = l.root.Remove(listName)
}

func (l *Ledger) untouched(file plan.Link) bool {
	if file.Target != "" {
		target, _ := l.root.Readlink(file.Name)
		return target == file.Target
	}
	info, err := l.root.Lstat(file.Name)
	return err == nil && (info.IsDir() || info.Mode() == 0 && info.Size() == 0)
}
