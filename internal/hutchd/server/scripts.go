package server

import (
	"cmp"
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

// maxScriptOutput bounds a script's console whatever the ceiling, since it is held in memory.
const maxScriptOutput = 16 * policy.MiB

// scriptCeiling is the Runner's provider.
func scriptCeiling(ctx context.Context) (policy.Policy, error) {
	spec, _, err := tenantOf(ctx).Ceiling.Clamp(machine.Request{})
	if output := &spec.Policy.Limits.Output; *output == policy.Unlimited || *output > maxScriptOutput {
		*output = maxScriptOutput
	}
	return spec.Policy, err
}

// runScript runs in this host's own sandbox, whatever the back end. Nothing of it is stored.
func (s *Server) runScript(ctx context.Context, in *body[api.ScriptRequest]) (*body[*hutch.Result], error) {
	r, asked := in.Body, narrowing(in.Body.Policy)
	if err := asked.WithDefaults().Validate(); err != nil {
		return nil, huma.Error422UnprocessableEntity(err.Error())
	}
	running := &s.usage[tenantOf(ctx)].scripts
	defer running.Add(-1)
	if most := int64(s.config.TenantScripts); running.Add(1) > most && most > 0 {
		return nil, retryLater("too many of this tenant's scripts are running; try again later, or raise --max-tenant-scripts")
	}
	// What the request leaves out is a script's default, or the ceiling if that is lower.
	ceiling, _ := scriptCeiling(ctx)
	usual, _ := ceiling.Narrow(policy.Policy{Limits: policy.Default().Limits})
	l, d := &asked.Limits, usual.Limits
	l.Time, l.CPU, l.Memory, l.Processes = cmp.Or(l.Time, d.Time), cmp.Or(l.CPU, d.CPU), cmp.Or(l.Memory, d.Memory), cmp.Or(l.Processes, d.Processes)
	l.OpenFiles, l.FileSize, l.Scratch, l.Output = cmp.Or(l.OpenFiles, d.OpenFiles), cmp.Or(l.FileSize, d.FileSize), cmp.Or(l.Scratch, d.Scratch), cmp.Or(l.Output, d.Output)

	run := script.Script{Source: r.Source, Language: script.Language(r.Language), Runtime: script.Runtime(r.Runtime), Modules: r.Modules}
	run.SessionOptions = hutch.SessionOptions{Narrow: &asked, Secrets: tenantOf(ctx).Secrets}
	if r.Context != nil {
		run.Context = r.Context
	}
	for name, value := range r.Env {
		if name == "PATH" { // the runtime is looked up on it, among the host's files
			return nil, huma.Error422UnprocessableEntity("env cannot set PATH")
		}
		run.Env = append(run.Env, name+"="+value)
	}
	result, _ := script.Run(ctx, s.scripts, run) // the error is in the result
	if result.Error != nil && result.Error.Code == hutch.Overloaded {
		return nil, retryLater("too many scripts are running; try again later, or raise --max-scripts")
	}
	return &body[*hutch.Result]{result}, nil
}
