package template

import (
	"encoding/json"
	"slices"
	"strings"
)

// part is a run of plain text, or one expression.
type part struct {
	at   int
	text string
	expr *node
}

type nodeKind int

const (
	literalNode nodeKind = iota
	contextNode
	memberNode // args[0][args[1]]
	notNode
	logicNode   // && and ||
	compareNode // ==, <, ...
	choiceNode  // args[0] ? args[1] : args[2]
	filterNode  // args[0] | text(args[1:])
)

type node struct {
	kind  nodeKind
	at    int
	text  string // an operator, a filter's name, or a path as written
	value any
	args  []*node
}

// parse reads the whole template before anything is evaluated, so that a fault in a branch that is
// not taken is found too.
func parse(src string) ([]part, *fault) {
	var parts []part
	plain := 0 // where the current run of text began
	for at := 0; ; {
		i := strings.Index(src[at:], "{{")
		if i < 0 {
			return append(parts, part{at: plain, text: src[plain:]}), nil
		}
		open := at + i
		for strings.HasPrefix(src[open+1:], "{{") { // in {{{ a }}}, the outer braces are text
			open++
		}
		if _, isSecret := cutSecretReference(src[max(open-1, 0):]); isSecret {
			at = open + len("{{")
			continue
		}
		tokens, f := lex(src, open)
		if f != nil {
			return nil, f
		}
		p := parser{src: src, tokens: tokens}
		expr := p.expression()
		p.expect("}}")
		if p.fault != nil {
			return nil, p.fault
		}
		parts = append(parts, part{at: plain, text: src[plain:open]}, part{at: open, expr: expr})
		at = tokens[len(tokens)-1].end
		plain = at
	}
}

// parser descends through this grammar. After a fault it consumes nothing more, and so unwinds.
//
//	expression = or [ "?" expression ":" expression ]
//	or         = and { "||" and }
//	and        = comparison { "&&" comparison }
//	comparison = negation [ ( "==" | "!=" | "<" | "<=" | ">" | ">=" ) negation ]
//	negation   = { "!" } pipeline
//	pipeline   = path { "|" name [ "(" [ expression { "," expression } ] ")" ] }
//	path       = operand { "." name | "[" expression "]" }
//	operand    = name | number | string | "(" expression ")"
type parser struct {
	src    string
	tokens []token
	last   token // the latest that was consumed
	depth  int
	fault  *fault
}

// next consumes a token. The closing }} stays, so there is always one to look at.
func (p *parser) next() token {
	p.last = p.tokens[0]
	if len(p.tokens) > 1 {
		p.tokens = p.tokens[1:]
	}
	return p.last
}

func (p *parser) accept(signs ...string) bool {
	if p.fault != nil || !slices.ContainsFunc(signs, p.tokens[0].is) {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(sign string) {
	if !p.accept(sign) {
		p.unexpected(sign)
	}
}

func (p *parser) unexpected(want string) {
	t := p.tokens[0]
	p.fail(t.at, "expected %s, found %.40s", want, p.src[t.at:t.end])
}

func (p *parser) fail(at int, format string, args ...any) {
	if p.fault == nil {
		p.fault = faultf(at, format, args...)
	}
}

func (p *parser) name(want string) token {
	if p.fault != nil || p.tokens[0].kind != nameToken {
		p.unexpected(want)
		return token{}
	}
	return p.next()
}

func (p *parser) expression() *node {
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > maxDepth {
		p.fail(p.last.at, "the expression is nested more than %d deep", maxDepth)
		return nil
	}
	n := p.chain("||", func() *node { return p.chain("&&", p.comparison) })
	if p.accept("?") {
		n = &node{kind: choiceNode, at: p.last.at, args: []*node{n}}
		n.args = append(n.args, p.expression())
		p.expect(":")
		n.args = append(n.args, p.expression())
	}
	return n
}

func (p *parser) chain(sign string, operand func() *node) *node {
	n := operand()
	for p.accept(sign) {
		n = p.binary(logicNode, n, operand)
	}
	return n
}

// binary completes the operator that was just consumed.
func (p *parser) binary(kind nodeKind, left *node, right func() *node) *node {
	sign := p.last
	return &node{kind: kind, at: sign.at, text: sign.text, args: []*node{left, right()}}
}

func (p *parser) comparison() *node {
	n := p.negation()
	if p.accept("==", "!=", "<", "<=", ">", ">=") {
		n = p.binary(compareNode, n, p.negation)
	}
	return n
}

func (p *parser) negation() *node {
	if !p.accept("!") {
		return p.pipeline()
	}
	at := p.last.at
	return &node{kind: notNode, at: at, args: []*node{p.negation()}}
}

func (p *parser) pipeline() *node {
	n := p.path()
	for p.accept("|") {
		name := p.name("the name of a filter")
		n = &node{kind: filterNode, at: name.at, text: name.text, args: []*node{n}}
		if p.accept("(") && !p.accept(")") {
			for more := true; more; more = p.accept(",") {
				n.args = append(n.args, p.expression())
			}
			p.expect(")")
		}
		switch f, given := findFilter(name.text), len(n.args)-1; {
		case f == nil:
			p.fail(name.at, "unknown filter %.40q; the filters are %s", name.text, filterNames())
		case given < f.least || given > f.most:
			p.fail(name.at, "write the filter as %s%s", f.name, f.usage)
		case f.name == "date" && given == 1 && p.fault == nil:
			p.checkDatePattern(n.args[1])
		}
	}
	return n
}

// checkDatePattern refuses a pattern that is written out, even if no time ever reaches it.
func (p *parser) checkDatePattern(argument *node) {
	if source, ok := argument.value.(string); ok {
		if _, err := parseDatePattern(source); err != nil {
			p.fail(argument.at, "date: %w", err)
		}
	}
}

func (p *parser) path() *node {
	start := p.tokens[0].at
	n := p.operand()
	for {
		var key *node
		switch {
		case p.accept("."):
			key = &node{value: p.name("a name after the dot").text}
		case p.accept("["):
			key = p.expression()
			p.expect("]")
		default:
			return n
		}
		n = &node{kind: memberNode, at: start, text: p.src[start:p.last.end], args: []*node{n, key}}
	}
}

func (p *parser) operand() *node {
	if p.accept("(") {
		n := p.expression()
		p.expect(")")
		return n
	}
	if p.fault != nil || p.tokens[0].kind == signToken {
		p.unexpected("a path or a value")
		return nil
	}
	t := p.next()
	n := &node{at: t.at, text: t.text}
	switch {
	case t.kind == stringToken:
		n.value = t.text
	case t.kind == numberToken:
		n.value = json.Number(t.text)
		if !json.Valid([]byte(t.text)) {
			p.fail(t.at, "a number has no leading zero; quote it to keep one")
		}
	case t.text == "true" || t.text == "false":
		n.value = t.text == "true"
	case t.text != "null":
		n.kind, n.args = memberNode, []*node{{kind: contextNode, at: t.at}, {value: t.text}}
	}
	return n
}
