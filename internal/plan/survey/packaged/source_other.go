//go:build !linux

package packaged

import "github.com/hutch-sandbox/hutch/internal/plan"

// Source has nothing to find on this system.
type Source struct{}

// Find gives nil.
func (*Source) Find([]plan.Path) *plan.Packaged { return nil }

// Needs is false.
func Needs(string, []string) bool { return false }
