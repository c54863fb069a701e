package datetime

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/guest/builtin"
)

// What is printed is compared with Node in package parity. Here are the things that Node can't show.

func TestWhatIsNotExactIsRefused(t *testing.T) {
	for want, r := range map[string]request{
		`dates in the locale "ko"`:            {Locale: "ko", Fields: "yMd", Zone: "UTC"},
		"just these options: year, day":       {Locale: "de", Fields: "yd", Zone: "UTC"},
		"just these options: hour, second":    {Locale: "en", Fields: "hs", Zone: "UTC"},
		"minute, fractionalSecondDigits":      {Locale: "en", Fields: "hmSSS", Zone: "UTC"},
		"timeStyle in a locale with -u-hc":    {Locale: "en", TimeStyle: "short", TagCycle: "h23", Zone: "UTC"},
		`the time zone Asia/Katmandu in "fr"`: {Locale: "fr", TimeStyle: "full", Zone: "Asia/Kathmandu"},
		`the time zone Europe/Paris in "ja"`:  {Locale: "ja", Fields: "hv", Zone: "Europe/Paris"},
	} {
		c, err := compile(r)
		if err == nil {
			_, err = c.Formatter.format(1.7e12)
		}
		if e, ok := errors.AsType[*builtin.Error](err); !ok || e.Code != "LACKING" || !strings.Contains(e.Message, want) {
			t.Errorf("%+v: got %v, want a refusal with %q", r, err, want)
		}
	}
}

func TestEveryZoneHasRulesAndEnglishNames(t *testing.T) {
	all, english := loadTable("zones"), loadTable("en")
	for name := range all.rows("zones") {
		z, err := findZone(strings.ToUpper(name))
		if err != nil || z.name != name {
			t.Fatalf("%s: got %v, %v", name, z, err)
		}
		for i, m := range z.history {
			if m.family != "-" && english.own("long zone names", m.family) == "" || i > 0 && m.since <= z.history[i-1].since {
				t.Errorf("%s: bad history at %+v", name, m)
			}
		}
	}
}

func TestTablesAreWellFormed(t *testing.T) {
	files, _ := fs.Glob(data, "data/*.txt")
	lengths := map[byte]int{'G': 2, 'a': 2, 'M': 12, 'L': 12, 'E': 7, 'c': 7}
	for _, file := range files {
		table := loadTable(strings.TrimSuffix(strings.TrimPrefix(file, "data/"), ".txt"))
		for key := range table.rows("names") {
			if want, ok := lengths[key[0]]; ok && len(table.names(key)) != want {
				t.Errorf("%s: %s must have %d names", file, key, want)
			}
		}
		for key, value := range table.rows("patterns") {
			if value != "-" && !pattern(value).skeleton().sameFields(parseSkeleton(strings.ReplaceAll(key, "k", "H"))) {
				t.Errorf("%s: %s has other fields than %s", file, value, key)
			}
		}
	}
}

func TestZoneOfVariable(t *testing.T) {
	for tz, want := range map[string]string{
		"": "UTC", "UTC0": "UTC", ":Asia/Tokyo": "Asia/Tokyo", "/usr/share/zoneinfo/posix/US/Pacific": "America/Los_Angeles",
	} {
		if z := zoneOfVariable(tz); z.name != want {
			t.Errorf("TZ=%s: got %v; want %s", tz, z, want)
		}
	}
}

func TestAZoneWithNoNameHasOnlyOffsets(t *testing.T) {
	english, z := loadTable("en"), &zone{rules: time.FixedZone("", 3600)}
	if got, err := english.zoneName(z, time.Now(), "O"); got != "GMT+1" {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := english.zoneName(z, time.Now(), "z"); err == nil {
		t.Errorf("got %q", got)
	}
}

func FuzzFormat(f *testing.F) {
	f.Add("en-AU", "GyMMMEdBhmsSSvvvv", "", "h11", "Australia/Lord_Howe", int64(1.7e12))
	f.Add("zh", "", "full", "h12", "prc", int64(-8.64e15))
	f.Fuzz(func(t *testing.T, locale, fields, style, cycle, zone string, ms int64) {
		c, err := compile(request{Locale: locale, Fields: fields, DateStyle: style, TimeStyle: style, Cycle: cycle, Zone: zone})
		if err != nil {
			return
		}
		parts, err := c.Formatter.parts(ms % 8.64e15)
		if values := strings.Split(parts, "\x00"); err == nil && (len(values) != len(strings.Fields(c.Types)) || slices.Contains(values, "")) {
			t.Fatalf("the parts %q have the types %s", values, c.Types)
		}
	})
}
