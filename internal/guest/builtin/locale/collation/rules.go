package collation

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// rules are the order of one language. They don't change once they are read.
type rules struct {
	// name is that of the language's file, if it has one.
	name string
	// isSearch leaves unplaced the scripts that ICU orders otherwise for searching.
	isSearch bool
	singles  map[rune][]element
	// forms holds the variants that sort as their decompositions.
	forms map[rune]variant
	// sequences holds, by first character, the decomposed sequences that sort as one.
	sequences map[rune]map[string][]element
	// ascii has the letters of those characters, for the short path.
	ascii [utf8.RuneSelf]weight
	// scriptStarts is made when an unplaced letter first needs it.
	scriptStarts func() []scriptStart
}

// Those from F0001 on are accents in the tables, and private use in a text.
const firstMadeUpAccent, lastMadeUpAccent = 0xF0001, 0xF0009

type rulesKey struct {
	name     string
	isSearch bool
}

var loaded sync.Map // *rules by rulesKey

func rulesFor(o Options) *rules {
	key := rulesKey{isSearch: o.Usage == "search"}
	switch {
	case o.Language == "de" && (key.isSearch || o.Collation == "phonebk"):
		key.name = "phonebook"
	case o.Language == "es", o.Language == "sv", !key.isSearch && (o.Language == "ja" || o.Language == "zh"):
		key.name = o.Language
	}
	if r, ok := loaded.Load(key); ok {
		return r.(*rules)
	}
	r := &rules{
		name: key.name, isSearch: key.isSearch,
		singles: make(map[rune][]element, 7000), forms: map[rune]variant{}, sequences: map[rune]map[string][]element{},
	}
	r.scriptStarts = sync.OnceValue(r.findScriptStarts)
	r.read("root")
	r.read(key.name)
	for c := range r.ascii {
		if elements := r.appendRune(nil, rune(c)); len(elements) == 1 {
			r.ascii[c] = elements[0].letter
		}
	}
	loaded.Store(key, r)
	return r
}

func (r *rules) read(file string) {
	groups := map[string]group{
		"punctuation": punctuation, "symbols": symbols, "digits": digits, "latin": latin, "european": european,
		"scripts": scripts, "kana": kana, "bopomofo": bopomofo,
	}
	variants := map[string]variant{
		"plain": plain, "wide": wide, "compatible": compatible, "font": font, "circled": circled, "raised": raised,
		"lowered": lowered, "final": final, "unbroken": unbroken, "squared": squared, "fraction": fraction, "narrow": narrow,
	}
	for kind, tokens := range lines(file) {
		switch kind {
		case "ignored":
			r.place(tokens, func(int) []element { return nil })
		case "accents":
			r.place(tokens, func(i int) []element { return []element{{accent: uint16(firstAccent + i), variant: plain}} })
		case "unplaced":
			for c := range characters(tokens[0]) {
				r.singles[c] = []element{unplaced(c)}
			}
		case "after":
			r.addLetters(tokens)
		case "accented":
			r.addAccented(tokens)
		default:
			if g, ok := groups[kind]; ok {
				r.place(tokens, func(i int) []element { return []element{letterAt(g.at((i + 1) * placeStep))} })
			} else {
				r.addVariants(tokens, variants[kind])
			}
		}
	}
}

func letterAt(w weight) element { return element{letter: w, accent: unaccented, variant: plain} }

// place gives the characters of a line their elements, by their positions in it.
func (r *rules) place(tokens []string, at func(position int) []element) {
	var position int
	for _, token := range tokens {
		if strings.Contains(token, "+") {
			r.set(sequence(token), at(position))
			position++
			continue
		}
		areEqual := strings.Contains(token, "=")
		for piece := range strings.SplitSeq(token, "=") {
			for c, isInside := range characters(piece) {
				if isInside && r.passesOver(c) {
					continue
				}
				r.singles[c] = at(position)
				if !areEqual {
					position++
				}
			}
		}
		position++
	}
}

func (r *rules) passesOver(c rune) bool {
	_, isPlaced := r.singles[c]
	return isPlaced || unicode.IsUpper(c) || decomposes(c)
}

func decomposes(c rune) bool {
	var buffer [utf8.UTFMax]byte
	return norm.NFKD.Properties(utf8.AppendRune(buffer[:0], c)).Decomposition() != nil
}

// set gives a letter its elements, and its capital too.
func (r *rules) set(letter []rune, elements []element) {
	letter = []rune(norm.NFD.String(string(letter)))
	r.setExactly(letter, elements)
	if upper := unicode.ToUpper(letter[0]); upper != letter[0] && unicode.ToLower(upper) == letter[0] {
		capitals := slices.Clone(elements)
		for i := range capitals {
			capitals[i] = capitals[i].capitalized()
		}
		r.setExactly(append([]rune{upper}, letter[1:]...), capitals)
	}
}

func (r *rules) setExactly(letter []rune, elements []element) {
	if len(letter) == 1 {
		r.singles[letter[0]] = elements
		return
	}
	// Matching goes a character at a time, so the start of a sequence is there too, if only as nil.
	known := map[string][]element{string(letter[:len(letter)-1]): nil}
	maps.Copy(known, r.sequences[letter[0]])
	known[string(letter)] = elements
	r.sequences[letter[0]] = known
}

// spell gives the elements of a text in the tables.
func (r *rules) spell(text []rune) []element {
	text = []rune(norm.NFD.String(string(text)))
	var elements []element
	for len(text) > 0 {
		elements, text = r.appendLongest(elements, text)
	}
	return elements
}

func (r *rules) addVariants(tokens []string, v variant) {
	for _, token := range tokens {
		from, to, isSpelled := strings.Cut(token, "=")
		if !isSpelled {
			for c := range characters(token) {
				r.forms[c] = v
			}
			continue
		}
		elements := r.spell(sequence(to))
		for i := range elements {
			elements[i] = elements[i].as(v)
		}
		r.set(sequence(from), elements)
	}
}

func (r *rules) addLetters(tokens []string) {
	before := r.spell(sequence(tokens[0]))[0].letter
	for i, token := range tokens[1:] {
		r.set(sequence(token), []element{letterAt(before + weight(i+1))})
	}
}

func (r *rules) addAccented(tokens []string) {
	base := slices.IndexFunc(tokens, func(token string) bool { return token[0] == '[' })
	for i, token := range tokens {
		if i != base {
			elements := r.spell(sequence(strings.Trim(tokens[base], "[]")))
			elements[len(elements)-1].accent = uint16(unaccented + i - base)
			r.set(sequence(token), elements)
		}
	}
}

// rank gives a number of 30 bits that orders letters in this language. Japanese and Chinese put their own scripts early.
func (r *rules) rank(w weight) int {
	position := int(w.group()) * 4
	switch g := w.group(); {
	case r.name == "zh" && g == han:
		position = int(latin)*4 - 1
	case r.name == "ja" && g == kana:
		position = int(latin)*4 + 1
	case r.name == "ja" && g == han:
		position = int(latin)*4 + 2
	}
	return position<<placeBits | int(w)%(1<<placeBits)
}
