package text

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"iter"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/hutch-sandbox/hutch/internal/guest/builtin"
)

// decodeBuffer gives the text of bytes, as Buffer's toString does.
func decodeBuffer(data []byte, encoding string) (string, error) {
	out := make([]byte, 0, len(data))
	switch encoding {
	case "utf8":
		out = appendRepairedUTF8(out, data)
	case "utf16le":
		out = appendFromUTF16(out, data)
	case "latin1":
		for _, b := range data {
			out = utf8.AppendRune(out, rune(b))
		}
	case "ascii":
		for _, b := range data {
			out = append(out, b&0x7f)
		}
	default:
		return "", builtin.Errorf("TypeError", "Unknown encoding: %s", encoding)
	}
	return string(out), nil
}

// encodeBuffer gives the bytes of text, as Buffer.from does. No text is an error.
func encodeBuffer(text, encoding string) ([]byte, error) {
	switch encoding {
	case "utf16le":
		out := make([]byte, 0, 2*len(text))
		for unit := range codeUnits(text) {
			out = binary.LittleEndian.AppendUint16(out, unit)
		}
		return out, nil
	case "latin1":
		return lowBytes(text), nil
	case "hex":
		out, _ := hex.AppendDecode(nil, lowBytes(text)) // it keeps what came before the first bad pair
		return out, nil
	case "base64":
		return lenientBase64(lowBytes(text)), nil
	}
	return nil, builtin.Errorf("TypeError", "Unknown encoding: %s", encoding)
}

// appendRepairedUTF8 puts one U+FFFD for each run of bytes that starts a character and doesn't finish it.
func appendRepairedUTF8(out, data []byte) []byte {
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError && size == 1 {
			// FullRune is false only for a proper start of a character.
			for size < len(data) && !utf8.FullRune(data[:size+1]) {
				size++
			}
		}
		out, data = utf8.AppendRune(out, r), data[size:]
	}
	return out
}

// appendFromUTF16 keeps lone surrogates, in the three bytes that the engine takes for one.
func appendFromUTF16(out, data []byte) []byte {
	for ; len(data) >= 2; data = data[2:] {
		r := rune(binary.LittleEndian.Uint16(data))
		if utf16.IsSurrogate(r) && len(data) >= 4 {
			if pair := utf16.DecodeRune(r, rune(binary.LittleEndian.Uint16(data[2:]))); pair != utf8.RuneError {
				r, data = pair, data[2:]
			}
		}
		if utf16.IsSurrogate(r) {
			out = append(out, 0xed, 0x80|byte(r>>6)&0x3f, 0x80|byte(r)&0x3f)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

// codeUnits yields the UTF-16 of a string from the engine, with its lone surrogates.
func codeUnits(text string) iter.Seq[uint16] {
	return func(yield func(uint16) bool) {
		for len(text) > 0 {
			r, size := utf8.DecodeRuneInString(text)
			if size == 1 && text[0] == 0xed && len(text) >= 3 {
				r, size = 0xd000|rune(text[1]&0x3f)<<6|rune(text[2]&0x3f), 3
			}
			if r > 0xffff {
				high, low := utf16.EncodeRune(r)
				if !yield(uint16(high)) {
					return
				}
				r = low
			}
			if !yield(uint16(r)) {
				return
			}
			text = text[size:]
		}
	}
}

func lowBytes(text string) []byte {
	out := make([]byte, 0, len(text))
	for unit := range codeUnits(text) {
		out = append(out, byte(unit))
	}
	return out
}

// lenientBase64 takes both alphabets, skips what is in neither, and stops at the first "=". It overwrites text.
func lenientBase64(text []byte) []byte {
	digits := text[:0]
	for _, c := range text {
		if c == '=' {
			break
		}
		if symbol := strings.IndexByte("+/-_", c); symbol >= 0 {
			digits = append(digits, "+/"[symbol%2])
		} else if '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' {
			digits = append(digits, c)
		}
	}
	if len(digits)%4 == 1 { // six bits make no byte
		digits = digits[:len(digits)-1]
	}
	out, _ := base64.RawStdEncoding.AppendDecode(nil, digits) // they are all digits
	return out
}
