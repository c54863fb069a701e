package template

import (
	"strings"
	"testing"
)

func renderDate(pattern string) (string, error) {
	return Render("{{ when | date(pattern) }}", map[string]any{"when": "2031-09-02T15:07:09.012345Z", "pattern": pattern}, Options{})
}

var datePatterns = [][2]string{
	{"ISO", "2031-09-02T15:07:09.012Z"},
	{"iso", "2031-09-02T15:07:09.012Z"},
	{"date", "2031-09-02"},
	{"time", "15:07:09"},
	{"unix", "1946128029"},
	{"X", "1946128029"},
	{"x", "1946128029012"},
	{"rfc2822", "Tue, 02 Sep 2031 15:07:09 +0000"},

	{"dddd, MMMM Do YYYY, h:mm:ss a", "Tuesday, September 2nd 2031, 3:07:09 pm"},
	{"ddd, hA", "Tue, 3PM"},
	{"M/D/YY H:m:s ZZ", "9/2/31 15:7:9 +0000"},
	{"YYYY-MM-DD[T]HH:mm [Summary of a day]", "2031-09-02T15:07 Summary of a day"},
	{"MMM 'YY", "Sep '31"},
	{"YYYY-MM-DDTHH:mm:ss.sssZ", "2031-09-02T15:07:09.012Z"},

	{"yyyy-MM-dd", "2031-09-02"},
	{"yyyyMMddHHmmss", "20310902150709"},
	{"yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX", "2031-09-02T15:07:09.012345Z"},
	{"yyyy-M-dTHH:mmxxx", "2031-9-2T15:07+00:00"},
	{"EEEE, LLLL do, y 'at' hh:mm a zzz", "Tuesday, September 2nd, 2031 at 03:07 PM UTC"},
	{"EEE dMMM h 'o''clock' aaa ''yy", "Tue 2Sep 3 o'clock pm '31"},
	{"hmma ha h:mma", "307PM 3PM 3:07PM"},

	{"%Y-%m-%dT%H:%M:%S.%f%z", "2031-09-02T15:07:09.012345+0000"},
	{"%a %b %e %-I%P, day %j, 100%% %Z", "Tue Sep  2 3pm, day 245, 100% UTC"},
	{"%F %T %D %R %s", "2031-09-02 15:07:09 09/02/31 15:07 1946128029"},
}

// These gave the same when YYYY, MM, MMM, MMMM, DD, HH, mm, ss and SSS were the only tokens, and all else was text.
var unquotedDatePatterns = [][2]string{
	{"", ""},
	{"YYYYMMDDTHHmmssZ", "20310902T150709Z"},
	{"DD MMMM YYYY at HH:mm UTC", "02 September 2031 at 15:07 UTC"},
	{"added on day DD by me (GMT)", "added on day 02 by me (GMT)"},
	{"s3/backup-YYYY-MM-DD_Q3.tar.gz", "s3/backup-2031-09-02_Q3.tar.gz"},
	{"logYYYYMMDDv2.txt", "log20310902v2.txt"},
	{"year=YYYY/month=MM/day=DD", "year=2031/month=09/day=02"},
	{"[YYYY-MM-DD HH:mm] 'YYYY'", "[2031-09-02 15:07] '2031'"},
	{"HHhmm, HH h mm, HHh mmm sss SSSms", "15h07, 15 h 07, 15h 07m 09s 012ms"},
	{"DD/MM a las HH:mmUTC", "02/09 a las 15:07UTC"},
	{"HH:mm h", "15:07 h"},
	{"YYYY年MM月DD日", "2031年09月02日"},
	{"DD%20MM%2FYYYY 5%", "02%2009%2F2031 5%"},
	{"DD %C3%A0 HH%3Amm", "02 %C3%A0 15%3A07"},
}

func TestDatePatterns(t *testing.T) {
	for _, tc := range append(datePatterns, unquotedDatePatterns...) {
		if got, err := renderDate(tc[0]); got != tc[1] || err != nil {
			t.Errorf("%s\n got %q, %v\nwant %q", tc[0], got, err, tc[1])
		}
	}
}

func TestBadDatePatterns(t *testing.T) {
	for pattern, want := range map[string]string{
		"YYYY-Q":                  `unknown token "Q" in the pattern; use YYYY`,
		"yyyy-ww":                 "write plain text as [ww]",
		"YYY":                     `"YYY"`,
		"YYYY-DDD":                `"DDD"`,
		"Y-m-d H:i:s":             `"Y"`,
		"Ymd":                     `"Ymd"`,
		"hh:mm tt":                `"tt"`,
		"Qo YYYY":                 `"Qo"`,
		"LT":                      `"L"`,
		"PPpp":                    `"PPpp"`,
		"%Y-%U":                   `unknown token "%U"`,
		"%Y%":                     `unknown token "%"`,
		"2006-01-02":              "has no tokens",
		"relative":                "ISO, date, time, unix or rfc2822",
		strings.Repeat("M ", 513): "longer than 1024 bytes",
	} {
		_, err := renderDate(pattern)
		wantError(t, err, want)
	}
	_, err := Render(`{{ true ? 1 : gone | date("YYYY-Q") }}`, nil, Options{})
	wantError(t, err, `column 27: date: unknown token "Q"`)
}

func TestOrdinal(t *testing.T) {
	for day, want := range map[int]string{1: "1st", 3: "3rd", 4: "4th", 11: "11th", 13: "13th", 20: "20th", 22: "22nd", 31: "31st"} {
		if got := ordinal(day); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzDatePattern(f *testing.F) {
	for _, tc := range append(datePatterns, unquotedDatePatterns...) {
		f.Add(tc[0])
	}
	f.Fuzz(func(t *testing.T, source string) {
		pattern, _ := parseDatePattern(source)
		for _, piece := range pattern {
			if piece.token != "" && !isDateToken(piece.token) {
				t.Fatalf("the token %q prints nothing", piece.token)
			}
		}
	})
}
