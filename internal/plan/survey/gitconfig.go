//go:build unix

package survey

import "strings"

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
		s := setting{key: section + "." + name, subsection: subsection, value: "true"} // what a name alone stands for
		if rest, ok := strings.CutPrefix(strings.TrimLeft(rest, " \t"), "="); ok && name != "" {
			s.value, text = cutValue(rest)
		} else {
			_, text, _ = strings.Cut(text, "\n")
		}
		if name != "" { // and not a comment
			list = append(list, s)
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
