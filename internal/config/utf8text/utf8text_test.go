package utf8text

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestWhole(t *testing.T) {
	const text = "aé€😀z"
	for n := range len(text) + 1 {
		got := Whole(text[:n])
		if _, next := utf8.DecodeRuneInString(text[len(got):]); !utf8.ValidString(got) || next > 0 && len(got)+next <= n {
			t.Errorf("the first %d bytes gave %q", n, got)
		}
	}
	if got := Whole([]byte("a\x80\xff")); string(got) != "a\x80\xff" {
		t.Errorf("bytes that start no character gave %q", got)
	}
}

func TestCheckJSON(t *testing.T) {
	for text, want := range map[string]string{
		`["é \u00e9 \ud83d\ude00 \ufffd � \\ud800"]`: "",
		"[\"caf\xe9\"]":    "0xE9 at offset 5",
		`["caf\udce9"]`:    `\udce9 at offset 5`,
		`["\\\uD83D"]`:     `\uD83D at offset 4`,
		`["\ud83d\ud83d"]`: `\ud83d at offset 2`,
	} {
		if err := CheckJSON([]byte(text)); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

// A string is refused exactly if decoding would put U+FFFD in it.
func FuzzCheckJSON(f *testing.F) {
	for _, seed := range []string{"\xe9", `\ud83d\ude00`, `\ude00\ud83d`, `\\\ud83d`, `\ud83`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, inner []byte) {
		text := []byte(`"` + string(inner) + `"`)
		err := CheckJSON(text)
		var decoded string
		if json.Unmarshal(text, &decoded) != nil || bytes.Contains(bytes.ToLower(inner), []byte("fffd")) || bytes.Contains(inner, []byte("\uFFFD")) {
			return
		}
		if strings.Contains(decoded, "\uFFFD") != (err != nil) {
			t.Errorf("%q decodes to %q, and got %v", text, decoded, err)
		}
	})
}
