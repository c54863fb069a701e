package launch

import (
	"context"
	"os"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/result"
)

// Direct makes a command of a [Machine] one whose caller holds the other ends of its streams, and counts its output.
// It gets every variable that it is given. What it leaves behind lives on, under the machine's limits, and the Cmd has
// ended only when all of that has.
type Direct struct {
	// Streams become its stdin, stdout and stderr, unless there is a Terminal. Each is a pipe that was made for it, or nil
	// for /dev/null. The caller may close them once the command has started.
	Streams [3]*os.File
	// Terminal, if not nil, gives it a pty of the sandbox's, of that size.
	Terminal *TerminalSize
	// Ended is called once, when the first process of a command that has started has ended. verdict is the limit or the
	// cancel that ended it, or nil. It must not block.
	Ended func(exitCode int, verdict *result.Error)

	// The Cmd's Start sets the rest.

	PID    int                        // as the sandbox's processes see it
	Master *os.File                   // of the pty, or nil. The caller closes it, even if the start has failed
	Signal func(syscall.Signal) error // sends to the command's process group
}

// TerminalSize is in characters.
type TerminalSize struct{ Cols, Rows uint16 }

type directContext struct {
	context.Context
	direct *Direct
}

// WithDirect gives the context for Session.Command that makes the command [Direct]. [WithDenied] may be laid over it.
func WithDirect(ctx context.Context, direct *Direct) context.Context {
	return directContext{ctx, direct}
}

// DirectOf undoes [WithDirect]. For any other context the Direct is nil.
func DirectOf(ctx context.Context) (*Direct, context.Context) {
	if with, ok := ctx.(directContext); ok {
		return with.direct, with.Context
	}
	return nil, ctx
}
