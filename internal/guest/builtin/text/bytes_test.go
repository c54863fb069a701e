package text

import (
	"bytes"
	"encoding/base64"
	"testing"
	"unicode/utf8"
)

func FuzzBufferEncodings(f *testing.F) {
	for _, seed := range []string{"", "YQ==YQ", "a-_+/ \n", "\xed\xa0\x80", "\xf0\x9f\x98", "\x00\xd8\x00\xdc\x00\xd8", "0fz"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for encoding, want := range map[string][]byte{"latin1": data, "utf16le": data[:len(data)&^1]} {
			text, _ := decodeBuffer(data, encoding)
			if got, _ := encodeBuffer(text, encoding); !bytes.Equal(got, want) {
				t.Errorf("%s gives back %x", encoding, got)
			}
		}
		if text, _ := decodeBuffer(data, "utf8"); !utf8.ValidString(text) || utf8.Valid(data) && text != string(data) {
			t.Errorf("utf8 gives %q", text)
		}
		if got, _ := encodeBuffer("!"+base64.URLEncoding.EncodeToString(data), "base64"); !bytes.Equal(got, data) {
			t.Errorf("base64 gives back %x", got)
		}
		for _, encoding := range []string{"base64", "hex", "utf16le"} {
			if _, err := encodeBuffer(string(data), encoding); err != nil {
				t.Error(err)
			}
		}
	})
}
