package main

import (
	"strconv"
	"strings"
)

// A model is the protocol, in terms that suit any language.
type model struct {
	declarations []*declaration // each after those that it uses
	methods      []method
}

type method struct {
	name, doc      string
	params, result shape
}

// A declaration is a type that has a name: a record, or else an alias.
type declaration struct {
	name, doc string
	alias     *shape
	extends   []*declaration
	fields    []field
	// travels has the directions in which it is a value of its own. One that is only extended has none.
	travels direction
}

// allFields gives the fields of d and of those that it extends.
func (d *declaration) allFields() (fields []field) {
	for _, base := range d.extends {
		fields = append(fields, base.allFields()...)
	}
	return append(fields, d.fields...)
}

type direction int

const (
	toSidecar direction = 1 << iota
	toClient
)

func (d direction) reverse() direction { return (toSidecar | toClient) &^ d }

type field struct {
	key, doc string
	shape    shape
	optional bool
	// zeroIfAbsent says that the field is left out for being "", 0, false or empty, and not for having no value.
	zeroIfAbsent bool
}

type shape struct {
	kind     kind
	of       []shape      // the element, the alternatives, or a function's argument and result
	choices  []string     // of a kindChoice
	declared *declaration // of a kindNamed
}

type kind int

const (
	kindText kind = iota
	kindInteger
	kindFloat
	kindBoolean
	kindNull
	kindJSON
	kindChoice
	kindList
	kindMap
	kindUnion
	kindNamed
	kindFunc
	kindListener
)

func choice(choices ...string) shape { return shape{kind: kindChoice, choices: choices} }
func union(of ...shape) shape        { return shape{kind: kindUnion, of: of} }

// mark notes that s travels in a direction, with all that it holds. A function's argument goes the other way.
func (s shape) mark(d direction) {
	for i, part := range s.of {
		if i == 0 && (s.kind == kindFunc || s.kind == kindListener) {
			part.mark(d.reverse())
		} else {
			part.mark(d)
		}
	}
	if s.declared == nil {
		return
	}
	s.declared.travels |= d
	if s.declared.alias != nil {
		s.declared.alias.mark(d)
	}
	for _, f := range s.declared.allFields() {
		f.shape.mark(d)
	}
}

// joined spells each of items, with separator between them.
func joined[T any](items []T, separator string, spell func(T) string) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = spell(item)
	}
	return strings.Join(words, separator)
}

func quoted(choices []string, separator string) string {
	return joined(choices, separator, strconv.Quote)
}

// wrap breaks text into lines of at most width characters.
func wrap(text string, width int) (lines []string) {
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
