// Package seatbelt plans a sandbox for macOS, and writes the profile that sandbox-exec applies. It is
// pure, so its tests run on every system.
package seatbelt

import (
	"slices"

	"github.com/hutch-sandbox/hutch/internal/advice"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/policy"
)

// Plan says what Seatbelt and a supervisor enforce of a policy, for a caller with that user id. The
// caller refuses the run if there are downgrades that the policy does not accept.
func Plan(pol policy.Policy, facts plan.Facts, uid int) (*plan.Plan, error) {
	// Which path gets which access is the same as on a Linux host that lacks nothing.
	files := pol
	files.Network, files.Secrets, files.OnUnavailable = policy.Network{}, nil, policy.Degrade
	asks := facts.Asks
	facts.Asks = false
	ideal, err := plan.Make(files, facts, plan.Host{UID: 1, GID: 1, Landlock: 6, Cgroup: 2})
	if err != nil {
		return nil, err
	}
	p := &plan.Plan{
		Shape: plan.Shape{
			UID: uid, HostUID: uid, Scratch: ideal.Scratch, ReadOnly: facts.ReadOnly, NoExec: facts.NoExec, Embedded: facts.Embedded,
			Mounts: ideal.Mounts, GitDirs: ideal.GitDirs, Files: facts.Files,
		},
		Notes: slices.DeleteFunc(ideal.Notes, func(note advice.Remark) bool { return note.Layer != plan.Filesystem }),
		Mechanisms: map[string]string{
			plan.Resources: "sampling, rlimits", plan.Filesystem: "Seatbelt", plan.Network: "Seatbelt", plan.Privilege: "Seatbelt",
		},
	}
	p.Notes = append(p.Notes,
		advice.Remark{Layer: plan.Filesystem, Text: "the workload can tell whether any path exists, see the owners and times of directories, and read hutch's own binary"},
		advice.Remark{Layer: plan.Resources, Text: "the supervisor holds memory, CPU time, processes and scratch space by sampling, so a burst can overshoot; a daemon that detaches between two samples stays confined, but is neither counted nor killed"},
	)
	if len(pol.Network.Allow) > 0 || len(pol.Secrets) > 0 || asks {
		p.Downgrades = append(p.Downgrades, advice.Remark{Layer: plan.Network, Text: "allow-lists and secrets need Linux, so the sandbox has no network"})
	}
	if uid == 0 {
		p.Downgrades = append(p.Downgrades, advice.Remark{Layer: plan.Privilege, Text: "on macOS the workload keeps its caller's user, which is root; run hutch as an ordinary user"})
	}
	return p, nil
}
