//go:build linux

package agent

import (
	"net/http"
	"os"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/internal/agent/snapshot"
	"github.com/hutch-sandbox/hutch/machine"
)

// serveSnapshots goes by fixed names. HOME and TMPDIR could lead to a store, which a restore would empty.
func (c *Container) serveSnapshots(table rpc.Table, config Config) {
	snapshot.Serve(table, func() (files snapshot.Files, err error) {
		if os.Getpid() != 1 {
			return files, rpc.Refuse(http.StatusNotImplemented, "this agent has no snapshots: it is not a container's first process, so /tmp may be shared with others")
		}
		files.Spool, _ = os.Stat(config.Spool)
		if config.Interactive {
			err = files.Open(snapshot.Tree{Name: snapshot.Home}, machine.HomeDir)
		}
		if err == nil {
			err = files.Open(snapshot.Tree{Name: snapshot.Temp}, "/tmp")
		}
		return files, err
	})
}
