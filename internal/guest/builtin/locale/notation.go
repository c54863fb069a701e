package locale

import (
	"cmp"
	"strconv"
	"strings"
)

// A step of compact notation serves the magnitudes from its own up to the next step's.
type step struct {
	from, exponent int
	pattern        noun
}

// parseSteps reads a value such as "3 #K, 6 #M".
func parseSteps(value string) []step {
	var steps []step
	for entry := range strings.SplitSeq(value, ", ") {
		powers, pattern, _ := strings.Cut(entry, " ")
		from, exponent, _ := strings.Cut(powers, "/")
		steps = append(steps, step{integer(from), integer(cmp.Or(exponent, from)), parseNoun(pattern)})
	}
	return steps
}

// integer reads a number in our own data.
func integer(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// stepFor gives the power of ten that the notation takes out of a number of this magnitude, and any compact pattern.
func (f *numberFormat) stepFor(magnitude int) step {
	switch f.Notation {
	case "scientific":
		return step{exponent: magnitude}
	case "engineering":
		return step{exponent: magnitude - (magnitude%3+3)%3}
	}
	var found step
	for _, s := range f.steps {
		if s.from <= magnitude {
			found = s
		}
	}
	return found
}

// scale divides a number as the notation asks, and rounds it. Rounding can reach the next step: 999,999 is 1M, not 1000K.
func (f *numberFormat) scale(d decimal) (figure, step) {
	first := f.stepFor(d.magnitude())
	shown := f.round(d.shifted(-first.exponent))
	if shown.isZero() {
		return shown, first
	}
	next := f.stepFor(shown.magnitude() + first.exponent)
	if next.exponent != first.exponent {
		shown = f.round(shown.shifted(first.exponent - next.exponent))
	}
	return shown, next
}
