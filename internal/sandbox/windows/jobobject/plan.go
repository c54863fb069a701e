// Package jobobject holds processes in Windows Job Objects, under a restricted token. What it promises
// for a policy, and how it words an environment and a command, are pure and tested on every system.
package jobobject

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox/windows/handover"
	"github.com/hutch-sandbox/hutch/policy"
)

// Plan says what a job and a restricted token enforce of a policy. There are always downgrades.
func Plan(pol policy.Policy, facts plan.Facts) *plan.Plan {
	p := &plan.Plan{
		Shape:      plan.Shape{Scratch: pol.Limits.Scratch, Appearance: plan.Appearance{Outside: plan.NoBarrier}},
		Mechanisms: map[string]string{plan.Resources: "Job Object", plan.Privilege: "restricted token"},
		Downgrades: []advice.Remark{
			{Layer: plan.Filesystem, Text: "on Windows the workload can read and write every file that its user can"},
			{Layer: plan.Network, Text: "on Windows the workload shares the host's network, and gets no secrets"},
			{Layer: plan.Privilege, Text: "a restricted token does not keep the workload from controlling other processes of its user, or from having them act outside the job"},
		},
		Notes: []advice.Remark{{Layer: plan.Resources, Text: "a job limits committed memory, and processes without their threads; CPU time and scratch space are sampled"}},
	}
	if facts.Embedded {
		holdEmbedded(p, pol, facts)
	}
	if pol.Limits.OpenFiles != policy.Unlimited || pol.Limits.FileSize != policy.Unlimited {
		p.Downgrades = append(p.Downgrades, advice.Remark{Layer: plan.Resources, Text: "Windows has no limit on open files or on a file's size"})
	}
	for _, grant := range slices.Concat(facts.Read, facts.Write) { // they only decide where a command starts
		p.Mounts = append(p.Mounts, plan.Mount{Path: grant, Kind: plan.Write})
	}
	return p
}

// holdEmbedded gives the embedded runtime its bounds. They are no mechanism of the system's, so their layers stay
// downgraded.
func holdEmbedded(p *plan.Plan, pol policy.Policy, facts plan.Facts) {
	bounds := handover.Bounds{Allow: pol.Network.Allow, Deny: pol.Network.Deny}
	for _, grant := range slices.Concat(facts.Read, facts.Write) {
		bounds.Read = append(bounds.Read, grant.Name)
	}
	for _, hidden := range facts.Hide {
		bounds.Hide = append(bounds.Hide, hidden.Name)
	}
	p.Embedded, p.Files = true, []plan.Text{{Name: handover.File, Content: bounds.Encode()}}
	for i, d := range p.Downgrades {
		switch d.Layer {
		case plan.Filesystem:
			p.Downgrades[i].Text = "Windows confines no files: the embedded runtime writes none and keeps imports to the grants by itself, " +
				"but code that takes it over can read and write every file that its user can"
		case plan.Network:
			p.Downgrades[i].Text = "Windows confines no connections: the embedded runtime keeps fetch to the rules by itself, and gets no secrets, " +
				"but code that takes it over has the host's network"
		}
	}
	p.Note(plan.Resources, "the runtime's job allows it no second process")
}

// essential are the host's variables without which programs do not start. They describe the system.
const essential = "SystemRoot SystemDrive windir ComSpec PATHEXT OS PROCESSOR_ARCHITECTURE NUMBER_OF_PROCESSORS " +
	"ProgramFiles ProgramFiles(x86) ProgramData"

// Environment completes a guest's NAME=VALUE entries with what Windows programs expect. Names ignore
// case, and a later entry beats an earlier one.
func Environment(entries []string, home, temp string, getenv func(string) string) []string {
	all := []string{"USERPROFILE=" + home, "APPDATA=" + home, "LOCALAPPDATA=" + home, "TEMP=" + temp, "TMP=" + temp}
	for name := range strings.FieldsSeq(essential) {
		if value := getenv(name); value != "" {
			all = append(all, name+"="+value)
		}
	}
	byName := map[string]string{}
	for _, entry := range append(all, entries...) {
		name, _, _ := strings.Cut(entry, "=")
		byName[strings.ToUpper(name)] = entry
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b string) int { return cmp.Compare(strings.ToUpper(a), strings.ToUpper(b)) })
}
