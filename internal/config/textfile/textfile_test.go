package textfile

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"
)

func toUTF16(s string, order binary.AppendByteOrder) string {
	var out []byte
	for _, u := range utf16.Encode([]rune(s)) {
		out = order.AppendUint16(out, u)
	}
	return string(out)
}

func TestDecode(t *testing.T) {
	const want, windows = "a: é\ufffd\nb: 😀\n", "a: é\ufffd\r\nb: 😀\r\n"
	for _, saved := range []string{
		want, "\ufeff" + windows, windows + "\x1a", strings.ReplaceAll(want, "\n", "\r"),
		toUTF16("\ufeff"+windows, binary.LittleEndian), toUTF16("\ufeff"+want, binary.BigEndian),
		toUTF16(want, binary.LittleEndian), toUTF16(want, binary.BigEndian),
	} {
		if got, err := Decode([]byte(saved)); string(got) != want || err != nil {
			t.Errorf("Decode(%q) = %q, %v", saved, got, err)
		}
	}
	for _, saved := range []string{"a\r\n\xe9", "a\n\x00", "\xff\xfe\n\x00a", "\xff\xfe\n\x00\x00\xd8a\x00"} {
		var e *Error
		if _, err := Decode([]byte(saved)); !errors.As(err, &e) || e.Line != 2 {
			t.Errorf("Decode(%q): %v, want an error on line 2", saved, err)
		}
	}
}

func TestReadCapsTheSize(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(path, []byte("abc\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := Read(path, 5); string(got) != "abc\n" || err != nil {
		t.Errorf("at the limit: %q, %v", got, err)
	}
	if _, err := Read(path, 4); err == nil || err.Error() != path+": the file is larger than 4B" {
		t.Errorf("over the limit: %v", err)
	}
}

func TestJSON(t *testing.T) {
	got, err := JSON([]byte("// a\n{\t\"//\": \"\\\"/*,]\", /* b\n*/ \"c\":\u00a0[1, // d\n],}// e"))
	if want := "    \n{ \"//\": \"\\\"/*,]\",     \n   \"c\":  [1      \n] }    "; string(got) != want || err != nil {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
	for text, want := range map[string]string{
		"```json\n1\n```": "remove the ```", "[NaN]": "write null", "[True]": "lower case", "{a: 1}": "double quotes",
		" ": "line 1: not valid JSON: it is empty", "[\n,]": "line 2", "[1,,]": "line 1", "1\n/*/": "line 2: the comment is never closed",
		"{\n\n'a': 1}": `line 3: not valid JSON: found '; quote`, `"C:\dir"`: "write a backslash", "{}\n{}": "line 2",
	} {
		if _, err := JSON([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("JSON(%q): %v, want %q", text, err, want)
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add([]byte(`{"a": [1, "//",], /* c */}`))
	f.Add([]byte("\xff\xfe1\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if text, err := Decode(data); err == nil && (!utf8.Valid(text) || bytes.ContainsAny(text, "\r\x00")) {
			t.Errorf("Decode gave %q", text)
		}
		clean, err := JSON(data)
		if err == nil && (!json.Valid(clean) || len(clean) != len(data)) {
			t.Errorf("JSON gave %q", clean)
		}
		var before, after bytes.Buffer
		if json.Compact(&before, data) == nil && (json.Compact(&after, clean) != nil || before.String() != after.String()) {
			t.Errorf("standard JSON became %q, %v", clean, err)
		}
	})
}
