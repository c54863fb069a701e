package collation

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"sync"
	"unicode"
)

// unplaced gives the element of a character that the tables lack, with its group if that is sure.
func unplaced(c rune) element {
	g := unknown
	switch {
	case unicode.Is(unicode.Unified_Ideograph, c):
		g = han
	case !unicode.In(c, unicode.Lo, unicode.Ll, unicode.Lu) || decomposes(c) || unicode.In(c, unicode.Common, unicode.Han):
	case c == 0xFE73: // a fragment of Arabic letters, which is ignored
	case unicode.Is(unicode.Latin, c):
		g = latin
	case unicode.In(c, unicode.Greek, unicode.Coptic, unicode.Cyrillic):
		g = european
	case unicode.In(c, unicode.Hiragana, unicode.Katakana):
		g = kana
	default:
		g = scripts
	}
	e := letterAt(g.at(0))
	e.unplaced = c
	return e
}

// compareUnplaced orders two elements, of which one is unplaced, by their groups, scripts or radicals. It gives 0 if those don't tell.
func (r *rules) compareUnplaced(x, y element) int {
	// The scripts that root.txt lacks lie among these. Japanese takes its kana out from there.
	isScript := func(g group) bool { return g == scripts || g == bopomofo || g == kana && r.name != "ja" }
	switch g, h := x.letter.group(), y.letter.group(); {
	case g == unknown || h == unknown:
		return 0
	case g == han && h == han && r.name != "zh":
		return compareKnown(radicalOf(x), radicalOf(y))
	case g == european && h == european, isScript(g) && isScript(h):
		return compareKnown(r.scriptOf(x), r.scriptOf(y))
	case g == h:
		return 0
	}
	return cmp.Compare(r.rank(x.letter), r.rank(y.letter))
}

// compareKnown compares two positions, of which -1 is unknown.
func compareKnown(a, b int) int {
	if a < 0 || b < 0 {
		return 0
	}
	return cmp.Compare(a, b)
}

var scriptOrder = sync.OnceValue(func() (order []*unicode.RangeTable) {
	for _, names := range lines("scripts") {
		for _, name := range names {
			order = append(order, unicode.Scripts[name])
		}
	}
	return order
})

func scriptPosition(c rune) int {
	return slices.IndexFunc(scriptOrder(), func(script *unicode.RangeTable) bool { return unicode.Is(script, c) })
}

// A scriptStart is the first letter of a script, and the script's position in scriptOrder.
type scriptStart struct {
	letter   weight
	position int
}

func (r *rules) findScriptStarts() (starts []scriptStart) {
	first := map[int]weight{}
	for c, elements := range r.singles {
		if len(elements) == 1 && elements[0].letter.group() >= european && elements[0].unplaced == 0 {
			at, letter := scriptPosition(c), elements[0].letter
			first[at] = min(cmp.Or(first[at], letter), letter)
		}
	}
	for position := range scriptOrder() {
		if letter, ok := first[position]; ok {
			starts = append(starts, scriptStart{letter, position})
		}
	}
	return starts
}

func (r *rules) scriptOf(e element) int {
	if e.unplaced != 0 {
		return scriptPosition(e.unplaced)
	}
	position := -1
	for _, start := range r.scriptStarts() {
		if start.letter <= e.letter {
			position = start.position
		}
	}
	return position
}

// radicalTable holds radicals.txt. Radicals are numbered from 1.
type radicalTable struct {
	weights []weight
	// starts has the first character of each radical in each extension, in order.
	starts  []rune
	numbers map[rune]int
	strays  string
}

var radicals = sync.OnceValue(func() radicalTable {
	t := radicalTable{numbers: map[rune]int{}}
	for kind, tokens := range lines("radicals") {
		if kind == "strays" {
			t.strays = strings.Join(tokens, "")
			continue
		}
		for i, token := range tokens {
			run := []rune(token)
			t.weights, t.starts = append(t.weights, rootHanWeight(run[0])), append(t.starts, run[1:]...)
			for _, c := range run[1:] {
				t.numbers[c] = i + 1
			}
		}
	}
	slices.Sort(t.starts)
	return t
})

// radicalOf gives the number of a Han character's radical, 0 for the kanji that Japanese puts first, or -1 if it isn't known.
func radicalOf(e element) int {
	t, c := radicals(), e.unplaced
	if c == 0 {
		return sort.Search(len(t.weights), func(i int) bool { return t.weights[i] > e.letter })
	}
	isListed := c >= 0x3400 && c <= 0x4DB5 || c >= 0x20000 && c <= 0x2A6D6 // the two extensions, as they first were
	if !isListed || strings.ContainsRune(t.strays, c) {
		return -1
	}
	next := sort.Search(len(t.starts), func(i int) bool { return t.starts[i] > c })
	return t.numbers[t.starts[next-1]]
}
