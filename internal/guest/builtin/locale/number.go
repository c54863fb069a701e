package locale

import (
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// numberOptions are the resolved options of an Intl.NumberFormat.
type numberOptions struct {
	digitOptions
	Locale          string `json:"locale"`
	Data            string `json:"data"`
	UseNode         string `json:"useNode"`
	Style           string `json:"style"`
	Currency        string `json:"currency"`
	CurrencyDisplay string `json:"currencyDisplay"`
	CurrencySign    string `json:"currencySign"`
	Unit            string `json:"unit"`
	UnitDisplay     string `json:"unitDisplay"`
	// UseGrouping is always, auto, min2 or false.
	UseGrouping    string `json:"useGrouping"`
	Notation       string `json:"notation"`
	CompactDisplay string `json:"compactDisplay"`
	SignDisplay    string `json:"signDisplay"`
}

type numberFormat struct {
	numberOptions
	style
	data  *table
	steps []step
	// thousand, unless it is empty, is the compact word for exactly 1000.
	thousand string
	// An integer with at least groupFrom digits has a last group of lastGroup digits, and others of otherGroups.
	groupFrom, lastGroup, otherGroups int
}

func newNumberFormat(o numberOptions) (*numberFormat, error) {
	t, err := loadTable(o.Data)
	if err != nil {
		return nil, err
	}
	f := &numberFormat{numberOptions: o, data: t}
	if f.style, err = newStyle(t, o); err != nil {
		return nil, err
	}
	if o.Notation == "compact" {
		key := "compact " + o.CompactDisplay
		if f.symbol.Type == "currency" && o.CurrencyDisplay != "name" {
			key = "compact short"
		}
		f.steps, f.thousand = parseSteps(t.get(key, "compact short")), t.get(key+" 1000")
	}
	last, others, _ := strings.Cut(f.grouping, " ")
	f.lastGroup, f.otherGroups = integer(last), integer(others)
	switch grouping := o.UseGrouping; {
	case grouping == "always":
		f.groupFrom = f.lastGroup + 1
	case grouping == "min2", grouping == "auto" && o.Notation == "compact":
		f.groupFrom = f.lastGroup + 2
	case grouping == "auto":
		f.groupFrom = f.lastGroup + integer(t.get("first group"))
	default:
		f.groupFrom = math.MaxInt
	}
	return f, nil
}

func (f *numberFormat) format(number float64, exact string) (string, error) {
	all, err := f.parts(number, exact)
	return all.String(), err
}

// parts formats the decimal text exact, or the number if that is empty.
func (f *numberFormat) parts(number float64, exact string) (parts, error) {
	switch {
	case exact != "":
		d, ok := parseDecimal(exact)
		if !ok {
			return nil, lacks("numbers whose exponent is beyond "+strconv.Itoa(maxExponent), f.UseNode)
		}
		return f.finite(d), nil
	case math.IsNaN(number):
		return f.named(f.signed(parts{{"nan", "NaN"}}, f.sign(decimal{})), "other"), nil
	case math.IsInf(number, 0):
		return f.named(f.signed(parts{{"infinity", "∞"}}, f.sign(decimal{negative: number < 0, digits: "1"})), "other"), nil
	}
	return f.finite(fromFloat(number)), nil
}

func (f *numberFormat) finite(d decimal) parts {
	if f.Style == "percent" {
		d = d.shifted(2)
	}
	shown, step := f.scale(d)
	language, sign := languageOf(f.Data), f.sign(shown.decimal)
	out := f.digits(shown)
	category := cardinal(language, figure{shown.shifted(step.exponent), max(shown.decimals-step.exponent, 0)})
	switch {
	case f.Notation == "scientific" || f.Notation == "engineering":
		out = f.signed(f.withExponent(out, step.exponent), sign)
		if step.exponent < 0 || step.exponent > 5 { // the Romance languages call these "many"
			category = "other"
		}
	case step.exponent != 0:
		pattern := step.pattern.in(cardinal(language, shown))
		if f.thousand != "" && step.exponent == 3 && shown.decimal == (decimal{digits: "1", point: 1}) {
			pattern = f.thousand
		}
		out = f.fill(f.compactPattern, out.within(pattern, "compact"), sign)
		if shown.isZero() { // by a large increment; ICU makes "0 thousand" plural everywhere
			category = "other"
		}
	default:
		out = f.signed(out, sign)
	}
	return f.named(out, category)
}

func (f *numberFormat) digits(shown figure) parts {
	whole := shown.between(max(shown.point, f.MinInteger, 1), 0)
	out := make(parts, 0, 12)
	if len(whole) >= f.groupFrom {
		separator := f.data.get("group")
		for len(whole) > f.lastGroup {
			size := (len(whole)-f.lastGroup-1)%f.otherGroups + 1
			out, whole = out.add("integer", whole[:size]).add("group", separator), whole[size:]
		}
	}
	out = out.add("integer", whole)
	if shown.decimals > 0 {
		out = out.add("decimal", f.data.get("decimal")).add("fraction", shown.between(0, -shown.decimals))
	}
	return out
}

func (f *numberFormat) withExponent(out parts, exponent int) parts {
	out = out.add("exponentSeparator", f.data.get("exponent"))
	if exponent < 0 {
		out, exponent = out.add("exponentMinusSign", f.data.get("minus")), -exponent
	}
	return out.add("exponentInteger", strconv.Itoa(exponent))
}

// sign gives the sign that a rounded number shows, whose value may be empty.
func (f *numberFormat) sign(d decimal) part {
	switch display := f.SignDisplay; {
	case display == "never", d.isZero() && (display == "exceptZero" || display == "negative"):
	case d.negative:
		return part{"minusSign", f.data.get("minus")}
	case display == "always" || display == "exceptZero":
		return part{"plusSign", "+"}
	}
	return part{}
}

func (f *numberFormat) signed(number parts, sign part) parts {
	if sign.Type == "minusSign" && f.negativePattern != "" {
		return f.fill(f.negativePattern, number, sign)
	}
	return f.fill(f.pattern, number, sign)
}

// fill puts a number, its sign and the style's symbol in a pattern.
func (f *numberFormat) fill(pattern string, number parts, sign part) parts {
	out := make(parts, 0, len(number)+4)
	for _, mark := range pattern {
		switch mark {
		case '#':
			if len(out) > 0 && needsSpace(out[len(out)-1], number[0]) {
				out = out.add("literal", "\u00a0")
			}
			out = append(out, number...)
		case '-':
			out = out.add(sign.Type, sign.Value)
		case '¤', '%':
			out = out.add(f.symbol.Type, f.symbol.Value)
		default:
			out = out.add("literal", string(mark))
		}
	}
	return out
}

// needsSpace says whether a currency such as CHF would run into the digits after it.
func needsSpace(before, after part) bool {
	last, _ := utf8.DecodeLastRuneInString(before.Value)
	return before.Type == "currency" && after.Type == "integer" && !unicode.IsSymbol(last)
}

// named adds the name of a unit or a currency, if the style has one.
func (f *numberFormat) named(number parts, category string) parts {
	if f.nameType == "" {
		return number
	}
	return number.within(f.name.in(category), f.nameType)
}
