package text

import (
	"encoding/binary"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/net/idna"
	"golang.org/x/text/encoding/charmap"

	"github.com/hutch-sandbox/hutch/internal/guest/builtin"
)

// CharsetFunctions gives the set "charset".
func CharsetFunctions() builtin.Functions {
	return builtin.Functions{"nameOf": charsetName, "decode": decodeCharset, "domainToUnicode": domainToUnicode}
}

func domainToUnicode(domain string) string {
	decoded, _ := idna.Punycode.ToUnicode(domain) // a label that doesn't decode is left as it is
	return decoded
}

// A charReader reads one character from the start of src, which is not empty, and appends it to dst as UTF-8. It
// tells how many bytes that took, or 0 if src stops within a character. For bytes that are no character it appends
// nothing, and ok is false. Final says that nothing follows src.
type charReader func(dst, src []byte, final bool) (out []byte, size int, ok bool)

// charsetOptions says how to decode one piece of a text.
type charsetOptions struct {
	Fatal bool `json:"fatal"`
	// Stream says that more will follow.
	Stream bool `json:"stream"`
	// State is what the piece before gave.
	State jisState `json:"state"`
}

type decodedPiece struct {
	Text string `json:"text"`
	// Read is how many bytes were used. The rest must come again, at the start of the next piece.
	Read  int      `json:"read"`
	State jisState `json:"state"`
}

// decodeCharset decodes as the Encoding standard says, given an encoding's name there.
func decodeCharset(name string, src []byte, options charsetOptions) (decodedPiece, error) {
	read := charReaderFor(name, &options.State)
	if read == nil {
		return decodedPiece{}, builtin.Errorf("RangeError", "there is no encoding %q", name)
	}
	text := make([]byte, 0, len(src))
	var at int
	for at < len(src) {
		out, size, ok := read(text, src[at:], !options.Stream)
		if size == 0 && options.Stream {
			break
		}
		if size == 0 {
			size, ok = len(src)-at, false
		}
		if !ok && options.Fatal {
			message := "The encoded data was not valid for encoding " + name
			return decodedPiece{}, &builtin.Error{Name: "TypeError", Code: "ERR_ENCODING_INVALID_ENCODED_DATA", Message: message}
		}
		if !ok {
			out = utf8.AppendRune(out, utf8.RuneError)
		}
		text, at = out, at+size
	}
	return decodedPiece{Text: string(text), Read: at, State: options.State}, nil
}

func charReaderFor(name string, state *jisState) charReader {
	switch name {
	case "utf-8":
		return readUTF8
	case "utf-16le":
		return utf16Reader(binary.LittleEndian)
	case "utf-16be":
		return utf16Reader(binary.BigEndian)
	case "x-user-defined":
		return readUserDefined
	case "big5":
		return big5Reader()
	case "euc-jp":
		return eucJPReader()
	case "euc-kr":
		return eucKRReader()
	case "gbk", "gb18030":
		return gb18030Reader()
	case "iso-2022-jp":
		return state.reader()
	case "shift_jis":
		return shiftJISReader()
	}
	if table := singleByteTable(name); table != nil {
		return singleByteReader(name, table)
	}
	return nil
}

// readUTF8 takes the longest start of a character as one error, where Go takes each byte as one.
func readUTF8(dst, src []byte, _ bool) ([]byte, int, bool) {
	if r, size := utf8.DecodeRune(src); r != utf8.RuneError || size > 1 {
		return append(dst, src[:size]...), size, true
	}
	for size := 1; size <= len(src); size++ {
		if utf8.FullRune(src[:size]) {
			return dst, max(size-1, 1), false
		}
	}
	return dst, 0, false
}

func utf16Reader(order binary.ByteOrder) charReader {
	return func(dst, src []byte, _ bool) ([]byte, int, bool) {
		if len(src) < 2 {
			return dst, 0, false
		}
		unit := rune(order.Uint16(src))
		switch {
		case !utf16.IsSurrogate(unit):
			return utf8.AppendRune(dst, unit), 2, true
		case unit >= 0xdc00:
			return dst, 2, false
		case len(src) < 4:
			return dst, 0, false
		}
		if r := utf16.DecodeRune(unit, rune(order.Uint16(src[2:]))); r != utf8.RuneError {
			return utf8.AppendRune(dst, r), 4, true
		}
		return dst, 2, false
	}
}

func readUserDefined(dst, src []byte, _ bool) ([]byte, int, bool) {
	if src[0] < utf8.RuneSelf {
		return append(dst, src[0]), 1, true
	}
	return utf8.AppendRune(dst, 0xf700+rune(src[0])), 1, true
}

func singleByteReader(name string, table *charmap.Charmap) charReader {
	// x/text leaves out the C1 controls, which the standard gives to every byte of that range that has no other use.
	hasControls := strings.HasPrefix(name, "windows-") || strings.HasPrefix(name, "iso-8859-")
	return func(dst, src []byte, _ bool) ([]byte, int, bool) {
		r := table.DecodeByte(src[0])
		if r == utf8.RuneError && hasControls && src[0] < 0xa0 {
			r = rune(src[0])
		}
		if r == utf8.RuneError {
			return dst, 1, false
		}
		return utf8.AppendRune(dst, r), 1, true
	}
}
