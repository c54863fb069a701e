package hint

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// Lost tells of what lies in the private home under a name that, in the caller's, is a grant: what a program has saved
// by renaming over a link, what it has made anew, or what a kept home had by that name.
func Lost(shape *plan.Shape, facts plan.Facts, home *os.Root) (notes []advice.Remark) {
	if shape.Home == facts.Home { // root's, in an image: the grants in it are the caller's own
		return nil
	}
	differs := func(name, granted string) {
		lost := advice.Remarkf(plan.Filesystem, "~/%s in the private home is not the granted %s, and nothing that is done to the one reaches the other", name, granted)
		notes = append(notes, lost.About(advice.Harm).With(advice.Do("have the command name the latter")))
	}
	for _, link := range shape.Links {
		name, inHome := strings.CutPrefix(link.Name, shape.Home+"/")
		if !inHome {
			continue
		}
		granted := shape.Destination(link.Name)
		if kind := shape.At(granted).Kind; kind != plan.Write && kind != plan.Read {
			continue
		}
		if target, err := home.Readlink(name); target != link.Target && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			differs(name, granted)
		}
	}
	for _, granted := range writableNames(shape) {
		name, inHome := strings.CutPrefix(granted, facts.Home+"/")
		if !inHome || facts.Home == "" || madeByHutch(shape, name) {
			continue
		}
		if _, err := home.Lstat(name); err == nil {
			differs(name, granted)
		}
	}
	if facts.KeptHome.Name != "" || shape.HomeInImage() || shape.At(facts.Home).Kind != plan.Write {
		return notes
	}
	if names := written(shape, home); len(names) > 0 {
		lost := advice.Remarkf(plan.Filesystem, "%s went to the private home, which is not the granted %s, and does not last", strings.Join(names, ", "), facts.Home)
		notes = append(notes, lost.About(advice.Harm).With(advice.Do("to have ~ be the latter, set HOME="+quote(facts.Home)+" for the command")))
	}
	return notes
}

// writableNames gives the writable grants, also as they are named through a link to, above or into them.
func writableNames(shape *plan.Shape) (names []string) {
	links := slices.DeleteFunc(slices.Clone(shape.Links), func(link plan.Link) bool { return shape.Home == "" || plan.Within(link.Name, shape.Home) })
	for _, m := range shape.Mounts {
		if m.Kind != plan.Write {
			continue
		}
		names = append(names, m.Name)
		for _, link := range links {
			if target := shape.Destination(link.Name); plan.Within(m.Name, target) {
				names = append(names, link.Name+m.Name[len(target):])
			} else if shape.At(target).Name == m.Name {
				names = append(names, link.Name)
			}
		}
	}
	return names
}

// madeByHutch says whether the private home started with something at name, above it or beneath it.
func madeByHutch(shape *plan.Shape, name string) bool {
	name = shape.Home + "/" + name
	return slices.ContainsFunc(shape.Links, func(link plan.Link) bool { return plan.Overlap(name, link.Name) }) ||
		slices.ContainsFunc(shape.Files, func(file plan.Text) bool { return plan.Overlap(name, file.Name) }) ||
		slices.ContainsFunc(shape.Mounts, func(m plan.Mount) bool { return m.From != "" && plan.Overlap(name, m.Name) }) ||
		shape.PnpmStore != "" && name == shape.Home+plan.StoreInHome
}

// written quotes a few entries of the private home that the guest made. Dot files, which are mostly caches, come last.
func written(shape *plan.Shape, home *os.Root) (quoted []string) {
	const mostRead, mostTold = 256, 8
	dir, err := home.Open(".")
	if err != nil {
		return nil
	}
	defer func() { _ = dir.Close() }()
	names, _ := dir.Readdirnames(mostRead)
	slices.Sort(names)
	for _, dotted := range []bool{false, true} {
		for _, name := range names {
			if strings.HasPrefix(name, ".") == dotted && !madeByHutch(shape, name) && len(quoted) < mostTold {
				quoted = append(quoted, strconv.Quote("~/"+name))
			}
		}
	}
	return quoted
}

// otherHome explains a name that is missing in the private home, and granted in the caller's.
func (f Failure) otherHome(word string) Hint {
	rest, inHome := strings.CutPrefix(word, f.Shape.Home+"/")
	if !inHome || f.Shape.Home == "" || f.HostHome == "" || f.HostHome == f.Shape.Home || f.Shape.Destination(word) != word {
		return Hint{}
	}
	name := join(f.HostHome, rest)
	m := f.Shape.At(f.Shape.Destination(name))
	if m.Kind != plan.Read && m.Kind != plan.Write || isHome(m.Name) && !exists(name) {
		return Hint{}
	}
	return Hint{plan.Filesystem, name, "~ is a private home, so ~/" + rest + " has to be named " + name, ""}
}
