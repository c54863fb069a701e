package hint

import (
	"path/filepath"
	"slices"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
)

// What programs print when they check an owner, and when none but root will do.
const (
	badOwner  = "bad owner|wrong owner|unsafe owner|incorrect owner|owner is wrong|be owned by|not owned by|is owned by uid"
	wantsRoot = "by uid 0|should be 0|owned by root"
)

// ForeignOwner is the reason of the hint after which a draft should look through its grants for other owners.
const ForeignOwner = "the draft could not copy something that has another owner or group than the project's; its next sandbox " +
	"looks for those first, so try again. If that fails too, use chown -R outside, or run without a draft"

const noRoot = "nothing can become root in the sandbox, so do without that, or run that step outside"

// owner explains that a program refused a file of root's. A user namespace has an id only for the guest, and the
// kernel shows every other owner as 65534.
func (f Failure) owner(line, word string) Hint {
	if f.Shape.Outside != plan.Absent || !filepath.IsAbs(word) || !f.Shape.Shows(word) {
		return Hint{}
	}
	m := f.Shape.At(word)
	uid := m.UID
	if anyPath || slices.Contains(f.Args, word) {
		file, err := survey.Resolve(word)
		if err != nil {
			return Hint{}
		}
		uid = file.UID
	}
	if uid != 0 || m.IDMap && m.UID == 0 || f.Shape.HostUID == 0 {
		return Hint{}
	}
	cure := "give the program a copy that is the guest's own: install -m 600 " + quote(word) + " ~"
	switch {
	case says(line, wantsRoot) && !says(line, " or "):
		cure = noRoot
	case says(line, "Bad owner or permissions on"):
		cure = "ssh does not check a file that it is told to use: ssh -F " + quote(word) + ", or ssh -F none"
	}
	return Hint{plan.Filesystem, word, word + " is root's, and in the sandbox root's files seem to be nobody's; " + cure, ""}
}
