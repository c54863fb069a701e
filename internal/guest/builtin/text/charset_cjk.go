package text

// The encodings of Chinese, Japanese and Korean. The code here finds where a character ends, and x/text says which it
// is. x/text's decoders can't be given the whole text: they don't tell of errors, and recover from them in their own way.

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
)

func byteIn(b, low, high byte) bool { return low <= b && b <= high }

// A charIndex appends the character for a whole sequence of bytes, if there is one.
type charIndex func(dst, sequence []byte) ([]byte, bool)

func charIndexOf(e encoding.Encoding) charIndex {
	decoder := e.NewDecoder()
	var buffer [16]byte
	return func(dst, sequence []byte) ([]byte, bool) {
		size, _, err := decoder.Transform(buffer[:], sequence, true)
		if err != nil || bytes.ContainsRune(buffer[:size], utf8.RuneError) {
			return dst, false
		}
		return append(dst, buffer[:size]...), true
	}
}

// read is a charReader for a sequence of a known size. A bad one never swallows an ASCII byte, which may be a delimiter.
func (index charIndex) read(dst, src []byte, size int) ([]byte, int, bool) {
	if src[0] < utf8.RuneSelf {
		return append(dst, src[0]), 1, true
	}
	if len(src) < size {
		return dst, 0, false
	}
	out, ok := index(dst, src[:size])
	if !ok && src[size-1] < utf8.RuneSelf {
		size--
	}
	return out, size, ok
}

// pairReader is for an encoding in which every byte from 0x81 to 0xfe starts a pair.
func pairReader(index charIndex) charReader {
	return func(dst, src []byte, _ bool) ([]byte, int, bool) {
		if byteIn(src[0], 0x81, 0xfe) {
			return index.read(dst, src, 2)
		}
		return index.read(dst, src, 1)
	}
}

func big5Reader() charReader  { return pairReader(charIndexOf(traditionalchinese.Big5)) }
func eucKRReader() charReader { return pairReader(charIndexOf(korean.EUCKR)) }

func gb18030Reader() charReader {
	index := charIndexOf(simplifiedchinese.GB18030)
	readPair := pairReader(func(dst, sequence []byte) ([]byte, bool) {
		out, ok := index(dst, sequence)
		if ok || len(sequence) < 2 {
			return out, ok
		}
		if r := gb18030Gap(rune(sequence[0]), rune(sequence[1])); r != 0 {
			return utf8.AppendRune(dst, r), true
		}
		return dst, false
	})
	return func(dst, src []byte, final bool) ([]byte, int, bool) {
		if len(src) < 2 || !byteIn(src[0], 0x81, 0xfe) || !byteIn(src[1], '0', '9') {
			return readPair(dst, src, final)
		}
		switch {
		case len(src) > 2 && !byteIn(src[2], 0x81, 0xfe), len(src) > 3 && !byteIn(src[3], '0', '9'):
			return dst, 1, false
		case len(src) < 4:
			return dst, 0, false
		case string(src[:4]) == "\x84\x31\xa4\x37":
			return utf8.AppendRune(dst, utf8.RuneError), 4, true
		case string(src[:4]) == "\x81\x35\xf4\x37": // it changed places with a pair in 2005
			return utf8.AppendRune(dst, 0xe7c7), 4, true
		}
		out, ok := index(dst, src[:4])
		return out, 4, ok
	}
}

// gb18030Runs holds the pairs that x/text lacks outside the three private blocks: the first, the last, and the first's character.
var gb18030Runs = [...]struct{ first, last, start rune }{
	{0xa2ab, 0xa2b0, 0xe766}, {0xa2e4, 0xa2e4, 0xe76d}, {0xa2ef, 0xa2f0, 0xe76e}, {0xa2fd, 0xa2fe, 0xe770}, {0xa4f4, 0xa4fe, 0xe772},
	{0xa5f7, 0xa5fe, 0xe77d}, {0xa6b9, 0xa6c0, 0xe785}, {0xa6d9, 0xa6d9, 0xfe10}, {0xa6da, 0xa6da, 0xfe12}, {0xa6db, 0xa6db, 0xfe11},
	{0xa6dc, 0xa6df, 0xfe13}, {0xa6ec, 0xa6ed, 0xfe17}, {0xa6f3, 0xa6f3, 0xfe19}, {0xa6f6, 0xa6fe, 0xe797}, {0xa7c2, 0xa7d0, 0xe7a0},
	{0xa7f2, 0xa7fe, 0xe7af}, {0xa896, 0xa8a0, 0xe7bc}, {0xa8bc, 0xa8bc, 0x1e3f}, {0xa8c1, 0xa8c4, 0xe7c9}, {0xa8ea, 0xa8fe, 0xe7cd},
	{0xa958, 0xa958, 0xe7e2}, {0xa95b, 0xa95b, 0xe7e3}, {0xa95d, 0xa95f, 0xe7e4}, {0xa997, 0xa9a3, 0xe7f4}, {0xa9f0, 0xa9fe, 0xe801},
	{0xd7fa, 0xd7fe, 0xe810}, {0xfe51, 0xfe53, 0xe816}, {0xfe59, 0xfe59, 0x9fb4}, {0xfe61, 0xfe61, 0x9fb5}, {0xfe66, 0xfe67, 0x9fb6},
	{0xfe6c, 0xfe6c, 0xe831}, {0xfe6d, 0xfe6d, 0x9fb8}, {0xfe76, 0xfe76, 0xe83b}, {0xfe7e, 0xfe7e, 0x9fb9}, {0xfe90, 0xfe90, 0x9fba},
	{0xfe91, 0xfe91, 0xe855}, {0xfea0, 0xfea0, 0x9fbb},
}

