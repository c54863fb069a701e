package template

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

var errNoSecret = errors.New("not in the vault")

func withSecrets() Options {
	return Options{Strict: true, Secret: func(name string) (string, error) {
		if name != "A" {
			return "", errNoSecret
		}
		return "<{{ n }}${{ secrets.B }}>", nil
	}}
}

// probe is changed differently by each mark.
const probe = "{{ n }} ${{ secrets.A }}"

// outcomes turns the three things that can become of probe into T, S and -.
func outcomes(t *testing.T, v any) string {
	return strings.NewReplacer(
		probe, "-", "3 ${{ secrets.A }}", "T", `{{ n }} \u003c{{ n }}${{ secrets.B }}\u003e`, "S", `"`, "",
	).Replace(toJSON(t, v))
}

type label string

type common struct {
	Title label `template:"templatable"`
}

type header struct {
	Name  string
	Value *string `json:"value" template:"templatable"`
}

type config struct {
	common
	Script  string
	Headers []header          `json:"headers"`
	Env     map[string]string `template:"secret"`
	Extra   any               `template:"templatable"`
	Steps   []any
	Parent  *config `json:"-"`
	note    string
}

func TestApply(t *testing.T) {
	value := probe
	in := &config{
		common: common{probe}, Script: probe, Headers: []header{{probe, &value}, {}},
		Env:   map[string]string{"K": probe},
		Extra: map[string]any{"a": [1]string{probe}, "b": []any{1, nil, probe}},
		Steps: []any{probe, common{probe}}, note: "kept",
	}
	in.Parent = in
	before := toJSON(t, in)
	out, err := Apply(in, testContext(), withSecrets())
	testenv.Check(t, err)
	want := "{Title:T,Script:-,headers:[{Name:-,value:T},{Name:,value:null}],Env:{K:S}," +
		"Extra:{a:[T],b:[1,null,T]},Steps:[-,{Title:T}]}"
	if got := outcomes(t, out); got != want || out.note != "kept" {
		t.Errorf("got %s with note %q\nwant %s", got, out.note, want)
	}
	if toJSON(t, in) != before {
		t.Error("the input was changed")
	}
}

func TestApplyErrors(t *testing.T) {
	type both struct {
		Value string `json:"value" template:"templatable,secret"`
	}
	type token struct {
		Token string `template:"secret"`
	}
	bad, loop := "{{ n | x }}", map[string]any{}
	loop["a"] = loop
	for want, in := range map[string]any{
		"headers[1].value: line 1, column 8: unknown filter": config{Headers: []header{{}, {Value: &bad}}},
		"headers[].value: the field is marked both": struct {
			Headers []both `json:"headers"`
		}{},
		"Extra.Token: the field is marked both": config{Extra: token{}},
		"neither templatable nor secret": struct {
			A string `template:"yes"`
		}{},
		"must be exported": struct {
			a string `template:"secret"`
		}{a: probe},
		"must hold strings": struct {
			A []byte `template:"secret"`
		}{},
		"nested more than 64": loop,
		"Token: line 1, column 3: secret B: not in the vault": token{"a ${{secrets.B}}"},
		"with no filter or operator":                          token{"${{ secrets.A | upper }}"},
	} {
		_, err := Apply(in, testContext(), withSecrets())
		wantError(t, err, want)
	}
	if _, err := Apply(token{"${{ secrets.B }}"}, nil, withSecrets()); !errors.Is(err, errNoSecret) {
		t.Errorf("the resolver's error is lost: %v", err)
	}
	_, err := Apply(token{probe}, nil, Options{})
	wantError(t, err, "no secrets are available")
}

// marks lets a schema say T and S for the marks, and a configuration P for the probe.
func marks(s string) []byte {
	return []byte(strings.NewReplacer(
		"T", `{"x-templatable":true}`, "S", `{"x-secret":true}`, ":P", `:"`+probe+`"`, "[P", `["`+probe+`"`, ",P", `,"`+probe+`"`,
	).Replace(s))
}

