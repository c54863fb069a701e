//go:build linux

package broker

import (
	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/copyup"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/notify"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// handleRename is [Broker.handleLayered] for the calls that rename.
func (b *Broker) handleRename(c call, ed edit) {
	oldName, oldErr := b.readName(c, ed.from.address)
	newName, newErr := b.readName(c, ed.at.address)
	from, to := named{dir: ed.from.dir, name: oldName}, named{dir: ed.at.dir, name: newName}
	exchange := ed.flags()&unix.RENAME_EXCHANGE != 0
	if oldErr != nil || newErr != nil || oldName == "" || newName == "" || !b.needsHelp(c, from, true) && (!exchange || !b.needsHelp(c, to, true)) {
		c.Answer(notify.ErrProceed)
		return
	}
	go func() { c.Answer(b.rename(c, from, to, ed.flags())) }()
}

// rename makes the call itself if a merged directory is concerned, since the caller's own directory may be among those
// that are replaced.
func (b *Broker) rename(c call, oldName, newName named, flags int) error {
	var from, to copyup.Entry
	var oldErr, newErr error
	var overlaid, merged bool
	exchange := flags&unix.RENAME_EXCHANGE != 0
	b.scope.Layers.Guest.Act(func() {
		from, oldErr = c.entryInside(oldName)
		to, newErr = c.entryInside(newName)
		overlaid = oldErr == nil && newErr == nil && c.Waiting() && copyup.Overlaid(from.Dir) && copyup.Overlaid(to.Dir)
		merged = overlaid && (copyup.Merged(from) || exchange && copyup.Merged(to))
	})
	defer fds.CloseAll(from.Dir, to.Dir)
	if !overlaid || !merged && !b.isUnmapped(from) && (!exchange || !b.isUnmapped(to)) {
		return notify.ErrProceed
	}
	verdict := notify.ErrProceed
	err := b.rearrange(c, func(guest copyup.Guest) error {
		err := guest.Adopt(from, copyup.Move)
		if err == nil && exchange {
			err = guest.Adopt(to, copyup.Move)
		}
		if err == nil && merged {
			verdict = guest.Rename(from, to, flags)
		}
		return err
	})
	if err != nil {
		return proceedAfter(err)
	}
	return verdict
}
