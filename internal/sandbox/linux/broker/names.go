//go:build linux

package broker

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/access"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/notify"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// place is a name among a call's arguments.
type place struct {
	dir     int
	address uint64
}

// edit is a call that makes, moves or removes a name, in the form of its most general variant.
type edit struct {
	number uint32 // that variant's
	at     place  // the name that is made or removed
	from   place  // the old name of a link or a rename, or the text of a symbolic link
	value  uint64 // its flags, mode or length
}

func (c call) edit() (edit, bool) {
	a := c.Args
	e := edit{number: c.Number, at: place{c.Int(0), a[1]}, value: a[2]}
	switch c.Number {
	case unix.SYS_MKDIRAT, unix.SYS_MKNODAT, unix.SYS_UNLINKAT:
	case unix.SYS_TRUNCATE:
		e.at, e.value = place{unix.AT_FDCWD, a[0]}, a[1]
	case unix.SYS_SYMLINKAT:
		e.from, e.at = place{address: a[0]}, place{c.Int(1), a[2]}
	case unix.SYS_LINKAT, unix.SYS_RENAMEAT2:
		e.from, e.at, e.value = e.at, place{c.Int(2), a[3]}, a[4]
	case unix.SYS_RENAMEAT:
		e.number, e.from, e.at, e.value = unix.SYS_RENAMEAT2, e.at, place{c.Int(2), a[3]}, 0
	default:
		return c.olderEdit()
	}
	return e, true
}

func (e edit) flags() int { return int(uint32(e.value)) }

// editNames makes a call where Landlock's rules would not let the command make it, and the policy does. Any other is
// left to the kernel. That is safe whatever the guest changes meanwhile, since those rules allow less than the policy.
func (b *Broker) editNames(c call, ed edit) (err error) {
	var from string
	name, err := b.readName(c, ed.at.address)
	if err == nil && ed.from.address != 0 {
		from, err = b.readName(c, ed.from.address)
	}
	if ed.number == unix.SYS_MKDIRAT {
		b.noteTemp(name)
	}
	if err != nil || !b.scope.Access.Guards() && !b.inSharedMemory(name) && !b.inSharedMemory(from) || b.hasOwnRules(c) {
		return notify.ErrProceed
	}
	if c.Repeated(from + "\x00" + name) {
		return unix.ESRCH // it waits no longer
	}
	b.scope.User.Act(func() { err = b.editEntry(c, ed, name, from) })
	return err
}

func (b *Broker) editEntry(c call, ed edit, name, from string) error {
	e, err := b.entryOf(c, ed.at.dir, name, ed.number == unix.SYS_TRUNCATE)
	if err != nil {
		return notify.ErrProceed
	}
	defer e.close()
	if ed.number == unix.SYS_MKDIRAT && e.file != nil && !e.moved { // as mkdir -p finds most of the time
		return unix.EEXIST
	}
	v := b.verdict(e)
	if ed.number == unix.SYS_TRUNCATE && e.is(unix.S_IFREG) && !e.slash && standsIn(e, v) {
		return c.truncate(e, int64(ed.value))
	}
	if !v.MayRename() || e.name == "." {
		return notify.ErrProceed
	}
	if ed.number == unix.SYS_LINKAT || ed.number == unix.SYS_RENAMEAT2 {
		return b.move(c, ed, from, e, standsIn(e, v))
	}
	switch kind := uint32(ed.value) & unix.S_IFMT; {
	case ed.number == unix.SYS_UNLINKAT && standsIn(e, v):
		return unix.Unlinkat(e.dir, e.spelt(), ed.flags())
	case v.Class != access.Brokered: // /dev/shm holds only files, since a directory there could not be entered
	case ed.number == unix.SYS_SYMLINKAT:
		return unix.Symlinkat(from, e.dir, e.spelt())
	case ed.number == unix.SYS_MKDIRAT:
		return c.create(e, uint32(ed.value), func(mode uint32) error { return unix.Mkdirat(e.dir, e.spelt(), mode) })
	case ed.number == unix.SYS_MKNODAT && (kind == 0 || kind == unix.S_IFREG || kind == unix.S_IFIFO):
		return c.create(e, uint32(ed.value), func(mode uint32) error { return unix.Mknodat(e.dir, e.spelt(), kind|mode, 0) })
	}
	return notify.ErrProceed
}

// standsIn says whether a change to an entry is the broker's to make.
func standsIn(e entry, v access.Verdict) bool {
	return v.Class == access.Brokered || e.moved && v.MayRename()
}

// move renames or links a file to an entry that the command may make. needed says that only the broker can make it.
func (b *Broker) move(c call, ed edit, from string, to entry, needed bool) error {
	const linkFlags, renameFlags = unix.AT_SYMLINK_FOLLOW, unix.RENAME_NOREPLACE | unix.RENAME_EXCHANGE
	links := ed.number == unix.SYS_LINKAT
	if links && ed.flags()&^linkFlags != 0 || !links && ed.flags()&^renameFlags != 0 {
		return notify.ErrProceed
	}
	old, err := b.entryOf(c, ed.from.dir, from, links && (ed.flags() != 0 || strings.HasSuffix(from, "/")))
	if err != nil {
		return notify.ErrProceed
	}
	defer old.close()
	switch v := b.verdict(old); {
	case !needed && !standsIn(old, v), links && old.slash && !old.is(unix.S_IFDIR):
		return notify.ErrProceed
	case links && old.is(unix.S_IFDIR) && to.file == nil && !to.slash:
		return unix.EPERM
	case !v.MayRename() && links && old.file != nil:
		return unix.EXDEV // as from another mount, at which programs copy
	case !v.MayRename():
		return notify.ErrProceed
	case links:
		return unix.Linkat(old.dir, old.name, to.dir, to.spelt(), 0)
	}
	return unix.Renameat2(old.dir, old.spelt(), to.dir, to.spelt(), uint(ed.flags()))
}

// truncate keeps to the caller's limit on the size of a file.
func (c call) truncate(e entry, length int64) error {
	limit := readTable(c.Proc("limits")).row("Max file size")
	if len(limit) == 0 {
		return unix.EACCES
	}
	if most, err := strconv.ParseInt(limit[0], 10, 64); err == nil && length > most && length > e.file.Size {
		return unix.EFBIG
	}
	file, err := unix.Openat(e.dir, e.name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer fds.CloseAll(file)
	return unix.Truncate(handle(file), length)
}
