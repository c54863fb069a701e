//go:build linux

package guestfs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func (f *FS) stat(_ context.Context, in Path) (Entry, error) {
	at, err := f.FindEntry(in.Path)
	if errors.Is(err, syscall.ENOTDIR) { // nothing lies beneath a file
		err = syscall.ENOENT
	}
	if err != nil {
		return Entry{}, err
	}
	defer at.Close()
	return f.describer().describe(at.node, f.Absolute(in.Path)), nil
}

// describeAt describes what is at a place now.
func (f *FS) describeAt(at *Place, name string) (Entry, error) {
	n, err := f.child(at.dir, at.base)
	if err != nil {
		return Entry{}, err
	}
	defer n.close()
	return f.describer().describe(n, f.Absolute(name)), nil
}

// A describer makes the entries of one answer.
type describer struct {
	fs            *FS
	users, groups map[string]string // by id; read on first use
}

func (f *FS) describer() *describer { return &describer{fs: f} }

func (d *describer) describe(n *node, name string) Entry {
	entry := Entry{Path: name, Mode: n.info.Mode(), Size: n.info.Size(), Modified: n.info.ModTime().UTC()}
	if year := entry.Modified.Year(); year < 1 || year > 9999 { // the guest may set any, and JSON has no form for those
		entry.Modified = time.Unix(0, 0).UTC()
	}
	stat := n.info.Sys().(*syscall.Stat_t)
	entry.Owner, entry.Group = d.owners(stat.Uid, stat.Gid)
	if !n.isLink() {
		entry.Metadata = readMetadata(n)
		return entry
	}
	entry.Target, _ = n.readlink()
	if target, err := d.fs.resolveReal(n.name, lookup{follow: true}); err == nil {
		defer target.Close()
		entry.TargetPath, entry.TargetMode = d.fs.config.View.Name(target.node.name), new(target.node.info.Mode())
	}
	return entry
}

func (d *describer) owners(uid, gid uint32) (owner, group string) {
	if d.fs.sandbox.Owners != nil {
		return d.fs.sandbox.Owners(uid, gid)
	}
	if d.users == nil {
		d.users, d.groups = d.fs.accounts("/etc/passwd"), d.fs.accounts("/etc/group")
	}
	owner, group = strconv.Itoa(int(uid)), strconv.Itoa(int(gid))
	return cmp.Or(d.users[owner], owner), cmp.Or(d.groups[group], group)
}

// accounts reads a list of this process's, by id. Unlike package os/user, it allows for a guest that can replace it.
func (f *FS) accounts(name string) map[string]string {
	const largest, longestName = 1 << 20, 256
	names := map[string]string{}
	n, err := openNode(-1, name, name)
	if err != nil {
		return names
	}
	defer n.close()
	file, err := f.open(n)
	if err != nil {
		return names
	}
	defer func() { _ = file.Close() }()
	text, _ := io.ReadAll(io.LimitReader(file, largest))
	for line := range strings.Lines(string(text)) {
		if fields := strings.SplitN(line, ":", 4); len(fields) == 4 && names[fields[2]] == "" && len(fields[0]) <= longestName {
			names[fields[2]] = fields[0]
		}
	}
	return names
}

// answerSize bounds the text in one answer. JSON may take six times as much.
const answerSize = 512 << 10

// size is what an entry counts towards answerSize.
func (e *Entry) size() int {
	size := 64 + len(e.Path) + len(e.Owner) + len(e.Group) + len(e.Target) + len(e.TargetPath)
	for key, value := range e.Metadata {
		size += len(key) + len(value) + 1
	}
	return size
}
