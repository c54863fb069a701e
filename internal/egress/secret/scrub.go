package secret

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/sys/mask"
)

// echo is one spelling of a secret, and the text of equal length that replaces it.
type echo struct {
	text, mask []byte
	link       string // replaces it in a redirect, where length does not matter; empty for base64
}

func newEcho(text, cover string) echo {
	if len(cover) != len(text) {
		cover = strings.Repeat("x", len(text))
	}
	return echo{text: []byte(text), mask: []byte(cover)}
}

func echoesOf(value, placeholder string) (list []echo) {
	inURL := mask.URLEscapes(value)
	for _, text := range mask.Escapes(value) {
		e := newEcho(text, placeholder)
		if slices.Contains(inURL, text) {
			e = newEcho(text, stretch(placeholder, len(text)))
		}
		e.link = placeholder
		list = append(list, e)
	}
	covers := mask.Base64Runs(placeholder)
	for i, text := range mask.Base64Runs(value) {
		if len(text) >= mask.MinEncoded && !slices.ContainsFunc(list, func(e echo) bool { return string(e.text) == text }) {
			list = append(list, newEcho(text, covers[i]))
		}
	}
	return list
}

// stretch percent-encodes the end of a placeholder until it has size bytes, if it can. A link that held the value, such as
// that to a next page, then still works for the guest.
func stretch(placeholder string, size int) string {
	plain := len(placeholder) - min(max(size-len(placeholder), 0)/2, len(placeholder))
	text := []byte(placeholder[:plain])
	for _, b := range []byte(placeholder[plain:]) {
		text = fmt.Appendf(text, "%%%02X", b)
	}
	return string(text)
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

// relink puts placeholders in the place of echoes, so that the guest can follow a redirect that keeps the query.
func relink(echoes []echo, location string) string {
	var pairs []string
	for _, e := range echoes {
		if e.link != "" {
			pairs = append(pairs, string(e.text), e.link)
		}
	}
	return strings.NewReplacer(pairs...).Replace(location)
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
			if name == "Location" {
				value = relink(echoes, value)
			}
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
