package server

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/sys/budget"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

// maxScriptOutput bounds a script's console whatever the ceiling, since it is held until it has been sent.
const maxScriptOutput = 16 * policy.MiB

// scriptQueue is how many scripts may wait for each that may run.
const scriptQueue = 4

var errManyScripts = retryLater("too many scripts are running; try again later, or raise --max-scripts")

// scriptCeiling is the Runner's provider.
func scriptCeiling(ctx context.Context) (policy.Policy, error) {
	spec, _, err := tenantOf(ctx).Ceiling.Clamp(machine.Request{})
	if output := &spec.Policy.Limits.Output; *output == policy.Unlimited || *output > maxScriptOutput {
		*output = maxScriptOutput
	}
	return spec.Policy, err
}

// runScript runs in this host's own sandbox, whatever the back end. Nothing of it is stored.
func (s *Server) runScript(ctx context.Context, in *body[api.ScriptRequest]) (answer *huma.StreamResponse, _ error) {
	r, asked := in.Body, narrowing(in.Body.Policy)
	in.Body = api.ScriptRequest{} // so that it is freed once the script has it
	if err := asked.WithDefaults().Validate(); err != nil {
		return nil, huma.Error422UnprocessableEntity(err.Error())
	}
	usage := s.usageOf(ctx)
	defer func() {
		if answer == nil { // or it keeps its place until it has been sent
			usage.scripts.Add(-1)
		}
	}()
	switch count := int(usage.scripts.Add(1)); {
	case count > s.config.TenantScripts && s.config.TenantScripts > 0:
		return nil, retryLater("too many of this tenant's scripts are running; try again later, or raise --max-tenant-scripts")
	case count > (1+scriptQueue)*s.config.Scripts:
		return nil, errManyScripts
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
	select {
	case usage.running <- struct{}{}:
		defer func() { <-usage.running }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	printing, stop := context.WithCancel(ctx)
	stdout, stderr := &console{ctx: printing, dir: s.config.Dir}, &console{ctx: printing, dir: s.config.Dir}
	context.AfterFunc(ctx, stdout.close)
	context.AfterFunc(ctx, stderr.close)
	waited := budget.Of(ctx).Waited()
	run.Stdout, run.Stderr = stdout, stderr
	result, _ := script.Run(ctx, s.scripts, run) // the error is in the result
	stop()
	if result.Error != nil && result.Error.Code == hutch.Overloaded {
		return nil, errManyScripts
	}
	blameTheWait(result, budget.Of(ctx).Waited()-waited)
	return &huma.StreamResponse{Body: func(response huma.Context) {
		defer usage.scripts.Add(-1)
		response.SetHeader("Content-Type", "application/json")
		sendResult(response.BodyWriter(), result, stdout, stderr)
	}}, nil
}

func givesResult(routes huma.API) func(*huma.Operation) {
	return func(op *huma.Operation) {
		schema := routes.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[hutch.Result](), true, "")
		op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{"application/json": {Schema: schema}}}}
	}
}

// blameTheWait corrects a script's result if it ran out of time because it waited for the budget.
func blameTheWait(result *hutch.Result, waited time.Duration) {
	if result.Error != nil && result.Error.Code == hutch.TimeLimit && waited.Milliseconds() > result.Usage.WallMs/10 {
		result.Error = &hutch.Error{Code: hutch.Overloaded, Message: fmt.Sprintf(
			"the script ran, and its time ended after it had waited %v for its tenant's memory; raise --max-tenant-buffers", waited.Round(time.Millisecond))}
	}
}

// sendResult writes the result as JSON, with the consoles as its output.
func sendResult(w io.Writer, result *hutch.Result, stdout, stderr *console) {
	printed, cut := stdout.end()
	warned, cutToo := stderr.end()
	result.OutputTruncated = result.OutputTruncated || cut || cutToo
	out := jsonWriter{w: w}
	rest := out.encode(struct {
		*hutch.Result
		Stdout *string `json:"stdout,omitempty"` // these hide the Result's
		Stderr *string `json:"stderr,omitempty"`
	}{Result: result})
	_, _ = out.Write(bytes.TrimSuffix(rest, []byte("}")))
	out.raw(`,"stdout":`)
	out.text(printed, result.OutputTruncated)
	out.raw(`,"stderr":`)
	out.text(warned, result.OutputTruncated)
	out.raw("}\n")
	if out.err != nil {
		panic(http.ErrAbortHandler)
	}
}
