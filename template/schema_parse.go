package template

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxSchemaSteps bounds the search for clashing marks, which unions can make exponential.
const maxSchemaSteps = 1 << 20

// ParseSchema reads the marks x-templatable, x-secret and x-secret-env from a JSON Schema. It follows
// properties, patternProperties, additionalProperties, items, prefixItems, allOf, anyOf, oneOf,
// if/then/else and each $ref within the document.
//
// A field that can fall under both x-templatable and a secret mark is refused with an [*Error] that
// names it, as in "headers[].value".
func ParseSchema(data []byte) (*Schema, error) {
	if len(data) > maxSource {
		return nil, fmt.Errorf("the schema is longer than %dMiB", maxSource>>20)
	}
	p := schemaParser{rules: map[string]*rule{}}
	if err := json.Unmarshal(data, &p.document); err != nil {
		return nil, fmt.Errorf("the schema is not JSON: %w", err)
	}
	root := p.rule(p.document, "#", 0)
	if p.err != nil {
		return nil, p.err
	}
	if err := findClash(root); err != nil {
		return nil, err
	}
	return &Schema{root}, nil
}

// schemaParser keeps its first error.
type schemaParser struct {
	document any
	rules    map[string]*rule // by JSON pointer, so that references may form cycles
	err      error
}

func (p *schemaParser) fail(pointer, format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf("schema at %.200s: %s", pointer, fmt.Sprintf(format, args...))
	}
}

func (p *schemaParser) rule(v any, pointer string, depth int) *rule {
	if s := p.rules[pointer]; s != nil || p.err != nil {
		return s
	}
	object, isObject := v.(map[string]any)
	if _, isBool := v.(bool); !isObject && !isBool {
		p.fail(pointer, "a schema is an object, true or false")
	} else if depth > maxDepth || len(pointer) > 4096 {
		p.fail(pointer, "it is nested too deeply")
	}
	s := &rule{id: len(p.rules), never: v == false}
	p.rules[pointer] = s
	for _, key := range slices.Sorted(maps.Keys(object)) {
		p.keyword(s, key, object[key], pointer+"/"+key, depth+1)
	}
	return s
}

// keyword is called in the order of the keys, so "const" precedes "enum", and "additionalProperties"
// and "items" precede their unevaluated forms.
func (p *schemaParser) keyword(s *rule, key string, v any, pointer string, depth int) {
	list, isList := v.([]any)
	one := func() *rule { return p.rule(v, pointer, depth) }
	many := func() []*rule {
		if !isList {
			p.fail(pointer, "it must be an array of schemas")
		}
		rules := make([]*rule, len(list))
		for i, item := range list {
			rules[i] = p.rule(item, pointer+"/"+strconv.Itoa(i), depth)
		}
		return rules
	}
	switch key {
	case "x-templatable":
		s.mark |= p.mark(v, pointer, templatable)
	case "x-secret", "x-secret-env":
		s.mark |= p.mark(v, pointer, secret)
	case "properties":
		s.properties = p.named(v, pointer, depth)
	case "patternProperties":
		rules := p.named(v, pointer, depth)
		for _, pattern := range slices.Sorted(maps.Keys(rules)) {
			names, err := regexp.Compile(pattern)
			if err != nil {
				p.fail(pointer, "%v", err)
			}
			s.patterns = append(s.patterns, patternRule{names, rules[pattern]})
		}
	case "additionalProperties", "unevaluatedProperties":
		s.additional = cmp.Or(s.additional, one())
	case "prefixItems":
		s.prefix = many()
	case "items", "additionalItems", "unevaluatedItems":
		if isList {
			s.prefix = many()
		} else if s.items == nil || key == "items" {
			s.items = one()
		}
	case "$ref":
		s.always = append(s.always, p.reference(v, pointer))
	case "allOf":
		s.always = append(s.always, many()...)
	case "anyOf", "oneOf":
		s.branches = append(s.branches, many()...)
	case "if":
		s.condition = one()
	case "then":
		s.then = one()
	case "else":
		s.els = one()
	case "type":
		s.types = list
		if !isList {
			s.types = []any{v}
		}
	case "const":
		s.values = []any{v}
	case "enum":
		if s.values == nil {
			s.values = list
		}
	case "required":
		s.required = list
	}
}

