//go:build linux

package agent

import "github.com/hutch-sandbox/hutch/internal/agent/rpc"

func (c *Container) serveProcesses(rpc.Table, Config) {}
