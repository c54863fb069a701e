//go:build linux

package agent

import (
	"testing"

	"github.com/hutch-sandbox/hutch/internal/agent/spool"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

func TestWhatFinishedExecsKeep(t *testing.T) {
	a := new(Agent)
	finish := func(copied bool, details int) *exec {
		e := &exec{copied: copied, details: details, events: make([]wire.Event, 1), result: new(wire.Result), output: spool.New(spool.Config{Limit: 9, Grown: func() {}})}
		_, _ = spool.Writer{Spool: e.output, Stream: wire.Stdout}.Write([]byte("out"))
		a.retire(e)
		return e
	}
	hasOutput := func(e *exec) bool {
		data, _ := e.output.Read(wire.Stdout, 0, 9)
		return string(data) == "out"
	}
	inline, copied := finish(false, maxDetails/2), finish(true, maxDetails/2)
	finish(false, 1)
	if inline.events != nil || len(inline.result.Provenance.Incomplete) == 0 || !hasOutput(inline) || copied.events == nil {
		t.Error("too many details should cost the oldest exec its own, and nothing else")
	}
	for range maxFinished {
		finish(false, 0)
	}
	if hasOutput(inline) || !hasOutput(copied) {
		t.Error("only output that is still to be copied should outlast that many execs")
	}
}
