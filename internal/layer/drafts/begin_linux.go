package drafts

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/policy"
)

// Begin makes a draft or continues it, for one sandbox. A grant within one that the draft has had gets no layer of its own.
// With no grant and no image, it only continues one.
func Begin(ctx context.Context, name string, use Use) (*Draft, error) {
	d, err := locate(name)
	if err != nil {
		return nil, err
	}
	for _, path := range slices.Concat(use.Files.Read, use.Files.Write, use.Files.Hide) {
		if !utf8.ValidString(path) {
			return nil, advice.Remarkf("", "a draft cannot record %q, which is not UTF-8", path).With(advice.Do("name a folder above it"))
		}
	}
	if err := d.claim(ctx, len(use.Grants) > 0 || use.Image.ID != ""); err != nil {
		d.release()
		return nil, err
	}
	if err := d.prepare(use); err != nil {
		d.Abandon()
		return nil, err
	}
	return d, nil
}

// claim locks and loads the draft. If it may, it makes one that is missing.
func (d *Draft) claim(ctx context.Context, mayMake bool) error {
	err := d.acquire(ctx)
	for tries := 0; mayMake && errors.Is(err, ErrNotFound) && tries < 10; tries++ { // it can be discarded meanwhile
		if err = os.Mkdir(d.Dir, 0o700); os.IsNotExist(err) {
			err = os.MkdirAll(d.Dir, 0o700)
		}
		if err != nil && !os.IsExist(err) {
			return advice.Remarkf("", "cannot make draft %s: %w", d.Name, err).With(advice.Do("set " + layer.Variable + " to a folder of your own"))
		}
		err = d.acquire(ctx)
	}
	if err != nil {
		return err
	}
	if d.Dir, err = filepath.EvalSymlinks(d.Dir); err != nil {
		return err
	}
	if err := d.load(); !mayMake || !errors.Is(err, ErrNotFound) {
		return err
	}
	d.manifest, d.holder = manifest{Version: version, Created: time.Now().UTC()}, holder{}
	d.fresh, d.bases = true, bases{}
	return layer.RemoveAll(filepath.Join(d.Dir, basesFile))
}

// Abandon is Close for a sandbox that could not be built. It removes the draft if Begin made it.
func (d *Draft) Abandon() {
	d.mu.Lock()
	if d.fresh && d.lock != nil {
		_ = d.Remove()
	}
	d.mu.Unlock()
	d.Close()
}

func (d *Draft) prepare(use Use) error {
	added, err := d.admit(use)
	if err != nil {
		return err
	}
	if err := d.reuseLayers(); err != nil {
		return err
	}
	d.holder = holder{pid: os.Getpid(), running: true, start: time.Now().UnixNano(), unsettled: true, crashed: d.holder.crashed, boot: bootID()}
	if err := d.holder.write(d.lock); err != nil {
		return err
	}
	changed := len(added) > 0
	for _, grant := range added {
		record, err := makeLayer(d.layer(strconv.Itoa(len(d.manifest.Grants)), grant))
		if err != nil {
			return fmt.Errorf("cannot add %s to draft %s: %w", grant.Name, d.Name, err)
		}
		d.manifest.Grants = append(d.manifest.Grants, record)
	}
	if use.Image.ID != "" && d.manifest.Image.ID == "" {
		if err := makeDirs(d.layer("root", Grant{}), 0o755); err != nil {
			return err
		}
		d.manifest.Image, changed = use.Image, true
	}
	if !slices.ContainsFunc(d.manifest.Files, func(f policy.Files) bool { return sameFiles(f, use.Files) }) {
		d.manifest.Files, changed = append(d.manifest.Files, use.Files), true
	}
	d.holdIndexes()
	if d.manifest.addLandmarks(use.Landmarks) || changed {
		return d.writeManifest()
	}
	return nil
}

func sameFiles(a, b policy.Files) bool {
	return slices.Equal(a.Read, b.Read) && slices.Equal(a.Write, b.Write) && slices.Equal(a.Hide, b.Hide) && a.Home == b.Home
}

