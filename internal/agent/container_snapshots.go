//go:build linux

package agent

import "github.com/hutch-sandbox/hutch/internal/agent/rpc"

func (c *Container) serveSnapshots(rpc.Table, Config) {}
