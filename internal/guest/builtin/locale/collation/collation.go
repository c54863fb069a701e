// Package collation compares strings by the Unicode Collation Algorithm, as Node does with ICU 78.
//
// It knows the place of the characters of much-used scripts, from the folder data, whose format root.txt explains.
// A comparison that depends on the place of any other character is an error. It stands in for x/text/collate, whose
// tables are those of Unicode 6.2, and whose initialisers would slow the start of every program.
package collation

import (
	"cmp"
	"fmt"
	"unicode/utf8"

	"github.com/hutch-sandbox/hutch/internal/guest/builtin"
)

// Options are the resolved options of an Intl.Collator.
type Options struct {
	Language          string `json:"language"`
	Usage             string `json:"usage"`
	Collation         string `json:"collation"`
	Sensitivity       string `json:"sensitivity"`
	CaseFirst         string `json:"caseFirst"`
	Numeric           bool   `json:"numeric"`
	IgnorePunctuation bool   `json:"ignorePunctuation"`
	// UseNode ends the message of an error.
	UseNode string `json:"useNode"`
}

// A Collator is for one goroutine at a time.
type Collator struct {
	options Options
	rules   *rules
	// levels break ties between texts with the same letters, in turn.
	levels []func(element) int
	a, b   []element
	runes  []rune
}

// New makes a Collator. The first one reads the tables.
func New(options Options) *Collator {
	c := &Collator{options: options, rules: rulesFor(options)}
	switch options.Sensitivity {
	case "base":
	case "accent":
		c.levels = append(c.levels, accentLevel)
	case "case":
		c.levels = append(c.levels, c.caseLevel)
	default:
		c.levels = append(c.levels, accentLevel, c.variantLevel)
	}
	return c
}

// Compare gives -1, 0 or 1.
func (c *Collator) Compare(a, b string) (int, error) {
	if a == b {
		return 0, nil
	}
	if order := c.compareASCII(a, b); order != 0 {
		return order, nil
	}
	return c.compareFully(a, b)
}

// compareASCII settles most comparisons by the first letters that differ. It gives 0 when it can't.
func (c *Collator) compareASCII(a, b string) int {
	for i := range min(len(a), len(b)) {
		if a[i]|b[i] >= utf8.RuneSelf {
			return 0
		}
		x, y := c.rules.ascii[a[i]], c.rules.ascii[b[i]]
		if !c.standsAlone(x) || !c.standsAlone(y) {
			return 0
		}
		if x == y {
			continue
		}
		if endsLetter(a, i+1) && endsLetter(b, i+1) {
			return cmp.Compare(x, y)
		}
		return 0
	}
	return 0
}

// standsAlone says whether a character with this weight counts, and counts by itself.
func (c *Collator) standsAlone(w weight) bool {
	switch w.group() {
	case none:
		return false
	case punctuation:
		return !c.options.IgnorePunctuation
	case digits:
		return !c.options.Numeric
	}
	return true
}

// endsLetter says whether no accent follows that could make another letter of the one before.
func endsLetter(text string, at int) bool { return at == len(text) || text[at] < utf8.RuneSelf }

func (c *Collator) compareFully(a, b string) (int, error) {
	c.a, c.b = c.appendElements(c.a[:0], a), c.appendElements(c.b[:0], b)
	order, err := c.compareLetters()
	if order != 0 || err != nil {
		return order, err
	}
	for _, level := range c.levels {
		order = cmp.Or(order, c.compareLevel(level))
	}
	return order, nil
}

// Key gives ASCII text whose plain order is the collator's, or "" if the text has an unplaced character.
func (c *Collator) Key(text string) string {
	c.a = c.appendElements(c.a[:0], text)
	key := make([]byte, 0, 9*len(c.a)+3)
	for _, e := range c.a {
		if e.unplaced != 0 {
			return ""
		}
		key = appendWeight(key, c.rules.rank(e.letter), 5)
	}
	for _, level := range c.levels {
		key = append(key, endOfLevel)
		for _, e := range c.a {
			key = appendWeight(key, level(e), 2)
		}
	}
	return string(append(key, endOfLevel))
}

// endOfLevel is less than any byte of a weight.
const endOfLevel = ' '

// appendWeight writes a weight other than 0 in so many bytes, six bits to each.
func appendWeight(key []byte, weight, size int) []byte {
	for weight != 0 && size > 0 {
		size--
		key = append(key, endOfLevel+1+byte(weight>>(6*size)&63))
	}
	return key
}

func (c *Collator) compareLetters() (int, error) {
	a, b := c.a, c.b
	for {
		var x, y element
		x, a = nextLetter(a)
		y, b = nextLetter(b)
		if x.unplaced != y.unplaced {
			if order := c.rules.compareUnplaced(x, y); order != 0 {
				return order, nil
			}
			what := fmt.Sprintf("%#U", cmp.Or(x.unplaced, y.unplaced))
			return 0, builtin.Errorf("RangeError", "the embedded runtime lacks the place of %s in the sort order of %q; %s",
				what, c.options.Language, c.options.UseNode)
		}
		if x.letter != y.letter || x.letter == 0 {
			return cmp.Compare(c.rules.rank(x.letter), c.rules.rank(y.letter)), nil
		}
	}
}

// nextLetter gives the zero element at the end.
func nextLetter(elements []element) (element, []element) {
	for i, e := range elements {
		if e.letter != 0 {
			return e, elements[i+1:]
		}
	}
	return element{}, nil
}

// compareLevel compares the weights that a function gives, leaving out zeros.
func (c *Collator) compareLevel(level func(element) int) int {
	for a, b := c.a, c.b; ; {
		var x, y int
		for ; x == 0 && len(a) > 0; a = a[1:] {
			x = level(a[0])
		}
		for ; y == 0 && len(b) > 0; b = b[1:] {
			y = level(b[0])
		}
		if x != y || x == 0 {
			return cmp.Compare(x, y)
		}
	}
}

func accentLevel(e element) int { return int(e.accent) }

func (c *Collator) caseLevel(e element) int {
	if e.letter == 0 {
		return 0
	}
	return c.caseWeight(e)
}

func (c *Collator) caseWeight(e element) int {
	if e.isCapital == (c.options.CaseFirst == "upper") {
		return 1
	}
	return 2
}

func (c *Collator) variantLevel(e element) int {
	if c.options.CaseFirst == "false" {
		return int(e.variant)
	}
	return c.caseWeight(e)<<8 | int(e.variant)
}
