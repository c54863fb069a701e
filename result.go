package hutch

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
)

type (
	// Result is how a run ended: OK, ExitCode, Stdout, Stderr, Console, Value, Error, OutputTruncated,
	// KillVerified, Usage, Denials, Calls, Changes and Sandbox. Its JSON form is what `hutch run --json` prints.
	Result = result.Result
	// ConsoleLine is a line that a script printed: its Stream, stdout or stderr, and its Text.
	ConsoleLine = result.ConsoleLine
	// Usage is what a run used. In a Session, memory is the peak of the whole sandbox.
	Usage = result.Usage
	// Denial is something that the sandbox refused.
	Denial = result.Denial
	// Call is one call that a script made to its host.
	Call = result.Call
	// PendingCall is a call without which a script cannot go on.
	PendingCall = result.PendingCall
	// Change is a difference between a draft and the host's files: a Path and a Kind.
	Change = result.Change
	// ChangeKind says what a draft does to a path.
	ChangeKind = result.ChangeKind
	// Report states what was in force. If the run was refused, nothing was.
	Report = result.Report
	// Layers says which layers are enforced in full.
	Layers = result.Layers
	// Downgrade is a part of the policy that the host cannot enforce.
	Downgrade = result.Downgrade
	// Note is something about a run that its caller may want to know.
	Note = result.Note
	// Code says why a run did not end by itself.
	Code = result.Code
	// Error is why a run was refused or ended early. Its Message names the cause and the cure.
	Error = result.Error
	// Thrown has the details of a script's own error: Name, Code, Status, File, Line and Column.
	Thrown = result.Thrown
)

// The codes of an [Error].
const (
	TimeLimit          = result.TimeLimit
	CPULimit           = result.CPULimit
	MemoryLimit        = result.MemoryLimit
	ProcessLimit       = result.ProcessLimit
	OutputLimit        = result.OutputLimit
	CallLimit          = result.CallLimit
	DraftLimit         = result.DraftLimit
	SandboxUnavailable = result.SandboxUnavailable // the host cannot enforce the policy, or has run out of something
	SpawnFailed        = result.SpawnFailed        // the policy, the command or its streams are at fault
	Overloaded         = result.Overloaded
	ScriptError        = result.ScriptError // a script threw, or does not parse
	NoResult           = result.NoResult    // a script ended without a value
	Canceled           = result.Canceled
	Suspended          = result.Suspended     // a script waits for the approval of its pending calls
	InDoubt            = result.InDoubt       // a script's call that writes was cut short
	Diverged           = result.Diverged      // a script did not do what its journal records
	JournalFailed      = result.JournalFailed // a script's journal cannot be read or written
)

// The kinds of a [Change].
const (
	Added    = result.Added
	Modified = result.Modified // in its content, its mode or its type
	Deleted  = result.Deleted
)

func failure(code Code, format string, args ...any) *Error {
	return result.NewError(code, fmt.Errorf(format, args...))
}

// overLimit is the failure of a run that has passed a limit.
func overLimit(code Code, limit advice.Setting, format string, args ...any) *Error {
	return result.NewError(code, advice.Remarkf(plan.Resources, format, args...).With(advice.Raise(limit)))
}

// notStarted says of a verdict that it came before the command was executed.
func notStarted(verdict *Error) *Error {
	remark, ok := errors.AsType[advice.Remark](verdict)
	if verdict.Code == Canceled || !ok {
		return failure(verdict.Code, "%w; the command was not started", errors.Unwrap(verdict))
	}
	remark.Text = "was not started: the session " + strings.TrimSuffix(remark.Text, together)
	return result.NewError(verdict.Code, remark)
}

// enforce records a plan that has been applied.
func enforce(r *Report, p *sandbox.Plan) {
	r.Enforced = Layers{Resources: true, Filesystem: true, Network: true, Privilege: true}
	r.Mechanisms, r.Downgrades = p.Mechanisms, []Downgrade{}
	downgrade(r, p.Downgrades)
	result.AddNotes(r, p.Notes...)
}

// downgrade records parts of the policy that are not in force.
func downgrade(r *Report, downgrades []advice.Remark) {
	result.AddDowngrades(r, downgrades...)
	for _, d := range downgrades {
		switch d.Layer {
		case plan.Resources:
			r.Enforced.Resources = false
		case plan.Filesystem:
			r.Enforced.Filesystem = false
		case plan.Network:
			r.Enforced.Network = false
		case plan.Privilege:
			r.Enforced.Privilege = false
		}
	}
}

func denial(layer, target, reason, flag string) Denial {
	return Denial{Layer: layer, Target: target, Reason: reason, Hint: flag}
}
