// Package survey looks at the host's disk on behalf of package plan: where granted paths really are,
// which installation a command belongs to, and what in a git repository must stay read-only. It only
// reads, and it distrusts what it reads, since an earlier guest may have written it.
package survey

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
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

// Grants are a policy's paths, resolved.
type Grants struct {
	// Real is the policy with every path by its real name, so that policies can be compared.
	Real     policy.Policy
	found    []plan.Path
	operator []string // the ceiling's writable paths
	home     keptHome
}

// ResolveGrants resolves every path in pol. A missing one is an error, apart from the kept home.
func ResolveGrants(pol policy.Policy) (Grants, error) {
	g := Grants{Real: pol}
	for i, list := range []*[]string{&g.Real.Files.Read, &g.Real.Files.Write, &g.Real.Files.Hide} {
		*list = slices.Clone(*list)
		for j, given := range *list {
			name, err := Absolute(given)
			var file plan.Path
			if err == nil {
				file, err = Resolve(name)
			}
			if err != nil {
				return g, fmt.Errorf("cannot %s %s: %w", [...]string{"grant reading of", "grant writing to", "hide"}[i], name, withoutPath(err))
			}
			(*list)[j], g.found = file.Name, append(g.found, file)
		}
	}
	g.operator = g.Real.Files.Write
	err := g.resolveHome()
	return g, err
}

// Narrow gives the grants of a run that asked for run under the ceiling g, and what was clamped.
func (g Grants) Narrow(run Grants) (Grants, []string) {
	narrowed, clamped := g.Real.Narrow(run.Real)
	home := g.home.narrow(run.home, narrowed.Files.Home)
	return Grants{narrowed, slices.Concat(g.found, run.found), g.operator, home}, clamped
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
		.netrc .git-credentials .pypirc .cargo/credentials.toml .dotnet/corefx etc/shadow etc/gshadow etc/ssh etc/ssl/private`
	for place := range strings.FieldsSeq(places) {
		if strings.Contains(name+"/", "/"+place+"/") {
			return true
		}
	}
	return false
}
