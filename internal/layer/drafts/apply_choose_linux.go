package drafts

import (
	"context"
	"path"
	"slices"

	"github.com/hutch-sandbox/hutch/internal/layer/transaction"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/policy"
)

// choose gives the paths of the changes at and beneath paths, and of the new directories that those need.
func (d *Draft) choose(all []Change, paths []string) (map[string]bool, error) {
	named, err := d.Beneath(all, paths)
	if err != nil {
		return nil, err
	}
	wanted := make(map[string]bool, len(named))
	for _, c := range named {
		wanted[c.Path] = true
	}
	needed := map[string]bool{}
	for _, c := range slices.Backward(all) {
		if needed[c.Path] && !c.Old.IsDir() {
			wanted[c.Path] = true
		}
		if wanted[c.Path] {
			needed[path.Dir(c.Path)] = true
		}
	}
	return wanted, nil
}

// protected surveys the host with the Files of all the draft's runs together. It follows a scan, and the caller holds d.mu.
func (d *Draft) protected(ctx context.Context) (*survey.Protected, error) {
	var union policy.Files
	for _, files := range d.Files() {
		union.Read, union.Write, union.Hide = append(union.Read, files.Read...), append(union.Write, files.Write...), append(union.Hide, files.Hide...)
	}
	for _, list := range []*[]string{&union.Read, &union.Write, &union.Hide} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	var names []string
	for _, name := range d.manifest.Landmarks {
		names = append(names, string(name))
	}
	for k := range d.bases { // all that the scan visited
		if k.layer >= 0 && k.layer < len(d.manifest.Grants) {
			names = append(names, path.Join(d.manifest.Grants[k.layer].Name, k.rel))
		}
	}
	return survey.Protect(ctx, union, names)
}

const aboveProtected = "it leads to a path that must stay as it is"

// withhold says, by path, why a change may not be applied.
func (d *Draft) withhold(protected *survey.Protected, all []Change) map[string]string {
	layers := d.Layers()
	reasons, absent := map[string]string{}, map[string]string{} // the latter for directories that will not be made
	for _, c := range all {
		reason := absent[path.Dir(c.Path)]
		if reason == "" {
			reason = objection(protected, c, path.Join(layers[c.Layer].Upper, c.Rel))
		}
		if reason == "" {
			continue
		}
		reasons[c.Path] = reason
		if !c.Old.IsDir() {
			absent[c.Path] = reason
		}
	}
	holds := map[string]bool{}
	for _, c := range slices.Backward(all) {
		if holds[c.Path] && !c.New.IsDir() && reasons[c.Path] == "" {
			reasons[c.Path] = aboveProtected
		}
		if reasons[c.Path] != "" {
			holds[path.Dir(c.Path)] = true
		}
	}
	return reasons
}

// objection says what speaks against one change, whose new file is at inUpper.
func objection(protected *survey.Protected, c Change, inUpper string) string {
	if !c.New.IsRegular() {
		inUpper = ""
	}
	// A pattern for directories also matches a link.
	switch protected.Access(c.Path, c.Old.IsDir() || c.New.IsDir() || c.Old.IsLink() || c.New.IsLink(), inUpper) {
	case plan.Write:
	case plan.Hide:
		return "it is hidden"
	case plan.Guard:
		return "it is guarded, since the host would run code from it"
	default:
		if c.Rel != "." || c.Old.Exists { // a grant that has gone is a conflict
			return "it is not writable"
		}
	}
	switch {
	case c.Obstacle != "":
		return c.Obstacle
	case c.New.Exists && !transaction.CanMake(rawMode(c.New.Mode)):
		return "it is a device"
	case protected.Holds(c.Path) && (!c.New.IsDir() || c.Old.Exists && !c.Old.IsDir()):
		return aboveProtected
	}
	return ""
}