var schemas = []struct{ schema, config, want string }{
	{`{"properties":{"a":T,"b":S,"c":{"x-templatable":false}}}`, `{"a":P,"b":P,"c":P,"d":P}`, "{a:T,b:S,c:-,d:-}"},
	{`{"properties":{"env":{"x-secret-env":true},"all":T}}`, `{"env":{"K":P},"all":[{"a":P},1]}`, "{all:[{a:T},1],env:{K:S}}"},
	{`{"items":{"properties":{"v":T}}}`, `[{"k":P,"v":P}]`, "[{k:-,v:T}]"},
	{`{"prefixItems":[true,S],"items":T}`, `[P,P,P]`, "[-,S,T]"},
	{`{"items":[true],"additionalItems":T}`, `[P,P]`, "[-,T]"},
	{`{"properties":{"a":{}},"patternProperties":{"^s":S},"additionalProperties":T}`, `{"a":P,"s1":P,"z":P}`, "{a:-,s1:S,z:T}"},
	{`{"$defs":{"a/b":T},"properties":{"v":{"$ref":"#/$defs/a~1b"},"next":{"$ref":"#"}}}`, `{"next":{"v":P,"w":P}}`, "{next:{v:T,w:-}}"},
	{`{"allOf":[{"$ref":"#"},{"properties":{"a":{"anyOf":[{"type":"null"},T]}}}]}`, `{"a":P}`, "{a:T}"},
	{
		`{"items":{"oneOf":[{"properties":{"k":{"const":1},"v":T}},{"properties":{"k":{"enum":[2]}}}]}}`,
		`[{"k":1,"v":P},{"k":2,"v":P}]`, "[{k:1,v:T},{k:2,v:-}]",
	},
	{
		`{"items":{"if":{"required":["k"]},"then":{"properties":{"a":T}},"else":{"properties":{"b":S}}}}`,
		`[{"a":P,"b":P,"k":0},{"a":P,"b":P}]`, "[{a:T,b:-,k:0},{a:-,b:S}]",
	},
}

func TestSchemaApply(t *testing.T) {
	for _, tc := range schemas {
		s, err := ParseSchema(marks(tc.schema))
		if err != nil {
			t.Fatalf("%s: %v", tc.schema, err)
		}
		var in any
		testenv.Check(t, json.Unmarshal(marks(tc.config), &in))
		before := toJSON(t, in)
		out, err := s.Apply(in, testContext(), withSecrets())
		if got := outcomes(t, out); got != tc.want || err != nil {
			t.Errorf("%s\n got %s, %v\nwant %s", tc.schema, got, err, tc.want)
		}
		if toJSON(t, in) != before {
			t.Errorf("%s: the input was changed", tc.schema)
		}
	}
}

func TestSchemaIsRefused(t *testing.T) {
	// To know what applies to a field here, one must remember which of its last 30 parents were "a".
	involved := `{"properties":{"a":{"allOf":[{"$ref":"#"},{"$ref":"#/$defs/0"}]},"b":{"$ref":"#"}},"$defs":{"30":true`
	for i := range 30 {
		involved += fmt.Sprintf(`,"%d":{"additionalProperties":{"$ref":"#/$defs/%d"}}`, i, i+1)
	}
	for schema, want := range map[string]string{
		`{"properties":{"headers":{"items":{"properties":{"value":{"x-secret":true,"x-templatable":true}}}}}}`: "headers[].value: the field is marked both",
		`{"properties":{"a":{"x-templatable":true,"additionalProperties":{"x-secret-env":true}}}}`:             "a.*: the field is marked both",
		`{"allOf":[{"properties":{"a":T}},{"additionalProperties":S}]}`:                                        "a: the field is marked both",
		`{"$defs":{"s":S},"prefixItems":[{"$ref":"#/$defs/s","x-templatable":true}]}`:                          "[0]: the field is marked both",

		`{"x-secret":"yes"}`:             "#/x-secret: a mark is true or false",
		`{"$ref":"other.json"}`:          "refer within the document",
		`{"$ref":"#/nope"}`:              "not in the document",
		`{"properties":{"a":1}}`:         "#/properties/a: a schema is",
		`{"patternProperties":{"(":{}}}`: "regexp",
		`{`:                              "not JSON",
		involved + "}}":                  "too involved",
		strings.Repeat(`{"items":`, 99) + "{}" + strings.Repeat("}", 99): "nested too deeply",
	} {
		_, err := ParseSchema(marks(schema))
		wantError(t, err, want)
	}
}

func TestOverlappingPatternsAreRefusedOnUse(t *testing.T) {
	s, err := ParseSchema(marks(`{"patternProperties":{"^a":T,"b$":S}}`))
	testenv.Check(t, err)
	_, err = s.Apply(map[string]string{"ab": probe}, nil, withSecrets())
	wantError(t, err, "ab: the field is marked both")
}

func FuzzSchema(f *testing.F) {
	for _, tc := range schemas {
		f.Add(marks(tc.schema), marks(tc.config))
	}
	f.Fuzz(func(t *testing.T, schema, config []byte) {
		var in any
		s, err := ParseSchema(schema)
		if err != nil || json.Unmarshal(config, &in) != nil {
			return
		}
		before := toJSON(t, in)
		_, err = s.Apply(in, testContext(), withSecrets())
		if e := (*Error)(nil); err != nil && !errors.As(err, &e) {
			t.Fatalf("not an *Error: %v", err)
		}
		if toJSON(t, in) != before {
			t.Fatal("the input was changed")
		}
	})
}
