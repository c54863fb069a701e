// Package units reads sizes, durations and counts as people type them, and prints them exactly.
//
// Every parser gives [Unlimited] for "unlimited", "none" and "off". Zero is an error, because some
// tools read it as "nothing" and others as "no limit".
package units

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
)

// Unlimited stands for the absence of a limit.
const Unlimited = -1

var (
	errEmpty    = errors.New("it is empty")
	errNumber   = errors.New("it does not start with a number")
	errNegative = errors.New("it is negative")
	errZero     = errors.New("it must be more than zero")
	errTooLarge = errors.New("it is too large")
	errComma    = errors.New("a comma could mark decimals or thousands")
	errFraction = errors.New("it is not a whole number")
)

// ParseCount reads a positive whole number.
func ParseCount(s string) (int, error) {
	n, err := parse(s, "count", "256", func(s string) (int64, error) {
		d, rest, err := cutDecimal(s)
		switch {
		case err != nil:
			return 0, err
		case rest != "":
			return 0, errors.New("it takes digits only")
		case d.fraction != 0:
			return 0, errFraction
		case d.whole > math.MaxInt32:
			return 0, errTooLarge
		}
		return int64(d.whole), nil
	})
	return int(n), err
}

// FormatCount prints n, or "unlimited".
func FormatCount(n int) string { return format(int64(n), []unit{{"", 1}}) }

// parse holds what all quantities share: the words for no limit, the sign, zero, and the message.
func parse(s, kind, examples string, read func(string) (int64, error)) (int64, error) {
	text := strings.TrimSpace(s)
	var n int64
	var err error
	switch {
	case strings.EqualFold(text, "unlimited"), strings.EqualFold(text, "none"), strings.EqualFold(text, "off"):
		return Unlimited, nil
	case text == "":
		err = errEmpty
	case text[0] == '-':
		err = errNegative
	default:
		if n, err = read(text); err == nil && n == 0 {
			err = errZero
		}
	}
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a valid %s: %w; write it like %s, or unlimited", s, kind, err, examples)
	}
	return n, nil
}

// decimal is whole + fraction/scale. Floating point would lose bytes and nanoseconds.
type decimal struct{ whole, fraction, scale uint64 }

// cutDecimal reads the number at the start of s, and returns what follows it and any spaces.
func cutDecimal(s string) (d decimal, rest string, err error) {
	whole, rest := cutDigits(s)
	var fraction string
	if after, ok := strings.CutPrefix(rest, "."); ok {
		fraction, rest = cutDigits(after)
	}
	switch {
	case whole == "" && fraction == "":
		return d, "", errNumber
	case strings.HasPrefix(rest, ","):
		return d, "", errComma
	}
	if d.whole, err = strconv.ParseUint("0"+whole, 10, 63); err != nil {
		return d, "", errTooLarge
	}
	d.scale = 1
	for _, c := range fraction[:min(len(fraction), 18)] {
		d.fraction = d.fraction*10 + uint64(c-'0')
		d.scale *= 10
	}
	return d, strings.TrimSpace(rest), nil
}

func cutDigits(s string) (digits, rest string) {
	rest = strings.TrimLeft(s, "0123456789")
	return s[:len(s)-len(rest)], rest
}

// times multiplies by a unit, rounding down.
func (d decimal) times(unit int64) (int64, error) {
	hi, lo := bits.Mul64(d.fraction, uint64(unit))
	part, _ := bits.Div64(hi, lo, d.scale)
	hi, whole := bits.Mul64(d.whole, uint64(unit))
	if hi != 0 || whole > math.MaxInt64-part {
		return 0, errTooLarge
	}
	return int64(whole + part), nil
}

type unit struct {
	name string
	size int64
}

// format prints n in the first unit that divides it. The last unit has size 1.
func format(n int64, units []unit) string {
	if n == Unlimited {
		return "unlimited"
	}
	for n%units[0].size != 0 {
		units = units[1:]
	}
	return strconv.FormatInt(n/units[0].size, 10) + units[0].name
}
