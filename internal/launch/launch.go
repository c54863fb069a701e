// Package launch lets packages of this module run a language runtime through a hutch.Cmd, with more
// control than the public API gives: a bridge, files of the runtime's own, and booting ahead.
package launch

import (
	"context"
	"io"
)

// Dir is where a guest finds its [Program]'s files.
const Dir = "/hutch/guest"

// Program is the process of a runtime. It says nothing of any one run, so it can wait in a pool.
type Program struct {
	Argv  []string
	Self  bool     // execute the host's own binary; Argv[0] is only a name
	Env   []string // NAME=VALUE, trusted
	Files map[string]string
}

// Guest is a runtime to start. The caller fills in the first part, and Start the rest.
type Guest struct {
	// Describe gives the program for a limit on memory in bytes, which is 0 if there is none.
	Describe func(memory int64) (Program, error)
	// Code holds host paths that the guest may read whatever the policy, unless it hides them.
	Code []string
	// Company says that Join may be called.
	Company bool

	// Bridge is the other end of the guest's descriptor 3. It is the caller's to close.
	Bridge io.ReadWriteCloser
	// Env and WorkDir are the run's. The process was started without them, so they must be sent to it.
	Env     []string
	WorkDir string
	// Life ends when the command has been told to stop, or has ended.
	Life context.Context
	// Kill ends the guest's processes without making that an error of the Result.
	Kill func()
	// Tail gives the end of the output, once the command's Wait has returned.
	Tail func() string
	// Join starts the host's own binary in the same sandbox, under the same limits, and gives its bridge.
	// The process ends when ctx does, or the sandbox.
	Join func(ctx context.Context, program Program) (io.ReadWriteCloser, error)
}

// Bind makes cmd, a *hutch.Cmd that has not been started, run guest in place of its Args. Package hutch
// sets it.
var Bind func(cmd any, guest *Guest)
