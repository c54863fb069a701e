package drafts

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/layer/transaction"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/policy"
)

// choose gives the paths of the changes at and beneath paths, and of the new directories that those need.
func (d *Draft) choose(all []Change, paths []string) (map[string]bool, error) {
	named := map[string]bool{} // whether it has matched
	reals := make([]string, len(paths))
	for i, typed := range paths {
		name, err := filepath.Abs(typed)
		if err != nil {
			return nil, err
		}
		if typed != "" { // an unset variable must not stand for the working directory
			reals[i] = d.realName(name)
		}
		named[reals[i]] = false
	}
	wanted := make(map[string]bool, len(all))
	for _, c := range all {
		wanted[c.Path] = len(paths) == 0
		for at, top := c.Path, len(paths) == 0; !top; at, top = path.Dir(at), at == "/" {
			if _, ok := named[at]; ok {
				named[at], wanted[c.Path] = true, true
			}
		}
	}
	for i, name := range reals {
		if !named[name] {
			return nil, advice.Remarkf("", "draft %s has no change at %q", d.Name, paths[i]).
				With(advice.Do(fmt.Sprintf("`hutch draft diff %s --stat` lists those that it has", d.Name)))
		}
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

// realName follows the host's links only as far as a grant, since a link beneath one may itself be what has changed.
func (d *Draft) realName(name string) string {
	layers := d.Layers()
	at := "/"
	for part := range strings.SplitSeq(name, "/") {
		inGrant := slices.ContainsFunc(layers, func(l Layer) bool { return plan.Within(at, l.Name) })
		at = path.Join(at, part)
		if real, err := filepath.EvalSymlinks(at); err == nil && !inGrant {
			at = real
		}
	}
	return at
}

// protected surveys the host with the Files of all the draft's runs together.
func (d *Draft) protected(ctx context.Context) (*survey.Protected, error) {
	var union policy.Files
	for _, files := range d.Files() {
		union.Read, union.Write, union.Hide = append(union.Read, files.Read...), append(union.Write, files.Write...), append(union.Hide, files.Hide...)
	}
	for _, list := range []*[]string{&union.Read, &union.Write, &union.Hide} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return survey.Protect(ctx, union)
}

// Withheld says, by path, why those of [Draft.Scan]'s changes may not be applied that may not.
func (d *Draft) Withheld(ctx context.Context, all []Change) (map[string]string, error) {
	protected, err := d.protected(ctx)
	if err != nil {
		return nil, err
	}
	return d.withhold(protected, all), nil
}

const aboveProtected = "it leads to a path that must stay as it is"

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
