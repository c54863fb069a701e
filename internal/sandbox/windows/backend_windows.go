package windows

import (
	"context"
	"os"
	"path/filepath"
	"strconv"

	win "golang.org/x/sys/windows"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/portable"
	"github.com/hutch-sandbox/hutch/internal/sandbox/portable/probe"
	"github.com/hutch-sandbox/hutch/internal/sandbox/windows/jobobject"
	"github.com/hutch-sandbox/hutch/policy"
)

// New makes the back end. helper is the binary that plays the roles, if not this one.
func New(helper string) sandbox.Backend {
	return &portable.Backend{System: system{}, Scratch: filepath.Join(os.TempDir(), "hutch-cell-"), Self: helper}
}

type system struct{}

func (system) Plan(pol policy.Policy, facts plan.Facts) (*plan.Plan, error) {
	return jobobject.Plan(pol, facts), nil
}

// Probe tries a real job. Since every run on Windows accepts downgrades, a probe that cannot run at all is
// an error: no command would.
func (system) Probe(b *portable.Backend) ([]advice.Remark, error) {
	const memory = 256 * policy.MiB
	box, err := b.Build(context.Background(), plan.Shape{})
	if err != nil {
		return nil, err
	}
	defer box.Close()
	if err := box.Limit(policy.Limits{Memory: memory, Processes: probe.Crowd}); err != nil {
		return nil, err
	}
	breaches, err := portable.Try(box, []portable.Check{
		portable.Refused(plan.Resources, "commit more memory than its limit", probe.Commit, strconv.Itoa(int(memory+policy.MiB))),
		portable.Refused(plan.Resources, "start more processes than its limit", probe.Spawn, b.Self),
		portable.Refused(plan.Privilege, "keep the user's privileges", probe.Privileged, ""),
	})
	if err == nil && box.Read().PeakMemory == 0 {
		breaches = append(breaches, advice.Remark{Layer: plan.Resources, Text: "the job kept no accounts of hutch's own probe, so CPU time is not limited"})
	}
	return breaches, err
}

// isolation is the job that holds all of a sandbox's commands, and their token.
type isolation struct {
	layout   sandbox.Layout
	job      *jobobject.Job
	token    win.Token
	embedded bool // it is for the embedded runtime
}

func (system) Isolate(box *portable.Sandbox) (portable.Isolation, error) {
	job, err := jobobject.New()
	if err != nil {
		return nil, err
	}
	token, err := jobobject.RestrictedToken()
	if err != nil {
		job.Close()
		return nil, err
	}
	return &isolation{box.Layout(), job, token, box.Shape().Embedded}, nil
}

func (i *isolation) Limit(limits policy.Limits) error {
	return i.job.Limit(int64(limits.Memory), limits.Processes)
}

func (i *isolation) Release() {
	i.job.Close()
	_ = i.token.Close()
}

func (i *isolation) Sample() (r sandbox.Reading) {
	used, _ := i.job.Usage() // the last good figures stand
	r.CPU, r.PeakMemory = used.CPU, used.PeakMemory
	r.OverMemory, r.OverProcesses = i.job.Refusals()
	return r
}
