//go:build linux

package agent

import (
	"crypto/sha256"
	"net/http"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
)

const (
	// maxTransfers bounds the uploads in progress, and likewise the downloads.
	maxTransfers = 256
	// A transfer is given up after transferIdle without a request, or after crowdedIdle if another needs its place.
	transferIdle, crowdedIdle = 10 * time.Minute, time.Minute
)

var (
	errCrowded    = rpc.Refuse(http.StatusTooManyRequests, "too many transfers are in progress; try again later")
	errNoTransfer = rpc.Refuse(http.StatusNotFound, "no such transfer is in progress: it has ended, or was idle for too long; begin again")
)

// A transfer is an upload or a download that holds a file from one request to the next.
type transfer interface{ close() }

// transfers are those in progress. Their clients may die, so they are bounded and they expire.
type transfers struct {
	mu     sync.Mutex
	slots  map[digest]*slot
	closed bool
}

type slot struct {
	users int // the table's lock guards these two
	used  time.Time

	turn     sync.Mutex
	transfer transfer
}

// end closes the slot's transfer, if it has one.
func (s *slot) end() {
	if s.transfer != nil {
		s.transfer.close()
		s.transfer = nil
	}
}

// transferID stands for a client's name for a transfer, and the file that it concerns.
func transferID(name, file string) digest {
	return sha256.Sum256([]byte(name + "\x00" + file))
}

// with gives work the sole use of a slot, which lasts for as long as it has a transfer. Only if fresh is set
// is a missing one made.
func (t *transfers) with(id digest, fresh bool, work func(*slot) error) error {
	s, err := t.enter(id, fresh)
	if err != nil {
		return err
	}
	defer t.leave(id, s)
	s.turn.Lock()
	defer s.turn.Unlock()
	if s.transfer == nil && !fresh {
		return errNoTransfer
	}
	return work(s)
}

func (t *transfers) enter(id digest, fresh bool) (*slot, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.slots[id] != nil:
	case !fresh:
		return nil, errNoTransfer
	case len(t.slots) >= maxTransfers && !t.dropIdlest(crowdedIdle):
		return nil, errCrowded
	case t.slots == nil:
		t.slots = map[digest]*slot{id: {}}
	default:
		t.slots[id] = new(slot)
	}
	t.slots[id].users++
	return t.slots[id], nil
}

func (t *transfers) leave(id digest, s *slot) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s.users, s.used = s.users-1, time.Now()
	if s.users == 0 && (s.transfer == nil || t.closed) {
		s.end()
		delete(t.slots, id)
	}
}

// abort ends a transfer, if it is in progress.
func (t *transfers) abort(id digest) {
	_ = t.with(id, false, func(s *slot) error {
		s.end()
		return nil
	})
}

// dropIdlest ends the transfer that has been idle for longest, if that is at least idle. The caller holds the lock.
func (t *transfers) dropIdlest(idle time.Duration) bool {
	var idlest *slot
	var idlestID digest
	for id, s := range t.slots {
		if s.users == 0 && (idlest == nil || s.used.Before(idlest.used)) {
			idlest, idlestID = s, id
		}
	}
	if idlest == nil || time.Since(idlest.used) < idle {
		return false
	}
	idlest.end()
	delete(t.slots, idlestID)
	return true
}

// expire ends the transfers that have been idle for that long.
func (t *transfers) expire(idle time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.dropIdlest(idle) {
	}
}

// close ends every transfer, those in use as soon as their request is done.
func (t *transfers) close() {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	t.expire(0)
}
