//go:build unix

package survey

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// An installation is always bound by a list of parts, never whole, because its top directory is where
// tools keep their credentials (.condarc, credentials.toml) and people keep their projects.
const (
	prefixParts  = "bin sbin lib lib64 libexec include share boot"
	managerParts = "shims bin lib libexec versions version installs plugins pyenv.d rbenv.d nodenv.d"
)

// toolchains are the prefixes that a marker file proves to be one, with the further parts of each.
var toolchains = [...]struct{ marker, parts string }{
	{"pyvenv.cfg", "pyvenv.cfg"},
	{"conda-meta", "ssl fonts x86_64-conda-linux-gnu aarch64-conda-linux-gnu go"},
	{"pkg/tool", "pkg src api misc go.env VERSION"},
	{"lib/jvm.cfg", "conf jmods release"},
	{"jre/lib/rt.jar", "jre release"},
	{"include/node", ""},
	{"lib/node_modules", ""},
	{"lib/rustlib", ""},
	{"lib/ruby", ""},
	{"bin/rustup", ""},
	{"bin/bun", ""},
	{"bin/deno", ""},
	{"bin/python3", ""},
}

// layout says which installation the program at name belongs to, and whether it is of a known kind.
func layout(name, home string) (root string, parts []string, recognised bool) {
	dir := filepath.Dir(name)
	if brew, _, ok := strings.Cut(name, "/Cellar/"); ok && exists(brew+"/bin/brew") {
		return brew, strings.Fields(prefixParts + " Cellar opt"), true
	}
	if outer, _, ok := strings.Cut(name, "/node_modules/"); ok {
		return outer + "/node_modules", []string{"."}, true
	}
	root = filepath.Dir(dir)
	switch base := filepath.Base(dir); {
	case shared(root, home):
	case base == "shims" && (exists(root+"/versions") || exists(root+"/installs")),
		(base == "bin" || base == "libexec") && exists(root+"/shims") && exists(root+"/versions"):
		return root, strings.Fields(managerParts), true
	case base == "bin" || base == "sbin":
		parts = strings.Fields(prefixParts)
		for _, kind := range toolchains {
			if exists(filepath.Join(root, kind.marker)) {
				parts, recognised = append(parts, strings.Fields(kind.parts)...), true
			}
		}
		return root, parts, recognised
	}
	return name, []string{"."}, false
}

// shared says whether dir holds other things than one program's installation.
func shared(dir, home string) bool {
	if home != "" && plan.Within(home, dir) {
		return true
	}
	parent := filepath.Dir(dir)
	return parent == "/" || parent == "/home" || slices.Contains([]string{".local", ".config"}, filepath.Base(dir)) || dir == "/var/tmp"
}
