package conformance

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

type object = map[string]any

type testCase struct {
	name  string
	only  []string // the runners that it is for, unless that is all
	steps []*yaml.Node
}

// readTable gives the cases of every file, each named "file/case".
func readTable(t *testing.T) (cases []testCase) {
	files, err := os.ReadDir("cases")
	testenv.Check(t, err)
	for _, file := range files {
		var document yaml.Node
		text, err := os.ReadFile(filepath.Join("cases", file.Name()))
		if err := cmp.Or(err, yaml.Unmarshal(text, &document)); err != nil {
			t.Fatalf("%s: %v", file.Name(), err)
		}
		for pair := range slices.Chunk(document.Content[0].Content, 2) {
			c := testCase{name: strings.TrimSuffix(file.Name(), ".yaml") + "/" + pair[0].Value, steps: pair[1].Content}
			if first := c.steps[0].Content; first[0].Value == "only" {
				testenv.Check(t, first[1].Decode(&c.only))
				c.steps = c.steps[1:]
			}
			cases = append(cases, c)
		}
	}
	return cases
}

// The tags that only an expectation can have.
type (
	like     string
	unlike   string
	includes []any
)

// valueOf gives a node as decoded JSON would be, with expand applied to each text.
func valueOf(node *yaml.Node, expand func(string) string) any {
	var parts []any
	for _, part := range node.Content {
		parts = append(parts, valueOf(part, expand))
	}
	switch node.Tag {
	case "":
		return valueOf(node.Alias, expand)
	case "!!map":
		members := object{}
		for pair := range slices.Chunk(parts, 2) {
			if pair[0] == "<<" {
				maps.Copy(members, pair[1].(object))
			} else {
				members[pair[0].(string)] = pair[1]
			}
		}
		return members
	case "!!seq":
		return append([]any{}, parts...)
	case "!!null":
		return nil
	case "!!bool":
		return must(strconv.ParseBool(node.Value))
	case "!!int", "!!float", "!int":
		return must(strconv.ParseFloat(expand(node.Value), 64))
	case "!!str", "!!merge":
		return expand(node.Value)
	case "!repeat":
		return strings.Repeat(parts[0].(string), int(parts[1].(float64)))
	case "!like":
		return like(expand(node.Value))
	case "!unlike":
		return unlike(expand(node.Value))
	case "!includes":
		return includes(parts)
	}
	panic(fmt.Sprintf("line %d: unknown tag %s", node.Line, node.Tag))
}

// A comparison says whether an object may have more members than are expected.
type comparison int

const (
	partial comparison = iota
	exact
)

// differences tells, for each place in which got is not as wanted, what is there.
func differences(place string, got, want any, how comparison) (found []string) {
	differs := func(wanted string) []string {
		return []string{fmt.Sprintf("%s is %s, want %s", place, brief(got), wanted)}
	}
	switch want := want.(type) {
	case like:
		if text, ok := got.(string); !ok || !regexp.MustCompile(string(want)).MatchString(text) {
			return differs("a match of " + string(want))
		}
	case unlike:
		if got == nil || regexp.MustCompile(string(want)).Match(must(json.Marshal(got))) {
			return differs("something without " + string(want))
		}
	case includes:
		items, _ := got.([]any)
		for _, wanted := range want {
			if !slices.ContainsFunc(items, func(item any) bool { return differences(place, item, wanted, how) == nil }) {
				return differs("among them " + brief(wanted))
			}
		}
	case []any:
		items, ok := got.([]any)
		if !ok || len(items) != len(want) {
			return differs(brief(want))
		}
		for i := range want {
			found = append(found, differences(fmt.Sprintf("%s[%d]", place, i), items[i], want[i], how)...)
		}
	case object:
		members, ok := got.(object)
		names := slices.Sorted(maps.Keys(want))
		if !ok || how == exact && !slices.Equal(slices.Sorted(maps.Keys(members)), names) {
			return differs(brief(want))
		}
		for _, name := range names {
			within := how
			if name == "value" || name == "arguments" {
				within = exact
			}
			found = append(found, differences(place+"."+name, members[name], want[name], within)...)
		}
	default:
		if got != want {
			return differs(brief(want))
		}
	}
	return found
}

func brief(value any) string {
	text := must(json.Marshal(value))
	if len(text) > 1500 {
		return fmt.Sprintf("%s... (%d bytes)", text[:1500], len(text))
	}
	return string(text)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAWrongAnswerIsFound(t *testing.T) {
	parse := func(text string) any {
		var document yaml.Node
		testenv.Check(t, yaml.Unmarshal([]byte(text), &document))
		return valueOf(document.Content[0], strings.NewReplacer("<port>", "80").Replace)
	}
	for _, c := range []struct{ want, right, wrong string }{
		{`{a: 1}`, `{a: 1, b: 2}`, `{b: 1}`},
		{`{a: null}`, `{}`, `{a: false}`},
		{`{a: "1"}`, `{a: "1"}`, `{a: 1}`},
		{`{value: [{a: 1}]}`, `{value: [{a: 1}]}`, `{value: [{a: 1, b: 2}]}`},
		{`{value: {a: null}}`, `{value: {a: null}}`, `{value: {b: null}}`},
		{`[1, 2]`, `[1, 2]`, `[2, 1]`},
		{`[]`, `[]`, `[1]`},
		{`[]`, `[]`, `null`},
		{`!like ^a.$`, `ab`, `cab`},
		{`!unlike secret`, `{a: b}`, `{a: [my secret]}`},
		{`!unlike secret`, `a`, `null`},
		{`!includes [{a: 1}]`, `[2, {a: 1}]`, `[{a: 2}]`},
		{`!repeat [ab, 2]`, `abab`, `ab`},
		{`!int <port>`, `80`, `"80"`},
		{`{<<: {a: 1, b: 1}, b: 2}`, `{a: 1, b: 2}`, `{b: 2}`},
	} {
		if found := differences("it", parse(c.right), parse(c.want), partial); found != nil {
			t.Error(found)
		}
		if differences("it", parse(c.wrong), parse(c.want), partial) == nil {
			t.Errorf("%s passes for %s", c.wrong, c.want)
		}
	}
}
