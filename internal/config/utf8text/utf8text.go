// Package utf8text finds the two places where text would turn into U+FFFD in silence: a cut inside a
// character, and JSON that encoding/json mends as it decodes.
package utf8text

import (
	"bytes"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// Whole gives text that was cut short without the start of a character at its end.
func Whole[T ~string | ~[]byte](text T) T {
	for start := len(text) - 1; start >= max(0, len(text)-utf8.UTFMax+1); start-- {
		if !utf8.RuneStart(text[start]) {
			continue
		}
		if !utf8.FullRuneInString(string(text[start:])) {
			return text[:start]
		}
		break
	}
	return text
}

// CheckJSON gives an error if a string in a JSON text is not Unicode: it has a byte that is not UTF-8, or
// the escape of half a surrogate pair, which is how Python writes such a byte.
func CheckJSON(text []byte) error {
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRune(text[at:])
		switch {
		case r == utf8.RuneError && size == 1:
			return fmt.Errorf("the byte 0x%02X at offset %d is not UTF-8", text[at], at)
		case r != '\\':
		case bytes.HasPrefix(text[at:], []byte(`\\`)):
			size = len(`\\`)
		case utf16.IsSurrogate(escaped(text[at:])):
			if utf16.DecodeRune(escaped(text[at:]), escaped(text[at+escapeSize:])) == utf8.RuneError {
				return fmt.Errorf("%s at offset %d is half of a surrogate pair, and no character", text[at:at+escapeSize], at)
			}
			size = 2 * escapeSize
		}
		at += size
	}
	return nil
}

const escapeSize = len(`\u0000`)

// escaped gives the code unit of the \u escape with which text starts, or 0.
func escaped(text []byte) rune {
	if len(text) < escapeSize || text[0] != '\\' || text[1] != 'u' {
		return 0
	}
	unit, _ := strconv.ParseUint(string(text[2:escapeSize]), 16, 16)
	return rune(unit)
}
