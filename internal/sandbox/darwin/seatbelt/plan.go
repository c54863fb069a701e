// Package seatbelt plans a sandbox for macOS, and writes the profile that sandbox-exec applies. It is
// pure, so its tests run on every system.
package seatbelt

import (
	"slices"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/policy"
)

// GitConfig names the file that stands in for git's system configuration, if the guest has any settings.
const GitConfig = "gitconfig"

// Plan says what Seatbelt and a supervisor enforce of a policy, for a caller with that user id. The
// caller refuses the run if there are downgrades that the policy does not accept.
func Plan(pol policy.Policy, facts plan.Facts, uid int) (*plan.Plan, error) {
	p := plan.New(pol, facts)
	p.UID, p.HostUID, p.Embedded, p.Files, p.Outside = uid, uid, facts.Embedded, facts.Files, plan.NotPermitted
	wanted, err := p.PlaceMounts(facts)
	if err != nil {
		return nil, err
	}
	p.Pin(wanted)
	if facts.GitConfig != "" {
		p.Files = append(slices.Clip(p.Files), plan.Text{Name: GitConfig, Content: facts.GitConfig})
	}
	p.Mechanisms = map[string]string{plan.Resources: "sampling, rlimits", plan.Filesystem: "Seatbelt", plan.Network: "Seatbelt", plan.Privilege: "Seatbelt"}
	p.Note(plan.Filesystem, "the workload can tell whether any path exists, see the owners and times of directories, and read hutch's own binary")
	p.Note(plan.Resources, "the supervisor holds memory, CPU time, processes and scratch space by sampling, so a burst can overshoot; a daemon that detaches between two samples stays confined, but is neither counted nor killed")
	if plan.WantsNetwork(pol, facts) {
		p.Downgrade(plan.Network, "allow-lists and secrets need Linux, so the sandbox has no network")
	}
	if uid == 0 {
		p.Downgrade(plan.Privilege, "on macOS the workload keeps its caller's user, which is root; run hutch as an ordinary user")
	}
	return &p, nil
}
