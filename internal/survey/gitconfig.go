//go:build linux

package survey

import (
	"strings"
)

// setting is one line of a git configuration file. Its key is section.name in lower case, without the
// subsection.
type setting struct {
	key, value  string
	conditional bool // it came through includeIf
}

func parseGitConfig(text string) (list []setting) {
	var section string
	text = strings.NewReplacer("\\\r\n", "", "\\\n", "").Replace(strings.TrimPrefix(text, "\ufeff"))
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if header, ok := strings.CutPrefix(line, "["); ok {
			section = strings.ToLower(header[:strings.IndexAny(header+"]", " \t.\"]")])
			if quote := strings.Index(header, `"]`); quote >= 0 {
				header = header[quote:]
			}
			_, line, _ = strings.Cut(header, "]")
		}
		if name, value, ok := strings.Cut(line, "="); ok && !strings.ContainsAny(name, "#;") {
			list = append(list, setting{key: section + "." + strings.ToLower(strings.TrimSpace(name)), value: unquote(value)})
		}
	}
	return list
}

func unquote(value string) string {
	var out []byte
	quoted, end := false, 0 // end leaves out trailing space that was not quoted
	value = strings.TrimSpace(value)
	for i := 0; i < len(value); i++ {
		switch c := value[i]; {
		case c == '"':
			quoted = !quoted
		case (c == '#' || c == ';') && !quoted:
			return string(out[:end])
		case c == '\\' && i+1 < len(value):
			i++
			out = append(out, value[i])
			end = len(out)
		default:
			if out = append(out, c); quoted || c != ' ' && c != '\t' {
				end = len(out)
			}
		}
	}
	return string(out[:end])
}

// identity gives a configuration with the user's name and address and nothing else. Git cannot commit
// without them, and the rest of the user's own file may hold tokens.
func identity(settings []setting) string {
	var lines string
	for _, s := range settings {
		if name, ok := strings.CutPrefix(s.key, "user."); ok && !s.conditional && (name == "name" || name == "email") {
			lines += "\t" + name + ` = "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(s.value) + "\"\n"
		}
	}
	if lines == "" {
		return ""
	}
	return "[user]\n" + lines
}
