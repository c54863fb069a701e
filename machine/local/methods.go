//go:build linux

package local

import (
	"github.com/hutch-sandbox/hutch/internal/agent/port"
	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
)

// methods gives what the agent offers beyond execs and files.
func (k *keeper) methods() rpc.Table {
	table := rpc.Table{}
	port.Serve(table, k.session.Dial)
	k.serveProcesses(table)
	k.serveInterpreter(table)
	k.serveSnapshots(table)
	k.serveControls(table)
	return table
}
