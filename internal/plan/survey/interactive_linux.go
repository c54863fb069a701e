package survey

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/layer/merged"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/login"
)

// usualTools are followed by name, since they may have companions elsewhere, or be links among the system's programs.
const usualTools = "python3 python pip3 pip uv node npm npx pnpm yarn bun deno git go cargo rustc java ruby"

// Interactive prepares the facts of a machine whose commands are typed, so that no argv names their programs. It binds
// at once what [Toolchains] would for the names on searchPath, and gives the variables that those need.
func Interactive(facts *plan.Facts, searchPath string) (env []string) {
	facts.Interactive, facts.Shell = true, login.Plain
	if facts.Image.ID != "" {
		image := merged.New(facts.Image.Layers...)
		if image.Resolve(login.Bash).Exists() {
			facts.Shell = login.Bash
		}
		facts.Image.HasHome = image.At(plan.InteractiveHome).Mode.IsDir()
		return nil
	}
	if executable(login.Bash) {
		facts.Shell = login.Bash
	}
	f := finder{facts: *facts, searchPath: searchPath}
	for name := range strings.FieldsSeq(usualTools) {
		f.follow(f.onPath(name), false)
	}
	for dir := range strings.SplitSeq(searchPath, ":") {
		if filepath.IsAbs(dir) {
			f.followEntries(filepath.Clean(dir))
		}
	}
	facts.Installs, facts.Links = f.Installs, f.Links
	return f.Env
}

// followEntries follows the programs of a directory on the search path that could bring in something new.
func (f *finder) followEntries(dir string) {
	real, err := Resolve(dir)
	if err != nil || f.inSystem(real.Name) && !plan.Within(real.Name, "/usr/local") { // thousands, which the guest has anyway
		return
	}
	bound := func() bool {
		return slices.ContainsFunc(f.Installs, func(install plan.Install) bool { return beneath(real.Name, install.Parts) })
	}
	if bound() && len(real.Via) == 0 {
		return
	}
	whole := f.layout(real.Name + "/any").recognised
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries[:min(len(entries), mostLooked)] {
		name := entry.Name()
		promising := whole || entry.Type() == os.ModeSymlink || among(loneTools, name) || namedAfter(real.Name, name)
		if !promising || f.onPath(name) != dir+"/"+name { // no command could name one that an earlier directory shadows
			continue
		}
		f.follow(dir+"/"+name, false)
		if bound() {
			return
		}
	}
}
