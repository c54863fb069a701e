// Package postpone is imported, for its effect, by a program that uses the registry library only to pull images.
// See package lateinit.
package postpone

import "github.com/hutch-sandbox/hutch/internal/reexec/lateinit"

func init() { lateinit.Postpone() }
