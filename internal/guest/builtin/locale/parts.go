package locale

import (
	"strings"
	"unicode"
)

// A part is an element of what formatToParts gives.
type part struct {
	Type  string `json:"type"`
	Value string `json:"value"`
}

type parts []part

// add leaves out an empty value, and joins a literal to one before it.
func (p parts) add(kind, value string) parts {
	switch last := len(p) - 1; {
	case value == "":
	case kind == "literal" && last >= 0 && p[last].Type == kind:
		p[last].Value += value
	default:
		p = append(p, part{kind, value})
	}
	return p
}

// addWords adds a part whose spaces at either end are literals.
func (p parts) addWords(kind, text string) parts {
	words := strings.TrimFunc(text, unicode.IsSpace)
	before, after, _ := strings.Cut(text, words)
	return p.add("literal", before).add(kind, words).add("literal", after)
}

// within puts the parts in place of a pattern's first #, and gives the kind to the words around it.
// A pattern without # is a word that stands for the number.
func (p parts) within(pattern, kind string) parts {
	before, after, hasNumber := strings.Cut(pattern, "#")
	out := make(parts, 0, len(p)+4).addWords(kind, before)
	if hasNumber {
		out = append(out, p...)
	}
	return out.addWords(kind, after)
}

func (p parts) String() string {
	var text strings.Builder
	for _, each := range p {
		text.WriteString(each.Value)
	}
	return text.String()
}
