// Package language tells which language a script is in.
package language

import (
	"path"
	"strings"
)

// The languages.
const (
	JavaScript = "javascript"
	TypeScript = "typescript"
	Python     = "python"
	Shell      = "shell"
)

// Detect goes by the extension of name, or else by the #! line of source. It gives "" if neither says.
func Detect(name, source string) string {
	switch strings.ToLower(path.Ext(name)) {
	case ".js", ".mjs", ".cjs", ".jsx":
		return JavaScript
	case ".ts", ".mts", ".cts", ".tsx":
		return TypeScript
	case ".py":
		return Python
	case ".sh", ".bash":
		return Shell
	}
	rest, ok := strings.CutPrefix(source, "#!")
	if !ok {
		return ""
	}
	line, _, _ := strings.Cut(rest, "\n")
	for word := range strings.FieldsSeq(line) {
		switch strings.TrimRight(path.Base(word), ".0123456789") {
		case "env", "-S":
		case "python":
			return Python
		case "sh", "ash", "bash", "dash", "ksh", "zsh":
			return Shell
		default:
			return ""
		}
	}
	return ""
}
