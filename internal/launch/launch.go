// Package launch lets packages of this module run a language runtime through a hutch.Cmd, with more
// control than the public API gives: a bridge, files of the runtime's own, and booting ahead.
package launch

import (
	"context"
	"encoding/json"
	"io"

	"github.com/hutch-sandbox/hutch/policy"
)

// Dir is where a guest finds its [Program]'s files.
const Dir = "/hutch/guest"

// Bind makes cmd, a *hutch.Cmd that has not been started, run driver's program in place of its Args.
// Package hutch sets it.
var Bind func(cmd any, driver Driver)

// A Driver is the host's side of one run. Its methods are called at most once, in this order, and have
// all returned when the command's Wait does.
type Driver interface {
	// Describe gives the program for a limit on memory in bytes, which is 0 if there is none.
	Describe(memory int64) (Program, error)
	// Drive talks with the runtime, which is killed when it returns. ctx ends at a limit or a cancel.
	Drive(ctx context.Context, process Process)
	// Conclude says how the run ended, given the runtime's exit code and the end of its output. It is
	// not called after a limit or a cancel, which come first.
	Conclude(exitCode int, tail string) Outcome
}

// Sealed is a [Driver] whose guest gets no grant, network or secret, whatever the policy, and cannot
// write anywhere. It can read the system's programs and [Program.Code].
type Sealed interface {
	Driver
	// Seal says whether that holds for this run. It may also change the run's limits, past the ceiling.
	Seal(limits *policy.Limits) bool
}

// Program is the process of a runtime. It says nothing of any one run, so it can wait in a pool.
type Program struct {
	Argv  []string
	Self  bool     // execute the host's own binary; Argv[0] is only a name
	Env   []string // NAME=VALUE, trusted
	Ahead []string // is added to Env if the program is started to wait in a pool
	Files map[string]string
	// Code holds host paths that the guest may read whatever the policy, unless that hides them.
	Code []string
	// Company says that [Process.Join] is needed.
	Company bool
	// Single keeps the process from starting another process or program, and from loading native code out
	// of Code or a grant. Argv[0] must then be the real interpreter, and no shim that starts it.
	Single bool
	// Foreign says that Argv[0] is a stranger's file in Code, so no installation that it names is bound.
	Foreign bool
	// Bare keeps the host's and the policy's variables from the process, which gets the system's PATH.
	Bare bool
	// Unpooled says that no sandbox is to be built, and no process started, ahead of a run like this.
	Unpooled bool
}

// Inert says whether the program is the embedded runtime, which never writes a file or starts a process.
func (p Program) Inert() bool { return p.Self && len(p.Argv) > 1 && p.Argv[1] == "embedded" }

// Process is a runtime that has been started.
type Process struct {
	// Bridge is the other end of the guest's descriptor 3. It reaches its end when the guest has died.
	Bridge io.ReadWriteCloser
	// Env and Dir are the run's. The process was started without them, so they must be sent to it.
	Env map[string]string
	Dir string
	// AtHome says that Dir is the guest's home, because the caller's directory is not granted.
	AtHome bool
	// Output is the limit on output in bytes, or 0 if there is none.
	Output int64
	// Join starts the host's own binary in the same sandbox, under the same limits, and gives its bridge.
	// The process ends when ctx does, or the sandbox. Join is nil without [Program.Company].
	Join func(ctx context.Context, program Program) (io.ReadWriteCloser, error)
}

// Outcome is a Driver's part of the Result.
type Outcome struct {
	Value    json.RawMessage
	ExitCode int // if there is no Err

	Err   error
	Code  string // Err's hutch.Code, which decides the exit code
	Stack string
	// Complaint is searched, with the end of the output, for signs that the sandbox caused a failure.
	Complaint string
}
