//go:build linux

package local_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// These tests are of what the execs of one machine share. It has 128 MiB of memory.

const untilDone = "until test -e ./done; do sleep 0.05; done"

func TestAnExecThatRunsOutOfMemoryEndsAlone(t *testing.T) {
	w := newWorld(t)
	m := w.Start(t, w.Spec(t))
	kernel := m.Submit(t, `{ head -c 72m /dev/zero; touch ready; `+untilDone+`; } | tail -c 72m | wc -c`)
	m.Run(t, "until test -e ready; do sleep 0.05; done")
	if result := m.Run(t, "{ head -c 100m /dev/zero; sleep 20; } | tail -c 100m; true"); !result.OOMKilled {
		t.Errorf("the offender gave %+v", result)
	}
	m.Run(t, "touch done")
	if result := m.Await(t, kernel); result.OOMKilled || result.Stdout != "75497472\n" {
		t.Errorf("the bystander gave %+v", result)
	}
}

func TestASpentMachineRunsNothing(t *testing.T) {
	w := newWorld(t)
	spec := w.Spec(t)
	spec.Policy.Limits.CPU = 200 * time.Millisecond
	m := w.Start(t, spec)
	m.Run(t, "i=0; while [ $i -lt 10000000 ]; do i=$((i+1)); done")
	if result := m.Run(t, "echo paid"); result.Stdout != "" || result.Error == nil || !strings.Contains(result.Error.Message, "not started") {
		t.Errorf("got %+v", result)
	}
}

func TestARunningExecShowsItsOwnDenials(t *testing.T) {
	testenv.Program(t, "getent")
	w := newWorld(t)
	m := w.Start(t, w.Spec(t))
	want := []string{"refused early.test: no rule allows it"}
	running := m.Submit(t, "getent hosts early.test; touch ready; "+untilDone)
	if result := m.Run(t, "until test -e ready; do sleep 0.05; done"); len(result.Denials) > 0 {
		t.Errorf("a bystander has %q", result.Denials)
	}
	for _, id := range []string{running, ""} {
		if got, err := m.Agent.Denials(t.Context(), id); err != nil || !slices.Equal(got, want) {
			t.Errorf("the denials of %q are %q (%v)", id, got, err)
		}
	}
	m.Run(t, "touch done")
	if got := m.Await(t, running).Denials; !slices.Equal(got, want) {
		t.Errorf("the result has %q", got)
	}
}
