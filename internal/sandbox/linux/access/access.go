//go:build linux

// Package access tells what a command without namespaces may do with a file.
//
// Landlock adds rights up, so what lies beneath a writable grant cannot have fewer than the grant. A grant with a
// read-only or hidden part is therefore split. The directories above that part get no right to write, and each of
// their other entries gets a rule of its own. In those directories, and in the new ones beneath them, the broker
// writes for the command.
//
// Like Landlock, a [Map] goes by inodes. A name would not do: on a file system that ignores case, .GIT is .git.
package access

import (
	"golang.org/x/sys/unix"
)

// Class says who decides on a change to a file.
type Class uint8

// The classes, each more closed than the one before.
const (
	Ruled    Class = iota // Landlock's rules say all that there is to say
	Brokered              // it may be changed, though no rule says so
	Pinned                // likewise, but it must keep its name, which leads to something more closed
	ReadOnly
	Hidden // it may not even be read, though a rule says so
)

// A Split is a directory in a writable grant, or the grant itself, above something that is read-only or hidden.
type Split struct {
	Writable bool
	Fixed    map[string]Fixed // the entries that are that thing, or lead to it
}

// Fixed is an entry that the command cannot rename, replace or remove.
type Fixed struct {
	Class Class
	// Beneath is the most closed class at or beneath the entry. It holds for all that is there if the entry is a
	// directory that the Map does not know, as when the host has replaced it.
	Beneath Class
	IsFile  bool // it is known to be no directory
}

type inode struct{ device, number uint64 }

func inodeOf(stat *unix.Stat_t) inode { return inode{stat.Dev, stat.Ino} }

// Same says whether two files are one.
func Same(a, b *unix.Stat_t) bool { return inodeOf(a) == inodeOf(b) }

// A Map is a copy of a command's Landlock rules. Those hold their inodes, so none of the numbers is used again.
// It is not changed once the command runs.
type Map struct {
	rights              map[inode]uint64
	splits              map[inode]*Split
	guards              bool
	conceals            bool
	concealsDirectories bool
}

// New gives a Map without rules, for a command that has those splits.
func New(splits map[string]*Split) *Map {
	m := &Map{rights: map[inode]uint64{}, splits: map[inode]*Split{}, guards: len(splits) > 0}
	for _, split := range splits {
		for _, fixed := range split.Fixed {
			m.conceals = m.conceals || fixed.Class == Hidden
			m.concealsDirectories = m.concealsDirectories || fixed.Class == Hidden && !fixed.IsFile
		}
	}
	return m
}

// Add records a rule. split is nil unless the file is one.
func (m *Map) Add(file *unix.Stat_t, rights uint64, split *Split) {
	m.rights[inodeOf(file)] |= rights
	if split != nil {
		m.splits[inodeOf(file)] = split
	}
}

// Guards says whether any grant is split.
func (m *Map) Guards() bool { return m != nil && m.guards }

// Conceals says whether anything is [Hidden]. Landlock must let a whole writable grant be read, or the programs that
// the command builds there could not be executed. So the command must then open nothing for reading by itself.
func (m *Map) Conceals() bool { return m != nil && m.conceals }

// ConcealsDirectories says whether a directory is among that.
func (m *Map) ConcealsDirectories() bool { return m != nil && m.concealsDirectories }

// Verdict is what holds for one name.
type Verdict struct {
	Class  Class
	Parent uint64 // Landlock's rights in the directory
	Rights uint64 // and on the file itself
}

// MayWrite says whether the file may be written, or made if there is none.
func (v Verdict) MayWrite() bool {
	return v.Rights&unix.LANDLOCK_ACCESS_FS_WRITE_FILE != 0 || v.Class == Brokered || v.Class == Pinned
}

// MayRename says whether the name may be made, renamed or removed.
func (v Verdict) MayRename() bool {
	return v.Parent&unix.LANDLOCK_ACCESS_FS_WRITE_FILE != 0 || v.Class == Brokered
}

// At judges the entry name of the directory dir, or with "." that directory. file is the entry's, or nil if
// there is none. An error means that a directory above it is closed.
//
// The command may move the directories while they are looked at, but only among those where it may write.
// The ones above anything more closed stay in place.
func (m *Map) At(dir int, name string, file *unix.Stat_t) (v Verdict, err error) {
	up, child := ".", file
	if name == "." {
		up = ".."
	}
	decided := false
	for first := true; ; first, up = false, up+"/.." {
		parent := new(unix.Stat_t)
		if err := unix.Fstatat(dir, up, parent, 0); err != nil {
			return Verdict{Class: Hidden}, err
		}
		if !first && Same(parent, child) { // the root
			break
		}
		if split := m.splits[inodeOf(parent)]; split != nil && !decided {
			fixed, found, err := split.Find(dir, up, name, child)
			switch {
			case err != nil:
				return Verdict{Class: Hidden}, err
			case found && first:
				v.Class = fixed.Class
			case found:
				v.Class = fixed.Beneath
			default:
				v.Class = Brokered
			}
			if !split.Writable {
				v.Class = max(v.Class, ReadOnly)
			}
			decided = true
		}
		v.Parent |= m.rights[inodeOf(parent)]
		if v.Parent&unix.LANDLOCK_ACCESS_FS_WRITE_FILE != 0 { // with which come all other rights
			break
		}
		name, child = "", parent
	}
	v.Rights = v.Parent
	if file != nil {
		v.Rights |= m.rights[inodeOf(file)]
		if split := m.splits[inodeOf(file)]; split != nil && split.Writable { // a grant has no split above it to say so
			v.Class = Pinned
		}
	}
	return v, nil
}

// Find gives the fixed entry that has the name, or is the file under another. The split is at path, from dir.
func (s *Split) Find(dir int, path, name string, file *unix.Stat_t) (fixed Fixed, found bool, err error) {
	fixed, found = s.Fixed[name]
	if found || file == nil {
		return fixed, found, nil
	}
	for other, its := range s.Fixed {
		var stat unix.Stat_t
		switch err := unix.Fstatat(dir, path+"/"+other, &stat, unix.AT_SYMLINK_NOFOLLOW); {
		case err == unix.ENOENT:
		case err != nil:
			return Fixed{}, false, err
		case Same(&stat, file):
			fixed, found = Fixed{Class: max(fixed.Class, its.Class), Beneath: max(fixed.Beneath, its.Beneath)}, true
		}
	}
	return fixed, found, nil
}
