//go:build linux

package local

import "github.com/hutch-sandbox/hutch/internal/agent/rpc"

func (k *keeper) serveInterpreter(rpc.Table) {}
