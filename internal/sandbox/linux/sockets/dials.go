//go:build linux

package sockets

import (
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// dials are the connections that are being made to one listener. Once that is closed they reach its decoy, and
// whichever looks there first finds the others too.
type dials struct {
	mu      sync.Mutex
	current map[*dial]bool
}

// dial has the ports of the clients that were found at the decoy while it lasted.
type dial struct{ turnedAway map[uint16]bool }

func (all *dials) begin() *dial {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.current == nil {
		all.current = map[*dial]bool{}
	}
	d := &dial{map[uint16]bool{}}
	all.current[d] = true
	return d
}

// end says whether a dial from a port has reached the decoy. It empties the decoy's queue.
func (all *dials) end(d *dial, client uint16, decoy int) (reached bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for range unix.SOMAXCONN {
		accepted, address, err := unix.Accept4(decoy, unix.SOCK_CLOEXEC)
		if err != nil {
			break
		}
		if peer := addrPortOf(address); peer.Addr() == localhost() {
			for other := range all.current {
				other.turnedAway[peer.Port()] = true
			}
		}
		_ = unix.SetsockoptLinger(accepted, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}) // for a reset
		fds.CloseAll(accepted)
	}
	delete(all.current, d)
	return d.turnedAway[client]
}
