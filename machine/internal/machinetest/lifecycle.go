package machinetest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

func adoption(t *testing.T, b Backend) {
	spec, ctx, began := b.Spec(t), bounded(t), time.Now()
	spec.Owner = "tenant/ü:" + strings.Repeat("workflow, run \"1\"\n", 40)
	spec.Workspace, spec.Step = "adoption", "."

	var group sync.WaitGroup
	var refs [3]machine.Ref
	var errs [3]error
	for i := range refs {
		group.Go(func() { refs[i], errs[i] = b.Create(ctx, spec) })
	}
	group.Wait()
	must(t, errs[:]...)
	if refs[0].Address != refs[1].Address || refs[0].Address != refs[2].Address {
		t.Errorf("three calls at once gave %+v", refs)
	}
	first := b.Start(t, spec)
	id := first.Submit(t, "until [ -e "+Temp+"/go ]; do sleep 0.1; done; echo ended")

	recovered := b.Again(t)
	second := recovered.Start(t, spec)
	second.Prints(t, "touch "+Temp+"/go own; ls -A", "own")
	if r := second.Await(t, id); r.Stdout != "ended\n" || second.Paths != first.Paths || second.Report.Enforced != first.Report.Enforced {
		t.Errorf("after adoption: %+v, %+v", r, second.Report)
	}
	if e := recovered.entries(t, spec.ID); len(e) != 1 || e[0].Owner != spec.Owner || e[0].Created.Before(began.Add(-time.Minute)) {
		t.Errorf("the list has %+v", e)
	}

	stranger := b.Open(t)
	must(t, stranger.Remove(ctx, spec.ID))
	if l, err := stranger.Liveness(ctx, spec.ID); err != nil || !IsDead(l) || len(stranger.entries(t, spec.ID)) > 0 {
		t.Errorf("another installation sees the machine: %+v, %v", l, err)
	}
	if l, err := recovered.Liveness(ctx, spec.ID); err != nil || l.State != machine.Alive {
		t.Errorf("got %+v, %v", l, err)
	}

	for i := range 2 {
		group.Go(func() { errs[i] = recovered.Remove(ctx, spec.ID) })
	}
	group.Wait()
	must(t, errs[:]...)
	if l, err := b.Liveness(ctx, spec.ID); err != nil || !IsDead(l) || l.OOM || len(b.entries(t, spec.ID)) > 0 || first.Agent.Health(ctx) == nil {
		t.Errorf("after Remove: %+v, %v", l, err)
	}
	if kept, err := os.ReadDir(filepath.Join(b.Workspace, "adoption")); len(kept) != 1 || kept[0].Name() != "own" {
		t.Errorf("the workspace has %v, %v", kept, err)
	}
}

// interruption cuts Create short at ever later moments, as the death of its caller would.
func interruption(t *testing.T, b Backend) {
	spec := b.Spec(t)
	spec.Workspace, spec.Step = "interruption", "step"
	for limit := time.Millisecond; limit < patience; limit += limit / 2 {
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		_, err := b.Create(ctx, spec)
		cancel()
		if _, final := errors.AsType[*machine.Error](err); final {
			t.Fatalf("cut short after %s: %v", limit, err)
		} else if err == nil {
			break
		}
	}
	b.Start(t, spec).Prints(t, `ls -A "$HUTCH_WORKSPACE"; ls -A`, "step")
}

func death(t *testing.T, b Backend) {
	spec := b.Spec(t)
	m := b.Start(t, spec)
	m.Prints(t, `pwd; echo "${HUTCH_WORKSPACE-no workspace}, ${HUTCH_STEP-no step}"`, m.Dir+"\nno workspace, no step")
	id := m.Submit(t, "sleep 300")
	b.Kill(t, m.Ref)
	if r := m.Await(t, id); r.SyntheticFailure == nil || r.SyntheticFailure.Reason != wire.SandboxDead || r.SyntheticFailure.Detail == "" {
		t.Errorf("got %+v, %+v", r, r.SyntheticFailure)
	}
	if l := b.Until(t, m.ID, IsDead); l.Evicted || len(b.entries(t, m.ID)) != 1 {
		t.Errorf("a dead machine must be listed until it is removed, and this one was not evicted: %+v", l)
	}
}

func refusals(t *testing.T, b Backend) {
	top := filepath.Join(b.Workspace, "links")
	populate(t, top)
	must(t, os.Symlink(b.Libs, filepath.Join(top, "outside")), os.Symlink("..", filepath.Join(top, "inside")))
	for _, place := range [][2]string{{"links/outside", ""}, {"links/inside", ""}, {"links", "outside"}, {"links", "inside/made"}, {"links", "file"}, {"..", ""}, {"links", "../made"}} {
		spec := b.Spec(t)
		spec.Workspace, spec.Step = place[0], place[1]
		b.Refuses(t, spec, machine.Invalid)
	}
	if left, _ := os.ReadDir(top); len(left) != 3 {
		t.Errorf("the workspace has %v", left)
	}
	if _, err := os.Stat(filepath.Join(b.Workspace, "made")); err == nil {
		t.Error("a folder was made outside the workspace")
	}
	for _, id := range []string{"", "../x", "Upper", "a,b=c", strings.Repeat("a", 41)} {
		spec := b.Spec(t)
		spec.ID = id
		b.Refuses(t, spec, machine.Invalid)
	}
}
