package hint

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/advice"
	"github.com/hutch-sandbox/hutch/internal/plan"
)

// Replaced tells of each link to a grant that has something else in its place in the private home: what a program
// has saved by renaming, or what a kept home had by that name.
func Replaced(shape *plan.Shape, home fs.FS) (notes []advice.Remark) {
	for _, link := range shape.Links {
		name, inHome := strings.CutPrefix(link.Name, shape.Home+"/")
		if !inHome {
			continue
		}
		granted := shape.Destination(link.Name)
		if kind := shape.At(granted).Kind; kind != plan.Write && kind != plan.Read {
			continue
		}
		if target, err := fs.ReadLink(home, name); target != link.Target && !errors.Is(err, fs.ErrNotExist) {
			lost := advice.Remarkf(plan.Filesystem, "~/%s in the private home is not the granted %s, and nothing that is done to the one reaches the other", name, granted)
			notes = append(notes, lost.About(advice.Harm).With(advice.Do("have the command name the latter")))
		}
	}
	return notes
}
