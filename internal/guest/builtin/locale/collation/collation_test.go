package collation

import (
	"strings"
	"testing"
)

// Package parity compares the order with Node's. The tests here are for what it can't compare.

func TestAnUnplacedCharacterIsAnErrorOnlyIfItDecides(t *testing.T) {
	for _, c := range []struct {
		language, usage, a, b string
		order                 int
		lacks                 string
	}{
		{language: "en", a: "ᠠ", b: "ᠡ", lacks: "U+1820"},
		{language: "en", a: "ᠠ", b: "z", order: 1},
		{language: "en", a: "ᠠa", b: "ᠠb", order: -1},
		{language: "en", a: "a⨀", b: "b", order: -1},
		{language: "en", a: "a⨀", b: "a", lacks: "U+2A00"},
		{language: "en", a: "口", b: "𠮶", lacks: "U+20BB6"},
		{language: "en", usage: "search", a: "ا", b: "ب", lacks: "U+0627"},
		{language: "zh", a: "王", b: "李", lacks: "U+738B"},
		{language: "zh", a: "王", b: "a", order: -1},
	} {
		order, err := New(Options{Language: c.language, Usage: c.usage}).Compare(c.a, c.b)
		if order != c.order || (err == nil) != (c.lacks == "") || err != nil && !strings.Contains(err.Error(), c.lacks) {
			t.Errorf("%+v gives %d, %v", c, order, err)
		}
	}
}

// FuzzCompare checks that the order is the same from both sides, by the short path, and by keys.
func FuzzCompare(f *testing.F) {
	f.Add("file9", "File10", uint8(0))
	f.Add("a\u0323\u0308", "a-z", uint8(0b11001))
	f.Add("ガー\xed\xa0\x80", "เก\xff", uint8(0b10))
	f.Fuzz(func(t *testing.T, a, b string, bits uint8) {
		c := New(Options{
			Language: []string{"en", "sv", "ja", "zh"}[bits&3], CaseFirst: "false", Numeric: bits&8 != 0, IgnorePunctuation: bits&16 != 0,
		})
		forward, err := c.Compare(a, b)
		backward, backwardErr := c.compareFully(b, a)
		if forward != -backward || (err == nil) != (backwardErr == nil) {
			t.Errorf("%q and %q give %d, %v, and the other way %d, %v", a, b, forward, err, backward, backwardErr)
		}
		if x, y := c.Key(a), c.Key(b); x != "" && y != "" && strings.Compare(x, y) != forward {
			t.Errorf("%q and %q give %d, but have the keys %q and %q", a, b, forward, x, y)
		}
	})
}
