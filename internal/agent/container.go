//go:build linux

package agent

import (
	"net"

	"github.com/hutch-sandbox/hutch/internal/agent/port"
	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
)

// Methods gives what a container's agent offers beyond execs and files.
func (c *Container) Methods(config Config) rpc.Table {
	table := rpc.Table{}
	port.Serve(table, new(net.Dialer).DialContext)
	c.serveProcesses(table, config)
	c.serveInterpreter(table)
	c.serveSnapshots(table, config)
	c.serveControls(table, config)
	return table
}
