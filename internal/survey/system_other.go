//go:build !linux

package survey

import "github.com/hutch-sandbox/hutch/internal/plan"

// System gives no files.
func System() plan.Facts { return plan.Facts{} }
