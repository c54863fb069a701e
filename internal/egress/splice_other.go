//go:build !linux

package egress

import (
	"errors"
	"net"
)

// Only Linux can splice. Elsewhere there is never a splicer, and a pump keeps to its buffer.
type splicer struct{}

func newSplicer(_, _ net.Conn) *splicer    { return nil }
func (*splicer) move(int64) (int64, error) { return 0, errors.ErrUnsupported }
func (*splicer) close()                    {}
