//go:build linux

package spool

import (
	"errors"

	"github.com/hutch-sandbox/hutch/internal/sys/disk"
)

const (
	// maxReserve is what spools leave free for others, or a quarter of a disk that is small.
	maxReserve = 32 << 20
	// One reading of the disk lets a spool write up to maxCredit more without another. It gets only one of many
	// shares of the room, since the other spools are spending theirs.
	maxCredit, shares = 1 << 20, 256
)

var errNoRoom = errors.New("its disk has too little space left")

// allowance keeps a spool from filling its disk.
type allowance struct {
	space  func() (disk.Space, error)
	credit int64
}

// take says whether a spool whose files hold that many bytes may add n. Afterwards the reserve must still be
// free, and so must as much as the spool holds.
func (a *allowance) take(n, held int64) error {
	if n <= a.credit {
		a.credit -= n
		return nil
	}
	space, err := a.space()
	if err != nil { // only a write can tell
		a.credit = maxCredit
		return nil
	}
	left := min(space.Free-min(maxReserve, space.Size/4), (space.Free-held)/2) - n
	a.credit = max(0, min(left/shares, maxCredit))
	if left < 0 {
		return errNoRoom
	}
	return nil
}
