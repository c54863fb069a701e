package template

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const maxDatePattern = 1 << 10 // bytes

// A datePiece is a token of dateTokens, or else literal text.
type datePiece struct{ token, text string }

// A datePattern is what the date filter's argument means, in whichever spelling it was written.
type datePattern []datePiece

func parseDatePattern(source string) (datePattern, error) {
	if len(source) > maxDatePattern {
		return nil, fmt.Errorf("the pattern is longer than %d bytes", maxDatePattern)
	}
	if token, ok := namedDatePattern(source); ok {
		return datePattern{{token: token}}, nil
	}
	if isStrftime(source) {
		return parseStrftime(source)
	}
	var p datePattern
	if err := p.addQuoted(source); err != nil {
		return nil, err
	}
	p.settle()
	if source != "" && !slices.ContainsFunc(p, func(piece datePiece) bool { return piece.token != "" }) {
		return nil, fmt.Errorf("the pattern %.40q has no tokens; write one such as YYYY-MM-DD HH:mm, or a name: %s", source, dateNames)
	}
	return p, nil
}

const dateNames = "ISO, date, time, unix or rfc2822"

func namedDatePattern(source string) (token string, ok bool) {
	switch name := strings.ToLower(source); {
	case source == "X":
		return "unix", true
	case source == "x":
		return "unixms", true
	case name == "iso", name == "date", name == "time", name == "unix", name == "rfc2822":
		return name, true
	}
	return "", false
}

func (p *datePattern) addText(text string) { *p = append(*p, datePiece{text: text}) }

// addQuoted adds a pattern that may have [text] and 'text' in it.
func (p *datePattern) addQuoted(source string) error {
	for {
		at := strings.IndexAny(source, "['")
		if at < 0 {
			return p.addPlain(source)
		}
		if err := p.addPlain(source[:at]); err != nil {
			return err
		}
		mark := source[at : at+1]
		inside, rest, closed := cutQuoted(source[at:])
		switch {
		case !closed: // as in MMM 'YY
			p.addText(mark)
			rest = source[at+1:]
		case inside == "" && mark == "'":
			p.addText(mark)
		case holdsDate(inside): // as in [YYYY-MM-DD], where the marks are meant to show
			p.addText(mark)
			if err := p.addPlain(inside); err != nil {
				return err
			}
			p.addText(strings.Replace(mark, "[", "]", 1))
		default:
			p.addText(inside)
		}
		source = rest
	}
}

// cutQuoted cuts text that starts with [ or '. Between apostrophes, two stand for one.
func cutQuoted(source string) (inside, rest string, closed bool) {
	if source[0] == '[' {
		return strings.Cut(source[1:], "]")
	}
	inside, rest, closed = strings.Cut(source[1:], "'")
	for closed && inside != "" && strings.HasPrefix(rest, "'") {
		var more string
		more, rest, closed = strings.Cut(rest[1:], "'")
		inside += "'" + more
	}
	return inside, rest, closed
}

// holdsDate says whether quoted text has one of the tokens that nobody would quote to print.
func holdsDate(text string) bool {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isASCIILetter(r) }) {
		has := func(token string) bool { return strings.Contains(word, token) }
		if !isProse(word) && slices.ContainsFunc([]string{"YYYY", "yyyy", "MM", "DD", "HH", "mm", "ss", "SSS"}, has) {
			return true
		}
	}
	return false
}

func isASCIILetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

// addPlain adds a pattern that has no quotes. Only ASCII letters can be tokens.
func (p *datePattern) addPlain(source string) error {
	for source != "" {
		rest := strings.TrimLeftFunc(source, isASCIILetter)
		word := source[:len(source)-len(rest)]
		switch {
		case startsWithEscape(source):
			p.addText(source[:3])
			rest = source[3:]
		case word == "":
			p.addText(source[:1])
			rest = source[1:]
		case isProse(word):
			p.addText(word)
		default:
			if err := p.addWord(word, rest); err != nil {
				return err
			}
		}
		source = rest
	}
	return nil
}

// startsWithEscape finds a URL's escape, such as %2F. %DD is a percent sign and a day.
func startsWithEscape(s string) bool {
	return len(s) >= 3 && s[0] == '%' && s[1] != s[2] && strings.Trim(s[1:3], "0123456789ABCDEF") == ""
}

