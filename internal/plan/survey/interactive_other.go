//go:build !linux

package survey

import "github.com/hutch-sandbox/hutch/internal/plan"

// Interactive is never called, since no sandbox is a machine here.
func Interactive(*plan.Facts, string) []string { return nil }
