//go:build unix

package survey

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// An installation is always bound by a list of parts, never whole, because its top directory is where
// tools keep their credentials (.condarc, credentials.toml) and people keep their projects.
const (
	libraryParts = "lib lib64 libexec include share"
	prefixParts  = "bin sbin boot " + libraryParts
	managerParts = "shims bin lib libexec versions version installs plugins pyenv.d rbenv.d nodenv.d"
)

// toolchains are the prefixes that a marker file proves to be one, with the further parts of each.
// A marker in bin proves less, since people put links to single programs there.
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

// loneTools are toolchains of one file, which their installers put among the user's own programs.
const loneTools = "uv uvx pixi micromamba mise pnpm bun deno"

// installation is the files that belong with a program.
type installation struct {
	root       string
	parts      []string
	ifNamed    []string // further parts, for a caller who chose this very program
	recognised bool     // it is of a known kind, and so holds programs and nothing else of the user's
}

// layout says which installation the program at name belongs to.
func (f *finder) layout(name string) installation {
	dir, base, home := filepath.Dir(name), filepath.Base(name), f.facts.Home
	if brew, _, ok := strings.Cut(name, "/Cellar/"); ok && exists(brew+"/bin/brew") {
		return installation{root: brew, parts: strings.Fields(prefixParts + " Cellar opt"), recognised: true}
	}
	if outer, _, ok := strings.Cut(name, "/node_modules/"); ok {
		return installation{root: outer + "/node_modules", parts: []string{"."}, recognised: true}
	}
	if found := enclosingPrefix(dir, home); found.recognised {
		return found
	}
	root, folder := filepath.Dir(dir), filepath.Base(dir)
	switch {
	case personal(root, home) && among("bin sbin shims libexec", folder):
	case folder == "shims" && (exists(root+"/versions") || exists(root+"/installs")),
		(folder == "bin" || folder == "libexec") && exists(root+"/shims") && exists(root+"/versions"):
		return installation{root: root, parts: strings.Fields(managerParts), recognised: true}
	case folder == "bin" || folder == "sbin":
		found := prefix(root)
		found.recognised = found.recognised || hasStandardLibrary(root, base) && !topmost(root)
		if found.recognised || !topmost(root) {
			return found
		}
	case !personal(dir, home):
		if found, ok := f.flat(name); ok {
			return found
		}
	}
	if folder == "bin" && hasStandardLibrary(root, base) {
		return installation{root: root, parts: append(entriesOf(root, "lib", "lib"+base+"*"), "bin/"+base, "lib/"+base), recognised: true}
	}
	return installation{root: name, parts: []string{"."}, recognised: among(loneTools, base) && native(name)}
}

// prefix describes an installation that has its programs in root/bin.
func prefix(root string) installation {
	found := installation{root: root, parts: strings.Fields(prefixParts)}
	for _, kind := range toolchains {
		marker := filepath.Join(root, kind.marker)
		if exists(marker) && (!strings.HasPrefix(kind.marker, "bin/") || !topmost(root) && isOwn(marker, root)) {
			found.parts, found.recognised = append(found.parts, strings.Fields(kind.parts)...), true
		}
	}
	return found
}

// isOwn says whether a program is really in root, and that is no repository of the user's.
func isOwn(program, root string) bool {
	file, err := Resolve(program)
	return err == nil && plan.Within(file.Name, root) && !exists(root+"/.git")
}

// enclosingPrefix finds the conda environment that has dir among its libraries. Its packages put whole
// SDKs there, which are linked against the rest.
func enclosingPrefix(dir, home string) installation {
	for ; dir != "/" && dir != "."; dir = filepath.Dir(dir) {
		if root := filepath.Dir(dir); among(libraryParts, filepath.Base(dir)) && exists(root+"/conda-meta") && !personal(root, home) {
			return prefix(root)
		}
	}
	return installation{}
}

// hasStandardLibrary says whether program, such as python3.13, is a Python that was installed in root.
func hasStandardLibrary(root, program string) bool {
	return exists(root + "/lib/" + program + "/os.py")
}

// entriesOf gives the names in root/dir that match pattern, relative to root.
func entriesOf(root, dir, pattern string) (names []string) {
	entries, _ := os.ReadDir(filepath.Join(root, dir))
	for _, entry := range entries {
		if ok, _ := filepath.Match(pattern, entry.Name()); ok {
			names = append(names, filepath.Join(dir, entry.Name()))
		}
	}
	return names
}

// native says whether a program is compiled. A script is more likely the user's own, and may hold a token.
func native(name string) bool {
	return slices.Contains([]string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"}, head(name, 4))
}

// personal says whether dir is where people keep things of all kinds.
func personal(dir, home string) bool {
	if home != "" && plan.Within(home, dir) {
		return true
	}
	return filepath.Dir(dir) == "/home" || among(".local .config", filepath.Base(dir)) || among("/ /root /tmp /var/tmp", dir)
}

// topmost says whether dir is one like /opt or /app, which only a marker shows to be one installation.
func topmost(dir string) bool { return filepath.Dir(dir) == "/" }
