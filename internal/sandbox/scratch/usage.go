package scratch

import (
	"io/fs"
	"iter"
	"os"
	"time"
)

// Outgrew takes a sample, if one is due, and says whether the space in use is past limit and growing. So
// what a session holds already does not end the command that would remove it. nameless, if not nil, gives
// the files here that are open and have no name.
func (d *Dir) Outgrew(limit int64, nameless iter.Seq[fs.FileInfo]) bool {
	if !d.sampling.TryLock() {
		return false
	}
	defer d.sampling.Unlock()
	if time.Now().Before(d.due) {
		return false
	}
	before := d.used
	d.sample(nameless)
	d.due = time.Now().Add(max(100*time.Millisecond, 10*d.took))
	return d.used > max(limit, before)
}

// Settle takes a sample while nothing runs, so that what is there now is not seen as growth later. If there are
// so many files that this would slow the commands down, it does so only when a sample is due.
func (d *Dir) Settle() {
	const few = 1000 // and not a time, which one pause of the host's would exceed
	d.sampling.Lock()
	defer d.sampling.Unlock()
	if d.files > few && time.Now().Before(d.due) {
		return
	}
	d.sample(nil)
	if d.files > few {
		d.due = time.Now().Add(10 * d.took)
	}
}

// Used measures the space in use now. What has grown since the last sample still counts as growth at the next.
func (d *Dir) Used() int64 {
	d.sampling.Lock()
	defer d.sampling.Unlock()
	defer func(before int64) { d.used = before }(d.used)
	d.sample(nil)
	return d.used
}

func (d *Dir) sample(nameless iter.Seq[fs.FileInfo]) {
	const deepest, beyondAnyCap = 256, 1 << 50
	began := time.Now()
	var used, files int64
	seen := map[uint64]bool{}
	count := func(info fs.FileInfo) {
		const least = 2048 // an empty file takes an inode
		files++
		bytes, inode := footprint(info)
		if inode == 0 || !seen[inode] {
			used, seen[inode] = min(used+min(max(bytes, least), beyondAnyCap), 1<<60), true
		}
	}
	d.walk(walker{needs: 0o500, restores: true, visit: func(info fs.FileInfo, depth int) bool {
		count(info)
		if info.IsDir() && depth > deepest {
			used = max(used, beyondAnyCap)
		}
		return depth <= deepest
	}})
	if nameless != nil {
		for info := range nameless {
			count(info)
		}
	}
	d.used, d.files, d.took = used, files, time.Since(began)
}

// walker visits the guest's files. It follows no link out of a directory, since the guest may be at work.
type walker struct {
	needs    fs.FileMode // the owner's rights, which a directory is given if it lacks them
	restores bool        // its mode is put back afterwards
	visit    func(info fs.FileInfo, depth int) (enter bool)
}

func (d *Dir) walk(w walker) {
	root, err := os.OpenRoot(d.Name)
	if err != nil {
		return
	}
	defer func() { _ = root.Close() }()
	for _, name := range []string{"home", "tmp", "shm"} {
		if info, err := root.Lstat(name); err == nil && info.IsDir() {
			w.enter(root, info, 1)
		}
	}
}

func (w walker) enter(parent *os.Root, info fs.FileInfo, depth int) {
	if info.Mode()&w.needs != w.needs {
		chmod, done := holdDir(parent, info.Name())
		defer done()
		chmod(info.Mode() | 0o700)
		if w.restores {
			defer chmod(info.Mode())
		}
	}
	dir, err := parent.OpenRoot(info.Name() + "/.") // which cannot be a pipe, whose opening would block
	if err != nil {
		return
	}
	defer func() { _ = dir.Close() }()
	list, err := dir.Open(".")
	if err != nil {
		return
	}
	names, _ := list.Readdirnames(0)
	_ = list.Close()
	for _, name := range names {
		if info, err := dir.Lstat(name); err == nil && w.visit(info, depth) && info.IsDir() {
			w.enter(dir, info, depth+1)
		}
	}
}
