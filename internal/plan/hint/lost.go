package hint

import (
	"io/fs"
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
		granted := shape.Destination(link.Name)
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
