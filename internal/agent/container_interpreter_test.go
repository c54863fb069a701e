//go:build linux

package agent_test

import (
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv/interpretertest"
)

func TestInterpreter(t *testing.T) {
	t.Parallel()
	p := start(t)
	interpretertest.Run(t, p.Client, p.dir)
}
