//go:build linux

package local_test

import (
	"testing"

	"github.com/hutch-sandbox/hutch/internal/agent/process/processtest"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/remote/client"
)

func TestProcesses(t *testing.T) {
	w := newWorld(t)
	processtest.Run(t, processtest.Subject{Apart: bare, New: func(t *testing.T, output int64) *client.Client {
		spec := w.Spec(t)
		spec.Policy.Limits.Output = policy.Size(output)
		return w.Start(t, spec).Agent
	}})
}
