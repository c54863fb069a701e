// Package mask replaces secret values in text with ***. It guards against accidents, such as a logged request: a
// program that means to show a value can always spell it in a way that is not known here.
package mask

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	// Stars stands for a value.
	Stars = "***"
	// MinLength is the length in bytes of the shortest value, or line of one, that is masked. Masking shorter ones
	// would mangle ordinary text, and give them away by where it does.
	MinLength = 4

	wrapColumn    = 76 // of base64(1)
	shownOfBuffer = 50 // bytes, by Node's console
)

// A Masker masks some values. It is safe for concurrent use, and a nil one masks nothing.
type Masker struct{ texts *automaton }

// New gives a Masker for values: each as it is, in its [Escapes], in hex and in base64, and each of its lines. Space
// around a value or a line does not count. The Masker is nil if all are [TooShort].
func New(values ...string) *Masker {
	var texts []string
	for _, value := range values {
		if TooShort(value) {
			continue
		}
		texts = append(texts, Escapes(strings.TrimSpace(value))...)
		texts = append(texts, literals(strings.TrimSpace(value))...)
		texts = append(texts, encodings(value)...)
		for line := range strings.Lines(value) {
			if !TooShort(line) {
				texts = append(texts, strings.TrimSpace(line))
			}
		}
	}
	if texts == nil {
		return nil
	}
	return &Masker{newAutomaton(texts)}
}

// ForEnv is [New] for the values of NAME=VALUE entries.
func ForEnv(entries []string) *Masker {
	values := make([]string, len(entries))
	for i, entry := range entries {
		_, values[i], _ = strings.Cut(entry, "=")
	}
	return New(values...)
}

// TooShort reports whether a value is left unmasked.
func TooShort(value string) bool { return len(strings.TrimSpace(value)) < MinLength }

// literals gives a value as Python and Node show a string within single quotes, and as Python shows bytes.
func literals(value string) (texts []string) {
	escaped := strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`).Replace(value)
	var ascii []byte
	for _, b := range []byte(escaped) {
		if b < ' ' || b > '~' {
			ascii = fmt.Appendf(ascii, `\x%02x`, b)
		} else {
			ascii = append(ascii, b)
		}
	}
	for _, text := range []string{escaped, string(ascii)} {
		texts = append(texts, text, strings.ReplaceAll(text, "'", `\'`))
	}
	return texts
}

// encodings gives the spellings of a value that could also come about by chance, if they were short.
func encodings(value string) []string {
	data, trimmed := []byte(value), strings.TrimSpace(value)
	texts := []string{
		hex.EncodeToString(data), base64.StdEncoding.EncodeToString(data), base64.URLEncoding.EncodeToString(data),
		base64.RawURLEncoding.EncodeToString(data),
		strings.ToLower(trimmed), // as a host's name
		fmt.Sprintf("% x", data[:min(len(data), shownOfBuffer)]),
	}
	texts = append(texts, Base64Runs(trimmed)...)
	for line := range slices.Chunk([]byte(base64Run(base64.RawStdEncoding, value, 0)), wrapColumn) {
		texts = append(texts, string(line))
	}
	return slices.DeleteFunc(texts, func(text string) bool { return len(text) < MinEncoded })
}

// String masks a whole text. Parts of it may have been shortened already, so [MinLength] bytes or more of the start of
// a value are masked too where "…" or "..." follows them. Whatever shortens text ahead of a Masker must leave such a mark.
func (m *Masker) String(text string) string {
	if m == nil {
		return text
	}
	s := scanner{texts: m.texts}
	data, scanned := []byte(text), 0
	for i := range text {
		if strings.HasPrefix(text[i:], "…") || strings.HasPrefix(text[i:], "...") {
			s.scan(data[scanned:i])
			s.cut()
			scanned = i
		}
	}
	s.scan(data[scanned:])
	return string(s.release(nil, 0))
}

// Error gives err, or if its text holds a value, an error with that text masked. [errors.Is] and [errors.As] still see
// err, but nothing unwraps to it, since loggers print each error of a chain.
func (m *Masker) Error(err error) error {
	if m == nil || err == nil {
		return err
	}
	if text := m.String(err.Error()); text != err.Error() {
		return &maskedError{text, err}
	}
	return err
}

type maskedError struct {
	text  string
	cause error
}

func (e *maskedError) Error() string        { return e.text }
func (e *maskedError) Is(target error) bool { return errors.Is(e.cause, target) }
func (e *maskedError) As(target any) bool   { return errors.As(e.cause, target) }
