package datetime

import (
	"cmp"
	"strings"
	"time"
)

// The places in a row of zone names.
const (
	standardName = iota
	daylightName
	genericName
)

// zoneName gives a name by its field: z is specific (EST), v is generic (ET) and O is an offset (GMT-5). Four letters make it long.
func (t *table) zoneName(z *zone, at time.Time, f field) (string, error) {
	now := z.readingAt(at)
	if f[0] == 'O' || z.goesByOffset {
		return t.offsetName(now.offset, f), nil
	}
	if z.name == "" {
		return "", lacking("the name of this system's time zone, unless TZ or the timeZone option gives it")
	}
	names, err := t.zoneNames(z, at, f)
	if err != nil {
		return "", err
	}
	var name string
	switch {
	case f[0] == 'v':
		name, err = t.genericName(z, at, names)
	case now.daylight:
		name = names[daylightName]
	default:
		name = names[standardName]
	}
	if name == "" && err == nil {
		name = t.offsetName(now.offset, f)
	}
	return name, err
}

// zoneNames gives the names of a zone's family in a field's width, or the zone's own where it has them.
// The short ones are complete. The long ones, but for English, are those of the commonest families.
func (t *table) zoneNames(z *zone, at time.Time, f field) ([3]string, error) {
	section, family := "short zone names", z.family(at)
	if len(f) == 4 {
		section = "long zone names"
	}
	row := t.text(section, family)
	if row == "" && family != "-" && len(f) == 4 {
		return [3]string{}, t.lackingName(z)
	}
	names := splitNames(row)
	for i, own := range splitNames(t.text(section, z.name)) {
		names[i] = cmp.Or(own, names[i])
	}
	return names, nil
}

func (t *table) lackingName(z *zone) error {
	return lacking("this name of the time zone %s in %q (timeZoneName may always be \"short\" or an offset)", z.name, t.name)
}

// splitNames reads "a|b|c", or "Acre {Standard |Summer |}Time". A name that is "-" or left out is empty.
func splitNames(row string) (names [3]string) {
	var before, after string
	if start, rest, ok := strings.Cut(row, "{"); ok {
		before = start
		row, after, _ = strings.Cut(rest, "}")
	}
	for i, name := range strings.SplitN(row, "|", len(names)) {
		if name != "-" {
			names[i] = before + name + after
		}
	}
	return names
}

// genericName gives a name that holds all year, or "" for a zone that is only an offset.
func (t *table) genericName(z *zone, at time.Time, names [3]string) (string, error) {
	standard, generic := names[standardName], names[genericName]
	if z.name == "UTC" {
		return "", nil
	}
	if standard != "" && !strings.EqualFold(standard, generic) && !z.nearDaylight(at) {
		return standard, nil
	}
	if generic != "" && t.keepsFamilyTime(z, at) {
		return generic, nil
	}
	if strings.HasPrefix(z.name, "Etc/") {
		return "", nil
	}
	if t.value("locale", "place") == "" {
		return "", t.lackingName(z)
	}
	city := strings.ReplaceAll(z.name[strings.LastIndexByte(z.name, '/')+1:], "_", " ")
	place, inBrackets, _ := strings.Cut(cmp.Or(t.text("places", z.name), city), "|")
	if generic == "" {
		return fill(t.text("locale", "place"), "place", place), nil
	}
	return fill(fill(t.text("locale", "partial"), "name", generic), "place", cmp.Or(inBrackets, place)), nil
}

// keepsFamilyTime says whether a zone's clocks agree with those of the zone that its family's name refers to.
func (t *table) keepsFamilyTime(z *zone, at time.Time) bool {
	family := z.family(at)
	name := cmp.Or(t.value("references", family), loadTable("zones").own("references", family), z.name)
	reference, err := findZone(name)
	if name == z.name || err != nil {
		return true
	}
	now := z.readingAt(at)
	return reference.readingOnWall(at.Add(time.Duration(now.offset)*time.Second)) == now
}

// offsetName gives GMT+5:30 or GMT-8, and for a long field GMT+05:30 or GMT-08:00.
func (t *table) offsetName(offset int, f field) string {
	sign := "+"
	if offset < 0 {
		sign, offset = t.value("locale", "minus"), -offset
	}
	out := []byte(t.value("locale", "offset") + sign)
	out = appendPadded(out, offset/3600, min(len(f), 2))
	if len(f) == 4 || offset%3600 != 0 {
		out = appendPadded(append(out, ':'), offset/60%60, 2)
	}
	if offset%60 != 0 {
		out = appendPadded(append(out, ':'), offset%60, 2)
	}
	return string(out)
}