// isProse tells an ordinary word, such as at, UTC or backup, from tokens that are run together, such as hmma or Ymd.
func isProse(word string) bool {
	lower := strings.ToLower(word)
	if len(word) < 2 || word[0] == word[1] || word[1:] != lower[1:] && word != strings.ToUpper(word) {
		return false
	}
	if strings.Contains(lower, "yyyy") || strings.HasPrefix(lower, "hmm") || slices.Contains(wordlikeTokens[:], word) {
		return false
	}
	return strings.ContainsAny(lower, "aeioubcfgjnrv") || strings.Contains(word, "t") || word == "ms"
}

// wordlikeTokens would pass for words. The last four are refused.
var wordlikeTokens = [...]string{"Do", "do", "ha", "hA", "Qo", "qo", "Wo", "wo"}

// addWord adds tokens that are run together, perhaps with words among them, as in logYYYYMMDD. After is the text that follows.
func (p *datePattern) addWord(word, after string) error {
	var loose string // letters since the last token that has more than one
	for word != "" {
		rest := strings.TrimLeft(word, word[:1])
		run := word[:len(word)-len(rest)]
		if run == "mmm" || run == "sss" && !p.endsWith("ss", ".") { // a number and its unit
			run, rest = run[:2], word[2:]
		}
		if len(run) > 1 && isDateToken(run) {
			if err := p.addLoose(loose, run); err != nil {
				return err
			}
			*p, loose = append(*p, datePiece{token: run}), ""
		} else {
			loose += run
		}
		word = rest
	}
	return p.addLoose(loose, after)
}

// addLoose adds letters in which no token is longer than one.
func (p *datePattern) addLoose(letters, after string) error {
	isLabel := len(letters) == 1 && strings.IndexAny(after, "0123456789") == 0 // as in v2 or Q1
	switch {
	case letters == "":
	case letters == "T", isLabel, isProse(letters), p.isUnit(letters):
		p.addText(letters)
	case isDateToken(letters):
		*p = append(*p, datePiece{token: letters})
	case len(letters) == 2 && letters[0] != letters[1] && strings.ContainsAny(letters, "TaA"): // as in dT or ha
		return cmp.Or(p.addLoose(letters[:1], ""), p.addLoose(letters[1:], after))
	default:
		return fmt.Errorf("unknown token %.20q in the pattern; use YYYY, MM, DD, HH, mm, ss, SSS and the like, or a name (%s), "+
			"and write plain text as [%.20[1]s]", letters, dateNames)
	}
	return nil
}

// isUnit says whether a letter only labels the number before it, as the h does in HHhmm.
func (p datePattern) isUnit(letter string) bool {
	for _, token := range [...]string{"YYYY", "MM", "DD", "HH", "mm", "ss"} {
		if letter == strings.ToLower(token[:1]) && (p.endsWith(token, "") || p.endsWith(token, " ")) {
			return true
		}
	}
	return false
}

// endsWith says whether p ends with a token, and then some text, which may be none.
func (p datePattern) endsWith(token, text string) bool {
	end := datePattern{{token: token}}
	if text != "" {
		end.addText(text)
	}
	return len(p) >= len(end) && slices.Equal(p[len(p)-len(end):], end)
}

// settle decides the tokens whose meaning depends on the rest of the pattern.
func (p datePattern) settle() {
	has := func(in datePattern, tokens ...string) bool {
		return slices.ContainsFunc(in, func(piece datePiece) bool { return slices.Contains(tokens, piece.token) })
	}
	isMoment := has(p, "YYYY", "YY", "DD", "D", "Do", "ddd", "dddd")
	for i, piece := range p {
		isMeridiem := piece.token == "a" || piece.token == "A"
		switch {
		case isMeridiem && len(p) > 1 && !has(p, "h", "hh") && !has(p[:i], "H", "HH"): // as in DD/MM a las HH:mm
			p[i] = datePiece{text: piece.token}
		case piece.token == "h" && has(p[:i], "HH"): // as in HH:mm h
			p[i] = datePiece{text: piece.token}
		case piece.token == "a" && isMoment:
			p[i].token = "aaa"
		}
	}
}
