package toolschema

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// The validator cannot be interrupted. References let a schema send it round in a circle, and let a small
// value take it exponential time, so its work is bounded beforehand.
const (
	maxSteps = 200_000
	maxDepth = 2000
)

// A Validator checks values against one schema. It is safe for concurrent use.
type Validator struct {
	resolved      *jsonschema.Resolved
	root          any // the schema, as decoded JSON
	hasReferences bool
}

// Compile reads a schema of draft 7 or 2020-12; one of another draft is read as the nearer of those. Its
// references must be pointers into itself, and its patterns in the syntax of package regexp.
func Compile(text []byte) (*Validator, error) {
	root, err := read(text)
	if err != nil {
		return nil, err
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal(text, &schema); err != nil {
		return nil, err
	}
	old := strings.Contains(schema.Schema, "/draft-0")
	schema.Schema = ""
	if old {
		schema.Schema = "http://json-schema.org/draft-07/schema#"
	}
	var found references
	found.search(root, root, true)
	if found.foreign || found.any && found.rebased {
		return nil, errors.New("its references must be pointers from its root, such as #/$defs/name")
	}
	resolved, err := schema.Resolve(nil)
	return &Validator{resolved, root, found.any}, err
}

// references is what a schema has of them.
type references struct{ any, foreign, rebased bool }

func (r *references) search(root, node any, top bool) {
	for _, element := range list(node) {
		r.search(root, element, false)
	}
	for name, member := range object(node) {
		switch text, isText := member.(string); {
		case !isText:
			r.search(root, member, false)
		case strings.EqualFold(name, "$ref"): // package json matches names loosely
			_, found := follow(root, text)
			r.any, r.foreign = true, r.foreign || !found || name != "$ref"
		case strings.EqualFold(name, "$dynamicRef"):
			r.foreign = true
		case strings.EqualFold(name, "$id"):
			r.rebased = r.rebased || !top
		}
	}
}

// Check validates a value from [Parse].
func (v *Validator) Check(value any) error {
	if plainlyValid(v.root, value) {
		return nil
	}
	if v.hasReferences {
		if w := (walk{root: v.root}); !w.visit(v.root, value, 0) {
			return errors.New("the value is too intricate to check against its schema, or that refers to itself in a circle")
		}
	}
	if err := v.resolved.Validate(value); err != nil {
		return errors.New(strings.ReplaceAll(strings.TrimPrefix(err.Error(), "validating root: "), "validating ", ""))
	}
	return nil
}

// A walk meets every pair of a schema and a value that the validator might.
type walk struct {
	root  any
	steps int
}

// visit reports whether the walk stayed within its bounds. schema may also be a list of schemas.
func (w *walk) visit(schema, value any, depth int) bool {
	ok := true
	apply := func(schema, value any) { ok = ok && (schema == nil || w.visit(schema, value, depth+1)) }
	w.steps++
	if w.steps > maxSteps || depth > maxDepth {
		return false
	}
	for _, each := range list(schema) {
		apply(each, value)
	}
	for keyword, operand := range object(schema) {
		switch strings.ToLower(keyword) {
		case "$ref":
			ref, _ := operand.(string)
			target, _ := follow(w.root, ref)
			apply(target, value)
		case "allof", "anyof", "oneof", "not", "if", "then", "else":
			apply(operand, value)
		case "dependentschemas", "dependencies":
			for _, each := range object(operand) {
				apply(each, value)
			}
		case "items", "prefixitems", "additionalitems", "unevaluateditems", "contains":
			for _, element := range list(value) {
				apply(operand, element)
			}
		case "properties":
			for name, member := range object(value) {
				apply(object(operand)[name], member)
			}
		case "patternproperties":
			for _, each := range object(operand) {
				for _, member := range object(value) {
					apply(each, member)
				}
			}
		case "additionalproperties", "unevaluatedproperties":
			for name, member := range object(value) {
				if object(object(schema)["properties"])[name] == nil {
					apply(operand, member)
				}
			}
		case "propertynames":
			for name := range object(value) {
				apply(operand, name)
			}
		}
	}
	return ok
}
