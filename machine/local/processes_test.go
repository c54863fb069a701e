//go:build linux

package local_test

import (
	"testing"

	"github.com/hutch-sandbox/hutch/internal/agent/process/processtest"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/remote/client"
)

func TestProcesses(t *testing.T) { runProcesses(t, newWorld(t)) }

func TestLandlockProcesses(t *testing.T) {
	if withoutNamespaces(t) {
		runProcesses(t, makeWorld(t))
	}
}

func runProcesses(t *testing.T, w world) {
	processtest.Run(t, processtest.Subject{Apart: bare, New: func(t *testing.T, output int64) *client.Client {
		spec := w.Spec(t)
		spec.Policy.Limits.Output = policy.Size(output)
		return w.Start(t, spec).Agent
	}})
}
