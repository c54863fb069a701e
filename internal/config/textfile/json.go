package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// JSON returns data as standard JSON. Comments, trailing commas and the no-break spaces of text copied
// from a web page become spaces, so offsets and line numbers stay as they were. A syntax error is an
// [*Error].
func JSON(data []byte) ([]byte, error) {
	out := bytes.Clone(data)
	comma := -1       // a comma after a value, while nothing has followed it
	last := byte('[') // the latest byte that is neither space nor comment
	for i := 0; i < len(out); i++ {
		n, closed := ignorable(out[i:])
		if !closed {
			return nil, errorAfter(out[:i], "the comment is never closed")
		}
		if n > 0 {
			blank(out[i : i+n])
			i += n - 1
			continue
		}
		c := out[i]
		if comma >= 0 && (c == ']' || c == '}') {
			out[comma] = ' '
		}
		comma = -1
		if c == ',' && strings.IndexByte("[{,:", last) < 0 {
			comma = i
		}
		last = c
		if c == '"' {
			i += stringLength(out[i:]) - 1
		}
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(out, new(json.RawMessage))); ok {
		at := max(syntax.Offset-1, 0)
		if len(bytes.TrimSpace(out)) == 0 {
			return nil, errorAfter(nil, "not valid JSON: it is empty")
		}
		return nil, errorAfter(out[:at], "not valid JSON: "+explain(syntax, out[at:]))
	}
	return out, nil
}

func explain(err *json.SyntaxError, rest []byte) string {
	switch c, _ := utf8.DecodeRune(rest); {
	case strings.ContainsRune("'“”‘’„", c):
		return "found " + string(c) + `; quote text with "`
	case bytes.HasPrefix(rest, []byte("```")):
		return "remove the ``` lines around it"
	case startsWithAny(rest, "NaN", "Infinity", "undefined"):
		return "it has no NaN, Infinity or undefined; write null"
	case startsWithAny(rest, "True", "False", "None", "TRUE", "FALSE", "NULL"):
		return "write true, false and null, in lower case"
	case unicode.IsLetter(c) && strings.Contains(err.Error(), "object key string"):
		return `put each key in double quotes, as in {"a": 1}; on a command line, put the whole in single quotes`
	case strings.Contains(err.Error(), "escape"):
		return err.Error() + `; write a backslash as \\`
	}
	return err.Error()
}

func startsWithAny(s []byte, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.HasPrefix(s, []byte(word)) })
}

// ignorable measures the space or comment at the start of s.
func ignorable(s []byte) (n int, closed bool) {
	switch {
	case s[0] == ' ' || s[0] == '\t' || s[0] == '\n' || s[0] == '\r':
		return 1, true
	case bytes.HasPrefix(s, []byte("\u00a0")):
		return len("\u00a0"), true
	case bytes.HasPrefix(s, []byte("//")):
		if end := bytes.IndexAny(s, "\r\n"); end >= 0 {
			return end, true
		}
		return len(s), true
	case bytes.HasPrefix(s, []byte("/*")):
		end := bytes.Index(s[2:], []byte("*/"))
		return end + len("/**/"), end >= 0
	}
	return 0, true
}

func blank(s []byte) {
	for i, c := range s {
		if c != '\n' {
			s[i] = ' '
		}
	}
}

func stringLength(s []byte) int {
	for i := 1; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(s)
}
