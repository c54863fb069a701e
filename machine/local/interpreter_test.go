//go:build linux

package local_test

import (
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv/interpretertest"
	"github.com/hutch-sandbox/hutch/machine"
)

func TestInterpreter(t *testing.T) { runCells(t, newWorld(t)) }

func TestLandlockInterpreter(t *testing.T) {
	if withoutNamespaces(t) {
		runCells(t, makeWorld(t))
	}
}

func runCells(t *testing.T, w world) {
	spec := w.Spec(t)
	spec.Interactive = true
	interpretertest.Run(t, w.Start(t, spec).Agent, machine.HomeDir)
}