// admit checks that the draft can serve a sandbox, and gives the grants that need a new layer.
func (d *Draft) admit(use Use) (added []Grant, err error) {
	another := advice.Cure{Text: "apply or discard the draft, or choose another name with {}", Setting: advice.Draft}
	if had := d.manifest.Image; had.ID != "" && use.Image.ID != "" && had.ID != use.Image.ID {
		return nil, advice.Remarkf("", "draft %s lies over the image %s (%s), and %s is another", d.Name, had.Name, advice.Clip(had.ID, 22), use.Image.Name).
			With(advice.Cure{Text: "use {}, or another draft", Setting: advice.Image.To(had.ID)})
	}
	for _, grant := range use.Grants {
		i := slices.IndexFunc(d.manifest.Grants, func(had grantRecord) bool { return plan.Overlap(grant.Name, had.Name) })
		if i < 0 {
			added = append(added, grant)
			continue
		}
		switch had := d.manifest.Grants[i]; {
		case !plan.Within(grant.Name, had.Name):
			return nil, advice.Remarkf("", "draft %s holds the changes to %s, and cannot grow to %s around it", d.Name, had.Name, grant.Name).With(another)
		case had.File != (grant.File && grant.Name == had.Name), had.replaced():
			return nil, advice.Remarkf("", "%s has been replaced since draft %s was begun", had.Name, d.Name).With(another)
		}
	}
	return added, nil
}

func makeLayer(l Layer) (grantRecord, error) {
	record := grantRecord{Grant: l.Grant}
	if l.File {
		if err := makeAnew(filepath.Dir(l.Upper)); err != nil {
			return record, err
		}
		return record, copyFile(l)
	}
	stat, err := identify(l.Name)
	if err != nil {
		return record, err
	}
	record.Inode, record.Born = stat.Ino, born(stat)
	// The top of an overlay shows the mode and the times of its upper directory.
	if err := makeDirs(l, uint32(stat.Mode&0o7777)); err != nil {
		return record, err
	}
	return record, os.Chtimes(l.Upper, time.Time{}, time.Unix(stat.Mtime.Sec, int64(stat.Mtime.Nsec)))
}

func makeDirs(l Layer, mode uint32) error {
	if err := makeAnew(filepath.Dir(l.Upper)); err != nil {
		return err
	}
	return errors.Join(os.Mkdir(l.Work, 0o700), os.Mkdir(l.Upper, 0o700), unix.Chmod(l.Upper, mode))
}

// makeAnew makes a directory, in place of any that a killed process left.
func makeAnew(dir string) error {
	if err := os.Mkdir(dir, 0o700); !os.IsExist(err) {
		return err
	}
	return errors.Join(layer.RemoveAll(dir), os.Mkdir(dir, 0o700))
}

// copyFile makes the layer of a granted file.
func copyFile(l Layer) error {
	from, err := layer.OpenRegular(unix.AT_FDCWD, l.Name)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	info, err := from.Stat()
	if err != nil {
		return err
	}
	name := l.Upper + ".new"
	_ = os.Remove(name)
	to, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	if err := errors.Join(err, to.Chmod(info.Mode().Perm()), to.Close(), os.Chtimes(name, time.Time{}, info.ModTime())); err != nil {
		return err
	}
	return os.Rename(name, l.Upper)
}

func identify(dir string) (*unix.Statx_t, error) {
	var stat unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, dir, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &stat); err != nil {
		return nil, &os.PathError{Op: "stat", Path: dir, Err: err}
	}
	return &stat, nil
}

func born(stat *unix.Statx_t) int64 {
	if stat.Mask&unix.STATX_BTIME == 0 {
		return 0
	}
	return stat.Btime.Sec*1e9 + int64(stat.Btime.Nsec)
}

// replaced says whether another directory has surely taken the grant's name. Inodes are used again, and some file
// systems make them up, so it takes a time of birth to tell.
func (g grantRecord) replaced() bool {
	if g.Born == 0 {
		return false
	}
	stat, err := identify(g.Name)
	if err != nil || born(stat) == 0 || born(stat) == g.Born && stat.Ino == g.Inode {
		return false
	}
	var system unix.Statfs_t // in a container, a directory is born again when it is first written in
	return unix.Statfs(g.Name, &system) != nil || system.Type != unix.OVERLAYFS_SUPER_MAGIC
}
