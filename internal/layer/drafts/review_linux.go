package drafts

import (
	"context"
	"slices"

	"github.com/hutch-sandbox/hutch/internal/plan/survey"
)

// Review gives a function that tells, of each of [Draft.Scan]'s changes, whether some run of the draft had its path
// hidden, and what a reviewer should know of it.
func (d *Draft) Review(ctx context.Context, changes []Change) (func(Change) (hidden bool, warnings []string), error) {
	var surveys []*survey.Protected
	for _, files := range d.Files() {
		protected, err := survey.Protect(ctx, files)
		if err != nil {
			return nil, err
		}
		surveys = append(surveys, protected)
	}
	return func(c Change) (hidden bool, warnings []string) {
		hidden = slices.ContainsFunc(surveys, func(p *survey.Protected) bool { return p.Hides(c.Path, c.Old.IsDir()) })
		if c.Conflict != "" {
			warnings = append(warnings, "conflict: "+c.Conflict)
		}
		if c.Obstacle != "" {
			warnings = append(warnings, "cannot be applied: "+c.Obstacle)
		}
		return hidden, warnings
	}, nil
}
