package toolschema

import (
	"errors"
	"math"
)

// References let a schema send a check round in a circle, and let a small value take it exponential time.
// A step applies one part of the schema to one part of the value, and its work is about the bytes that it reads.
const (
	maxSteps       = 200_000
	maxDepth       = 2000
	maxWork        = 128 << 20 // eight times the largest arguments, since giving up fails the call
	maxLenientWork = 12 << 20
)

// ErrTooIntricate is what [Validator.Check] gives for a value that it cannot judge within its bounds.
var ErrTooIntricate = errors.New("the value is too intricate to check against its schema, or that refers to itself in a circle")

// A Validator checks values against one schema. It is safe for concurrent use.
type Validator struct {
	root    *node
	lenient bool
	limits  allowance // for one check

	patternSize int
}

// Compile reads a schema whose only check this is. It may be of any draft from 3 to 2020-12, and a keyword
// of another draft than its own is enforced too. A part that cannot be enforced is an error: a malformed
// keyword, a reference that leads out of the schema, or a pattern that package regexp cannot read.
func Compile(text []byte) (*Validator, error) {
	c := compiler{}
	root, err := c.compile(text)
	if err != nil {
		return nil, err
	}
	if !c.hasReferences { // so no part of the schema meets a part of the value twice
		return &Validator{root: root, limits: allowance{math.MaxInt, math.MaxInt}, patternSize: c.patternSize}, nil
	}
	return &Validator{root: root, limits: allowance{maxSteps, maxWork}, patternSize: c.patternSize}, nil
}

// CompileLenient reads a schema that somebody else's validator has the last word on. The result refuses a
// value only if that validator must too, however it reads the parts that we do not understand, and those on
// which validators differ. So it takes any text, and at worst refuses nothing.
func CompileLenient(text []byte) *Validator {
	c := compiler{lenient: true}
	root, err := c.compile(text)
	if err != nil {
		root = &node{rules: []rule{visit.giveUp}}
	}
	return &Validator{root: root, lenient: true, limits: allowance{maxSteps, maxLenientWork}, patternSize: c.patternSize}
}

// Check validates a value from [Parse].
func (v *Validator) Check(value any) error {
	c := check{lenient: v.lenient, allowance: v.limits}
	switch result := (visit{check: &c, value: value}).apply(v.root); {
	case result == fail:
		return c.failure
	case result == unsure && !v.lenient:
		return ErrTooIntricate
	}
	return nil
}
