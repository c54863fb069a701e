//go:build unix

package survey

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// shownSettings are the user's own that a guest gets. Git cannot commit without a name and an address,
// and the others change what it writes. The rest may hold tokens, or name programs that are not there.
const shownSettings = "user.name user.email init.defaultbranch core.autocrlf pull.rebase"

// guestGitConfig gives a configuration with those of the user's settings that are shown and that
// apply in project.
func guestGitConfig(settings []setting, project, home string) (text string) {
	settings = slices.DeleteFunc(slices.Clone(settings), func(s setting) bool {
		return slices.ContainsFunc(s.conditions, func(c string) bool { return !holdsIn(c, project, home) })
	})
	required := map[string]bool{} // filters like Git LFS's, without which git would commit other content than outside
	for _, s := range settings {
		if s.key == "filter.required" {
			required[s.subsection] = among("true yes on 1", strings.ToLower(s.value))
		}
	}
	for _, s := range settings {
		switch {
		case among(shownSettings, s.key) && s.subsection == "":
		case !required[s.subsection]:
			continue
		case s.key == "filter.required":
			s.value = "true"
		case !among("filter.clean filter.smudge filter.process", s.key):
			continue
		case !holdsNoSecret(s.value):
			s.value = "echo " + plan.WithheldFilter + " >&2; false"
		}
		text += s.String()
	}
	return text
}

// holdsNoSecret says whether a filter's command is a program's name, followed only by the words of git's own protocol.
// Any other word could be a passphrase, as it is for filters that encrypt.
func holdsNoSecret(command string) bool {
	program, args, _ := strings.Cut(command, " ")
	isOther := func(word string) bool { return !among("lfs clean smudge filter-process --skip -- %f", word) }
	return !strings.ContainsAny(program, "=:;&|<>$`\t\n") && !slices.ContainsFunc(strings.Fields(args), isOther)
}

// String gives the setting as a file would have it.
func (s setting) String() string {
	quote := func(text string) string {
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(text) + `"`
	}
	section, name, _ := strings.Cut(s.key, ".")
	if s.subsection != "" {
		section += " " + quote(s.subsection)
	}
	return "[" + section + "]\n\t" + name + " = " + quote(s.value) + "\n"
}

// holdsIn evaluates the condition of an includeIf that names a directory of repositories, which is how
// people keep one address for work and another for the rest. Other conditions count as unmet.
func holdsIn(condition, project, home string) bool {
	kind, pattern, _ := strings.Cut(condition, ":")
	if rest, ok := strings.CutPrefix(pattern, "~/"); ok {
		pattern = home + "/" + rest
	}
	if kind == "gitdir/i" {
		pattern, project = strings.ToLower(pattern), strings.ToLower(project)
	} else if kind != "gitdir" || pattern == "" {
		return false
	}
	pattern, gitDir := strings.TrimPrefix(strings.TrimSuffix(pattern, "**"), "**/"), project+"/.git"
	if !strings.HasSuffix(pattern, "/") {
		return pattern == gitDir
	}
	if !filepath.IsAbs(pattern) {
		return strings.Contains(gitDir, "/"+pattern)
	}
	if dir, err := Resolve(pattern); err == nil {
		pattern = strings.TrimSuffix(dir.Name, "/") + "/"
	}
	return strings.HasPrefix(gitDir, pattern)
}
