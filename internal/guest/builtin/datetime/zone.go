package datetime

import (
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for Windows, and for a sandbox that has no zone files

	"github.com/hutch-sandbox/hutch/internal/guest/builtin"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// A zone is a time zone: its offsets, and the families of names that it has gone by.
type zone struct {
	name    string // empty if the system doesn't tell
	rules   *time.Location
	history []membership
	// goesByOffset is for a zone that TZ gives without a name. Node calls that GMT+9 or the like.
	goesByOffset bool
}

// A membership lasts until the next one.
type membership struct {
	since  int64  // seconds
	family string // "-" for none
}

// zones holds each zone that was asked for, by its name or alias in lower case.
var zones sync.Map

// findZone takes a name or an alias in any case, and "" for the sandbox's zone.
func findZone(name string) (*zone, error) {
	if name == "" {
		return defaultZone(), nil
	}
	key := lowerASCII(name)
	if found, ok := zones.Load(key); ok {
		return found.(*zone), nil
	}
	z, err := loadZone(name)
	if err == nil {
		zones.Store(key, z)
	}
	return z, err
}

func loadZone(asked string) (*zone, error) {
	if lowerASCII(asked) == "utc" { // the commonest by far is spared the files
		return &zone{name: "UTC", rules: time.UTC}, nil
	}
	all := loadTable("zones")
	name := all.keyOfRowWith("aliases", asked)
	if name == "" {
		name = all.keyOfRowWith("zones", asked)
	}
	if !strings.Contains(name, "/") && name != "UTC" || all.own("zones", name) == "" {
		return nil, builtin.Errorf("RangeError", "Invalid time zone specified: %s", advice.Clip(asked, 100))
	}
	rulesOf := all.keyOfRowWith("shared rules", name)
	if rulesOf == "" {
		rulesOf = name
	}
	rules, err := time.LoadLocation(rulesOf)
	if err != nil {
		return nil, lacking("the rules of the time zone %q", name)
	}
	return &zone{name: name, rules: rules, history: parseHistory(all.own("zones", name))}, nil
}

// keyOfRowWith finds the row that has a zone's name in it, in any case. In [zones] only the keys are such names.
func (t *table) keyOfRowWith(section, name string) string {
	for key, value := range t.rows(section) {
		if sameName(key, name) {
			return key
		}
		if section == "zones" {
			continue
		}
		for word := range strings.SplitSeq(value, " ") {
			if sameName(word, name) {
				return key
			}
		}
	}
	return ""
}

// sameName ignores case in ASCII alone: a letter from beyond it that folds to K or S is longer.
func sameName(known, asked string) bool {
	return len(known) == len(asked) && strings.EqualFold(known, asked)
}

func lowerASCII(s string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, s)
}

// parseHistory reads families, with the time of each change between them.
func parseHistory(text string) []membership {
	words := strings.Fields(text)
	history := []membership{{0, words[0]}}
	for i := 1; i+1 < len(words); i += 2 {
		const layout = "2006-01-02T15:04:05"
		since, _ := time.Parse(layout[:min(len(words[i]), len(layout))], words[i])
		history = append(history, membership{since.Unix(), words[i+1]})
	}
	return history
}

// resolvedName is for resolvedOptions. Etc/GMT0 differs from UTC only in what it is called in words.
func (z *zone) resolvedName() string {
	if z.name == "Etc/GMT0" {
		return "UTC"
	}
	return z.name
}

// family gives "-" if the zone was in none, as all are before 1970 and after 9999.
func (z *zone) family(t time.Time) string {
	family := "-"
	if t.After(time.Date(9999, 12, 31, 23, 58, 59, 999e6, time.UTC)) {
		return family
	}
	for _, m := range z.history {
		if m.since <= t.Unix() {
			family = m.family
		}
	}
	return family
}

// A reading is the state of a zone's clocks.
type reading struct {
	offset   int // seconds
	daylight bool
}

func (z *zone) readingAt(t time.Time) reading {
	t = t.In(z.rules)
	_, offset := t.Zone()
	// The rules of these two may call winter the exception. Their names never do.
	switch {
	case z.name == "Europe/Dublin" && z.family(t) != "-":
		return reading{offset, offset > 0}
	case z.name == "Africa/Windhoek" && t.Year() >= 1994:
		return reading{offset, offset > 3600 && z.family(t) == "West-Africa"}
	}
	return reading{offset, t.IsDST()}
}

// readingOnWall gives the reading when the zone's clocks show what a clock in UTC shows at wall.
// In an hour that comes twice it is the later one, and in one that is skipped it is the one before.
func (z *zone) readingOnWall(wall time.Time) reading {
	const day = 24 * time.Hour
	after := z.readingAt(wall.Add(day))
	if r := z.readingAt(wall.Add(-time.Duration(after.offset) * time.Second)); r.offset == after.offset {
		return r
	}
	return z.readingAt(wall.Add(-day))
}

// nearDaylight says whether daylight time is in force, or is one change of the clocks and under half a year away.
func (z *zone) nearDaylight(t time.Time) bool {
	const halfYear = 184 * 24 * time.Hour
	now := z.readingAt(t)
	if now.daylight {
		return true
	}
	// A period may also end at a new year, or with a new abbreviation.
	for at := t.In(z.rules); ; {
		start := z.lastChange(at)
		if start.IsZero() || t.Sub(start) >= halfYear {
			break
		}
		at = start.Add(-time.Second).In(z.rules)
		if r := z.readingAt(at); r.daylight {
			return true
		} else if r != now {
			break
		}
	}
	for at := t.In(z.rules); ; {
		_, end := at.ZoneBounds()
		if end.IsZero() || end.Sub(t) >= halfYear {
			return false
		}
		if !end.After(at) { // package time ends a leap year a day early
			end = at.Add(24 * time.Hour)
		}
		if r := z.readingAt(end); r != now {
			return r.daylight
		}
		at = end
	}
}

// lastChange counts a change of family too: that is all that marks the end of Namibia's daylight time.
func (z *zone) lastChange(t time.Time) time.Time {
	start, _ := t.ZoneBounds()
	for _, m := range z.history {
		if start.Unix() < m.since && m.since <= t.Unix() {
			start = time.Unix(m.since, 0)
		}
	}
	return start
}
