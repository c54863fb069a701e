//go:build linux

package landlock

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/broker"
)

// outline gives the directories above the grants that the guest may not list, each with those of its entries that
// lead to something it has. bun lists every directory above its project, and gives up if it cannot.
func outline(shape *plan.Shape) map[string][]string {
	dirs := map[string][]string{}
	for _, m := range shape.Mounts {
		if m.Kind != plan.Read && m.Kind != plan.Write || m.Name == "/" || shape.NoProject {
			continue
		}
		for _, dir := range append(plan.Between("/", m.Name), "/") {
			if shape.At(dir).Kind == plan.None && !plan.Within(dir, "/etc") && !plan.Within(dir, "/dev") { // which hold more than mounts
				dirs[dir] = nil
			}
		}
	}
	for _, m := range shape.Mounts {
		for name := m.Name; name != "/" && m.Kind < plan.Mask; name = path.Dir(name) {
			if entries, ok := dirs[path.Dir(name)]; ok && !slices.Contains(entries, path.Base(name)) {
				dirs[path.Dir(name)] = append(entries, path.Base(name))
			}
		}
	}
	return dirs
}

// mayRunBun says whether bun is the command, or on its search path.
func mayRunBun(command sandbox.Command) bool {
	return broker.IsBun(command.Path) || slices.ContainsFunc(filepath.SplitList(command.SearchPath), func(dir string) bool {
		return unix.Access(dir+"/bun", unix.F_OK) == nil
	})
}

// makeOutline makes a directory of links for each one of the [outline], which the broker gives in its place.
func (s *Sandbox) makeOutline() (made map[string]string, err error) {
	made = map[string]string{}
	for dir, entries := range outline(&s.Shape) {
		ours := s.Layout().Files + "/above-" + strconv.Itoa(len(made))
		made[dir] = ours
		err = cmp.Or(err, os.Mkdir(ours, 0o755), os.Chmod(ours, 0o755))
		for _, entry := range entries {
			err = cmp.Or(err, os.Symlink(strings.TrimSuffix(dir, "/")+"/"+entry, ours+"/"+entry))
		}
	}
	return made, err
}
