package toolschema

import (
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// maxPatternSize bounds the instructions that the patterns of another's schema compile to, in all.
const maxPatternSize = 200_000

// A pattern is a regular expression. That of another's schema was written for ECMAScript, with or without
// the u flag, or for Python, or for Rust, which pydantic uses. It is enforced only if its syntax is common to
// those and RE2, and only on a text in which they would all see the same characters.
type pattern struct {
	source string
	re     *regexp.Regexp // nil if it is not understood
	size   int
	uses   features
}

// features are the parts of a pattern's syntax whose meaning depends on the engine, for some characters.
type features struct {
	space, word, digit bool // \s, \w and \b, \d, and their opposites
	dot, end           bool // . and $
	wide               bool // something that may match half of a surrogate pair
}

func (c *compiler) patternRule(operand any) (rule, error) {
	source, ok := operand.(string)
	if !ok {
		return nil, errMalformed
	}
	p, err := c.pattern(source)
	return func(v visit) verdict {
		text, applies := v.value.(string)
		if !applies {
			return pass
		}
		if result := p.match(v.check, text); result != fail {
			return result
		}
		return v.refuse("pattern: %v does not match regular expression %v", shown{text}, shown{source})
	}, err
}

func (c *compiler) pattern(source string) (*pattern, error) {
	if p := c.patterns[source]; p != nil {
		return p, nil
	}
	p := &pattern{source: source}
	if c.lenient {
		c.compileCommon(p)
	} else if err := c.compileOwn(p); err != nil {
		return nil, err
	}
	c.patterns[source] = p
	return p, nil
}

func (c *compiler) compileOwn(p *pattern) error {
	tree, err := syntax.Parse(p.source, syntax.Perl)
	if err != nil {
		return err
	}
	c.patternSize += instructions(tree)
	p.re, err = regexp.Compile(p.source)
	return err
}

func (c *compiler) compileCommon(p *pattern) {
	s := patternScanner{rest: p.source}
	if !s.scan() {
		return
	}
	tree, err := syntax.Parse(s.out.String(), syntax.Perl)
	if err != nil {
		return
	}
	if size := instructions(tree); c.patternSize+size <= maxPatternSize {
		c.patternSize += size
		p.size, p.uses = size, s.uses
		p.re, _ = regexp.Compile(s.out.String()) // it has been parsed
	}
}

// instructions estimates the size of a pattern once its repetitions are written out.
func instructions(re *syntax.Regexp) int {
	size := 1 + len(re.Rune)
	for _, sub := range re.Sub {
		size += instructions(sub)
	}
	return size * max(1, re.Min, re.Max)
}

func (p *pattern) match(c *check, text string) verdict {
	const setup = 64
	if p.re == nil || !c.afford(setup+len(text)*(1+p.size/2)) || p.uses.divide(text) {
		return unsure
	}
	return holds(p.re.MatchString(text))
}

// divide reports whether engines may disagree on text, in a pattern with these features.
func (f features) divide(text string) bool {
	if f.end && strings.HasSuffix(text, "\n") { // Python's $ matches before it
		return true
	}
	return strings.ContainsFunc(text, func(r rune) bool {
		if r < utf8.RuneSelf {
			return f.dot && r == '\r' || f.space && (r == '\v' || r >= '\x1c' && r <= '\x1f')
		}
		// What is not printable includes every other space and line break, and what our tables are too old for.
		odd := !unicode.IsPrint(r)
		return f.word || f.digit && (odd || unicode.IsDigit(r)) || (f.space || f.dot) && odd ||
			f.wide && (utf16.RuneLen(r) == 2 || r == utf8.RuneError)
	})
}

// A patternScanner copies a pattern for RE2, as long as it keeps to the common syntax. It leaves it to
// package syntax to find what is malformed.
type patternScanner struct {
	rest    string
	out     strings.Builder
	uses    features
	inClass bool
}

func (s *patternScanner) at(prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(s.rest, prefix) {
			return true
		}
	}
	return false
}

func (s *patternScanner) copy(n int) {
	s.out.WriteString(s.rest[:n])
	s.rest = s.rest[n:]
}

func (s *patternScanner) scan() bool {
	for ok := true; s.rest != ""; {
		switch {
		case s.at(`\`):
			ok = s.escape()
		case s.inClass:
			s.inClass = !s.at("]")
			ok = !s.at("[", "&&", "--", "~~", "||") && s.literal() // POSIX classes, and Rust's operations on sets
		case s.at("[]", "[^]"): // complete in ECMAScript, and a class with a bracket elsewhere
			ok = false
		case s.at("["):
			s.inClass, s.uses.wide = true, s.uses.wide || s.at("[^")
			s.copy(1)
		case s.at("(?"): // RE2 refuses lookbehind, which also begins with (?<
			ok = s.at("(?:", "(?<", "(?P<")
			s.copy(2)
		case s.at("{"):
			ok = s.repetition()
		case s.at("."):
			s.uses.dot, s.uses.wide = true, true
			s.copy(1)
		default:
			s.uses.end = s.uses.end || s.at("$")
			ok = s.literal()
		}
		if !ok {
			return false
		}
	}
	return true
}

func (s *patternScanner) literal() bool {
	r, size := utf8.DecodeRuneInString(s.rest)
	s.copy(size)
	return s.character(r)
}

// character reports whether r is one character in every engine.
func (s *patternScanner) character(r rune) bool {
	const firstSurrogate = 0xD800
	s.uses.wide = s.uses.wide || r > firstSurrogate // it may end a range that spans them
	return utf16.RuneLen(r) == 1 && r != utf8.RuneError
}

// repetition takes {n}, {n,} or {n,m}. Any other brace is itself in RE2, but Python repeats by {,m}.
func (s *patternScanner) repetition() bool {
	counts, _, closed := strings.Cut(s.rest[1:], "}")
	least, most, _ := strings.Cut(counts, ",")
	isCount := func(text string) bool {
		n, err := strconv.ParseUint(text, 10, 16)
		return err == nil && strconv.FormatUint(n, 10) == text
	}
	s.copy(1)
	return closed && isCount(least) && (most == "" || isCount(most))
}

func (s *patternScanner) escape() bool {
	if len(s.rest) < 2 {
		return false
	}
	switch letter := rune(s.rest[1]); letter {
	case 'x':
		return s.hex(2)
	case 'u':
		return s.hex(4)
	case 's', 'S', 'w', 'W', 'd', 'D', 'b':
		kind := unicode.ToLower(letter)
		s.uses.space = s.uses.space || kind == 's'
		s.uses.word = s.uses.word || kind == 'w' || kind == 'b'
		s.uses.digit = s.uses.digit || kind == 'd'
		s.uses.wide = s.uses.wide || kind != letter
		s.copy(2)
		return !s.inClass || !s.at("-") || s.at("-]") // engines make different ranges of [\w-a-z]
	default:
		s.copy(2)
		return strings.ContainsRune(`tnrfv !"#$%&'()*+,-./:;=?@[\]^_{|}~`, letter)
	}
}

func (s *patternScanner) hex(digits int) bool {
	if len(s.rest) < 2+digits {
		return false
	}
	code := s.rest[2 : 2+digits]
	s.rest = s.rest[2+digits:]
	s.out.WriteString(`\x{` + code + `}`)
	r, err := strconv.ParseUint(code, 16, 16)
	return err == nil && s.character(rune(r))
}
