package collation

import (
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// appendElements turns a text into its elements, as the options ask.
func (c *Collator) appendElements(out []element, text string) []element {
	c.runes = appendDecomposed(c.runes[:0], text)
	for rest := c.runes; len(rest) > 0; {
		switch first := rest[0]; {
		case c.options.Numeric && unicode.IsDigit(first):
			out, rest = appendNumber(out, rest)
		case first >= firstMadeUpAccent && first <= lastMadeUpAccent:
			out, rest = append(out, letterAt(private.at(int(first)))), rest[1:]
		case c.rules.isSearch && isSearchedOtherwise(first):
			out, rest = append(out, unplaced(first)), rest[1:]
		case c.rules.name == "ja" && first == 'ー':
			out, rest = c.rules.appendLengthMark(out, c.runes[:len(c.runes)-len(rest)]), rest[1:]
		case c.rules.name == "ja" && (first == 'ゝ' || first == 'ヽ'):
			out, rest = c.rules.appendRepeatMark(out, first, c.runes[:len(c.runes)-len(rest)]), rest[1:]
		case len(rest) > 1 && sortsAfter(first, rest[1]):
			out, rest = c.rules.appendRune(c.rules.appendRune(out, rest[1]), first), rest[2:]
		default:
			out, rest = c.rules.appendLongest(out, rest)
		}
	}
	if c.options.IgnorePunctuation {
		return withoutPunctuation(out)
	}
	return out
}

// appendDecomposed appends a text's NFD. It keeps lone surrogates, which come from JavaScript as three bytes.
func appendDecomposed(out []rune, text string) []rune {
	text = norm.NFD.String(text)
	for len(text) > 0 {
		c, size := utf8.DecodeRuneInString(text)
		if size == 1 && len(text) >= 3 && text[0] == 0xED {
			c, size = 0xD000|rune(text[1]&0x3F)<<6|rune(text[2]&0x3F), 3
		}
		out, text = append(out, c), text[size:]
	}
	return out
}

// sortsAfter says whether a Thai or Lao vowel is written before a consonant that it sorts after.
func sortsAfter(vowel, next rune) bool {
	if vowel >= 'ເ' && vowel <= 'ໄ' {
		return next >= 'ກ' && next <= 'ຮ' || next >= 'ໜ' && next <= 'ໟ'
	}
	return vowel >= 'เ' && vowel <= 'ไ' && next >= 'ก' && next <= 'ฮ'
}

func isSearchedOtherwise(c rune) bool {
	const tatweel = 0x640
	return c == tatweel || c >= 0x590 && !unicode.IsDigit(c) &&
		unicode.In(c, unicode.Arabic, unicode.Hebrew, unicode.Thai, unicode.Lao, unicode.Hangul)
}

// appendLongest appends the elements of the first character, or of the longest sequence that it starts, and gives the rest.
// A sequence may skip accents of other classes: ạ̈ holds ä. The text is changed.
func (r *rules) appendLongest(out []element, text []rune) ([]element, []rune) {
	sequences := r.sequences[text[0]]
	if sequences == nil || len(text) == 1 || text[1] < utf8.RuneSelf {
		return r.appendRune(out, text[0]), text[1:]
	}
	tried := string(text[0])
	var taken []int // the positions of what was added to tried
	var elements []element
	var used int
	var skipped uint8
	for i := 1; i < len(text); i++ {
		class := norm.NFD.PropertiesString(string(text[i])).CCC()
		found, goesOn := sequences[tried+string(text[i])]
		if goesOn && (skipped == 0 || class > skipped) {
			tried, taken = tried+string(text[i]), append(taken, i)
			if found != nil {
				elements, used = found, len(taken)
			}
			continue
		}
		if class == 0 {
			break
		}
		skipped = class
	}
	if used == 0 {
		return r.appendRune(out, text[0]), text[1:]
	}
	for n, i := range taken[:used] { // the skipped accents close up behind the sequence
		copy(text[n+2:i+1], text[n+1:i])
	}
	return append(out, elements...), text[used+1:]
}

// appendRune appends the elements of a character that has no canonical decomposition.
func (r *rules) appendRune(out []element, c rune) []element {
	if isKana(c) {
		return append(out, r.kanaElement(c))
	}
	if elements, ok := r.singles[c]; ok {
		return append(out, elements...)
	}
	if v, ok := r.forms[c]; ok && decomposes(c) {
		return r.appendForm(out, c, v)
	}
	if lower := unicode.ToLower(c); lower != c && unicode.ToUpper(lower) == c && len(r.singles[lower]) == 1 {
		return append(out, r.singles[lower][0].capitalized())
	}
	switch {
	case unicode.IsDigit(c):
		return append(out, r.singles['0'+digitValue(c)]...)
	case r.name != "zh" && isPlacedHan(c):
		return append(out, letterAt(r.hanWeight(c)))
	case unicode.In(c, unicode.Co, unicode.Cs):
		return append(out, letterAt(private.at(int(c))))
	case c == utf8.RuneError:
		return append(out, letterAt(private.at(unicode.MaxRune+1)))
	}
	return append(out, unplaced(c))
}

// appendForm appends the elements of a variant such as ² or ﬁ.
func (r *rules) appendForm(out []element, c rune, v variant) []element {
	start := len(out)
	for _, part := range norm.NFKD.String(string(c)) {
		out = r.appendRune(out, part)
	}
	for i := start; i < len(out); i++ {
		out[i] = out[i].as(v)
		if c >= '｡' && c <= 'ﾟ' { // narrow punctuation counts as capital, like narrow kana
			out[i].isCapital = true
		}
	}
	return out
}

// digitValue relies on Unicode keeping each script's ten digits together, from zero up.
func digitValue(c rune) rune {
	first := c
	for unicode.IsDigit(first - 1) {
		first--
	}
	return (c - first) % 10
}

// maxDigits is the most that ICU takes as one number.
const maxDigits = 254

// appendNumber appends the number that the text starts with: its length and then its digits. It sorts before forms such as ².
func appendNumber(out []element, text []rune) ([]element, []rune) {
	for len(text) > 1 && digitValue(text[0]) == 0 && unicode.IsDigit(text[1]) {
		text = text[1:]
	}
	longest := text[:min(len(text), maxDigits)]
	length := slices.IndexFunc(longest, func(c rune) bool { return !unicode.IsDigit(c) })
	if length < 0 {
		length = len(longest)
	}
	out = append(out, letterAt(digits.at(0)), letterAt(digits.at(length)))
	for _, c := range text[:length] {
		out = append(out, letterAt(digits.at(int(digitValue(c)))))
	}
	return out, text[length:]
}

// withoutPunctuation drops spaces and punctuation, and the accents on them.
func withoutPunctuation(elements []element) []element {
	var isDropping bool
	return slices.DeleteFunc(elements, func(e element) bool {
		if e.letter != 0 {
			isDropping = e.letter.group() == punctuation
		}
		return isDropping
	})
}
