package advice

import "strings"

// Clip shortens a stranger's text to limit bytes of whole characters, and marks the cut.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
