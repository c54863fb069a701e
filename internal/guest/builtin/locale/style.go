package locale

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// A style is how a format dresses its digits.
type style struct {
	// pattern has the sign, and any symbol. A negative number takes negativePattern, if there is one.
	pattern, negativePattern string
	// compactPattern takes their place for a number with a compact suffix.
	compactPattern string
	// symbol stands for ¤ or % in the patterns.
	symbol part
	// name goes around all that, as parts of the type nameType. It is empty if the style has none.
	name     noun
	nameType string
	grouping string
}

func newStyle(t *table, o numberOptions) (style, error) {
	s := style{pattern: "-#", compactPattern: "-#", grouping: t.get("grouping")}
	isCompact := o.Notation == "compact"
	switch {
	case o.Style == "currency":
		return s.withCurrency(t, o)
	case o.Style == "percent" && isCompact:
		return s.withUnit(t, o, "percent", "short")
	case o.Style == "percent":
		s.pattern, s.symbol = t.get("percent"), part{"percentSign", "%"}
	case o.Style == "unit" && o.Unit == "percent" && o.UnitDisplay != "long" && !isCompact:
		s.pattern, s.symbol = t.get("percent"), part{"unit", "%"}
	case o.Style == "unit":
		return s.withUnit(t, o, o.Unit, o.UnitDisplay)
	}
	return s, nil
}

func (s style) withCurrency(t *table, o numberOptions) (style, error) {
	if strings.Contains(t.get("lacks"), o.Currency) {
		return s, lacks(fmt.Sprintf("the currency %s in %q", o.Currency, o.Locale), o.UseNode)
	}
	s.symbol = part{"currency", o.Currency}
	switch o.CurrencyDisplay {
	case "name":
		name := t.get("name " + o.Currency)
		if name == "" {
			return s, lacks(fmt.Sprintf("the name of the currency %s in %q", o.Currency, o.Locale), o.UseNode)
		}
		s.name, s.nameType = parseNoun(name).placedIn(t.get("currency name"), "¤"), "currency"
		return s, nil
	case "symbol":
		s.symbol.Value = cmp.Or(t.symbol("symbols", o.Currency), o.Currency)
	case "narrowSymbol":
		s.symbol.Value = cmp.Or(t.symbol("narrow symbols", o.Currency), t.symbol("symbols", o.Currency), o.Currency)
	}
	s.pattern, s.compactPattern = t.get("currency"), t.get("compact currency", "currency")
	if o.CurrencySign == "accounting" {
		s.pattern, s.negativePattern = t.get("accounting", "currency"), t.get("accounting negative")
		s.grouping = t.get("accounting grouping", "grouping")
	}
	return s, nil
}

func (s style) withUnit(t *table, o numberOptions, unit, width string) (style, error) {
	s.nameType = "unit"
	if name := t.width("unit "+unit, width); name != "" {
		s.name = parseNoun(name)
		return s, nil
	}
	dividend, divisor, isRatio := strings.Cut(unit, "-per-")
	per := t.width("per", width)
	// Node drops the divisor of a percent sign.
	if !isRatio || per == "" || dividend == "percent" && width != "long" {
		return s, lacks(fmt.Sprintf("the unit %q in %q", unit, o.Locale), o.UseNode)
	}
	singular := parseNoun(t.width("unit "+divisor, width)).one
	divisor = cmp.Or(t.width("divisor "+divisor, width), strings.TrimSpace(strings.TrimPrefix(singular, "#")))
	s.name = parseNoun(t.width("unit "+dividend, width)).placedIn(strings.Replace(per, "B", divisor, 1), "A")
	return s, nil
}

// placedIn puts each form in place of a mark in the pattern.
func (n noun) placedIn(pattern, mark string) noun {
	return noun{strings.Replace(pattern, mark, n.one, 1), strings.Replace(pattern, mark, n.other, 1)}
}

// currencyDigits gives the usual count of decimals in a currency's amounts.
func currencyDigits(currency string) (int, error) {
	t, err := loadTable("common")
	if err != nil {
		return 0, err
	}
	for _, digits := range []int{0, 3, 4} {
		if strings.Contains(t.get("digits "+strconv.Itoa(digits)), currency) {
			return digits, nil
		}
	}
	return 2, nil
}
