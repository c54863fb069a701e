package file

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

func readSchema(t *testing.T) *jsonschema.Schema {
	data, err := os.ReadFile("../policy.schema.json")
	testenv.Check(t, err)
	var s jsonschema.Schema
	testenv.Check(t, json.Unmarshal(data, &s))
	return &s
}

// loaderKeys asks the loader for the keys at one place, by giving it one that it does not know.
func loaderKeys(t *testing.T, format string) []string {
	_, err := Parse(fmt.Appendf(nil, format, "{zzz: 1}"), "p.yaml", policy.Policy{}, nil)
	_, keys, ok := strings.Cut(fmt.Sprint(err), "The keys here are ")
	if !ok {
		t.Fatalf("%s: %v", format, err)
	}
	return slices.Sorted(strings.SplitSeq(keys, ", "))
}

func TestSchemaHasTheLoadersKeys(t *testing.T) {
	schema := readSchema(t)
	delete(schema.Properties, "$schema")
	places := map[string]*jsonschema.Schema{"%s": schema, "secrets: [%s]": schema.Defs["secret"]}
	for name, s := range schema.Properties {
		if s.Properties != nil {
			places[name+": %s"] = s
		}
	}
	for format, s := range places {
		if got, want := slices.Sorted(maps.Keys(s.Properties)), loaderKeys(t, format); !slices.Equal(got, want) {
			t.Errorf("at %q the schema has %v, and the loader %v", format, got, want)
		}
	}
}

func TestSchemaAgreesWithTheLoader(t *testing.T) {
	schema := readSchema(t)
	resolved, err := schema.Resolve(nil)
	testenv.Check(t, err)
	dir := project(t)
	check := func(format string, values ...string) {
		for _, value := range append(values, "null", "true", "0", "-1", "1", "0.5", "2000000", "1e17", `""`, "[]", "{}", "[1]", "[null]") {
			text := fmt.Appendf(nil, format, value)
			var doc any
			testenv.Check(t, json.Unmarshal(text, &doc))
			_, loadErr := Parse(text, dir+"/p.json", policy.Policy{}, vars)
			if schemaErr := resolved.Validate(doc); (schemaErr == nil) != (loadErr == nil) {
				t.Errorf("%s\nloader: %v\nschema: %v", text, loadErr, schemaErr)
			}
		}
	}
	for name := range schema.Properties {
		check(`{"`+name+`": %s}`, `"fail"`, `"degrade"`, `{"zzz": 1}`)
	}
	for name := range schema.Properties["limits"].Properties {
		check(`{"limits": {"`+name+`": %s}}`, `"unlimited"`, `"Off"`, `"512m"`, `"512Mi"`, `"1.5 GB"`, `"2 gibibytes"`,
			`"90s"`, `"1h 30m"`, `"2 Minutes"`, `"1d"`, `"2000000"`, `"1h30"`, `"1,5G"`, `"lots"`, `"-5s"`, "7", "4095")
	}
	for name := range schema.Properties["files"].Properties {
		check(`{"files": {"`+name+`": %s}}`, `"data"`, `["data", "~", "data/{{ sub }}"]`, `[""]`)
	}
	for name := range schema.Properties["network"].Properties {
		check(`{"network": {"`+name+`": %s}}`, `"a.example"`, `["a.example:443", "{{ domain }}"]`, `[""]`)
	}
	for name := range schema.Properties["user"].Properties {
		check(`{"user": {"`+name+`": %s}}`, `"1000"`, `"0"`, `"nobody"`, "4294967294", "4294967295")
	}
	check(`{"env": {"pass": %s}}`, `["CI", "a.b"]`, `["A=b"]`, `["1A"]`)
	check(`{"env": {"set": %s}}`, `{"A": "b"}`, `{"A B": "c"}`)
	check(`{"env": {"set": {"A": %s}}}`, `"{{ text }}"`)
	check(`{"secrets": [%s]}`, `{"name": "A"}`, `{"hosts": ["a.example"]}`, `{"name": "A", "hosts": ["a.example"], "value": "x"}`)
	check(`{"secrets": [{"name": "A", "hosts": %s}]}`, `["a.example"]`, `"a.example"`)
	check(`{"secrets": [{"name": "A", "hosts": ["a.example"], "query": %s}]}`, `["a.example"]`, `[]`, `null`, `true`, `"a.example"`)
	check(`{"secrets": [{"name": %s, "hosts": ["a.example"]}]}`, `"A"`, `"A B"`)
}
