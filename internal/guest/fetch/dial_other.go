//go:build !windows

package fetch

import (
	"net"

	"github.com/hutch-sandbox/hutch/internal/egress/tunnel"
)

// newDial connects through the tunnel if there is one, or else as any program does. The sandbox decides where to.
func newDial() dialFunc {
	if dial := tunnel.Dialer(); dial != nil {
		return dial
	}
	return (&net.Dialer{Resolver: &net.Resolver{PreferGo: true}}).DialContext
}

// systemCodes has what [codeOf] lacks on this system.
var systemCodes map[error]string
