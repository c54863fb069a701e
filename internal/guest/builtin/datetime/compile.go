package datetime

import (
	"cmp"
	"slices"
	"strings"
)

// A request is the options of an Intl.DateTimeFormat. It has either fields or styles.
type request struct {
	Locale    string `json:"locale"`
	Calendar  string `json:"calendar"` // gregory or indian
	Fields    string `json:"fields"`   // a skeleton, with h for the hour in any cycle
	DateStyle string `json:"dateStyle"`
	TimeStyle string `json:"timeStyle"`
	TagCycle  string `json:"tagCycle"` // from -u-hc: h11, h12, h23, h24 or empty
	Cycle     string `json:"cycle"`    // from hourCycle
	Clock     int    `json:"clock"`    // 12 or 24 if hour12 was given
	Zone      string `json:"zone"`     // empty for the sandbox's
}

// compiled is a formatter, and what resolvedOptions and formatToParts need to know of it.
type compiled struct {
	Formatter *formatter `json:"formatter"`
	Zone      string     `json:"zone,omitempty"`
	Cycle     string     `json:"cycle,omitempty"` // if there is an hour
	Fields    string     `json:"fields"`          // those of the pattern, with spaces between them
	Types     string     `json:"types"`           // of the parts, likewise
}

func compile(r request) (compiled, error) {
	locale, err := loadLocale(r.Locale)
	if err != nil {
		return compiled{}, err
	}
	zone, err := findZone(r.Zone)
	if err != nil {
		return compiled{}, err
	}
	cycle := r.hourCycle(locale)
	p, err := r.pattern(locale, cycle)
	if err != nil {
		return compiled{}, err
	}
	f := newFormatter(locale, zone, cycle, p)
	f.isIndian = r.Calendar == "indian"
	c := compiled{Formatter: f, Zone: zone.resolvedName()}
	var fields, types []string
	var words string
	for _, part := range f.layout {
		if part.field == "" {
			types, words = append(types, "literal"), words+part.literal
			continue
		}
		fields, types = append(fields, string(part.field)), append(types, partTypes[part.slot])
		if part.slot == hour {
			c.Cycle = cycle
		}
	}
	c.Fields, c.Types = strings.Join(withLettersOf(words, fields, cycle), " "), strings.Join(types, " ")
	return c, nil
}

// withLettersOf follows Node's resolvedOptions, which takes letters in a pattern's words for fields: "marzo de 2003" has a day.
func withLettersOf(words string, fields []string, cycle string) []string {
	if (cycle == "h11" || cycle == "h24") && strings.Contains(words, "h") {
		fields = slices.DeleteFunc(fields, func(f string) bool { return f == "HH" || f == "hh" })
	}
	for _, letter := range strings.Split("dhkms", "") {
		sameSlot := func(f string) bool { return field(f).slot() == field(letter).slot() }
		if strings.Contains(words, letter) && !slices.ContainsFunc(fields, sameSlot) {
			fields = append(fields, strings.Replace(letter, "k", "h", 1))
		}
	}
	return fields
}

func loadLocale(name string) (*table, error) {
	if t := loadTable(name); t != nil && t.value("locale", "cycle") != "" {
		return t, nil
	}
	return nil, lacking("dates in the locale %q", name)
}

// hourCycle keeps, under hour12, whether hours count from 0 or from 1. So en-US has 24:30 after midnight, as on Node 20.
func (r request) hourCycle(locale *table) string {
	if r.Clock == 0 && r.Cycle != "" {
		return r.Cycle
	}
	cycle := cmp.Or(r.TagCycle, locale.value("locale", "cycle"))
	switch fromZero := cycle == "h11" || cycle == "h23"; {
	case r.Clock == 12 && fromZero:
		return "h11"
	case r.Clock == 12:
		return "h12"
	case r.Clock == 24 && fromZero:
		return "h23"
	case r.Clock == 24:
		return "h24"
	}
	return cycle
}

func (r request) pattern(locale *table, cycle string) (pattern, error) {
	if r.Calendar == "indian" {
		if locale.name != "en" || r.Fields != "yMd" {
			return "", lacking(`the calendar "indian"`)
		}
		return indianPattern, nil
	}
	if r.TimeStyle != "" && r.TagCycle != "" {
		return "", lacking("timeStyle in a locale with -u-hc (the option hourCycle works)")
	}
	wanted := parseSkeleton(r.Fields)
	if r.DateStyle != "" || r.TimeStyle != "" {
		p := locale.styled(r.DateStyle, r.TimeStyle)
		if p != "" && (r.TimeStyle == "" || cycle == locale.value("locale", "cycle")) {
			return p, nil
		}
		wanted = p.skeleton() // the style was written for another cycle, and only its fields are kept
	}
	if p := locale.patternFor(wanted.inCycle(cycle)); p != "" && !wanted.isEmpty() {
		return p, nil
	}
	return "", lacking("a date format in %q with just these options: %s", locale.name, wanted)
}
