package locale

import (
	"math"
	"strconv"
	"strings"
)

// A decimal is an exact number: 0.digits times ten to the power of point.
type decimal struct {
	negative bool
	// digits has no zero at either end, so it is empty for zero.
	digits string
	point  int
}

// maxExponent bounds the zeros that a short text such as "1e-99999999" can ask for.
const maxExponent = 100_000

// parseDecimal reads a number such as "-1.5e3". It fails for other text, and for an exponent beyond maxExponent.
func parseDecimal(text string) (d decimal, ok bool) {
	text, d.negative = strings.CutPrefix(text, "-")
	if !d.negative {
		text = strings.TrimPrefix(text, "+")
	}
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		exponent, err := strconv.Atoi(text[at+1:])
		if err != nil || exponent < -maxExponent || exponent > maxExponent {
			return d, false
		}
		text, d.point = text[:at], exponent
	}
	whole, fraction, _ := strings.Cut(text, ".")
	d.digits = whole + fraction
	if d.digits == "" || strings.ContainsFunc(d.digits, func(r rune) bool { return r < '0' || r > '9' }) {
		return d, false
	}
	d.point += len(whole)
	return d.trimmed(), true
}

// fromFloat gives the shortest decimal that reads back as a finite number. So 1.005 rounds up, as it does in ICU.
func fromFloat(number float64) decimal {
	d, _ := parseDecimal(strconv.FormatFloat(number, 'e', -1, 64))
	d.negative = math.Signbit(number)
	return d
}

func (d decimal) trimmed() decimal {
	significant := strings.TrimLeft(d.digits, "0")
	d.point -= len(d.digits) - len(significant)
	d.digits = strings.TrimRight(significant, "0")
	if d.isZero() {
		d.point = 0
	}
	return d
}

func (d decimal) isZero() bool { return d.digits == "" }

// magnitude is the power of ten of the first digit, and 0 for zero.
func (d decimal) magnitude() int {
	if d.isZero() {
		return 0
	}
	return d.point - 1
}

// shifted multiplies by a power of ten.
func (d decimal) shifted(power int) decimal {
	if !d.isZero() {
		d.point += power
	}
	return d
}

// between gives the digits for the powers of ten from high-1 down to low.
func (d decimal) between(high, low int) string {
	out := make([]byte, max(high-low, 0))
	for i := range out {
		out[i] = '0'
		if at := d.point - high + i; at >= 0 && at < len(d.digits) {
			out[i] = d.digits[at]
		}
	}
	return string(out)
}

// fractionDigits counts the digits after the point.
func (d decimal) fractionDigits() int { return max(len(d.digits)-d.point, 0) }

// tailDigits is how many final digits settle a number's remainder by twice any rounding increment.
const tailDigits = 5

// rounded gives a multiple of increment times ten to the power. The increment divides 50,000.
func (d decimal) rounded(power, increment int, mode string) decimal {
	kept := d.point - power
	if d.isZero() || increment == 1 && kept >= len(d.digits) {
		return d
	}
	// The first zero takes a carry.
	units := []byte(d.between(max(d.point, power+tailDigits)+1, power))
	tail, _ := strconv.Atoi(string(units[len(units)-tailDigits:]))
	excess := tail % increment
	dropped := d.digits[min(max(kept, 0), len(d.digits)):]
	if excess == 0 && dropped == "" {
		return d
	}
	if kept < 0 {
		dropped = "0" + dropped
	}
	tail -= excess
	if roundsAway(mode, d.negative, againstHalf(excess, dropped, increment), tail/increment%2) {
		tail += increment
	}
	for i := len(units) - 1; i >= 0; i-- {
		if i < len(units)-tailDigits {
			tail += int(units[i] - '0')
		}
		units[i], tail = byte('0'+tail%10), tail/10
	}
	return decimal{d.negative, string(units), len(units) + power}.trimmed()
}

// againstHalf compares the number whole.fraction with half of the increment.
func againstHalf(whole int, fraction string, increment int) int {
	if whole != increment/2 {
		return whole - increment/2
	}
	if increment%2 == 1 {
		return strings.Compare(fraction, "5")
	}
	return len(fraction)
}

// roundsAway says whether an inexact number goes to the step that is further from zero.
// half compares it with the middle, and parity is that of the nearer step to zero.
func roundsAway(mode string, negative bool, half, parity int) bool {
	if strings.HasPrefix(mode, "half") && half != 0 {
		return half > 0
	}
	switch mode {
	case "ceil", "halfCeil":
		return !negative
	case "floor", "halfFloor":
		return negative
	case "trunc", "halfTrunc":
		return false
	case "halfEven":
		return parity == 1
	}
	return true
}
