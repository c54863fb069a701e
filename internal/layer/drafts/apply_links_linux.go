package drafts

import (
	"cmp"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan/survey"
)

// namesakes gives a change for each file that is the same on the host, but in the draft is a hard link of one that
// is going there. Only so does `ln old new` make a link.
func (d *Draft) namesakes(protected *survey.Protected, all, going []Change) (more []Change) {
	unseen, sizes := map[uint64]uint64{}, map[int64]bool{} // how many other names each inode has
	for _, c := range going {
		if c.New.IsRegular() {
			unseen[c.New.Inode] = cmp.Or(unseen[c.New.Inode], c.New.Links) - 1
		}
	}
	for _, c := range going {
		if c.New.IsRegular() && unseen[c.New.Inode] > 0 {
			sizes[c.New.Size] = true
		}
	}
	if len(sizes) == 0 {
		return nil
	}
	changed := map[key]bool{}
	for _, c := range all {
		changed[key{c.Layer, c.Rel}] = true
	}
	layers := d.Layers()
	for k, b := range d.bases {
		if changed[k] || b.flags&existed == 0 || !b.mode.IsRegular() || !sizes[b.stamp.size] {
			continue
		}
		c := Change{Layer: k.layer, Rel: k.rel, Path: path.Join(layers[k.layer].Name, k.rel)}
		host := side{rel: k.rel, open: func() (*os.File, error) { return d.OpenOld(c) }}
		draft := side{rel: k.rel, open: func() (*os.File, error) { return d.OpenNew(c) }}
		host.State, draft.State = host.stat(), draft.stat()
		c.Old, c.New = host.State, draft.State
		if draft.Exists && unseen[draft.Inode] > 0 && equal(host, draft) && objection(protected, c, "") == "" {
			more = append(more, c)
		}
	}
	return more
}

// stat describes a side's regular file, if it can be opened.
func (s side) stat() State {
	file, err := s.open()
	if err != nil {
		return State{}
	}
	defer func() { _ = file.Close() }()
	var stat unix.Stat_t
	if unix.Fstat(int(file.Fd()), &stat) != nil {
		return State{}
	}
	return State{Exists: true, Mode: modeOf(stat.Mode), Size: stat.Size, Inode: stat.Ino, Links: uint64(stat.Nlink), Mtime: stat.Mtim.Nano()}
}
