package script

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/interpreter"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
	"github.com/hutch-sandbox/hutch/policy"
)

// sealedDriver is the host's side of a run in code mode. It implements launch.Sealed.
type sealedDriver struct {
	callingDriver
	console     console
	interpreter string // the host's, or ""
}

// seal turns d into a driver for code mode.
func seal(ctx context.Context, runner *hutch.Runner, d *driver, mode CodeMode) *sealedDriver {
	s := &sealedDriver{callingDriver: callingDriver{driver: d}}
	if d.invalid == nil {
		d.invalid = s.prepare(mode)
	}
	if d.image != "" { // the host's shims are not there
		return s
	}
	if program, err := guest.Describe(d.runtime, launch.Dir, 0); d.invalid == nil && err == nil && !program.Self {
		s.interpreter, d.invalid = interpreter.Find(ctx, runner, program.Argv[0])
	}
	return s
}

func (s *sealedDriver) prepare(mode CodeMode) error {
	if s.runtime == guest.Shell {
		return errors.New("a shell script has no code mode, since a shell works by starting programs; write it in JavaScript, TypeScript or Python")
	}
	tools, err := s.offerTools(mode)
	if err != nil {
		return err
	}
	s.console.maxLines, s.console.maxLength = s.mode.Budget.ConsoleLines, s.mode.Budget.LineLength
	s.request.CodeMode = &wire.CodeMode{Tools: *tools, Globals: wire.Globals, Eval: mode.AllowEval}
	if s.journal != nil {
		s.request.CodeMode.Lockstep = &wire.Lockstep{
			Seed: s.journal.Header.Seed, Now: s.journal.Header.Now, MaxSleep: s.mode.Budget.Sleep.Microseconds(), LongSleep: s.longSleep().Message,
		}
	}
	return nil
}

func (s *sealedDriver) Seal(limits *policy.Limits) bool {
	budget := s.mode.Budget
	if s.invalid == nil {
		lower(&limits.Time, budget.Time)
		lower(&limits.CPU, budget.CPU)
		lower(&limits.Memory, budget.Memory)
		lower(&limits.Output, budget.Output)
	}
	return true
}

func lower[T ~int64](limit *T, budget T) {
	if budget < boundless && (*limit == policy.Unlimited || budget < *limit) {
		*limit = budget
	}
}

func (s *sealedDriver) Describe(memory int64) (launch.Program, error) {
	program, err := s.driver.Describe(memory)
	program.SingleProcess = true
	if err == nil && s.interpreter != "" {
		program.Argv[0] = s.interpreter
	}
	if err == nil && s.journal != nil {
		program = guest.Repeatable(s.runtime, program)
	}
	return program, err
}

func (s *sealedDriver) Drive(ctx context.Context, process launch.Process) {
	process.Env = nil
	if join := process.Join; join != nil {
		process.Join = func(ctx context.Context, compiler launch.Program) (io.ReadWriteCloser, error) {
			compiler.SingleProcess = true
			return join(ctx, compiler)
		}
	}
	s.callingDriver.Drive(ctx, process)
}

// complete adds to the Result what only code mode knows.
func (s *sealedDriver) complete(res *hutch.Result) {
	s.callingDriver.complete(res)
	// No grant would help, and what looks like a refusal may be the text of a tool's error.
	res.Denials = slices.DeleteFunc(res.Denials, func(d hutch.Denial) bool {
		return d.Layer == plan.Filesystem || d.Layer == plan.Network
	})
	c := &s.console
	c.mu.Lock()
	defer c.mu.Unlock()
	res.Stdout, res.Stderr = c.kept[0].Take(), c.kept[1].Take()
	result.TrimCutOutput(res)
	if c.dropped {
		res.OutputTruncated = true
		res.Denials = append(res.Denials, hutch.Denial{
			Layer: plan.Resources, Target: "console",
			Reason: fmt.Sprintf("the console was cut to %d lines of %d characters; print less, return it as the value, or raise %v or %v",
				c.maxLines, c.maxLength, advice.ConsoleLines, advice.LineLength),
		})
	}
}
