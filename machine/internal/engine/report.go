package engine

import (
	"fmt"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/policy"
)

// Report gathers what an engine does and does not enforce.
type Report struct{ hutch.Report }

// NewReport begins with what holds on either engine.
func NewReport(spec machine.Spec) *Report {
	p := spec.Policy.WithDefaults() // a copy
	for name := range p.Env.Set {
		p.Env.Set[name] = ""
	}
	r := &Report{hutch.Report{
		Platform: "linux", Requested: p, Downgrades: []hutch.Downgrade{}, Notes: []hutch.Note{},
		Enforced: hutch.Layers{Resources: true, Filesystem: true, Network: true, Privilege: true},
		Mechanisms: map[string]string{
			plan.Resources:  "cgroup, rlimits, tmpfs",
			plan.Filesystem: "the image as a read-only root",
			plan.Privilege:  fmt.Sprintf("uid %d, no capabilities, no_new_privs", p.User.UID),
		},
	}}
	if p.Limits.CPU != policy.Unlimited {
		r.Downgrade(plan.Resources, "a container has no limit on its total CPU time; use cpus and limits.time instead of limits.cpu")
	}
	if p.Limits.FileSize != policy.Unlimited {
		r.Note(plan.Resources, "limits.fileSize also bounds the output that is kept of one command")
	}
	if len(p.Files.Read)+len(p.Files.Write)+len(p.Files.Hide) > 0 {
		r.Downgrade(plan.Filesystem, "a container gets no grants and hides nothing, so the policy's files do not apply; use the workspace and the stores")
	}
	return r
}

// Note adds a note.
func (r *Report) Note(layer, format string, args ...any) {
	r.Notes = append(r.Notes, hutch.Note{Layer: layer, Note: fmt.Sprintf(format, args...)})
}

// Downgrade records a part of the policy that is not enforced.
func (r *Report) Downgrade(layer, format string, args ...any) {
	r.Downgrades = append(r.Downgrades, hutch.Downgrade{Layer: layer, Reason: fmt.Sprintf(format, args...)})
	*map[string]*bool{
		plan.Resources: &r.Enforced.Resources, plan.Filesystem: &r.Enforced.Filesystem,
		plan.Network: &r.Enforced.Network, plan.Privilege: &r.Enforced.Privilege,
	}[layer] = false
}

// Refusal is the error for downgrades that the policy does not accept, or nil.
func (r *Report) Refusal() error {
	if len(r.Downgrades) == 0 || r.Requested.OnUnavailable == policy.Degrade {
		return nil
	}
	var refusal advice.Refusal
	for _, d := range r.Downgrades {
		refusal.Downgrades = append(refusal.Downgrades, advice.Remark{Layer: d.Layer, Text: d.Reason})
	}
	return Errorf(machine.Unenforceable, "%w", advice.Remark{Text: refusal.Reasons(), Cure: advice.AcceptLess})
}
