package collation

import (
	"cmp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/unicode/norm"
)

// The Han characters that have a place: those of the first Unicode.
const firstHan, lastHan = 0x4E00, 0x9FA5

// hanPlace leaves room after each Han character for those that han.txt puts there, and before them all for kanjiPlaces.
func hanPlace(c rune) int { return int(c-0x4000) * 512 }

var movedHan = sync.OnceValue(func() map[rune]int {
	places := map[rune]int{}
	for kind, tokens := range lines("han") {
		step := 1
		if kind == "moved" {
			step = 4 // a rare character may follow a moved one
		}
		for _, token := range tokens {
			before, moved, _ := strings.Cut(token, "<")
			place := cmp.Or(places[literal(before)[0]], hanPlace(literal(before)[0]))
			for c := range characters(moved) {
				place += step
				places[c] = place
			}
		}
	}
	return places
})

func isPlacedHan(c rune) bool {
	return c >= firstHan && c <= lastHan || unicode.Is(unicode.Unified_Ideograph, c) && movedHan()[c] != 0
}

// kanjiPlaces has the kanji of JIS X 0208, which Japanese sorts in that order, before all other Han characters.
var kanjiPlaces = sync.OnceValue(func() map[rune]int {
	const firstRow, lastRow, firstCell, lastCell = 0xB0, 0xF4, 0xA1, 0xFE
	var encoded []byte
	for row := byte(firstRow); row <= lastRow; row++ {
		for cell := byte(firstCell); cell <= lastCell; cell++ {
			encoded = append(encoded, row, cell)
		}
	}
	all, _ := japanese.EUCJP.NewDecoder().Bytes(encoded) // an empty cell decodes as U+FFFD
	places := map[rune]int{}
	for i, c := range string(all) {
		places[c] = i + 1
	}
	return places
})

func (r *rules) hanWeight(c rune) weight {
	if r.name == "ja" {
		if place, ok := kanjiPlaces()[c]; ok {
			return han.at(place)
		}
	}
	return rootHanWeight(c)
}

func rootHanWeight(c rune) weight { return han.at(cmp.Or(movedHan()[c], hanPlace(c))) }

const (
	smallKana, largeKana = "ぁぃぅぇぉっゃゅょゎゕゖ", "あいうえおつやゆよわかけ"
	// kanaByVowel has a word for each vowel, which starts with it.
	kanaByVowel = "あかさたなはまやらわ いきしちにひみりゐ うくすつぬふむゆる えけせてねへめれゑ おこそとのほもよろを"
)

func isKana(c rune) bool {
	return c >= 'ぁ' && c <= 'ゖ' || c >= 'ァ' && c <= 'ヶ' || isNarrowKana(c)
}

func isNarrowKana(c rune) bool { return c >= 'ｦ' && c <= 'ﾝ' && c != 'ｰ' }

// kanaElement gives the letter of the large hiragana. Large kana count as capitals. Japanese doesn't tell the syllabaries apart.
func (r *rules) kanaElement(c rune) element {
	small, large := smallHiragana, hiragana
	switch {
	case isNarrowKana(c):
		small, large, c = smallNarrow, narrow, []rune(norm.NFKD.String(string(c)))[0]-('ァ'-'ぁ')
	case c >= 'ァ':
		small, large, c = smallKatakana, katakana, c-('ァ'-'ぁ')
	}
	if r.name == "ja" {
		small, large = smallHiragana, hiragana
	}
	e := element{accent: unaccented, variant: large, isCapital: true}
	if at := strings.IndexRune(smallKana, c); at >= 0 {
		e.variant, e.isCapital, c = small, false, []rune(largeKana[at:])[0]
	}
	e.letter = r.singles[c][0].letter
	return e
}

// appendLengthMark appends ー as Japanese sorts it: as the vowel of the kana before it.
func (r *rules) appendLengthMark(out []element, before []rune) []element {
	composed, _ := utf8.DecodeLastRuneInString(norm.NFC.String(string(before[max(len(before)-2, 0):])))
	if !isKana(composed) && (composed < 'ヷ' || composed > 'ヺ') {
		return r.appendRune(out, 'ー')
	}
	letter := r.spell([]rune{composed})[0].letter
	for row := range strings.FieldsSeq(kanaByVowel) {
		if strings.ContainsFunc(row, func(c rune) bool { return r.singles[c][0].letter == letter }) {
			return append(out, element{letter: r.singles[[]rune(row)[0]][0].letter, accent: unaccented, variant: lengthMark})
		}
	}
	return r.appendRune(out, 'ー')
}

// appendRepeatMark appends ゝ or ヽ as Japanese sorts it: as the kana before it, if that is of the mark's syllabary.
func (r *rules) appendRepeatMark(out []element, mark rune, before []rune) []element {
	composed, _ := utf8.DecodeLastRuneInString(norm.NFC.String(string(before[max(len(before)-2, 0):])))
	if !isKana(composed) && (composed < 'ヷ' || composed > 'ヺ') || (mark == 'ゝ') != (composed < 'ァ') {
		return r.appendRune(out, 'ゝ')
	}
	return append(out, element{letter: r.spell([]rune{composed})[0].letter, accent: unaccented, variant: repeatMark})
}
