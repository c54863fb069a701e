package secret

import (
	"bytes"
	"encoding/base64"
	"html"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// minEncoded is the shortest run of base64 that is taken for an echo rather than for chance.
const minEncoded = 8

// echo is one spelling of a secret, and the text of equal length that replaces it.
type echo struct{ text, mask []byte }

func newEcho(text, mask string) echo {
	if len(mask) != len(text) {
		mask = strings.Repeat("x", len(text))
	}
	return echo{[]byte(text), []byte(mask)}
}

func echoesOf(value, placeholder string) []echo {
	var list []echo
	add := func(text, mask string) {
		if !slices.ContainsFunc(list, func(e echo) bool { return string(e.text) == text }) {
			list = append(list, newEcho(text, mask))
		}
	}
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value)
	for _, text := range []string{
		value, url.QueryEscape(value), url.PathEscape(value), html.EscapeString(value),
		strings.NewReplacer("%2F", "/", "+", "%20").Replace(url.QueryEscape(value)),
		quoted, strings.ReplaceAll(quoted, "/", `\/`),
		strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`).Replace(quoted),
	} {
		add(text, placeholder)
	}
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for shift := range 3 {
			if text := encodedRun(encoding, value, shift); len(text) >= minEncoded {
				add(text, encodedRun(encoding, placeholder, shift))
			}
		}
	}
	return list
}

// encodedRun returns the base64 characters that depend on value alone, when shift bytes precede it.
func encodedRun(encoding *base64.Encoding, value string, shift int) string {
	text := encoding.EncodeToString(append(make([]byte, shift), value...))
	return text[(shift*8+5)/6 : (shift+len(value))*8/6]
}

// maskBefore replaces, in place, each echo that starts before offset limit.
func maskBefore(echoes []echo, b []byte, limit int) {
	for _, e := range echoes {
		for at := 0; ; {
			i := bytes.Index(b[at:], e.text)
			if i < 0 || at+i >= limit {
				break
			}
			at += i + copy(b[at+i:], e.mask)
		}
	}
}

func scrubString(echoes []echo, s string) string {
	b := []byte(s)
	maskBefore(echoes, b, len(b))
	return string(b)
}

// scrubHeader copies src into dst, with prefix before each name. A name has lost its letter case, so a
// header whose name holds an echo is left out.
func scrubHeader(echoes []echo, dst, src http.Header, prefix string) {
	for name, values := range src {
		lower := bytes.ToLower([]byte(name))
		if slices.ContainsFunc(echoes, func(e echo) bool {
			return len(e.text) <= len(lower) && bytes.Contains(lower, bytes.ToLower(e.text))
		}) {
			continue
		}
		for _, value := range values {
			dst[prefix+name] = append(dst[prefix+name], scrubString(echoes, value))
		}
	}
}

// scrubber masks echoes in a stream. It holds back only a tail that may begin one, so that streams flow.
type scrubber struct {
	echoes []echo
	to     io.Writer
	held   []byte
}

func (s *scrubber) Write(p []byte) (int, error) {
	s.held = append(s.held, p...)
	safe := len(s.held)
	for _, e := range s.echoes {
		for at := max(0, len(s.held)-len(e.text)+1); at < safe; at++ {
			if s.held[at] == e.text[0] && bytes.HasPrefix(e.text, s.held[at:]) {
				safe = at
			}
		}
	}
	return len(p), s.release(safe)
}

// flush ends a stream; the scrubber can then take another.
func (s *scrubber) flush() error { return s.release(len(s.held)) }

func (s *scrubber) release(n int) error {
	if n == 0 {
		return nil
	}
	maskBefore(s.echoes, s.held, n)
	_, err := s.to.Write(s.held[:n])
	s.held = s.held[:copy(s.held, s.held[n:])]
	return err
}

// scrubCopy copies a whole stream. After an error the held tail is dropped, as it may be half an echo.
func scrubCopy(echoes []echo, dst io.Writer, src io.Reader) error {
	s := &scrubber{echoes: echoes, to: dst}
	if _, err := io.Copy(s, src); err != nil {
		return err
	}
	return s.flush()
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
