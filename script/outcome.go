package script

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/reexec/helper"
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
)

func (d *driver) Conclude(exitCode int, tail string) launch.Outcome {
	failure, isGuests := errors.AsType[*guest.Error](d.err)
	unborn := errors.Is(d.err, guest.ErrNotReady)
	died := unborn || isGuests && failure.Kind == wire.KindExit && failure.Stack == ""
	// No script can end the embedded runtime, whose initialisers go on when it first needs its compiler.
	var preempted error
	if died && d.runtime == guest.Embedded || unborn && d.runtime == guest.Shell {
		preempted = helper.Preempted(exitCode, tail)
	}
	switch {
	case d.err == nil && d.runtime == guest.Shell:
		return launch.Outcome{Value: []byte("null"), ExitCode: d.result.ExitCode}
	case d.err == nil:
		return launch.Outcome{Value: d.result.Value}
	case errors.Is(d.err, errFlood), isGuests && failure.Kind == wire.KindTooLarge:
		cure := "; " + advice.Raise(advice.Output).String()
		if d.maxValue == maxValue {
			cure = ", which is the most that a value can be; write it to a file under " + advice.Write.String()
		}
		return fail(hutch.OutputLimit, "the script's value, or what it wrote to descriptor 3, is larger than %s%s", units.FormatSize(d.maxValue), cure)
	case errors.Is(d.err, errStray):
		return fail(hutch.NoResult, "the script must leave descriptor 3 alone: %w", d.err)
	case isGuests && failure.Kind == wire.KindMemory, died && exitCode != 0 && guest.HeapAborted([]byte(tail)):
		return d.outOfMemory(failure)
	case preempted != nil:
		return fail(hutch.SpawnFailed, "the %s runtime stopped: %w", d.runtime, preempted)
	case unborn:
		return fail(hutch.SpawnFailed, "the %s runtime did not start%s: %w", d.runtime, ending(exitCode), d.err)
	case died:
		return fail(hutch.NoResult, "%w", restated{failure.Message + ending(exitCode), failure})
	case !isGuests:
		return fail(hutch.SpawnFailed, "%w", d.err)
	}
	return d.scriptFailed(failure)
}

func fail(code hutch.Code, format string, args ...any) launch.Outcome {
	return launch.Outcome{Code: string(code), Err: fmt.Errorf(format, args...)}
}

// restated is a guest's error in other words.
type restated struct {
	message string
	cause   *guest.Error
}

func (e restated) Error() string { return e.message }
func (e restated) Unwrap() error { return e.cause }

// ending says how a runtime died. SIGKILL says nothing, being how every runtime is ended.
func ending(exitCode int) string {
	switch signal := syscall.Signal(exitCode - result.ExitSignal); {
	case signal == syscall.SIGKILL:
		return ""
	case signal > 0 && signal < 32:
		return fmt.Sprintf(" (signal: %v)", signal)
	}
	return fmt.Sprintf(" (exit status %d)", exitCode)
}

func (d *driver) outOfMemory(failure *guest.Error) launch.Outcome {
	message := "the script ran out of memory"
	if d.memory > 0 {
		message += ", of which it may use " + units.FormatSize(d.memory) + "; " + advice.Raise(advice.Memory).String()
	}
	if failure == nil {
		return fail(hutch.MemoryLimit, "%s", message)
	}
	outcome := fail(hutch.MemoryLimit, "%w", restated{message, failure})
	outcome.Stack = failure.Stack
	return outcome
}

// scriptFailed reports a failure that the guest has described.
func (d *driver) scriptFailed(failure *guest.Error) launch.Outcome {
	message, stack := cmp.Or(failure.Headline(), "the script failed with no message"), failure.Stack
	// Python's traceback has no columns.
	if place := fmt.Sprintf("%s:%d:%d", failure.File, failure.Line, failure.Column); failure.Line > 0 && !strings.Contains(stack, place) {
		stack += "\n    at " + place
	}
	outcome := launch.Outcome{Code: failure.Code(), Err: restated{message, failure}, Stack: stack}
	if failure.Kind != wire.KindImport { // which names its own cure
		outcome.Complaint = stack
	}
	return outcome
}
