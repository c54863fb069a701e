package bridge

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"
)

// The methods that belong to the protocol itself.
const (
	methodChunk  = "$/chunk"
	methodCancel = "$/cancel"
)

// A message is a request (method and id), a notification (method alone) or a
// response (id, and result or failure). Its slices point into the received text.
type message struct {
	id      []byte
	method  string
	params  []byte
	result  []byte
	failure *Error
	size    int
}

func violation(what string) error {
	return fmt.Errorf("%w: %s", ErrProtocol, what)
}

func decodeMessage(text []byte) (message, error) {
	m := message{size: len(text)}
	if !utf8.Valid(text) || !json.Valid(text) {
		return m, violation("a message is not JSON in UTF-8")
	}
	var version, method, failure []byte
	for name, value := range Members(text) {
		switch name {
		case "jsonrpc":
			version = value
		case "id":
			m.id = value
		case "method":
			method = value
		case "params":
			m.params = value
		case "result":
			m.result = value
		case "error":
			failure = value
		}
	}
	if string(version) != `"2.0"` {
		return m, violation(`a message is not an object with "jsonrpc": "2.0"`)
	}
	if m.id != nil && !isID(m.id) {
		return m, violation("an id is not an integer or a short string")
	}
	switch {
	case method != nil && m.result == nil && failure == nil:
		m.method = Text(method)
		if m.method == "" || len(m.method) > maxName {
			return m, violation("a method is not a short string")
		}
	case method != nil || m.id == nil || (m.result == nil) == (failure == nil):
		return m, violation("a message is not a request, a notification or a response")
	case failure != nil:
		if json.Unmarshal(failure, &m.failure) != nil || m.failure == nil {
			return m, violation("an error is not an object with a code and a message")
		}
	}
	return m, nil
}

// encodeMessage returns a line with the given id and method, if any, and with
// value as the member called name. A nil params is left out.
func encodeMessage(id []byte, method, name string, value any, limit int) ([]byte, error) {
	buf := bytes.NewBuffer(make([]byte, 0, 128))
	enc := json.NewEncoder(buf)
	enc.SetEscapeHTML(false)
	member := func(name string, value any) error {
		buf.WriteString(`,"` + name + `":`)
		if err := enc.Encode(value); err != nil {
			return fmt.Errorf("encode %s: %w", name, err)
		}
		buf.Truncate(buf.Len() - 1) // Encode ends with a newline
		return nil
	}

	buf.WriteString(`{"jsonrpc":"2.0"`)
	if id != nil {
		buf.WriteString(`,"id":`)
		buf.Write(id)
	}
	if method != "" {
		if err := member("method", method); err != nil {
			return nil, err
		}
	}
	if value != nil || name != "params" {
		if err := member(name, value); err != nil {
			return nil, err
		}
	}
	buf.WriteString("}\n")

	line := buf.Bytes()
	if !utf8.Valid(line) { // a Marshaler's output is not checked for this
		line = bytes.ToValidUTF8(line, []byte("\uFFFD"))
	}
	if size := len(line) - 1; size > limit {
		return nil, fmt.Errorf("%w: %d bytes, and the limit is %d", ErrTooLarge, size, limit)
	}
	return line, nil
}
