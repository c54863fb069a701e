//go:build unix

package survey

import (
	"path/filepath"
	"slices"
	"strings"
)

// setting is one entry of a git configuration file.
type setting struct {
	key        string // section.name, in lower case
	subsection string
	value      string
	conditions []string // of the includeIf sections that it came through
}

// parseGitConfig reads what git would from a valid file. Where git would give up, it goes on with the
// next line, so that nothing escapes being guarded.
func parseGitConfig(text string) (list []setting) {
	var section, subsection string
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	for {
		if text = strings.TrimLeft(text, " \t\r\n"); text == "" {
			return list
		}
		if text[0] == '[' {
			section, subsection, text = cutHeader(text[1:])
			continue
		}
		name, rest := cutName(text)
		if rest, ok := strings.CutPrefix(strings.TrimLeft(rest, " \t"), "="); ok && name != "" {
			s := setting{key: section + "." + name, subsection: subsection}
			s.value, text = cutValue(rest)
			list = append(list, s)
		} else { // a comment, or a name that stands for true
			_, text, _ = strings.Cut(text, "\n")
		}
	}
}

func cutName(text string) (name, rest string) {
	rest = strings.TrimLeftFunc(text, func(r rune) bool {
		return r == '-' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
	})
	return strings.ToLower(text[:len(text)-len(rest)]), rest
}

// cutHeader reads `section]`, `section.subsection]` or `section "subsection"]`.
func cutHeader(text string) (section, subsection, rest string) {
	section, text = cutName(text)
	var sub []byte
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n', c == ']' && !quoted:
			return section, string(sub), text[i+1:]
		case c == '"':
			quoted = !quoted
		case c == '\\' && quoted && i+1 < len(text):
			i++
			sub = append(sub, text[i])
		case quoted, i > 0 && c != ' ' && c != '\t':
			sub = append(sub, c)
		}
	}
	return section, string(sub), ""
}

func cutValue(text string) (value, rest string) {
	var out []byte
	quoted, end := false, 0 // end leaves out trailing space that was not quoted
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n', (c == '#' || c == ';') && !quoted:
			_, rest, _ = strings.Cut(text[i:], "\n")
			return string(out[:end]), rest
		case (c == ' ' || c == '\t' || c == '\r') && !quoted:
			if len(out) > 0 {
				out = append(out, c)
			}
			continue
		case c == '"':
			quoted = !quoted
		case c != '\\':
			out = append(out, c)
		case i+1 < len(text):
			i++
			if escape := strings.IndexByte("ntb", text[i]); escape >= 0 {
				out = append(out, "\n\t\b"[escape])
			} else if text[i] != '\n' {
				out = append(out, text[i])
			}
		}
		end = len(out)
	}
	return string(out[:end]), ""
}

// shownSettings are the user's own that a guest gets. Git cannot commit without a name and an address,
// and the others change what it writes. The rest may hold tokens, or name programs that are not there.
const shownSettings = "user.name user.email init.defaultbranch core.autocrlf pull.rebase"

// guestGitConfig gives a configuration with those of the user's settings that are shown and that
// apply in project.
func guestGitConfig(settings []setting, project, home string) (text string) {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for _, s := range settings {
		unmet := slices.ContainsFunc(s.conditions, func(c string) bool { return !holdsIn(c, project, home) })
		if among(shownSettings, s.key) && s.subsection == "" && !unmet {
			section, name, _ := strings.Cut(s.key, ".")
			text += "[" + section + "]\n\t" + name + ` = "` + escape.Replace(s.value) + "\"\n"
		} else if name, isFilter := strings.CutPrefix(s.key, "filter."); isFilter && !unmet && isRequired(settings, s.subsection) {
			text += `[filter "` + escape.Replace(s.subsection) + "\"]\n\t" + name + ` = "` + escape.Replace(s.value) + "\"\n"
		}
	}
	return text
}

// isRequired says whether a filter is one like Git LFS, without which git would commit other content than outside.
func isRequired(settings []setting, filter string) bool {
	return slices.ContainsFunc(settings, func(s setting) bool {
		return s.key == "filter.required" && s.subsection == filter && among("true yes on 1", strings.ToLower(s.value))
	})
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
