package script

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"syscall"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
	"github.com/hutch-sandbox/hutch/internal/sys/codecache"
	"github.com/hutch-sandbox/hutch/internal/sys/mask"
)

// Run runs s in a sandbox of its own, and waits until all of its processes are dead and its console is
// delivered. When ctx is done, they are killed.
//
// The Result is never nil, and the error is its Error. Unless the run was refused, canceled or stopped at
// a limit, a script that gives no value fails with [hutch.ScriptError] or [hutch.NoResult], and exit code 1.
// A shell script has an exit code instead of a value; as for a command, one other than 0 is no error.
func Run(ctx context.Context, runner *hutch.Runner, s Script) (*hutch.Result, error) {
	d := newDriver(s)
	if s.Journal != nil && d.invalid == nil {
		return d.resume(ctx, runner, s)
	}
	return d.run(ctx, runner, s)
}

func (d *driver) run(ctx context.Context, runner *hutch.Runner, s Script) (*hutch.Result, error) {
	if s.Stdout == nil && s.Stderr == nil && d.runtime != guest.Shell {
		d.request.Turns = maxTurns
	}
	ordered := d.request.Turns > 0
	var host launch.Driver = d
	complete := func(*hutch.Result) {}
	switch {
	case s.CodeMode != nil:
		sealed := seal(ctx, runner, d, *s.CodeMode)
		host, complete = sealed, sealed.complete
		s.Stdout, s.Stderr = sealed.console.writers(s.Stdout, s.Stderr)
	case s.Functions != nil:
		calling := withFunctions(d, *s.Functions)
		host, complete = calling, calling.complete
	}
	d.cache = codecache.From(ctx)
	cmd := runner.Command(launch.WithDriver(ctx, host), "script")
	cmd.Env, cmd.SecretEnv, cmd.Dir, cmd.SessionOptions = s.Env, s.SecretEnv, s.Dir, s.SessionOptions
	cmd.Stdout, cmd.Stderr = s.Stdout, s.Stderr
	res, err := cmd.Run()
	complete(res)
	if ordered {
		res.Console = d.turns.merge(res.Stdout, res.Stderr)
	}
	d.annotate(res, s.SecretEnv)
	if err == nil || res.Error.Code != hutch.SpawnFailed {
		return res, err
	}
	remark := advice.Remarkf("", "%w", err).With(d.cure(res))
	res.Error = result.WithExitCode(result.NewError(hutch.SpawnFailed, remark), res.ExitCode)
	return res, res.Error
}

// annotate adds to a Result what the guest said besides its value or its error's text.
func (d *driver) annotate(res *hutch.Result, secretEnv []string) {
	hide := mask.ForEnv(secretEnv).String
	for i, call := range res.Calls { // a tool's error may quote its arguments
		res.Calls[i].Code, res.Calls[i].Error = hide(call.Code), hide(call.Error)
	}
	if failure, ok := errors.AsType[*guest.Error](d.err); ok && res.Error != nil && res.Error.Code == hutch.ScriptError {
		f := failure.Failure
		res.Error.Thrown = &hutch.Thrown{
			Name: hide(f.Name), Code: advice.Clip(hide(f.Code), maxToolName), Status: f.Status, File: hide(f.File), Line: f.Line, Column: f.Column,
		}
	}
	if res.OK && d.result.Dropped != "" {
		dropped := advice.Clip(hide(d.result.Dropped), 200)
		if d.journal != nil {
			dropped += " (but approved calls, and writes that had begun, ran to their end)"
		}
		result.AddNotes(&res.Sandbox, advice.Remark{
			Layer: plan.Resources, Topic: advice.WorkDropped,
			Text: fmt.Sprintf("%s%s; await what must finish", wire.DroppedNote, dropped),
		})
	}
}

// Eval is [Run], and then decodes the value as by json.Unmarshal. A value that does not fit T is the
// script's fault: the Result keeps it, and has a [hutch.ScriptError].
func Eval[T any](ctx context.Context, runner *hutch.Runner, s Script) (T, *hutch.Result, error) {
	var value, zero T
	res, err := Run(ctx, runner, s)
	if err != nil {
		return zero, res, err
	}
	if err := json.Unmarshal(res.Value, &value); err != nil {
		res.OK, res.ExitCode = false, 1
		res.Error = &hutch.Error{Code: hutch.ScriptError, Message: mask.ForEnv(s.SecretEnv).String(misfit(err))}
		return zero, res, res.Error
	}
	return value, res, nil
}

// misfit tells a script's author what is wrong with the shape of its value.
func misfit(err error) string {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return "the script's value is not what the host expects: " + advice.Clip(err.Error(), 1000)
	}
	where := "value"
	if mismatch.Field != "" {
		where += "." + mismatch.Field
	}
	found := advice.Clip(mismatch.Value, 100)
	return fmt.Sprintf("the script's value is not what the host expects: %s has %s in place of %v", where, found, mismatch.Type)
}

// cure gives the cure, if there is one, for a runtime that could not be executed.
func (d *driver) cure(res *hutch.Result) advice.Cure {
	self := d.runtime == guest.Embedded || d.runtime == guest.Shell
	switch {
	case self && res.ExitCode == result.ExitNotExecutable && errors.Is(res.Error, syscall.EACCES):
		return advice.Do("the runtime is this program's own binary, so let the sandbox's user execute that: chmod a+rx")
	case self || res.ExitCode != result.ExitNotFound:
		return advice.Cure{}
	case d.image != "":
		return advice.Cure{Text: "set {} to one that has it", Setting: advice.Image}
	case d.runtime == guest.Python:
		return advice.Do("install Python 3.9 or later, and put it on PATH")
	}
	return advice.Cure{Text: "put it on PATH, or use {}", Setting: advice.Runtime.To(Embedded)}
}
