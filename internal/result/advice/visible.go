package advice

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Visible writes as \u escapes the characters that a person could not see, or that would change how others look: controls,
// direction marks, odd spaces and the like. Newlines stay. JSON text keeps its meaning, unless tabs or returns indent it.
func Visible(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if r == '\n' || unicode.IsPrint(r) && !unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
			shown.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&shown, `\u%04x`, unit)
		}
	}
	return shown.String()
}
