package toolschema

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

var values = []string{
	`null`, `true`, `false`, `0`, `-1`, `1.5`, `3`, `2E2`, `""`, `"a\"\\\u00e9\ud800"`, `[]`, `[1, "a"]`, `[ [1] , [ ] ]`, `{}`,
	`{"a": 1}`, ` { "a" : "x" , "b" : [ null ] } `, `{"a": {"a": 1}}`, `{"b": 1.5}`,
}

func FuzzParseAgreesWithPackageJSON(f *testing.F) {
	for _, value := range values {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var want any
		if text = strings.ToValidUTF8(text, ""); json.Unmarshal([]byte(text), &want) != nil {
			return
		}
		got, err := Parse([]byte(text))
		if err == nil && !reflect.DeepEqual(got, want) || err != nil && !strings.Contains(err.Error(), "twice") {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	})
}

func check(t *testing.T, schema, text string) error {
	t.Helper()
	v, err := Compile([]byte(schema))
	if err != nil {
		return err
	}
	value, err := Parse([]byte(text))
	if err != nil {
		return err
	}
	return v.Check(value)
}

func TestThePlainCheckAcceptsOnlyWhatTheValidatorDoes(t *testing.T) {
	for schema, isPlain := range map[string]bool{
		`true`: true, `false`: true, `{}`: true, `{"type": "integer", "minimum": 0, "maximum": 3}`: true, `{"type": ["null", "number"]}`: true,
		`{"type": "array", "items": {"type": "array"}}`:                                          true,
		`{"properties": {"a": {"type": "integer"}}, "required": ["a"]}`:                          true,
		`{"type": "object", "properties": {"a": true}, "additionalProperties": false}`:           true,
		`{"additionalProperties": {"type": "string", "description": "x"}}`:                       true,
		`{"type": "string", "minLength": 1}`:                                                     false,
		`{"properties": {"a": {"enum": [2]}}}`:                                                   false,
		`{"$schema": "http://json-schema.org/draft-04/schema#", "items": [{"type": "boolean"}]}`: false,
	} {
		v, err := Compile([]byte(schema))
		testenv.Check(t, err)
		for _, text := range values {
			value, _ := Parse([]byte(text))
			if quick, valid := plainlyValid(v.root, value), v.resolved.Validate(value) == nil; quick != valid && (quick || isPlain) {
				t.Errorf("%s against %s: the plain check says %v", text, schema, quick)
			}
		}
	}
}

func TestChecksEndWhateverTheSchema(t *testing.T) {
	const tree = `{"type": "object", "properties": {"a": {"$ref": "#"}}}`
	const fork = `{"oneOf": [{"items": {"$ref": "#"}, "maxItems": 0}, {"items": {"$ref": "#"}, "minItems": 1}]}`
	for _, c := range []struct{ schema, value, want string }{
		{tree, `{"a": {"a": {}}}`, ""},
		{tree, `{"a": {"a": 1}}`, `want "object"`},
		{tree, `{"a": 1, "a": {}}`, "twice"},
		{fork, `[[[]]]`, ""},
		{fork, strings.Repeat("[", 22) + strings.Repeat("]", 22), "too intricate"},
		{`{"$ref": "#"}`, `1`, "circle"},
		{`{"$defs": {"a/b": {"not": {"$ref": "#/$defs/a~1b"}}}, "$ref": "#/$defs/a~1b"}`, `1`, "circle"},
		{`{"$ref": "other.json"}`, `1`, "pointers from its root"},
		{`{"$dynamicAnchor": "a", "$dynamicRef": "#a"}`, `1`, "pointers from its root"},
		{`{"pattern": "(?!a)"}`, `"b"`, "regexp"},
	} {
		if err := check(t, c.schema, c.value); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s against %s: got %v, want %q", c.value, c.schema, err, c.want)
		}
	}
}
