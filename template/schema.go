package template

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
)

// Schema knows which fields of untyped configuration are templatable and which are secret.
type Schema struct{ root *rule }

// rule is what one subschema says about marks. A nil rule says nothing.
type rule struct {
	id   int
	mark mark

	properties map[string]*rule
	patterns   []patternRule
	additional *rule
	prefix     []*rule
	items      *rule

	always               []*rule // $ref and allOf
	branches             []*rule // anyOf and oneOf
	condition, then, els *rule

	// What tells branches apart.
	never    bool
	types    []any
	values   []any // const or enum
	required []any
}

type patternRule struct {
	names *regexp.Regexp
	rule  *rule
}

// Apply returns a copy of config in which the fields marked x-templatable are rendered, and secrets are
// resolved in the fields marked x-secret or x-secret-env. A mark covers every string at or beneath its
// field. Other fields keep their braces, and config is not validated.
//
// config is decoded JSON, and is never changed. Structs, and maps and slices of other types than
// map[string]any and []any, come back as their JSON would decode. An error is an [*Error].
func (s *Schema) Apply(config, context any, opts Options) (any, error) {
	r := renderer{opts: opts, context: context}
	return r.walkSchema(config, []*rule{s.root}, place{})
}

func (r *renderer) walkSchema(v any, rules []*rule, at place) (any, error) {
	switch reflect.ValueOf(v).Kind() {
	case reflect.Map, reflect.Slice, reflect.Array, reflect.Struct, reflect.Pointer:
		var err error
		if v, err = r.plain(v); err != nil {
			return nil, &Error{Field: at.path, Err: err}
		}
	}
	rules, m := expand(rules, func(test *rule, want bool) bool { return r.fits(test, v, map[*rule]bool{}, true) == want })
	at.mark |= m
	err := at.check()
	if err != nil {
		return nil, err
	}
	switch v := v.(type) {
	case string:
		s, err := r.field(at.path, v, at.mark)
		if err != nil {
			return nil, err
		}
		return s, nil
	case []any:
		out := slices.Clone(v)
		for i := range v {
			if out[i], err = r.walkSchema(v[i], elementRules(rules, i), at.element(strconv.Itoa(i))); err != nil {
				return nil, err
			}
		}
		return out, nil
	case map[string]any:
		out := maps.Clone(v)
		for _, name := range slices.Sorted(maps.Keys(v)) {
			if out[name], err = r.walkSchema(v[name], memberRules(rules, name), at.member(name)); err != nil {
				return nil, err
			}
		}
		return out, nil
	}
	return v, nil
}

// expand adds the subschemas that apply to the same value as rules, and gathers their marks. A branch is
// taken when outcome says that its test can have the wanted result.
func expand(rules []*rule, outcome func(test *rule, want bool) bool) (all []*rule, m mark) {
	seen := map[*rule]bool{nil: true}
	for queue := slices.Clone(rules); len(queue) > 0; queue = queue[1:] {
		s := queue[0]
		if seen[s] {
			continue
		}
		seen[s] = true
		all, m = append(all, s), m|s.mark
		queue = append(queue, s.always...)
		for _, b := range s.branches {
			if outcome(b, true) {
				queue = append(queue, b)
			}
		}
		if s.condition != nil && outcome(s.condition, true) {
			queue = append(queue, s.then)
		}
		if s.condition != nil && outcome(s.condition, false) {
			queue = append(queue, s.els)
		}
	}
	return all, m
}

func memberRules(rules []*rule, name string) []*rule {
	var out []*rule
	for _, s := range rules {
		before := len(out)
		if p, ok := s.properties[name]; ok {
			out = append(out, p)
		}
		for _, p := range s.patterns {
			if p.names.MatchString(name) {
				out = append(out, p.rule)
			}
		}
		if len(out) == before {
			out = append(out, s.additional)
		}
	}
	return out
}

func elementRules(rules []*rule, i int) []*rule {
	out := make([]*rule, len(rules))
	for j, s := range rules {
		out[j] = s.items
		if i < len(s.prefix) {
			out[j] = s.prefix[i]
		}
	}
	return out
}

// fits tells the branches of a union apart by type, const, enum and required, on v and on its direct
// members. Full validation would be wrong here: a template fails the format that its result passes.
func (r *renderer) fits(s *rule, v any, seen map[*rule]bool, members bool) bool {
	if s == nil || seen[s] {
		return true
	}
	seen[s] = true
	v, err := r.plain(v)
	isKind := func(t any) bool { return t == kind(v) || t == "integer" && kind(v) == "number" }
	isValue := func(want any) bool {
		same, err := r.equal(v, want, 0)
		return same && err == nil
	}
	if err != nil || s.never ||
		s.types != nil && !slices.ContainsFunc(s.types, isKind) ||
		s.values != nil && !slices.ContainsFunc(s.values, isValue) ||
		slices.ContainsFunc(s.always, func(also *rule) bool { return !r.fits(also, v, seen, members) }) {
		return false
	}
	object, ok := v.(map[string]any)
	if !ok || !members {
		return true
	}
	for _, name := range s.required {
		name, _ := name.(string)
		if _, ok := object[name]; !ok {
			return false
		}
	}
	for name, p := range s.properties {
		if member, ok := object[name]; ok && !r.fits(p, member, map[*rule]bool{}, false) {
			return false
		}
	}
	return true
}
