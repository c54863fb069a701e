package locale

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

type pluralRules struct {
	digitOptions
	// Language is one that hasPlurals takes.
	Language string `json:"language"`
	Type     string `json:"type"`
}

func newPluralRules(rules pluralRules) *pluralRules { return &rules }

func hasPlurals(language string) bool { return cardinal(language, figure{}) != "" }

func languageOf(locale string) string {
	language, _, _ := strings.Cut(locale, "-")
	return language
}

func (p *pluralRules) choose(number float64) string {
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return "other"
	}
	return p.category(p.round(fromFloat(number)))
}

func (p *pluralRules) category(f figure) string {
	if p.Type == "ordinal" {
		return ordinal(p.Language, f)
	}
	return cardinal(p.Language, f)
}

// categories lists those that the rules can give, in Node's order.
func (p *pluralRules) categories() []string {
	given := map[string]bool{}
	for _, sample := range []float64{0, 0.5, 1, 2, 3, 4, 5, 6, 7, 8, 11, 20, 21, 100, 1e6} {
		d := fromFloat(sample)
		given[p.category(figure{d, d.fractionDigits()})] = true
	}
	var all []string
	for _, category := range []string{"few", "many", "one", "two", "zero", "other"} {
		if given[category] {
			all = append(all, category)
		}
	}
	return all
}

// whole gives the integer part without its sign. Like ICU, it keeps only the last 18 digits, and those as a float does.
func (f figure) whole() int64 {
	n, _ := strconv.ParseInt(f.between(min(max(f.point, 1), 18), 0), 10, 64)
	return int64(float64(n))
}

// fraction gives the digits that are shown after the point, as a number.
func (f figure) fraction() int64 {
	n, _ := strconv.ParseInt(f.between(0, -min(f.decimals, 18)), 10, 64)
	return n
}

// exactly gives the number without its sign if it is an integer, even one that is shown as 1.0, and otherwise -1.
func (f figure) exactly() int64 {
	if f.fractionDigits() > 0 {
		return -1
	}
	if f.point > 16 { // ICU then takes remainders of the float, whose last digits aren't those that are shown
		number, _ := strconv.ParseFloat(f.between(f.point, 0), 64)
		return 1e16 + int64(math.Mod(min(number, math.MaxFloat64), 1000))
	}
	return f.whole()
}

// forms says which categories fit a number. The first that does is taken, from zero to many.
type forms struct{ zero, one, two, few, many bool }

func (f forms) category() string {
	switch {
	case f.zero:
		return "zero"
	case f.one:
		return "one"
	case f.two:
		return "two"
	case f.few:
		return "few"
	case f.many:
		return "many"
	}
	return "other"
}

func within(n, low, high int64) bool { return n >= low && n <= high }

func among(n int64, all ...int64) bool { return slices.Contains(all, n) }

func isTeen(n int64) bool { return within(n%100, 11, 19) }

// ending gives the last digit as it is spoken: 1 for twenty-one, but 0 for eleven.
func ending(n int64) int64 {
	if isTeen(n) {
		return 0
	}
	return n % 10
}
