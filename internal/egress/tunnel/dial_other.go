//go:build !linux

package tunnel

import (
	"context"
	"net"
)

// Dialer gives nil, since only Linux has sandboxes with a tunnel.
func Dialer() func(ctx context.Context, network, address string) (net.Conn, error) { return nil }
