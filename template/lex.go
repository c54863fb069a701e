package template

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

type tokenKind int

const (
	nameToken tokenKind = iota
	numberToken
	stringToken
	signToken // an operator, a bracket, or the closing }}
)

type token struct {
	kind    tokenKind
	text    string // a string's value, or the token as written
	at, end int
}

// lex reads the expression whose {{ is at open. The last token is its }}.
func lex(src string, open int) ([]token, *fault) {
	var tokens []token
	for at := open + len("{{"); len(tokens) < maxTokens; {
		rest := strings.TrimLeftFunc(src[at:], unicode.IsSpace)
		if rest == "" {
			return nil, faultf(open, `{{ is never closed; write {{ "{{" }} for the braces themselves`)
		}
		afterDot := len(tokens) > 0 && tokens[len(tokens)-1].is(".")
		t, f := lexToken(src, len(src)-len(rest), afterDot)
		if f != nil {
			return nil, f
		}
		tokens, at = append(tokens, t), t.end
		if t.is("}}") {
			return tokens, nil
		}
	}
	return nil, faultf(open, "the expression has more than %d parts", maxTokens)
}

func (t token) is(sign string) bool { return t.kind == signToken && t.text == sign }

func lexToken(src string, at int, afterDot bool) (token, *fault) {
	rest := src[at:]
	take := func(kind tokenKind, n int) (token, *fault) { return token{kind, rest[:n], at, at + n}, nil }
	c, _ := utf8.DecodeRuneInString(rest)
	switch {
	case c == '"' || c == '\'':
		return lexString(src, at)
	case unicode.IsLetter(c) || c == '_' || c == '$' || afterDot && isDigit(c):
		return take(nameToken, len(rest)-len(strings.TrimLeftFunc(rest, inName)))
	}
	if n := numberLength(rest); n > 0 {
		return take(numberToken, n)
	}
	for _, sign := range [...]string{"}}", "==", "!=", "<=", ">=", "&&", "||"} {
		if strings.HasPrefix(rest, sign) {
			return take(signToken, len(sign))
		}
	}
	switch {
	case strings.HasPrefix(rest, "??"):
		return token{}, faultf(at, `unexpected ??; give a fallback with | default("x")`)
	case strings.HasPrefix(rest, "?."):
		return token{}, faultf(at, `unexpected ?.; write a plain dot, and | default("x") if the path may be missing`)
	case strings.ContainsRune("+*/%", c):
		return token{}, faultf(at, "unexpected %q; there is no arithmetic, and text is joined by writing {{ a }}{{ b }}", c)
	case strings.ContainsRune("<>!?:|.,()[]", c):
		return take(signToken, 1)
	case c == '=':
		return token{}, faultf(at, "unexpected =; compare with == or !=")
	case c == '}':
		return token{}, faultf(at, "unexpected }; an expression ends with }}")
	case strings.ContainsRune("“”‘’„", c):
		return token{}, faultf(at, `unexpected %c; quote text with " or '`, c)
	}
	return token{}, faultf(at, "unexpected %q", c)
}

func isDigit(c rune) bool { return '0' <= c && c <= '9' }

// inName allows a dash, as in headers.content-type: there is no subtraction to confuse it with.
func inName(c rune) bool {
	return unicode.IsLetter(c) || unicode.IsDigit(c) || unicode.IsMark(c) || c == '_' || c == '$' || c == '-'
}

// numberLength measures -?digits[.digits] at the start of s.
func numberLength(s string) int {
	digits := strings.TrimPrefix(s, "-")
	rest := strings.TrimLeftFunc(digits, isDigit)
	if rest == digits {
		return 0
	}
	if len(rest) > 1 && rest[0] == '.' && isDigit(rune(rest[1])) {
		rest = strings.TrimLeftFunc(rest[1:], isDigit)
	}
	return len(s) - len(rest)
}

func lexString(src string, at int) (token, *fault) {
	var value strings.Builder
	for i := at + 1; i < len(src); i++ {
		switch src[i] {
		case src[at]:
			return token{stringToken, value.String(), at, i + 1}, nil
		case '\\':
			c, n := unescape(src[i:])
			if n == 0 {
				return token{}, faultf(i, `unknown escape; use \\, \", \', \n, \r, \t or \uXXXX`)
			}
			value.WriteRune(c)
			i += n - 1
		default:
			value.WriteByte(src[i])
		}
	}
	return token{}, faultf(at, "the quote is never closed")
}

// unescape reads the escape at the start of s, and returns its length, or 0 for a bad one.
func unescape(s string) (c rune, n int) {
	if len(s) < 2 {
		return 0, 0
	}
	if i := strings.IndexByte(`\"'/nrt`, s[1]); i >= 0 {
		return rune("\\\"'/\n\r\t"[i]), 2
	}
	c, ok := codeUnit(s)
	if !ok {
		return 0, 0
	}
	if low, ok := codeUnit(s[6:]); ok && utf16.IsSurrogate(c) {
		return utf16.DecodeRune(c, low), 12
	}
	return c, 6
}

func codeUnit(s string) (rune, bool) {
	if len(s) < 6 || !strings.HasPrefix(s, `\u`) {
		return 0, false
	}
	n, err := strconv.ParseUint(s[2:6], 16, 16)
	return rune(n), err == nil
}
