// Package process has a machine's interactive processes: commands and terminals that answer at once, that clients
// come and go on, and whose output is stored nowhere.
package process

import (
	"context"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/hutch-sandbox/hutch/remote/wire"
)

// A Starter starts a command in the machine. When ctx is done, the command and all that it has left are killed.
// If the command cannot be started, the error is a refusal that says why.
type Starter func(ctx context.Context, command Command) (Running, error)

// Command is what a [Starter] starts.
type Command struct {
	Argv []string          // the first is looked up on the command's PATH
	Dir  string            // absolute, by the machine's name for it; empty for where execs start
	Env  map[string]string // laid over the machine's

	Stdin          *os.File // the reading end of a pipe, which the caller closes after Wait; nil is /dev/null
	Stdout, Stderr io.Writer
	// Terminal, if not nil, gives the command a pty as all three streams. What it shows is written to Stdout.
	Terminal *Size

	// Timeout, if not 0, is how long the first process may run, outside pauses. Then all are killed.
	Timeout time.Duration
}

// Running is a command that has been started.
type Running interface {
	// Signal sends a signal to the command's process group. SIGKILL ends all of its descendants.
	Signal(signal syscall.Signal) error
	// Wait returns when the command's first process has ended, and what it printed has been written. What it has
	// started may live on.
	Wait() Exit
}

// Exit is how a command's first process ended.
type Exit struct {
	Code  int           `json:"code"` // 128+N after signal N
	Error *wire.Problem `json:"error,omitempty"`
}

// The codes of an [Exit]'s error that a machine's own kills have. Its sandbox adds others, such as memory_limit.
const (
	TimeLimit   = "time_limit"
	OutputLimit = "output_limit"
)
