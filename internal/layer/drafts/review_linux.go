package drafts

import (
	"context"
	"slices"
)

// Review gives the [Listed] changes at and beneath paths, or all if there are none, as Apply would judge them.
func (d *Draft) Review(ctx context.Context, paths []string) ([]Reviewed, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	all, err := d.scanLayers(0, len(d.manifest.Grants))
	if err != nil {
		return nil, err
	}
	chosen, err := d.choose(all, paths)
	if err != nil || len(all) == 0 {
		return nil, err
	}
	protected, err := d.protected(ctx)
	if err != nil {
		return nil, err
	}
	withheld, cautions := d.withhold(protected, all), d.cautions(all)
	var reviewed []Reviewed
	for _, c := range Listed(slices.DeleteFunc(all, func(c Change) bool { return !chosen[c.Path] })) {
		r := Reviewed{Change: c, Hidden: protected.Hides(c.Path, c.Old.IsDir())}
		if reason := withheld[c.Path]; reason != "" {
			r.Warnings = append(r.Warnings, "will not be applied: "+reason)
		} else if c.Conflict != "" {
			r.Warnings = append(r.Warnings, "conflict: "+c.Conflict)
		}
		if reason := cautions[c.Path]; reason != "" {
			r.Warnings = append(r.Warnings, "caution: "+reason)
		}
		reviewed = append(reviewed, r)
	}
	return reviewed, nil
}
