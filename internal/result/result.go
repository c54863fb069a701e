// Package result defines how a run ended. It links no sandbox, so a client of hutchd can use it. Package
// hutch has an alias for each type.
package result

import (
	"encoding/json"

	"github.com/hutch-sandbox/hutch/policy"
)

// Result is how a run ended. Its JSON form is what `hutch run --json` prints.
type Result struct {
	// OK says that the command exited with status 0 and nothing went wrong.
	OK bool `json:"ok"`
	// ExitCode is the command's own, or 128+N after signal N. With an Error it is 124 for the limits on
	// time and CPU, 137 for the other limits and a cancel, 125 if hutch refused or failed, 126 if the
	// command cannot be executed, 127 if it was not found, and 75 if a script waits for a decision.
	ExitCode int `json:"exitCode"`
	// Stdout and Stderr hold the output that had no writer to go to.
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
	// Console has the lines of a script's Stdout and Stderr, in the order in which it printed them.
	Console []ConsoleLine `json:"console,omitempty"`
	// Value is what a script returned. It is null for a command.
	Value json.RawMessage `json:"value"`
	// Error is nil if the command ran to its own end, even with a status other than 0.
	Error           *Error `json:"error,omitempty"`
	OutputTruncated bool   `json:"outputTruncated"`
	// KillVerified says that every process of the command was seen to be gone.
	KillVerified bool     `json:"killVerified"`
	Usage        Usage    `json:"usage"`
	Denials      []Denial `json:"denials"`
	Calls        []Call   `json:"calls"`
	// Pending has the calls that need a decision, if a script that has a journal gave no value.
	Pending []PendingCall `json:"pending,omitempty"`
	// Changes has all that the run's draft holds, earlier runs' work included. It is absent without a draft.
	Changes []Change `json:"changes,omitzero"`
	Sandbox Report   `json:"sandbox"`
}

// Change is a difference between a draft and the host's files.
type Change struct {
	// Path is absolute. An added or deleted directory is listed only if nothing beneath it is.
	Path string     `json:"path"`
	Kind ChangeKind `json:"kind"`
}

// ChangeKind says what a draft does to a path.
type ChangeKind string

// The kinds of a [Change].
const (
	Added    ChangeKind = "added"
	Modified ChangeKind = "modified" // in its content, its mode or its type
	Deleted  ChangeKind = "deleted"
)

// ConsoleLine is a line that a script printed.
type ConsoleLine struct {
	// Stream is stdout or stderr.
	Stream string `json:"stream"`
	// Text ends with its newline, unless the stream ended first. After 100,000 lines it is all the rest of its stream.
	Text string `json:"text"`
}

// Usage is what a run used. In a Session, memory is the peak of the whole sandbox.
type Usage struct {
	WallMs          int64 `json:"wallMs"`
	CPUMs           int64 `json:"cpuMs"`
	PeakMemoryBytes int64 `json:"peakMemoryBytes"`
}

// Denial is something that the sandbox refused. Those of the filesystem layer are inferred from what a
// failed command printed, so they are hints and no audit trail.
type Denial struct {
	Layer  string `json:"layer"`
	Target string `json:"target"`
	Reason string `json:"reason"`
	// Hint is the flag that would allow it, if there is one.
	Hint string `json:"hint"`
}

// Call is one call that a script made to its host. A command makes none.
type Call struct {
	Seq  int    `json:"seq"`
	Name string `json:"name"`
	OK   bool   `json:"ok"`
	Ms   int64  `json:"ms"`
	// Code and Error are the code and the message of a call that failed or was refused.
	Code  string `json:"code,omitempty"`
	Error string `json:"error,omitempty"`
	// Replayed says that the call was made before the run was resumed.
	Replayed bool `json:"replayed,omitempty"`
}

// PendingCall is a call without which a script cannot go on.
type PendingCall struct {
	Seq       int             `json:"seq"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	Effect    string          `json:"effect"`
	// InDoubt says that the call began, and may have taken effect. Otherwise it waits for approval.
	InDoubt bool `json:"inDoubt,omitempty"`
}

// Report states what was in force. If the run was refused, nothing was.
type Report struct {
	Platform string `json:"platform"`
	// Requested is the run's effective policy, without the values of its environment variables.
	Requested policy.Policy `json:"requested"`
	Enforced  Layers        `json:"enforced"`
	// Mechanisms names, for each layer, the means in use.
	Mechanisms map[string]string `json:"mechanisms"`
	Downgrades []Downgrade       `json:"downgrades"`
	Notes      []Note            `json:"notes"`
	// Draft names the draft that takes the run's writes, if there is one.
	Draft string `json:"draft,omitempty"`
}

// Layers says which layers are enforced in full.
type Layers struct {
	Resources  bool `json:"resources"`
	Filesystem bool `json:"filesystem"`
	Network    bool `json:"network"`
	Privilege  bool `json:"privilege"`
}

// Downgrade is a part of the policy that the host cannot enforce.
type Downgrade struct {
	Layer  string `json:"layer"`
	Reason string `json:"reason"`
}

// Note is something about a run that its caller may want to know.
type Note struct {
	Layer string `json:"layer"`
	Note  string `json:"note"`
}

// Code says why a run did not end by itself.
type Code string

// The codes of an [Error].
const (
	TimeLimit          Code = "time_limit"
	CPULimit           Code = "cpu_limit"
	MemoryLimit        Code = "memory_limit"
	ProcessLimit       Code = "process_limit"
	OutputLimit        Code = "output_limit"
	CallLimit          Code = "call_limit"
	DraftLimit         Code = "draft_limit"
	SandboxUnavailable Code = "sandbox_unavailable" // the host cannot enforce the policy, or has run out of something
	SpawnFailed        Code = "spawn_failed"        // the policy, the command or its streams are at fault
	Overloaded         Code = "overloaded"
	ScriptError        Code = "script_error" // a script threw, or does not parse
	NoResult           Code = "no_result"    // a script ended without a value
	Canceled           Code = "canceled"
	Suspended          Code = "suspended"      // a script waits for the approval of its pending calls
	InDoubt            Code = "in_doubt"       // a script's call that writes was cut short
	Diverged           Code = "diverged"       // a script did not do what its journal records
	JournalFailed      Code = "journal_failed" // a script's journal cannot be read or written
)

// Error is why a run was refused or ended early. Its message names the cause and the cure.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	Stack   string `json:"stack"`
	// Thrown is set if a script threw, or does not parse.
	Thrown *Thrown `json:"thrown,omitempty"`

	status int // the exit code
	cause  error
}

// Thrown has the details of a script's own error. They are the script's words, and any may be missing.
type Thrown struct {
	// Name is the error's class, such as TypeError.
	Name string `json:"name,omitempty"`
	// Code and Status are its properties of those names, such as ENOTFOUND and 404.
	Code   string `json:"code,omitempty"`
	Status int    `json:"status,omitempty"`
	// File, Line and Column are the innermost place in the author's own code. Both numbers start at 1.
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Unwrap gives the underlying error, such as the context's.
func (e *Error) Unwrap() error { return e.cause }
