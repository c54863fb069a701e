package units

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"
)

// ParseDuration reads a span of time such as 90s, 1h30m, "2 minutes" or 1d. A bare number is seconds.
func ParseDuration(s string) (time.Duration, error) {
	n, err := parse(s, "duration", "90s, 2m or 1h30m", readDuration)
	return time.Duration(n), err
}

func readDuration(s string) (int64, error) {
	if strings.Contains(s, ":") {
		return 0, errors.New("a colon could follow hours or minutes")
	}
	var total int64
	previous := time.Duration(math.MaxInt64)
	for first := true; s != ""; first = false {
		d, rest, err := cutDecimal(s)
		if errors.Is(err, errNumber) && !first {
			return 0, fmt.Errorf("%.20q is left over", s)
		} else if err != nil {
			return 0, err
		}
		s = strings.TrimLeftFunc(rest, unicode.IsLetter)
		name := rest[:len(rest)-len(s)]
		s = strings.TrimSpace(s)

		size := durationUnit(strings.ToLower(name))
		switch alone := first && s == ""; {
		case name == "" && alone:
			size = time.Second
		case name == "":
			return 0, errors.New("each of its numbers needs a unit")
		case name == "M" && alone:
			return 0, errors.New("a capital M could mean minutes or months")
		case size == 0:
			return 0, fmt.Errorf("the unit %.20q is unknown", name)
		case size >= previous:
			return 0, errors.New("its units must go from large to small")
		}
		previous = size

		n, err := d.times(int64(size))
		if err != nil || n > math.MaxInt64-total {
			return 0, errTooLarge
		}
		total += n
	}
	return total, nil
}

// durationUnit returns 0 for a name that it does not know.
func durationUnit(name string) time.Duration {
	switch name {
	case "ns", "nanosecond", "nanoseconds":
		return time.Nanosecond
	case "us", "\u00b5s", "\u03bcs", "microsecond", "microseconds":
		return time.Microsecond
	case "ms", "msec", "millisecond", "milliseconds":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	case "w", "week", "weeks":
		return 7 * 24 * time.Hour
	}
	return 0
}

// FormatDuration prints d exactly, in the largest unit up to hours that divides it: 90s, 2m, 1500ms.
func FormatDuration(d time.Duration) string {
	if d == 0 {
		return "0s"
	}
	return format(int64(d), []unit{{"h", 3600e9}, {"m", 60e9}, {"s", 1e9}, {"ms", 1e6}, {"us", 1e3}, {"ns", 1}})
}
