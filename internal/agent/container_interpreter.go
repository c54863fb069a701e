//go:build linux

package agent

import (
	"github.com/hutch-sandbox/hutch/internal/agent/interpreter"
	"github.com/hutch-sandbox/hutch/internal/agent/interpreter/typescript"
	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
)

func (c *Container) serveInterpreter(table rpc.Table) {
	interpreter.Serve(table, interpreter.Config{Start: c.processes.Start, Admit: c.processes.Admit, Compiler: typescript.AsCommand(c.processes.Start)})
}
