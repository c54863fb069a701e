// Package fault holds the coded errors that plugin's subpackages raise. Package plugin documents the codes.
package fault

import "fmt"

// The codes.
const (
	Unavailable = "UNAVAILABLE"
	Denied      = "DENIED"
	Invalid     = "INVALID"
	NotFound    = "NOT_FOUND"
	Integrity   = "INTEGRITY"
	Limit       = "LIMIT"
	Failed      = "FAILED"
)

// Error is a failure whose text is fit for a plugin's author.
type Error struct{ Code, Message string }

func (e *Error) Error() string { return e.Message }

// New makes an [*Error].
func New(code, format string, args ...any) error {
	return &Error{code, fmt.Sprintf(format, args...)}
}
