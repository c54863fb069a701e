//go:build !linux

package survey

import (
	"errors"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// CheckOverlays fails, since only Linux has overlays.
func CheckOverlays([]string) error { return errors.ErrUnsupported }

// CheckUpper fails likewise.
func CheckUpper(string) error { return errors.ErrUnsupported }

// AddDraft gives facts a draft, which every back end here refuses.
func AddDraft(facts *plan.Facts, draft plan.Draft) { facts.Draft = draft }

// AsDrafted gives name, since there are no drafts here.
func AsDrafted(_ plan.Draft, name string) string { return name }
