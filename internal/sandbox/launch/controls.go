package launch

import (
	"errors"
	"time"
)

// Controls act on a machine's Session as a whole.
type Controls interface {
	// SetNetwork replaces the rules of the network, within the Session's policy. It may fail with [ErrBeyondPolicy].
	SetNetwork(allow, deny []string) error
	// Usage takes a reading.
	Usage() Usage
}

// ErrBeyondPolicy says that a rule allows what the Session's policy does not.
var ErrBeyondPolicy = errors.New("the machine's policy does not allow it")

// Usage is what a machine's commands use.
type Usage struct {
	CPU    time.Duration // so far
	Memory int64         // now, in bytes
}