// gb18030Gap gives the character for a pair that x/text lacks, or 0. Most are for private use.
func gb18030Gap(lead, trail rune) rune {
	switch {
	case trail < 0x40, trail == 0x7f, trail == 0xff:
		return 0
	case trail > 0xa0 && lead >= 0xaa && lead <= 0xaf:
		return 0xe000 + (lead-0xaa)*94 + trail - 0xa1
	case trail > 0xa0 && lead >= 0xf8:
		return 0xe234 + (lead-0xf8)*94 + trail - 0xa1
	case trail <= 0xa0 && lead >= 0xa1 && lead <= 0xa7:
		return 0xe4c6 + (lead-0xa1)*96 + trail - 0x40 - trail>>7
	}
	pair := lead<<8 | trail
	for _, run := range gb18030Runs {
		if run.first <= pair && pair <= run.last {
			return run.start + pair - run.first
		}
	}
	return 0
}

func shiftJISReader() charReader {
	index := charIndexOf(japanese.ShiftJIS)
	return func(dst, src []byte, _ bool) ([]byte, int, bool) {
		lead := src[0]
		if !byteIn(lead, 0x81, 0x9f) && !byteIn(lead, 0xe0, 0xfc) {
			return index.read(dst, src, 1)
		}
		// Ten rows of 188 are for private use.
		if len(src) > 1 && byteIn(lead, 0xf0, 0xf9) && byteIn(src[1], 0x40, 0xfc) && src[1] != 0x7f {
			cell := rune(src[1]) - 0x40 - rune(src[1]>>7)
			return utf8.AppendRune(dst, 0xe000+rune(lead-0xf0)*188+cell), 2, true
		}
		return index.read(dst, src, 2)
	}
}

func eucJPReader() charReader {
	index := charIndexOf(japanese.EUCJP)
	return func(dst, src []byte, _ bool) ([]byte, int, bool) {
		switch lead := src[0]; {
		case lead == 0x8f && len(src) > 1 && byteIn(src[1], 0xa1, 0xfe):
			return index.read(dst, src, 3)
		case lead == 0x8e, lead == 0x8f, byteIn(lead, 0xa1, 0xfe):
			return index.read(dst, src, 2)
		}
		return index.read(dst, src, 1)
	}
}

// jisState is what ISO-2022-JP carries from one character to the next.
type jisState struct {
	// Set is the last byte of the escape that chose the characters in use, with '@' for both sets of kanji. It is 0 at first.
	Set byte `json:"set"`
	// Escaped says that an escape came last. Two in a row are an error, since they could hide text from a filter.
	Escaped bool `json:"escaped"`
}

const jisEscape = 0x1b

func (s *jisState) reader() charReader {
	index := charIndexOf(japanese.EUCJP)
	var pair [2]byte
	return func(dst, src []byte, final bool) ([]byte, int, bool) {
		b := src[0]
		if b == jisEscape {
			size, ok := s.readEscape(src, final)
			return dst, size, ok
		}
		s.Escaped = false
		if s.Set != '@' {
			r, ok := s.single(b)
			if !ok {
				return dst, 1, false
			}
			return utf8.AppendRune(dst, r), 1, true
		}
		switch {
		case !byteIn(b, '!', '~'), len(src) > 1 && src[1] == jisEscape:
			return dst, 1, false
		case len(src) < 2:
			return dst, 0, false
		case !byteIn(src[1], '!', '~'):
			return dst, 2, false
		}
		pair = [2]byte{b | 0x80, src[1] | 0x80}
		out, ok := index(dst, pair[:])
		return out, 2, ok
	}
}

func (s *jisState) readEscape(src []byte, final bool) (size int, ok bool) {
	switch string(src[1:min(len(src), 3)]) {
	case "(B", "(I", "(J":
		s.Set = src[2]
	case "$@", "$B":
		s.Set = '@'
	case "", "(", "$":
		if !final {
			return 0, false
		}
		fallthrough
	default:
		s.Escaped = false
		return 1, false
	}
	repeated := s.Escaped
	s.Escaped = true
	return 3, !repeated
}

// single decodes a byte of ASCII, of its Japanese variant, or of half-width katakana.
func (s *jisState) single(b byte) (rune, bool) {
	switch {
	case s.Set == 'I':
		return 0xff61 + rune(b) - '!', byteIn(b, '!', '_')
	case s.Set == 'J' && b == '\\':
		return '¥', true
	case s.Set == 'J' && b == '~':
		return '‾', true
	}
	return rune(b), b < utf8.RuneSelf && b != 0x0e && b != 0x0f
}