func (p *schemaParser) mark(v any, pointer string, m mark) mark {
	on, ok := v.(bool)
	if !ok {
		p.fail(pointer, "a mark is true or false")
	}
	if !on {
		return unmarked
	}
	return m
}

func (p *schemaParser) named(v any, pointer string, depth int) map[string]*rule {
	object, ok := v.(map[string]any)
	if !ok {
		p.fail(pointer, "it must be an object of schemas")
	}
	rules := map[string]*rule{}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		step := strings.ReplaceAll(strings.ReplaceAll(name, "~", "~0"), "/", "~1")
		rules[name] = p.rule(object[name], pointer+"/"+step, depth)
	}
	return rules
}

func (p *schemaParser) reference(v any, pointer string) *rule {
	text, _ := v.(string)
	target, err := url.PathUnescape(text)
	steps := strings.Split(target, "/")
	if err != nil || steps[0] != "#" {
		p.fail(pointer, "%.80q is not followed; refer within the document, as in #/$defs/name", text)
		return nil
	}
	found := p.document
	for _, step := range steps[1:] {
		object, _ := found.(map[string]any)
		list, _ := found.([]any)
		found = object[strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")]
		if i, err := strconv.Atoi(step); err == nil && 0 <= i && i < len(list) {
			found = list[i]
		}
	}
	if found == nil {
		p.fail(pointer, "%.80q is not in the document", text)
	}
	return p.rule(found, target, len(steps)/2)
}

// findClash visits every field that the schema can describe, shallowest first, with all the branches of
// its unions taken at once.
func findClash(root *rule) error {
	type field struct {
		rules []*rule
		place
	}
	seen := map[string]bool{}
	queue, steps := []field{{[]*rule{root}, place{}}}, 0
	for ; len(queue) > 0 && steps <= maxSchemaSteps; queue = queue[1:] {
		at := queue[0].place
		rules, m := expand(queue[0].rules, func(*rule, bool) bool { return true })
		at.mark |= m
		if err := at.mark.check(at.path); err != nil {
			return err
		}
		steps += len(rules)
		key := stateKey(rules, at.mark)
		if seen[key] || at.depth > maxDepth { // no configuration gets deeper
			continue
		}
		seen[key] = true

		visit := func(children []*rule, at place) {
			steps += len(rules) + len(at.path)/64
			queue = append(queue, field{children, at})
		}
		names, patterns, tuple := map[string]bool{}, []patternRule{}, 0
		var others []*rule
		for _, s := range rules {
			for name := range s.properties {
				names[name] = true
			}
			patterns, others, tuple = append(patterns, s.patterns...), append(others, s.additional), max(tuple, len(s.prefix))
		}
		for _, name := range slices.Sorted(maps.Keys(names)) {
			steps += len(patterns)
			if steps <= maxSchemaSteps {
				visit(memberRules(rules, name), at.member(name))
			}
		}
		for i := 0; i < tuple && steps <= maxSchemaSteps; i++ {
			visit(elementRules(rules, i), at.element(strconv.Itoa(i)))
		}
		// Whether two patterns overlap is left to Apply, which sees the names.
		for _, p := range patterns {
			visit([]*rule{p.rule}, at.member("*"))
		}
		visit(others, at.member("*"))
		visit(elementRules(rules, tuple), at.element(""))
	}
	if steps > maxSchemaSteps {
		return fmt.Errorf("the schema is too involved: checking its marks takes over %d steps", maxSchemaSteps)
	}
	return nil
}

func stateKey(rules []*rule, m mark) string {
	ids := make([]int, len(rules))
	for i, s := range rules {
		ids[i] = s.id
	}
	slices.Sort(ids)
	return fmt.Sprint(m, ids)
}
