package locale

import (
	"encoding/binary"
	"unicode/utf16"

	"github.com/clipperhouse/uax29/v2/graphemes"
)

// graphemeEnds gives where each grapheme cluster ends, in UTF-16 units, as the bytes of a Uint32Array.
func graphemeEnds(text string) []byte {
	ends := []byte{}
	var end int
	for clusters := graphemes.FromBytes(wellFormed(text)); clusters.Next(); {
		for _, c := range string(clusters.Value()) {
			end += utf16.RuneLen(c)
		}
		ends = binary.NativeEndian.AppendUint32(ends, uint32(end))
	}
	return ends
}

// wellFormed puts U+FFFD for each lone surrogate. It has the same length, and joins its neighbours in the same way.
func wellFormed(text string) []byte {
	out := []byte(text)
	for i := range len(out) - 2 {
		if out[i] == 0xED && out[i+1] >= 0xA0 {
			copy(out[i:], "\uFFFD")
		}
	}
	return out
}
