package text

import (
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
)

func TestCharsetLabelsAgreeWithXText(t *testing.T) {
	for _, label := range strings.Fields(charsetLabels) {
		encoding, err := htmlindex.Get(label)
		if err != nil {
			t.Errorf("%s: %v", label, err)
			continue
		}
		want, _ := htmlindex.Name(encoding)
		if got := charsetName(label); got != want || charReaderFor(got, new(jisState)) == nil {
			t.Errorf("%s is %q, and should be %q with a reader", label, got, want)
		}
	}
}

// FuzzCharset checks that it makes no difference where a text is cut, and that only errors stop a fatal decoder.
func FuzzCharset(f *testing.F) {
	for _, seed := range []string{"a\xe2\x82\xac\xf0\x9f", "\x1b$B0!\x1b(J\\\x1b(", "\x81\x30\x81\x30\x8f\xb0\xa1", "\x3d\xd8\x00\xde\x3d"} {
		f.Add([]byte(seed), uint(2))
	}
	f.Fuzz(func(t *testing.T, data []byte, cut uint) {
		cut %= uint(len(data) + 1)
		for line := range strings.Lines(charsetLabels) {
			name := strings.Fields(line)[0]
			whole, err := decodeCharset(name, data, charsetOptions{})
			if err != nil || whole.Read != len(data) || !utf8.ValidString(whole.Text) {
				t.Fatalf("%s: %+v, %v", name, whole, err)
			}
			first, _ := decodeCharset(name, data[:cut], charsetOptions{Stream: true})
			second, _ := decodeCharset(name, data[first.Read:], charsetOptions{State: first.State})
			if first.Text+second.Text != whole.Text {
				t.Errorf("%s: %q and %q, but %q at once", name, first.Text, second.Text, whole.Text)
			}
			_, err = decodeCharset(name, data, charsetOptions{Fatal: true})
			if err != nil && !strings.ContainsRune(whole.Text, utf8.RuneError) {
				t.Errorf("%s: %v, for %q", name, err, whole.Text)
			}
		}
	})
}
