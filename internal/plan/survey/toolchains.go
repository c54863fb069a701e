//go:build unix

package survey

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// mostLooked bounds the entries of one directory that are looked at, and the environments of one run.
const mostLooked = 256

// addToolchains binds the recognised toolchains on the search path, so that a name means the same program as outside.
func (f *finder) addToolchains() {
	var seen []string
	for entry := range strings.SplitSeq(f.searchPath, ":") {
		if !filepath.IsAbs(entry) {
			continue
		}
		dir, err := Resolve(entry)
		if err != nil || Secret(dir.Name) {
			continue
		}
		if !slices.Contains(seen, dir.Name) {
			seen = append(seen, dir.Name)
			f.addDirectory(dir.Name)
		}
		if f.shows(dir.Name) {
			f.Links = append(f.Links, dir.Via...)
		}
	}
}

// addDirectory binds the toolchain that dir is a part of, or else those that its programs are or lead to.
func (f *finder) addDirectory(dir string) {
	if f.inSystem(dir) && !plan.Within(dir, "/usr/local") { // thousands of programs, which the guest has anyway
		return
	}
	for _, manager := range []string{"/rustup", "/uv"} { // they keep their toolchains elsewhere
		f.follow(dir+manager, false)
	}
	if f.layout(dir + "/any").recognised {
		f.bind(dir+"/any", false)
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries[:min(len(entries), mostLooked)] {
		name := entry.Name()
		if entry.Type() == os.ModeSymlink || among(loneTools, name) || namedAfter(dir, name) {
			f.follow(dir+"/"+name, false)
		}
	}
}

// shows says whether the guest sees dir, or something in it.
func (f *finder) shows(dir string) bool {
	for _, install := range f.Installs {
		if slices.ContainsFunc(install.Parts, func(part plan.Path) bool { return plan.Overlap(dir, part.Name) }) {
			return true
		}
	}
	return f.inSystem(dir) || f.granted(dir) || slices.ContainsFunc(f.Links, func(link plan.Link) bool { return filepath.Dir(link.Name) == dir })
}
