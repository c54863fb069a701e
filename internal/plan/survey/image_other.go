//go:build !linux

package survey

import "github.com/hutch-sandbox/hutch/internal/plan"

// UseImage notes the image, for the back end to refuse.
func UseImage(facts *plan.Facts, image plan.Image) error {
	facts.Image = image
	return nil
}

// GuestHas is never called, since no guest has an image here.
func GuestHas(*plan.Shape, string) bool { return false }
