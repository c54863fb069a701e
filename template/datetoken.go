package template

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

func isDateToken(token string) bool { return dateToken(time.Time{}, token) != "" }

// dateToken gives what a token prints for a time in UTC, or "" if there is no such token. Those in capitals are mostly
// Moment's and Day.js's, and their twins are those of date-fns, Luxon and Java. The words are for names and for strftime.
func dateToken(t time.Time, token string) string {
	switch token {
	case "H":
		return strconv.Itoa(t.Hour())
	case "y":
		return strconv.Itoa(t.Year())
	case "Do", "do":
		return ordinal(t.Day())
	case "S", "SS", "SSS", "sss", "SSSSSS", "SSSSSSSSS":
		return fmt.Sprintf("%09d", t.Nanosecond())[:len(token)]
	case "unix":
		return strconv.FormatInt(t.Unix(), 10)
	case "unixms":
		return strconv.FormatInt(t.UnixMilli(), 10)
	case "Z", "X", "XX", "XXX":
		return "Z"
	}
	return t.Format(goLayout(token))
}

// goLayout isn't offered to authors: Go's layouts would read digits in a pattern as fields.
func goLayout(token string) string {
	for _, row := range dateLayouts {
		for spelling := range strings.FieldsSeq(row.tokens) {
			if spelling == token {
				return row.layout
			}
		}
	}
	return ""
}

var dateLayouts = [...]struct{ tokens, layout string }{
	{"YYYY yyyy", "2006"}, {"YY yy", "06"},
	{"MM LL", "01"}, {"M", "1"}, {"MMM LLL", "Jan"}, {"MMMM LLLL", "January"},
	{"DD dd", "02"}, {"D d", "2"}, {"spacedday", "_2"}, {"yearday", "002"},
	{"ddd E EE EEE ccc", "Mon"}, {"dddd EEEE cccc", "Monday"},
	{"HH", "15"}, {"hh", "03"}, {"h", "3"}, {"mm", "04"}, {"m", "4"}, {"ss", "05"}, {"s", "5"},
	{"A a aa", "PM"}, {"aaa", "pm"},
	{"ZZ ZZZ xx", "-0700"}, {"xxx", "-07:00"}, {"z zz zzz", "MST"},
	{"iso", "2006-01-02T15:04:05.000Z"}, {"date", time.DateOnly}, {"time", time.TimeOnly}, {"rfc2822", time.RFC1123Z},
	{"usdate", "01/02/06"}, {"minutes", "15:04"},
}

func ordinal(day int) string {
	suffix := "th"
	if last := day % 10; day/10 != 1 && 1 <= last && last <= 3 {
		suffix = [...]string{"st", "nd", "rd"}[last-1]
	}
	return strconv.Itoa(day) + suffix
}

// strftimeTokens holds each directive, without its %, and the token that it means.
const strftimeTokens = " Y=YYYY y=YY m=MM -m=M b=MMM h=MMM B=MMMM d=DD -d=D e=spacedday j=yearday a=ddd A=dddd H=HH -H=H I=hh -I=h" +
	" M=mm -M=m S=ss -S=s L=SSS f=SSSSSS p=A P=aaa z=ZZ :z=xxx Z=z s=unix F=date T=time R=minutes D=usdate "

// isStrftime says whether a % is followed by a single letter. Before a doubled one, as in %YYYY, it is text.
func isStrftime(source string) bool {
	for _, after := range strings.Split(source, "%")[1:] {
		after = strings.TrimPrefix(after, "-")
		if after != "" && isASCIILetter(rune(after[0])) && !strings.HasPrefix(after[1:], after[:1]) {
			return !holdsDate(strings.ReplaceAll(source, "%"+after[:1], " ")) // %C3%A9 may be an escape in a URL
		}
	}
	return false
}

func parseStrftime(source string) (datePattern, error) {
	var p datePattern
	for {
		text, rest, found := strings.Cut(source, "%")
		p.addText(text)
		if !found {
			return p, nil
		}
		length := 1
		if strings.IndexAny(rest, "-:") == 0 {
			length = 2
		}
		directive := rest[:min(length, len(rest))]
		source = rest[len(directive):]
		if directive == "%" {
			p.addText("%")
			continue
		}
		_, row, known := strings.Cut(strftimeTokens, " "+directive+"=")
		if !known {
			return nil, fmt.Errorf("unknown token %q in the pattern; use %%Y, %%m, %%d, %%H, %%M, %%S and the like, and %%%% for a %%",
				"%"+directive)
		}
		token, _, _ := strings.Cut(row, " ")
		p = append(p, datePiece{token: token})
	}
}
