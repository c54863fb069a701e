// Package survey looks at the host's disk on behalf of package plan: where granted paths really are,
// which installation a command belongs to, and what in a git repository must stay read-only. It only
// reads, and it distrusts what it reads, since an earlier guest may have written it.
package survey

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/config/logindir"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sys/codecache"
	"github.com/hutch-sandbox/hutch/policy"
)

// Absolute expands a leading ~ and joins a relative name to the working directory.
func Absolute(name string) (string, error) {
	if name == "~" || strings.HasPrefix(name, "~/") {
		home, err := os.UserHomeDir()
		return filepath.Join(home, name[1:]), err
	}
	return filepath.Abs(name)
}

// Anchor makes files independent of the working directory, in place.
func Anchor(files *policy.Files) (err error) {
	for _, list := range [][]string{files.Read, files.Write} {
		for i := range list {
			if list[i], err = Absolute(list[i]); err != nil {
				return err
			}
		}
	}
	for i, typed := range files.Hide {
		if files.Hide[i], _, err = Hidden(typed); err != nil {
			return hideError(cmp.Or(files.Hide[i], typed), err)
		}
	}
	if files.Home != "" {
		files.Home, err = Absolute(files.Home)
	}
	return err
}

// Grants are a policy's paths, resolved.
type Grants struct {
	// Real is the policy with every path by its real name, so that policies can be compared.
	Real     policy.Policy
	found    []plan.Path
	operator []string // the ceiling's writable paths
	ceiling  []string // all that the ceiling grants
	home     keptHome
	hiding   hiding
	route    route
}

// ResolveGrants resolves every path in pol. A missing one is an error, apart from the kept home.
func ResolveGrants(pol policy.Policy) (Grants, error) {
	g := Grants{Real: pol}
	for i, list := range []*[]string{&g.Real.Files.Read, &g.Real.Files.Write} {
		*list = slices.Clone(*list)
		for j, given := range *list {
			name, err := Absolute(given)
			var file plan.Path
			if err == nil {
				file, err = Resolve(name)
			}
			if err != nil {
				return g, fmt.Errorf("cannot %s %s: %w", [...]string{"grant reading of", "grant writing to"}[i], name, withoutPath(err))
			}
			(*list)[j], g.found = file.Name, append(g.found, file)
		}
	}
	g.operator = g.Real.Files.Write
	err := cmp.Or(g.resolveHidden(), g.resolveHome())
	g.ceiling = slices.Concat(g.Real.Files.Read, g.Real.Files.Write)
	if g.home.ceiling != "" {
		g.ceiling = append(g.ceiling, g.home.ceiling)
	}
	return g, err
}

// Narrow gives the grants of a run that asked for run under the ceiling g, and what was clamped.
func (g Grants) Narrow(run Grants) (Grants, []string) {
	var clamped []string
	g.Real, clamped = g.Real.Narrow(run.Real)
	g.found, g.home = slices.Concat(g.found, run.found), g.home.narrow(run.home, g.Real.Files.Home)
	g.hiding.patterns = slices.Concat(g.hiding.patterns, run.hiding.patterns)
	g.hiding.ambiguous = slices.Concat(g.hiding.ambiguous, run.hiding.ambiguous)
	return g, clamped
}

// addPaths gives facts the policy's paths.
func (g Grants) addPaths(facts *plan.Facts) {
	files := g.Real.Files
	facts.Read, facts.Write, facts.KeptHome = g.paths(files.Read), g.paths(files.Write), g.keptHome()
	facts.Hide = append(g.paths(files.Hide), g.hiding.matches...)
	facts.Notes = slices.Concat(facts.Notes, g.hiding.notes)
}

// paths gives the files of those real names, once for each way in which they were named.
func (g Grants) paths(names []string) (list []plan.Path) {
	for _, file := range g.found {
		switch {
		case !slices.Contains(names, file.Name):
		case file.Name == "/":
			list = append(list, topLevel()...)
		default:
			list = append(list, file)
		}
	}
	return list
}

func beneath(name string, dirs []plan.Path) bool {
	return slices.ContainsFunc(dirs, func(dir plan.Path) bool { return plan.Within(name, dir.Name) })
}

// Command is what a command needs from outside the system's directories.
type Command struct {
	Path     string // where the host has it, or ""
	Installs []plan.Install
	Links    []plan.Link
	Env      []string // that tells it where its installation is
}

// Secret says whether name is a well-known file or folder of credentials, or lies in one.
func Secret(name string) bool {
	const places = `.ssh .gnupg .aws .azure .kube .docker .password-store .config/gcloud .config/gh
		.netrc .git-credentials .pypirc .cargo/credentials.toml .dotnet/corefx etc/shadow etc/gshadow etc/ssh etc/ssl/private ` + logindir.InHome
	for place := range strings.FieldsSeq(places) {
		if strings.Contains(name+"/", "/"+place+"/") {
			return true
		}
	}
	return false
}

// SkipWorktree is the cure for a hidden file that git tracks.
const SkipWorktree = "have git pass over each such file with `git update-index --skip-worktree FILE`"

// IsCache reports whether a real name is that of the cache of compiled scripts.
func IsCache(name string) bool {
	return slices.ContainsFunc(codecache.Dirs(), func(dir string) bool {
		found, err := Resolve(dir)
		return err == nil && found.Name == name
	})
}
