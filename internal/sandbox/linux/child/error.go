// Package child is the host's side of package forked: it starts children, writes programs of system
// calls for them, and turns a failed call into an error that names the step.
package child

import (
	"errors"
	"fmt"
	"syscall"
)

// ErrGone says that the child has exited, was killed, or has become another program.
var ErrGone = errors.New("the sandbox's process is gone")

// Error is a failed call.
type Error struct {
	Verb, Subject string
	Errno         syscall.Errno
}

func (e *Error) Error() string {
	if e.Subject == "" {
		return fmt.Sprintf("%s: %v", e.Verb, e.Errno)
	}
	return fmt.Sprintf("%s %s: %v", e.Verb, e.Subject, e.Errno)
}

func (e *Error) Unwrap() error { return e.Errno }
