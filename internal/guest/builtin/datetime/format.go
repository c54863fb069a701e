package datetime

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

// A formatter is a pattern, with all that it needs from its locale.
type formatter struct {
	locale   *table
	zone     *zone
	cycle    string
	layout   []part
	isIndian bool
	finest   time.Duration // an hour, a minute or a second: what must be zero for the time to be noon
}

// A part is a field, or else literal text.
type part struct {
	literal string
	field   field
	slot    slot
	names   []string // for a field that isn't a number
}

func newFormatter(locale *table, zone *zone, cycle string, p pattern) *formatter {
	f := &formatter{locale: locale, zone: zone, cycle: cycle, finest: time.Hour}
	for i, piece := range p.pieces() {
		if i%2 == 0 {
			if piece != "" {
				f.layout = append(f.layout, part{literal: piece})
			}
			continue
		}
		slot := field(piece).slot()
		f.layout = append(f.layout, part{field: field(piece), slot: slot, names: locale.names(piece)})
		switch slot {
		case minute:
			f.finest = min(f.finest, time.Minute)
		case second:
			f.finest = time.Second
		}
	}
	return f
}

// names gives nil for a field that has none.
func (t *table) names(letters string) []string {
	var usual string
	switch letters[0] {
	case 'L':
		usual = strings.Repeat("M", len(letters))
	case 'c':
		usual = strings.Repeat("E", len(letters))
	case 'B':
		usual = "BBB"
	}
	list := t.text("names", letters)
	if list == "" && usual != "" {
		list = t.text("names", usual)
	}
	if list == "" {
		return nil
	}
	return strings.Split(list, "|")
}

// format gives the text for a time in milliseconds. Node has a narrow space only in the parts, and a plain one here.
func (f *formatter) format(ms int64) (string, error) {
	text, err := f.join(ms, "")
	return strings.ReplaceAll(text, "\u202f", " "), err
}

// parts gives the value of each part, with NUL between them. One string crosses to JavaScript far faster than a list.
func (f *formatter) parts(ms int64) (string, error) { return f.join(ms, "\x00") }

func (f *formatter) join(ms int64, separator string) (string, error) {
	t := time.UnixMilli(ms).In(f.zone.rules)
	out := make([]byte, 0, 128)
	for i, p := range f.layout {
		if i > 0 {
			out = append(out, separator...)
		}
		switch {
		case p.field == "":
			out = append(out, p.literal...)
		case f.isIndian:
			out = append(out, indianValue(p.slot, t)...)
		case p.slot == zoneName:
			name, err := f.locale.zoneName(f.zone, t, p.field)
			if err != nil {
				return "", err
			}
			out = append(out, name...)
		case p.names != nil:
			out = append(out, f.name(p, t)...)
		default:
			out = appendPadded(out, f.number(p, t), len(p.field))
		}
	}
	return string(out), nil
}

func (f *formatter) name(p part, t time.Time) string {
	switch {
	case p.slot == era:
		return p.names[min(max(t.Year(), 0), 1)]
	case p.slot == month:
		return p.names[t.Month()-1]
	case p.slot == weekday:
		return p.names[t.Weekday()]
	case p.field == "a":
		return p.names[t.Hour()/12]
	}
	var found string
	pastHour := time.Duration(t.Minute())*time.Minute + time.Duration(t.Second())*time.Second
	for _, period := range p.names {
		start, name, _ := strings.Cut(period, " ")
		start, isInstant := strings.CutSuffix(start, ":00")
		from, _ := strconv.Atoi(start)
		if isInstant && from == t.Hour() && pastHour < f.finest {
			return name
		}
		if !isInstant && from <= t.Hour() {
			found = name
		}
	}
	return found
}

func (f *formatter) number(p part, t time.Time) int {
	switch p.slot {
	case year:
		ofEra := max(t.Year(), 1-t.Year())
		if p.field == "yy" {
			return ofEra % 100
		}
		return ofEra
	case month:
		return int(t.Month())
	case day:
		return t.Day()
	case hour:
		return hourIn(f.cycle, t.Hour())
	case minute:
		return t.Minute()
	case second:
		return t.Second()
	}
	digits := t.Nanosecond()
	for range 9 - len(p.field) {
		digits /= 10
	}
	return digits
}

func hourIn(cycle string, ofDay int) int {
	switch cycle {
	case "h11":
		return ofDay % 12
	case "h12":
		return cmp.Or(ofDay%12, 12)
	case "h24":
		return cmp.Or(ofDay, 24)
	}
	return ofDay
}

func appendPadded(out []byte, n, width int) []byte {
	for limit := 10; width > 1; limit, width = limit*10, width-1 {
		if n < limit {
			out = append(out, '0')
		}
	}
	return strconv.AppendInt(out, int64(n), 10)
}
