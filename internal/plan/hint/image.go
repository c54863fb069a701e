package hint

import (
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// What programs print when they insist on being root.
const needsRoot = "are you root|superuser privilege|must be root|must be run as root|be root to|only root|with superuser|with root privileges"

// inImage explains a line by what an image is like. It reports false if the line means the same without one.
func (f Failure) inImage(line string) (Hint, bool) {
	image := f.Shape.Image
	switch {
	case !f.Shape.InImage():
	case !image.AsRoot && (says(line, needsRoot) || says(line, `"no new privileges" flag|sudo must be owned by uid 0`)):
		return Hint{plan.Privilege, "root", "the guest is not root in its image", "--as-root"}, true
	case says(line, "command not found") || strings.HasSuffix(line, ": not found"):
		for _, word := range f.words(line) {
			if !strings.ContainsAny(word, "/ ") {
				return Hint{plan.Filesystem, word, quote(word) + " is not on the PATH of the image " + image.Name + ", and the host's programs are not in it", ""}, true
			}
		}
	}
	return Hint{}, false
}

// leftToImage says whether a file of the host's belongs to its system, which an image takes the place of. To grant it
// would mix the two.
func (f Failure) leftToImage(name string) bool {
	if !f.Shape.FromImage(name) || f.CallerDir != "/" && plan.Within(name, f.CallerDir) {
		return false
	}
	return plan.IsSystem(name) || strings.Contains(name, "/site-packages")
}
