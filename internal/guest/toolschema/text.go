package toolschema

import (
	"encoding/json"
	"strings"
	"unicode"
)

// IsIdentifier reports whether name has the form of an identifier, in ASCII.
func IsIdentifier(name string) bool {
	return name != "" && (name[0] < '0' || name[0] > '9') && !strings.ContainsFunc(name, notInIdentifier)
}

func notInIdentifier(r rune) bool {
	return r > unicode.MaxASCII || r != '_' && r != '$' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
}

// Key gives name as that of a member in TypeScript.
func Key(name string) string {
	if IsIdentifier(name) && name != "new" { // which would declare a constructor
		return name
	}
	return literal(name)
}

func literal(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it came from JSON
	return strings.TrimSpace(text.String())
}

// Comment gives the lines of a doc comment that no text can end early, or nothing if there is no text.
func Comment(indent string, texts ...string) string {
	var kept []string
	for _, text := range texts {
		if text = strings.TrimSpace(text); text != "" {
			kept = append(kept, text)
		}
	}
	lines := strings.FieldsFunc(strings.Join(kept, " "), func(r rune) bool { return strings.ContainsRune("\n\r\u2028\u2029", r) })
	for i, line := range lines {
		lines[i] = strings.ReplaceAll(strings.Map(func(r rune) rune {
			if unicode.IsControl(r) {
				return ' '
			}
			return r
		}, line), "*/", `*\/`)
	}
	if len(lines) == 0 {
		return ""
	}
	return indent + "/** " + strings.Join(lines, "\n"+indent+" * ") + " */\n"
}
