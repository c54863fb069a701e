package mask

import (
	"encoding/base64"
	"fmt"
	"html"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// MinEncoded is the shortest run of base64 that is taken for a value rather than for chance.
const MinEncoded = 8

// Escapes gives a value, and each distinct way in which common libraries write it in a URL, a form, JSON or HTML.
func Escapes(value string) []string {
	texts := append([]string{value}, URLEscapes(value)...)
	once := Percent(value)
	texts = append(texts, Percent(once), strings.ReplaceAll(Percent(once), "%2520", "%2B")) // in a URL within a URL
	quoted := JSON(value)
	texts = append(texts, quoted, JSON(quoted), strings.ReplaceAll(quoted, "/", `\/`))
	for _, style := range []jsonStyle{
		{also: "<>&"},              // Go
		{also: "<>&='"},            // Gson
		{ascii: true},              // Python
		{ascii: true, slash: true}, // PHP
		{ascii: true, also: "<>&+'\"`", upper: true}, // .NET
	} {
		texts = append(texts, style.escape(value))
	}
	markup := html.EscapeString(value)
	texts = append(texts, markup, strings.NewReplacer("&#34;", "&quot;", "&#39;", "&#x27;").Replace(markup))
	return distinct(texts)
}

// URLEscapes gives those of a value's [Escapes] that are percent-encoded, once.
func URLEscapes(value string) (texts []string) {
	for _, kept := range []string{
		"~",       // RFC 3986
		"~/",      // Python's quote
		"~$&+:=@", // a segment of a path, in Go
		"~!'()*",  // encodeURIComponent
		"*",       // URLSearchParams and Java
		"",        // PHP
	} {
		for _, format := range []string{"%%%02X", "%%%02x"} {
			text := percent(value, kept, format)
			texts = append(texts, text, strings.ReplaceAll(text, "%20", "+"))
		}
	}
	return distinct(texts)
}

func distinct(texts []string) (kept []string) {
	for _, text := range texts {
		if !slices.Contains(kept, text) {
			kept = append(kept, text)
		}
	}
	return kept
}

// Percent escapes all that RFC 3986 does not call unreserved, which suits a query and a form alike.
func Percent(value string) string { return percent(value, "~", "%%%02X") }

func percent(value, kept, format string) string {
	var out []byte
	for _, b := range []byte(value) {
		letter := 'a' <= b|0x20 && b|0x20 <= 'z'
		if letter || '0' <= b && b <= '9' || b == '-' || b == '.' || b == '_' || strings.IndexByte(kept, b) >= 0 {
			out = append(out, b)
		} else {
			out = fmt.Appendf(out, format, b)
		}
	}
	return string(out)
}

// JSON escapes no more than a JSON string must, and adds no quotes.
func JSON(value string) string { return jsonStyle{}.escape(value) }

// A jsonStyle says what an encoder escapes beyond what it must.
type jsonStyle struct {
	also  string // these characters
	ascii bool   // all beyond ASCII
	slash bool
	upper bool // it writes hex digits in upper case
}

func (s jsonStyle) escape(value string) string {
	format := `\u%04x`
	if s.upper {
		format = `\u%04X`
	}
	var out []byte
	for len(value) > 0 {
		r, size := utf8.DecodeRuneInString(value)
		short := strings.IndexRune("\"\\\b\f\n\r\t", r)
		switch {
		case strings.ContainsRune(s.also, r), short < 0 && r < ' ', s.ascii && r >= utf8.RuneSelf:
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, format, unit)
			}
		case short >= 0:
			out = append(out, '\\', `"\bfnrt`[short])
		case r == '/' && s.slash:
			out = append(out, `\/`...)
		default:
			out = append(out, value[:size]...)
		}
		value = value[size:]
	}
	return string(out)
}

// Base64Runs gives the characters that depend on a value alone when it is encoded among other bytes, for each of the
// two alphabets and three alignments.
func Base64Runs(value string) (runs []string) {
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for shift := range 3 {
			runs = append(runs, base64Run(encoding, value, shift))
		}
	}
	return runs
}

func base64Run(encoding *base64.Encoding, value string, shift int) string {
	text := encoding.EncodeToString(append(make([]byte, shift), value...))
	return text[(shift*8+5)/6 : (shift+len(value))*8/6]
}
