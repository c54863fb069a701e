package result

import (
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/hutch-sandbox/hutch/internal/config/utf8text"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/policy"
)

// These are functions and no methods, since the types are part of the public API.

// Exit codes that are hutch's own.
const (
	ExitSuspended     = 75 // EX_TEMPFAIL
	ExitTimedOut      = 124
	ExitRefused       = 125
	ExitNotExecutable = 126
	ExitNotFound      = 127
	ExitSignal        = 128
	ExitKilled        = ExitSignal + 9
)

// NewError words cause, which it keeps, and has the usual exit code for code.
func NewError(code Code, cause error) *Error {
	e := &Error{Code: code, Message: cause.Error(), cause: cause, status: ExitRefused}
	switch code {
	case TimeLimit, CPULimit:
		e.status = ExitTimedOut
	case MemoryLimit, ProcessLimit, OutputLimit, CallLimit, DraftLimit, Canceled:
		e.status = ExitKilled
	case ScriptError, NoResult:
		e.status = 1
	case Suspended, InDoubt:
		e.status = ExitSuspended
	}
	return e
}

// WithExitCode gives e another exit code than the usual one.
func WithExitCode(e *Error, status int) *Error {
	e.status = status
	return e
}

// Fail makes e the end of a run. It takes a copy, since the commands of a session can share a verdict.
func Fail(r *Result, e Error) { r.Error, r.ExitCode, r.OK = &e, e.status, false }

// TrimCutOutput takes the start of a character from the end of stdout and stderr, if the run's output was cut
// short. The output of a run that ended by itself stays as it is.
func TrimCutOutput(r *Result) {
	stops := []Code{TimeLimit, CPULimit, MemoryLimit, ProcessLimit, OutputLimit, CallLimit, DraftLimit, Canceled}
	if !r.OutputTruncated && (r.Error == nil || !slices.Contains(stops, r.Error.Code)) {
		return
	}
	before := len(r.Stdout) + len(r.Stderr)
	r.Stdout, r.Stderr = utf8text.Whole(r.Stdout), utf8text.Whole(r.Stderr)
	r.OutputTruncated = r.OutputTruncated || len(r.Stdout)+len(r.Stderr) < before
}

// Blank gives the Result of a run that came to no policy or sandbox.
func Blank() *Result {
	return &Result{
		Denials: []Denial{}, Calls: []Call{},
		Sandbox: Report{Platform: runtime.GOOS, Mechanisms: map[string]string{}, Downgrades: []Downgrade{}, Notes: []Note{}},
	}
}

// NewReport gives the report of a run in which nothing is enforced yet.
func NewReport(pol policy.Policy) Report {
	pol = pol.WithDefaults() // a copy
	for name := range pol.Env.Set {
		pol.Env.Set[name] = "(set)"
	}
	return Report{Platform: runtime.GOOS, Requested: pol, Mechanisms: map[string]string{}, Downgrades: []Downgrade{}, Notes: []Note{}}
}

// CloneReport gives a copy that shares nothing with r.
func CloneReport(r Report) Report {
	r.Requested, r.Mechanisms = r.Requested.WithDefaults(), maps.Clone(r.Mechanisms)
	r.Downgrades, r.Notes = slices.Clone(r.Downgrades), slices.Clone(r.Notes)
	return r
}

// AddDowngrades words remarks, and lists them in r.
func AddDowngrades(r *Report, remarks ...advice.Remark) {
	for _, remark := range remarks {
		r.Downgrades = append(r.Downgrades, Downgrade{remark.Layer, remark.Error()})
	}
}

// AddNotes words remarks, and lists those that r lacks.
func AddNotes(r *Report, remarks ...advice.Remark) {
	for _, remark := range remarks {
		if note := (Note{remark.Layer, remark.Error()}); !slices.Contains(r.Notes, note) {
			r.Notes = append(r.Notes, note)
			if kept != nil {
				kept.Store(note, remark)
			}
		}
	}
}

// kept holds the remark behind each Note. A Report has no field for it, since callers compare and marshal Reports.
var kept *sync.Map

// KeepRemarks makes [Remarks] work. It is for a process that makes few reports, and comes before the first.
func KeepRemarks() { kept = new(sync.Map) }

// Remarks gives the notes of a report that was made in this process, as values.
func Remarks(r Report) (remarks []advice.Remark) {
	for _, note := range r.Notes {
		if remark, ok := kept.Load(note); ok {
			remarks = append(remarks, remark.(advice.Remark))
		}
	}
	return remarks
}
