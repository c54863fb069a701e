package drafts

import (
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/layer/autorun"
	"github.com/hutch-sandbox/hutch/internal/plan"
)

// cautions says, by path, which of the changes deserve a look before the host's tools meet them, and why.
func (d *Draft) cautions(changes []Change) map[string]string {
	after, layers, names := make(afterwards, len(changes)), d.Layers(), autorun.Known()
	for _, c := range changes {
		after[c.Path] = c.New
	}
	reasons := map[string]string{}
	for _, c := range changes {
		if !c.New.Exists || c.New.IsDir() {
			continue
		}
		reason := names.Why(c.Path, after.isRepository)
		if reason == "" && path.Base(c.Path) == "package.json" && !autorun.InPackages(c.Path) {
			reason = autorun.Scripts(manifestOf(d.OpenOld(c)), manifestOf(d.OpenNew(c)))
		}
		if reason == "" && c.New.IsLink() && after.leadsOut(c.Path, layers) {
			reason = "it is a link that leads out of the grants"
		}
		if reason != "" {
			reasons[c.Path] = reason
		}
	}
	return reasons
}

func manifestOf(file *os.File, err error) []byte {
	const largest = 1 << 20
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	text, _ := io.ReadAll(io.LimitReader(file, largest))
	return text
}

// afterwards is what the host will have at the paths that change. At others it has what it has now.
type afterwards map[string]State

func (a afterwards) isRepository(dir string) bool {
	if head, changes := a[dir+"/HEAD"]; changes || path.Base(dir) == ".git" {
		return head.Exists || path.Base(dir) == ".git"
	}
	_, err := os.Lstat(dir + "/HEAD")
	return err == nil
}

func (a afterwards) target(name string) string {
	if state, changes := a[name]; changes {
		return state.Target
	}
	target, _ := os.Readlink(name)
	return target
}

// leadsOut follows a link as the kernel will, since one that seems to stay inside may go by way of another.
func (a afterwards) leadsOut(link string, layers []Layer) bool {
	const mostLinks = 40
	at, rest := path.Dir(link), path.Base(link)
	for links := 0; rest != "" && links <= mostLinks; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := path.Join(at, part)
		switch target := a.target(next); {
		case target == "":
			at = next
		case path.IsAbs(target):
			at = "/"
			fallthrough
		default:
			rest, links = target+"/"+rest, links+1
		}
	}
	return !slices.ContainsFunc(layers, func(l Layer) bool { return plan.Within(at, l.Name) })
}
