package datetime

import (
	"strconv"
	"time"
)

// The Indian national calendar is here in one format, the default of en-US, since the polyfill of Temporal prints a date
// in it as it loads.
const (
	indianPattern = "{M}/{d}/{y} {G}"
	indianEra     = "Śaka"
)

// indianDate gives the year, the month and the day. The year begins on the 81st day of the Gregorian one.
// Its first month has 30 days, or 31 if that is a leap year; five of 31 follow, and six of 30.
func indianDate(t time.Time) (year, month, day int) {
	began := t.Year()
	daysIn := func(year int) int { return time.Date(year, time.December, 31, 0, 0, 0, 0, time.UTC).YearDay() }
	day = t.YearDay() - 80
	if day < 1 {
		began--
		day += daysIn(began)
	}
	for month = 1; ; month++ {
		length := 30
		if month == 1 && daysIn(began) == 366 || 2 <= month && month <= 6 {
			length = 31
		}
		if day <= length {
			return began - 78, month, day
		}
		day -= length
	}
}

// indianValue gives a field of indianPattern.
func indianValue(s slot, t time.Time) string {
	y, m, d := indianDate(t)
	if s == era {
		return indianEra
	}
	return strconv.Itoa([...]int{year: y, month: m, day: d}[s])
}
