package bridge

import (
	"bytes"
	"encoding/json"
	"iter"
	"strconv"
)

// A nesting follows the depth of JSON text that arrives in pieces. It doesn't
// validate the text.
type nesting struct {
	depth             int
	inString, escaped bool
}

// step consumes one byte.
func (n *nesting) step(c byte) {
	switch {
	case n.escaped:
		n.escaped = false
	case n.inString:
		n.escaped = c == '\\'
		n.inString = c != '"'
	case c == '"':
		n.inString = true
	case c == '{' || c == '[':
		n.depth++
	case c == '}' || c == ']':
		n.depth--
	}
}

// plain gives how many bytes at the start of text cannot change the state, as far as that is quick to tell. It looks only
// so far ahead, or text with many escapes would take quadratic time.
func (n *nesting) plain(text []byte) int {
	if !n.inString || n.escaped {
		return 0
	}
	text = text[:min(len(text), 256)]
	if i := bytes.IndexByte(text, '"'); i >= 0 {
		text = text[:i]
	}
	if i := bytes.IndexByte(text, '\\'); i >= 0 {
		return i
	}
	return len(text)
}

// within consumes text, and reports whether the depth stayed at or below limit.
func (n *nesting) within(text []byte, limit int) bool {
	for i := 0; i < len(text); i += 1 + n.plain(text[i+1:]) {
		n.step(text[i])
		if n.depth > limit {
			return false
		}
	}
	return true
}

// Members yields the names and values of an object, which must be valid JSON.
// For any other value it yields nothing. Unlike json.Unmarshal it copies no
// value and matches no name loosely, so a message has only one reading.
func Members(object []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		object = bytes.TrimSpace(object)
		if len(object) == 0 || object[0] != '{' {
			return
		}
		var n nesting
		start, colon := 1, 0
		for i := 0; i < len(object); i += 1 + n.plain(object[i+1:]) {
			c := object[i]
			if n.depth == 1 && !n.inString {
				switch {
				case c == ':':
					colon = i
				case (c == ',' || c == '}') && colon > start:
					name := Text(bytes.TrimSpace(object[start:colon]))
					if !yield(name, bytes.TrimSpace(object[colon+1:i:i])) {
						return
					}
					start = i + 1
				}
			}
			n.step(c)
		}
	}
}

// Text decodes a valid JSON value if it is a string, and otherwise gives "".
func Text(value []byte) (text string) {
	if len(value) < 2 || value[0] != '"' {
		return ""
	}
	if bytes.IndexByte(value, '\\') < 0 {
		return string(value[1 : len(value)-1])
	}
	_ = json.Unmarshal(value, &text) // it is valid
	return text
}

// isID reports whether a valid JSON value can identify a request.
func isID(value []byte) bool {
	if len(value) == 0 || len(value) > maxName {
		return false
	}
	if value[0] == '"' {
		return true
	}
	_, err := strconv.ParseInt(string(value), 10, 64)
	return err == nil
}
