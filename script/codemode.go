package script

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/config/codebudget"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/policy"
)

// CodeMode makes a script a program that can do nothing but compute and call the host's tools. Whatever
// the policy grants, it has no files, network, environment or secrets, and cannot start a process or load
// native code. A shell script has no code mode. docs/code-mode.md is the manual.
//
// Running does not change a CodeMode, so one may serve many runs at once.
type CodeMode struct {
	Tools []Tool

	// Ceiling is the most that a call may do. Empty allows every effect.
	Ceiling Effect

	// Authorize, if not nil, is asked before each call that has passed the host's other checks. An error
	// refuses the call, and is thrown in the script. It may be called concurrently, and should return once
	// ctx is done. To wait for a person it can use [StopClock], or give [ErrSuspend].
	Authorize func(ctx context.Context, call Invocation) error

	// Trace, if not nil, is told of each call as it ends, refused ones too. Image, if not nil, gets what
	// tools [Attach]. A run calls them one at a time, and never after it has returned. They must not block.
	Trace func(hutch.Call)
	Image func(Image)

	Budget Budget

	// AllowEval leaves the script its eval and Function, or in Python eval, exec and compile.
	AllowEval bool
}

// Invocation is a call that waits to be authorized.
type Invocation struct {
	Seq             int // as in the trace
	Namespace, Name string
	Args            json.RawMessage // valid for the tool's schema; not to be changed
	Effect          Effect
	Kind            string // from [Tool.Classify]

	// Suspended says that an earlier run listed this very call as pending, and Approved that a [Decision] has since
	// approved it. Authorize may still refuse an approved call, but [ErrSuspend] then lets it run.
	Suspended, Approved bool
}

// Budget bounds one run in code mode. The host does all the counting. A zero field takes its default, and
// [policy.Unlimited] stands for the most that the field can be.
type Budget struct {
	// Passing one of these kills the run. None can be more than the policy allows. The defaults are 60 s,
	// 60 s, 256 MiB and 4 MiB.
	Time, CPU      time.Duration
	Memory, Output policy.Size

	// Calls is for all calls, refused ones too. One more kills the run with [hutch.CallLimit]. The default
	// is 40, and the most 1,000,000.
	Calls int

	// PerTool caps the calls of a tool ("browser.act") or of one kind ("browser.act:navigate"), in place
	// of [Tool.MaxCalls]. Here 0 allows none. A call beyond a cap fails.
	PerTool map[string]int

	// Concurrent is how many calls run at once; others wait. The default is 8, and the most 256.
	Concurrent int

	// Arguments and Result bound the JSON of one call, which fails beyond them. The defaults are 32 KiB
	// and 16 MiB, and the most 16 MiB and 32 MiB.
	Arguments, Result policy.Size

	// Sleep is the longest sleep that does not fail. The default is 10 s.
	Sleep time.Duration

	// The console keeps ConsoleLines lines of LineLength characters, and drops the rest. The defaults are
	// 200 and 2,000.
	ConsoleLines, LineLength int

	// Images is how many images, of at most 16 MiB each, tools may [Attach]. The default is 16.
	Images int
}

const (
	maxCalls     = codebudget.MaxCalls
	maxArguments = codebudget.MaxArguments
	maxResult    = codebudget.MaxResult
	maxImage     = 16 * policy.MiB
	// maxInFlight bounds the calls that a guest sends ahead of their answers, and its sleeps likewise.
	maxInFlight = codebudget.MaxConcurrent
	// boundless is a time or a size that sets no limit.
	boundless = 1 << 62
)

// settled gives b with its defaults, and with a number in place of each Unlimited.
func (b Budget) settled() (Budget, error) {
	const anyCount = codebudget.MaxCount
	err := errors.Join(
		settle("Time", &b.Time, codebudget.Time, boundless),
		settle("CPU", &b.CPU, codebudget.CPU, boundless),
		settle("Memory", &b.Memory, codebudget.Memory, boundless),
		settle("Output", &b.Output, codebudget.Output, boundless),
		settle("Calls", &b.Calls, codebudget.Calls, maxCalls),
		settle("Concurrent", &b.Concurrent, codebudget.Concurrent, maxInFlight),
		settle("Arguments", &b.Arguments, codebudget.Arguments, maxArguments),
		settle("Result", &b.Result, codebudget.Result, maxResult),
		settle("Sleep", &b.Sleep, codebudget.Sleep, boundless),
		settle("ConsoleLines", &b.ConsoleLines, codebudget.ConsoleLines, anyCount),
		settle("LineLength", &b.LineLength, codebudget.LineLength, anyCount),
		settle("Images", &b.Images, codebudget.Images, anyCount),
	)
	return b, err
}

func settle[T ~int | ~int64](name string, field *T, usual, most T) error {
	*field = cmp.Or(*field, usual)
	switch {
	case *field == policy.Unlimited:
		*field = most
	case *field < 0 || *field > most:
		return fmt.Errorf("the budget's %s is %v, and must be from 0 to %v", name, *field, most)
	}
	return nil
}

// orRaise ends a refusal with the advice to raise a size, unless that is at its most.
func orRaise(setting advice.Setting, size, most policy.Size) string {
	if size >= most {
		return ""
	}
	return ", or " + advice.Raise(setting).String()
}
