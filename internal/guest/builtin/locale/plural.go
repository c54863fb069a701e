package locale

import (
	"math"
	"strconv"
	"strings"
)

type pluralOptions struct {
	digitOptions
	Data string `json:"data"`
	Type string `json:"type"`
}

type pluralRules struct {
	pluralOptions
	language string
}

func newPluralRules(options pluralOptions) *pluralRules {
	return &pluralRules{options, languageOf(options.Data)}
}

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
		return ordinal(p.language, f)
	}
	return cardinal(p.language, f)
}

// categories lists those that the rules can give, in Node's order.
func (p *pluralRules) categories() []string {
	given := map[string]bool{}
	for _, sample := range []float64{1, 2, 3, 5, 8, 1e6} {
		given[p.category(figure{decimal: fromFloat(sample)})] = true
	}
	var all []string
	for _, category := range []string{"few", "many", "one", "two", "other"} {
		if given[category] {
			all = append(all, category)
		}
	}
	return all
}

// whole gives the integer part without its sign. Like ICU, it keeps only the last 18 digits.
func (f figure) whole() int64 {
	n, _ := strconv.ParseInt(f.between(min(max(f.point, 1), 18), 0), 10, 64)
	return n
}

func cardinal(language string, f figure) string {
	whole := f.whole()
	isOne := whole == 1 && f.decimals == 0
	switch language {
	case "ja", "zh":
		return "other"
	case "es":
		isOne = f.digits == "1" && f.point == 1
	case "fr", "pt":
		isOne = whole <= 1
	}
	hasMany := language == "es" || language == "fr" || language == "it" || language == "pt"
	switch {
	case isOne:
		return "one"
	case hasMany && whole != 0 && whole%1_000_000 == 0 && f.decimals == 0:
		return "many"
	}
	return "other"
}

func ordinal(language string, f figure) string {
	if f.fractionDigits() > 0 {
		return "other"
	}
	n := f.whole()
	last := n % 10
	if n%100/10 == 1 { // 11th, 12th and 13th
		last = 0
	}
	switch {
	case language == "en" && last == 1, language == "fr" && n == 1, language == "sv" && (last == 1 || last == 2):
		return "one"
	case language == "en" && last == 2:
		return "two"
	case language == "en" && last == 3:
		return "few"
	case language == "it" && (n == 8 || n == 11 || n == 80 || n == 800):
		return "many"
	}
	return "other"
}
