//go:build unix

package survey

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// findStore finds where the caller's pnpm keeps its packages, if it may be used in a writable grant. pnpm records
// that name in a project, and refuses the project when it has another. projects have a package.json, the outermost first.
func findStore(facts *plan.Facts, projects []string) {
	f := finder{facts: *facts, searchPath: os.Getenv("PATH")}
	if facts.Home == "" || len(facts.Write) == 0 || len(projects) == 0 && f.onPath("pnpm") == "" {
		return
	}
	projects = projects[:min(len(projects), mostLooked)]
	locked := slices.IndexFunc(projects, func(dir string) bool { return exists(dir + "/pnpm-lock.yaml") })
	var name string
	if len(projects) > 0 {
		name = f.projectsStore(projects[max(locked, 0)])
	}
	if name == "" {
		name = usersStore()
	}
	store, ok := resolveAhead(name)
	if !ok || !filepath.IsAbs(name) {
		return
	}
	npms := len(projects) > 0 && exists(projects[0]+"/package-lock.json")
	facts.PnpmStore = plan.PnpmStore{Path: store, Spelling: name, Projects: projects, InUse: locked >= 0 || !npms && f.onPath("pnpm") != ""}
}

// usersStore gives the store of the caller's settings.
func usersStore() string {
	home := os.Getenv("HOME")
	config := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), home+"/.config") + "/pnpm"
	data := cmp.Or(os.Getenv("PNPM_HOME"), cmp.Or(os.Getenv("XDG_DATA_HOME"), home+"/.local/share")+"/pnpm")
	return cmp.Or(storeIn(config+"/config.yaml"), storeIn(config+"/rc"), storeIn(home+"/.npmrc"), filepath.Join(data, "store"))
}

// projectsStore gives the store that a project was installed from, or asks for. A guest may have written that, so it
// must be granted, or be a store that the host has.
func (f *finder) projectsStore(dir string) string {
	for _, name := range []string{recordedStore(dir), storeIn(dir + "/pnpm-workspace.yaml"), storeIn(dir + "/.npmrc")} {
		if name != "" && (f.granted(name) || isStore(name)) {
			return name
		}
	}
	return ""
}

// PnpmPlaces gives the store that a project was installed from, and the folder that its packages are links into.
func PnpmPlaces(project string) (store, packages string) {
	return recordedStore(project), pathIn(project+"/"+plan.PnpmRecord, "virtualStoreDir")
}

func recordedStore(project string) string {
	if store := pathIn(project+"/"+plan.PnpmRecord, "storeDir"); store != "" {
		return filepath.Dir(store) // without the version of the store's format
	}
	return ""
}

// isStore says whether pnpm has used dir, which then has a folder for each version of its format.
func isStore(dir string) bool {
	return slices.ContainsFunc(entriesOf(dir, ".", "v[0-9]*"), func(version string) bool {
		return strings.Trim(version[1:], "0123456789") == "" && exists(dir+"/"+version+"/files")
	})
}

// storeIn gives the store that a file of pnpm's names, or "".
func storeIn(file string) string { return pathIn(file, "storeDir store-dir") }

// pathIn gives the path that one of keys has in a file, which is YAML, JSON or in npm's format.
func pathIn(file, keys string) string {
	const mostBytes, longest = 8 << 20, 255
	for line := range strings.Lines(head(file, mostBytes)) {
		i := strings.IndexAny(line, ":=")
		if i < 0 || !among(keys, strings.Trim(line[:i], " \t\"\ufeff")) {
			continue
		}
		value, _, _ := strings.Cut(line[i+1:], " #")
		value = strings.Trim(value, " \t\r\n\"',")
		if rest, ok := strings.CutPrefix(value, "~/"); ok {
			value = filepath.Join(os.Getenv("HOME"), rest)
		}
		if value != "" && len(value) <= longest && !strings.ContainsAny(value, "\x00$") {
			return join(filepath.Dir(file), value)
		}
	}
	return ""
}

// resolveAhead gives the real name of a directory that may be yet to be made.
func resolveAhead(name string) (plan.Path, bool) {
	for dir := name; len(dir) > 1; dir = filepath.Dir(dir) {
		if found, err := Resolve(dir); err == nil {
			return plan.Path{Name: found.Name + name[len(dir):], Type: plan.Dir, Via: found.Via}, found.Type == plan.Dir
		}
	}
	return plan.Path{}, false
}
