//go:build linux

package local

import (
	"context"

	"github.com/hutch-sandbox/hutch/internal/agent/interpreter"
	"github.com/hutch-sandbox/hutch/internal/agent/interpreter/typescript"
	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
)

func (k *keeper) serveInterpreter(table rpc.Table) {
	// The machine's sandbox cannot execute the keeper's binary.
	compiler := typescript.InSandbox(func(ctx context.Context) error {
		_, err := k.runner.Command(ctx, "typescript").Run()
		return err
	})
	interpreter.Serve(table, interpreter.Config{Start: k.processes.Start, Admit: k.processes.Admit, Compiler: compiler})
}
