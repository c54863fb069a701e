package datetime

import (
	"bytes"
	"cmp"
	"math"
	"os"
	"strings"
	"sync"
	"time"
)

const localFile = "/etc/localtime"

var local struct {
	once sync.Once
	zone *zone
}

// defaultZone gives the zone that TZ describes, or else the system's. TZ comes from the host, so no value of it is an error.
func defaultZone() *zone {
	local.once.Do(func() {
		if tz, ok := os.LookupEnv("TZ"); ok {
			local.zone = zoneOfVariable(tz)
		} else {
			local.zone = systemZone()
		}
	})
	return local.zone
}

func zoneOfVariable(tz string) *zone {
	name := strings.TrimPrefix(tz, ":")
	switch name {
	case "", "UTC0":
		return &zone{name: "UTC", rules: time.UTC}
	case localFile:
		z := *systemZone()
		z.goesByOffset = z.name == ""
		return &z
	}
	if z, err := findZone(nameInPath(name)); err == nil {
		return z
	}
	if strings.Contains(name, "/") && !strings.Contains(name, ",") {
		return &zone{rules: time.Local, goesByOffset: true} // package time reads the file, if there is one
	}
	return &zone{rules: posixRules(name), goesByOffset: true}
}

// posixRules reads a rule such as JST-9 or CET-1CEST,M3.5.0,M10.5.0/3, and gives UTC for other text.
// Package time reads one only at the end of a zone file (RFC 8536), so this makes a file that has nothing else.
func posixRules(rule string) *time.Location {
	const (
		counts = "\x00\x00\x00\x01" + "\x00\x00\x00\x04" // one kind of time, and four bytes of names
		utc    = "\x00\x00\x00\x00\x00\x00" + "UTC\x00"
	)
	block := "TZif2" + strings.Repeat("\x00", 31) + counts + utc
	rules, err := time.LoadLocationFromTZData("", []byte(block+block+"\n"+rule+"\n"))
	if err != nil {
		return time.UTC
	}
	return rules
}

// nameInPath gives Europe/Paris for /usr/share/zoneinfo/Europe/Paris, and leaves a name as it is.
func nameInPath(path string) string {
	if _, name, ok := strings.Cut(path, "zoneinfo/"); ok && name != "" {
		return strings.TrimPrefix(name, "posix/")
	}
	return path
}

// systemZone has no name if nothing tells one, as on Windows. Its offsets are right all the same.
func systemZone() *zone {
	if target, err := os.Readlink(localFile); err == nil {
		if z, err := findZone(nameInPath(target)); err == nil {
			return z
		}
	}
	name, offset := time.Now().Zone()
	if _, end := time.Now().ZoneBounds(); offset == 0 && end.IsZero() && name != "GMT" {
		return &zone{name: "UTC", rules: time.UTC}
	}
	if z := zoneOfCopy(); z != nil {
		return z
	}
	return &zone{rules: time.Local}
}

// zoneOfCopy finds the zone whose file /etc/localtime is a copy of, as it is when it's mounted into a sandbox.
func zoneOfCopy() *zone {
	rules, err := os.ReadFile(localFile)
	if err != nil {
		return nil
	}
	var names []string
	if stated, err := os.ReadFile("/etc/timezone"); err == nil {
		names = strings.Fields(string(stated))
	}
	for name := range loadTable("zones").rows("zones") {
		names = append(names, name)
	}
	for _, name := range names {
		if file, err := os.ReadFile("/usr/share/zoneinfo/" + name); err == nil && bytes.Equal(file, rules) {
			z, _ := findZone(name)
			return z
		}
	}
	return nil
}

// A period is a span in which the offset holds. All three are in milliseconds.
type period struct {
	Start  int64 `json:"start"`
	End    int64 `json:"end"`
	Offset int64 `json:"offset"`
}

// localPeriod gives the default zone's period that has a time in it. It may be empty, but its offset is right.
func localPeriod(ms int64) period {
	t := time.UnixMilli(ms).In(defaultZone().rules)
	_, offset := t.Zone()
	start, end := t.ZoneBounds()
	const never = 1 << 53
	p := period{Start: -never, End: never, Offset: int64(offset) * 1000}
	if !start.IsZero() {
		p.Start = start.UnixMilli()
	}
	if !end.IsZero() {
		p.End = end.UnixMilli()
	}
	return p
}

// localName gives what Date's toString puts in brackets, or "" if that isn't known. As on Node, it is always one of
// today's two names, and a time outside 1970 to 2038 takes that of the same day in a recent year with the same calendar.
func localName(locale string, ms int64) string {
	t, err := loadLocale(locale)
	z := defaultZone()
	if err != nil || z.name == "" && !z.goesByOffset {
		return ""
	}
	at := time.UnixMilli(ms).UTC()
	if z.goesByOffset {
		return t.offsetName(z.readingAt(at).offset, "zzzz")
	}
	if at.Unix() < 0 || at.Unix() > math.MaxInt32 {
		for year := 2035; ; year-- {
			if like := at.AddDate(year-at.Year(), 0, 0); like.Weekday() == at.Weekday() && like.YearDay() == at.YearDay() {
				at = like
				break
			}
		}
	}
	then, today := z.readingAt(at), time.Now()
	names, err := t.zoneNames(z, today, "zzzz")
	switch now := z.readingAt(today); {
	case err != nil:
		return ""
	case then.daylight:
		return cmp.Or(names[daylightName], t.offsetName(then.offset, "zzzz"))
	case now.daylight:
		return cmp.Or(names[standardName], t.offsetName(then.offset, "zzzz"))
	default:
		return cmp.Or(names[standardName], t.offsetName(now.offset, "zzzz"))
	}
}
