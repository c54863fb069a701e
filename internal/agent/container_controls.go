//go:build linux

package agent

import "github.com/hutch-sandbox/hutch/internal/agent/rpc"

func (c *Container) serveControls(rpc.Table, Config) {}
