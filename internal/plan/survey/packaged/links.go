//go:build linux

package packaged

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// addLinks keeps the links that lead to something which the guest has. No database has those that a
// package's scripts make, as to switch a module on.
func (w *walk) addLinks(found *plan.Packaged) {
	shown := map[string]bool{}
	for _, file := range found.Files {
		for name := file.Name; name != "/etc"; name = path.Dir(name) {
			shown[name] = true
		}
	}
	for before := -1; before < len(found.Links); { // one may lead to another
		before = len(found.Links)
		w.links = slices.DeleteFunc(w.links, func(link plan.Link) bool {
			target := destination(link)
			if shown[target] || within(target, w.system) {
				found.Links, shown[link.Name] = append(found.Links, link), true
			}
			return shown[link.Name]
		})
	}
	for _, link := range w.links {
		w.foreign = append(w.foreign, link.Name)
	}
	slices.SortFunc(found.Links, func(a, b plan.Link) int { return cmp.Compare(a.Name, b.Name) })
}

// destination gives the name that a link holds, from the root.
func destination(link plan.Link) string {
	if path.IsAbs(link.Target) {
		return path.Clean(link.Target)
	}
	return path.Join(path.Dir(link.Name), link.Target)
}

// copyLinked puts a copy in place of each link from a drop-in directory to a small setting in /usr. What is
// in /usr seems to be nobody's, and ssh stops at such a file, as at the one that systemd links into ssh_config.d.
func (w *walk) copyLinked(found *plan.Packaged) {
	const small = 4 << 10
	var buffer []byte
	found.Links = slices.DeleteFunc(found.Links, func(link plan.Link) bool {
		target := destination(link)
		var stat unix.Stat_t
		if !strings.HasSuffix(path.Dir(link.Name), ".d") || !plan.Within(target, "/usr") || unix.Lstat(string(w.tree)+target, &stat) != nil || stat.Size > small {
			return false
		}
		file, verdict := w.read(target, &buffer)
		if verdict != asShipped || file.Executable || !w.reachable(target) {
			return false
		}
		file.Name, file.Original = link.Name, target
		found.Files = append(found.Files, file)
		return true
	})
	slices.SortFunc(found.Files, func(a, b plan.Setting) int { return cmp.Compare(a.Name, b.Name) })
}

// reachable says whether all above name are public directories, and none a link.
func (t tree) reachable(name string) bool {
	return !slices.ContainsFunc(plan.Between("/", name), func(dir string) bool {
		var stat unix.Stat_t
		return unix.Lstat(string(t)+dir, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR || !public(&stat)
	})
}
