package hint

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/advice"
	"github.com/hutch-sandbox/hutch/internal/plan"
)

// Replaced tells of each link to a writable grant that is gone from the private home. A program that saves by
// renaming puts its file in the link's place, and the host's stays as it was.
func Replaced(shape *plan.Shape, home fs.FS) (notes []advice.Remark) {
	for _, link := range shape.Links {
		name, inHome := strings.CutPrefix(link.Name, shape.Home+"/")
		if !inHome {
			continue
		}
		granted := destination(shape, link.Name)
		if shape.At(granted).Kind != plan.Write {
			continue
		}
		if target, _ := fs.ReadLink(home, name); target != link.Target {
			lost := advice.Remarkf(plan.Filesystem, "the link ~/%s was replaced or removed in the private home only, and %s is as it was", name, granted)
			notes = append(notes, lost.About(advice.Harm).With(advice.Do("have the command write to the latter")))
		}
	}
	return notes
}

// destination follows the links that hutch has made.
func destination(shape *plan.Shape, name string) string {
	for range len(shape.Links) {
		i := slices.IndexFunc(shape.Links, func(link plan.Link) bool { return link.Name == name })
		if i < 0 {
			break
		}
		name = join(path.Dir(name), shape.Links[i].Target)
	}
	return name
}

// Discarded tells of files that a command made in a private home with the name of the caller's, where they could
// be taken for the host's. Dot files are programs' own state, and count only if an argument names them.
func Discarded(shape *plan.Shape, home fs.FS, args []string) []advice.Remark {
	const mostVisited, mostNamed = 2000, 3
	var names []string
	visited := 0
	_ = fs.WalkDir(home, ".", func(name string, entry fs.DirEntry, err error) error {
		visited++
		guests := shape.Home + "/" + name
		switch top, _, _ := strings.Cut(name, "/"); {
		case visited > mostVisited || len(names) == mostNamed:
			return fs.SkipAll
		case err != nil || name == ".":
			return nil
		case shape.At(guests).Kind != plan.None, slices.Contains(names, "~/"+top), name[0] == '.' && !mentioned(args, guests, entry.IsDir()):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.Type().IsRegular():
			names = append(names, "~/"+outermostNew(shape, name))
		}
		return nil
	})
	if names = slices.Compact(names); len(names) == 0 {
		return nil
	}
	lost := advice.Remarkf(plan.Filesystem, "what the command wrote to %s is gone, since its home is private", strings.Join(names, ", "))
	return []advice.Remark{lost.About(advice.Harm).With(advice.Cure{Text: "grant the place for writing, or keep the home with {}", Setting: advice.Home.To("DIR")})}
}

// mentioned says whether an argument names the file, or something in the directory.
func mentioned(args []string, name string, isDir bool) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		_, rest, found := strings.Cut(arg, name)
		return found && (rest == "" || isDir && rest[0] == '/' || strings.ContainsRune(" \t\n'\";", rune(rest[0])))
	})
}

// outermostNew gives the first part of a name in the home that is not on the way to a mount.
func outermostNew(shape *plan.Shape, name string) string {
	for _, dir := range plan.Between(shape.Home, shape.Home+"/"+name) {
		if !slices.ContainsFunc(shape.Mounts, func(m plan.Mount) bool { return plan.Within(m.Name, dir) }) {
			return strings.TrimPrefix(dir, shape.Home+"/")
		}
	}
	return name
}
