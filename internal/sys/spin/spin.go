//go:build unix

// Package spin waits for a peer that usually answers at once.
package spin

import (
	"time"

	"golang.org/x/sys/unix"
)

const (
	// patience is how long a Spinner looks for input before it gives up. A call to a trivial tool in an SDK takes half of that.
	patience = 300 * time.Microsecond
	// maxRest is the most waits for which it rests after that.
	maxRest = 256
)

// A Spinner looks for input without going to sleep, since being woken takes longer than a quick peer does.
// Between two looks it offers its processor to others. That pays only while the peer is quick and the machine
// is not busy, so after each miss the Spinner rests for twice as many waits. Its zero value is ready for use, by
// one goroutine at a time.
type Spinner struct{ rest, resting int }

// Ready reports whether fd became readable within a fraction of a millisecond. If not, the caller should sleep.
func (s *Spinner) Ready(fd int) bool {
	if s.resting > 0 {
		s.resting--
		return false
	}
	fds := [1]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
	for began, tries := time.Now(), 0; ; tries++ {
		n, _ := unix.Poll(fds[:], 0)
		switch late := time.Since(began) > patience; {
		case late: // if there is input, the peer may have had to take this processor to send it
			s.rest = min(2*s.rest+1, maxRest)
			s.resting = s.rest
			return n > 0
		case n > 0 && tries > 0:
			s.rest /= 2
			return true
		case n > 0:
			return true
		}
		yield()
	}
}
