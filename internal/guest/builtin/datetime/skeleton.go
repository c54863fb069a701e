package datetime

import "strings"

// A field is one letter, repeated to give a width: M is 4, MM is 04, MMM is Apr, MMMM is April and MMMMM is A.
type field string

// A slot is what a field tells, whatever its letter.
type slot int

const (
	era slot = iota
	year
	month
	weekday
	day
	dayPeriod
	hour
	minute
	second
	fraction
	zoneName
	slots
)

// slotLetters holds the letters of each slot.
var slotLetters = [slots]string{"G", "y", "ML", "Ec", "d", "aB", "hHk", "m", "s", "S", "zOv"}

// partTypes holds each slot's type in formatToParts.
var partTypes = [slots]string{
	"era", "year", "month", "weekday", "day", "dayPeriod", "hour", "minute", "second", "fractionalSecond", "timeZoneName",
}

// slot gives slots for a letter that is unknown.
func (f field) slot() slot {
	s := era
	for s < slots && !strings.Contains(slotLetters[s], string(f[:1])) {
		s++
	}
	return s
}

// isName tells a month's name from its number.
func (f field) isName() bool { return len(f) >= 3 }

// size orders the widths, so that a narrow name is nearer to a short one than to a long one.
func (f field) size() int {
	if len(f) == 5 {
		return 2
	}
	return len(f)
}

// A skeleton is the fields that are wanted, with no order or punctuation. A slot that isn't wanted is empty.
type skeleton [slots]field

// parseSkeleton reads text such as yMMMd. It skips what isn't a field.
func parseSkeleton(text string) (s skeleton) {
	for text != "" {
		rest := strings.TrimLeft(text[1:], text[:1])
		if f := field(text[:len(text)-len(rest)]); f.slot() < slots {
			s[f.slot()] = f[:min(len(f), 5)]
		}
		text = rest
	}
	return s
}

// between gives the part of s from one slot to another, inclusive.
func (s skeleton) between(first, last slot) (part skeleton) {
	copy(part[first:], s[first:last+1])
	return part
}

// inCycle gives the hour the letter of its cycle. A clock of 24 hours has no use for the time of day in words.
func (s skeleton) inCycle(cycle string) skeleton {
	letter := "h"
	switch cycle {
	case "h23":
		letter = "H"
	case "h24":
		letter = "k"
	}
	if s[hour] != "" && letter != "h" {
		s[dayPeriod] = ""
	}
	s[hour] = field(strings.Repeat(letter, len(s[hour])))
	return s
}

func (s skeleton) isEmpty() bool { return s == skeleton{} }

// sameFields says whether two skeletons differ only in widths, and in the kind of a zone's name.
func (s skeleton) sameFields(other skeleton) bool {
	for i := range s {
		if (s[i] == "") != (other[i] == "") {
			return false
		}
	}
	return s[hour] == "" || s[hour][0] == other[hour][0]
}

// distance says how unlike two skeletons with the same fields are.
func (s skeleton) distance(other skeleton) (total int) {
	for i, f := range s {
		if f == "" {
			continue
		}
		total += max(f.size()-other[i].size(), other[i].size()-f.size())
		if f[0] != other[i][0] {
			total += 10
		}
	}
	if s[month].isName() != other[month].isName() {
		total += 100
	}
	return total
}

// String names the options, for an error.
func (s skeleton) String() string {
	var names []string
	for i, f := range s {
		if f != "" {
			names = append(names, strings.Replace(partTypes[i], "fractionalSecond", "fractionalSecondDigits", 1))
		}
	}
	return strings.Join(names, ", ")
}
