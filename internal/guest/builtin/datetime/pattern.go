package datetime

import (
	"math"
	"strings"
)

// A pattern is text with fields in braces, such as "{MMM} {d}, {y}". The empty pattern means that the locale has none to give.
type pattern string

// pieces gives literal text at the even places, and fields at the odd ones.
func (p pattern) pieces() []string {
	return strings.Split(strings.ReplaceAll(string(p), "}", "{"), "{")
}

// skeleton gives what would have to be asked for to get p's fields.
func (p pattern) skeleton() (s skeleton) {
	for i, piece := range p.pieces() {
		if f := field(piece); i%2 == 1 && f != "a" {
			s[f.slot()] = f
		}
	}
	return s
}

// resized changes a pattern that was written for one skeleton to suit another with the same fields.
// A width that both agree on is left as the locale chose it, and so are minutes and seconds.
func (p pattern) resized(written, wanted skeleton) pattern {
	pieces := p.pieces()
	for i := 1; i < len(pieces); i += 2 {
		f := field(pieces[i])
		switch s := f.slot(); {
		case s == zoneName:
			f = wanted[s]
		case wanted[s] == written[s], s == minute, s == second:
		case s == month && f.isName() != written[s].isName(): // as in 4月, where the pattern makes a name of a number
		default:
			f = field(strings.Repeat(string(f[:1]), len(wanted[s])))
		}
		pieces[i] = "{" + string(f) + "}"
	}
	return pattern(strings.Join(pieces, ""))
}

// listed gives the nearest of the locale's rows that have just the wanted fields, resized. Rows for H serve for k unless it has its own.
func (t *table) listed(wanted skeleton) pattern {
	if p := t.nearest(wanted); p != "" || !strings.HasPrefix(string(wanted[hour]), "k") {
		return p
	}
	return t.nearest(wanted.inCycle("h23"))
}

// nearest takes the first of rows that are equally near.
func (t *table) nearest(wanted skeleton) pattern {
	var best string
	var written skeleton
	for least := math.MaxInt; t != nil && best == ""; t = t.parent {
		for key, value := range t.rows("patterns") {
			if s := parseSkeleton(key); s.sameFields(wanted) && s.distance(wanted) < least {
				best, written, least = value, s, s.distance(wanted)
			}
		}
	}
	if best == "-" {
		return ""
	}
	return pattern(withSpaces(best)).resized(written, wanted)
}

// patternFor gives the pattern for any fields. Unless a row has them all, the date and the time are found apart and joined.
func (t *table) patternFor(wanted skeleton) pattern {
	date, clock := wanted.between(era, day), wanted.between(dayPeriod, zoneName)
	if date.isEmpty() {
		return t.timePattern(clock)
	}
	if whole := t.listed(wanted); whole != "" || clock.isEmpty() {
		return whole
	}
	join := "join-short"
	switch {
	case len(date[month]) == 4 && date[weekday] != "":
		join = "join-full"
	case len(date[month]) == 4:
		join = "join-long"
	case len(date[month]) == 3:
		join = "join-medium"
	}
	return t.joined(join, t.listed(date), t.timePattern(clock))
}

func (t *table) joined(style string, date, clock pattern) pattern {
	if date == "" || clock == "" {
		return ""
	}
	return pattern(fill(fill(t.text("styles", style), "date", string(date)), "time", string(clock)))
}

func (t *table) timePattern(wanted skeleton) pattern {
	digits, zone := wanted[fraction], wanted[zoneName]
	if wanted.between(dayPeriod, second).isEmpty() && (digits == "" || zone == "") {
		return pattern("{" + digits + zone + "}")
	}
	// Node has no sensible text for a fraction with no second, or for one tenth after a padded second alone.
	if digits != "" && wanted[second] == "" || digits == "S" && wanted[second] == "ss" && wanted[minute] == "" {
		return ""
	}
	wanted[fraction] = ""
	p := t.listed(wanted)
	if p == "" && zone != "" && (wanted[hour] != "" || wanted[minute] != "" && wanted[second] != "") {
		if clock := t.listed(wanted.between(dayPeriod, second)); clock != "" {
			p = pattern(fill(fill(t.text("styles", "join-zone"), "time", string(clock)), "zone", "{"+string(zone)+"}"))
		}
	}
	if digits != "" {
		p = pattern(strings.Replace(string(p), "s}", "s}"+t.text("locale", "decimal")+"{"+string(digits)+"}", 1))
	}
	return p
}

// styled gives the pattern of dateStyle and timeStyle, one of which may be empty.
func (t *table) styled(dateStyle, timeStyle string) pattern {
	date, clock := pattern(t.text("styles", "date-"+dateStyle)), pattern(t.text("styles", "time-"+timeStyle))
	if dateStyle == "" || timeStyle == "" {
		return date + clock
	}
	return t.joined("both-"+dateStyle, date, clock)
}
