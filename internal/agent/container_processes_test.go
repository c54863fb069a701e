//go:build linux

package agent_test

import (
	"fmt"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/agent/process/processtest"
	"github.com/hutch-sandbox/hutch/remote/client"
)

func TestTheTimeLimitOfAContainersProcess(t *testing.T) {
	t.Parallel()
	processtest.Use(t, start(t, "--time=100ms").Client).Start(processtest.Script("sleep 600")).Ends(137, "time_limit")
}

func TestProcesses(t *testing.T) {
	t.Parallel()
	processtest.Run(t, processtest.Subject{New: func(t *testing.T, output int64) *client.Client {
		return start(t, fmt.Sprint("--output=", output)).Client
	}})
}
