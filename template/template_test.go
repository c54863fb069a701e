package template

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

type service struct {
	Name   string `json:"name"`
	Ports  []int  `json:"ports"`
	Hidden string `json:"-"`
}

func testContext() map[string]any {
	return map[string]any{
		"env":     map[string]any{"baseUrl": "https://a.example", "content-type": "a/b", "a b": 1.5},
		"list":    []any{"x", 2, nil, map[string]any{"k": "<v>"}},
		"service": &service{"api", []int{80, 443}, "no"},
		"name":    " éric ", "n": 3, "zero": 0.0, "empty": "", "nothing": nil, "no": false, "none": []string{},
		"id": int64(9007199254740993), "braces": "{{ n }}", "key": "baseUrl", "größe": uint8(7),
		"when":    time.Date(2031, 5, 4, 1, 30, 0, 5e6, time.FixedZone("", 2*3600)),
		"secrets": map[string]any{"A": "from the context"},
		"f":       func() {},
	}
}

var rendered = [][2]string{
	{"plain } }} { $", "plain } }} { $"},
	{"{{ env.baseUrl }}/healthz", "https://a.example/healthz"},
	{"{{env[key]}} {{ env['a b'] }} {{\n env.content-type\n}} {{ größe }}", "https://a.example 1.5 a/b 7"},
	{"{{ list[0] }}{{ list.1 }}{{ list[2] }}{{ list[-1].k }}{{ list.3.k }}{{ list.length }}", "x2<v><v>4"},
	{"{{ list }} {{ service }}", `["x",2,null,{"k":"<v>"}] {"name":"api","ports":[80,443]}`},
	{"{{ id }} {{ id == 9007199254740992 }} {{ zero }}", "9007199254740993 false 0"},
	{"{{ braces }} {{ braces | trim }}", "{{ n }} {{ n }}"},
	{`{{ "{{" }} n }} {{ '}}' }} {{{ n }}}`, "{{ n }} }} {3}"},
	{`{{ "a\"\n\u00e9\ud83d\ude00" }} {{ -1.50 }} {{ true }}{{ null }}`, "a\"\né😀 -1.50 true"},
	{"${{ secrets.A }} ${{ n }} ${{secrets.A | upper}}", "${{ secrets.A }} $3 ${{secrets.A | upper}}"},
	{`{{ n == 3.0 }} {{ n == "3" }} {{ n != 4 }} {{ nothing == null }} {{ no == null }}`, "true false true true false"},
	{`{{ n < 10 }} {{ "3" < "10" }} {{ n <= 3 }} {{ n > 3 }} {{ n >= 2 }} {{ nothing < 1 }}`, "true false true false true false"},
	{"{{ service == service }} {{ list == service.ports }} {{ env == list.3 }}", "true false false"},
	{`{{ empty || "b" }} {{ n && "c" }} {{ no && gone }} {{ n || gone }} {{ !none }} {{ !!zero }}`, "b c false 3 true false"},
	{`{{ true || false && false }} {{ (true || false) && false }}`, "true false"},
	{`{{ n > 5 ? "big" : n > 2 ? "mid" | upper : gone }}`, "MID"},
	{`{{ n && list | length > 3 }} {{ (empty || "a") | upper }} {{ !none | length }}`, "true A true"},
	{`{{ a.b.c | default("x") }}{{ empty | default(n) }}{{ nothing | default(a) | default(1) }}`, "x31"},
	{`{{ zero | default(1) }} {{ no | default(1) }} {{ list | default(gone) | length }}`, "0 false 4"},
	{`{{ name | trim | capitalize }} {{ name | upper() }}{{ "AB" | lower }}{{ empty | capitalize }}`, "Éric  ÉRIC ab"},
	{`{{ "ééééé" | truncate(3) }} {{ "abc" | truncate(3) }} {{ "abcdef" | truncate(4, "") }} {{ "abc" | truncate(2, "...") }}`, "éé… abc abcd .."},
	{`{{ name | length }} {{ name.length }} {{ env | length }} {{ nothing | length }}`, "6 6 3 0"},
	{`{{ "a\"" | json }} {{ nothing | json }} {{ no | not }}`, `"a\"" null true`},
	{`{{ service.ports | join }} {{ list | join("-") }} {{ n | join }}`, `80, 443 x-2--{"k":"<v>"} 3`},
	{`{{ "a.b.c" | replace(".", "$1") }} {{ "a" | replace("", "x") }}`, "a$1b$1c a"},
	{`{{ "a b&c/é~" | urlencode }}`, "a%20b%26c%2F%C3%A9~"},
	{`{{ when | iso }} {{ when | date }} {{ 1500 | iso }}{{ empty | iso }}`, "2031-05-03T23:30:00.005Z 2031-05-03 1970-01-01T00:00:01.500Z"},
	{`{{ "2031-05-04 10:30" | date("DD MMM YYYY, HH:mm:ss v2") }}`, "04 May 2031, 10:30:00 v2"},
}

func TestRender(t *testing.T) {
	for _, tc := range rendered {
		for _, strict := range []bool{false, true} {
			if got, err := Render(tc[0], testContext(), Options{Strict: strict}); got != tc[1] || err != nil {
				t.Errorf("%s (strict %v)\n got %q, %v\nwant %q", tc[0], strict, got, err, tc[1])
			}
		}
	}
}

func TestMissingPaths(t *testing.T) {
	for _, tc := range []struct{ text, lenient, path string }{
		{"{{ gone }}", "", "gone"},
		{"{{ env.gone.deeper }}", "", "env.gone"},
		{"{{ list[9] }}", "", "list[9]"},
		{"{{ nothing.a }}", "", "nothing.a"},
		{"{{ service.Hidden }}", "", "service.Hidden"},
		{"{{ env[gone] }}", "", "gone"},
		{"{{ gone ? 1 : 2 }}", "2", "gone"},
		{"{{ gone || 1 }}", "1", "gone"},
		{"{{ gone == null }}", "true", "gone"},
		{"{{ gone | upper | default(1) }}", "1", "gone"},
		{"{{ a | default(b) }}", "", "b"},
	} {
		if got, err := Render(tc.text, testContext(), Options{}); got != tc.lenient || err != nil {
			t.Errorf("%s = %q, %v; want %q", tc.text, got, err, tc.lenient)
		}
		_, err := Render(tc.text, testContext(), Options{Strict: true})
		wantError(t, err, ": "+tc.path+" is missing")
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %.300v, want one with %q", err, part)
	}
}

func TestErrorsHavePositions(t *testing.T) {
	for text, want := range map[string]string{
		"a\né {{ n | uper }}":           `line 2, column 10: unknown filter "uper"; the filters are capitalize,`,
		"{{ true ? 1 : n | nope }}":     "column 19: unknown filter",
		"ab {{ n":                       "column 4: {{ is never closed",
		"{{ n }":                        "column 6: unexpected }",
		"{{ }}":                         "column 4: expected a path or a value, found }}",
		"{{ n n }}":                     "column 6: expected }}, found n",
		"{{ a. }}":                      "expected a name after the dot",
		"{{ a[1 }}":                     "expected ]",
		"{{ n ? 1 }}":                   "expected :",
		"{{ 1 < 2 < 3 }}":               "column 10: expected }}",
		"{{ n = 1 }}":                   "compare with ==",
		"{{ n + 1 }}":                   "column 6: unexpected '+'; there is no arithmetic",
		"{{ n ?? 1 }}":                  "column 6: unexpected ??; give a fallback with | default",
		"{{ n?.a }}":                    "column 5: unexpected ?.; write a plain dot",
		"{{ 007 }}":                     "leading zero",
		"{{ “a” }}":                     "quote text with",
		`{{ "a }}`:                      "column 4: the quote is never closed",
		`{{ "\q" }}`:                    "column 5: unknown escape",
		`{{ n | default: "x" }}`:        `write the filter as default("value")`,
		`{{ n | upper(1) }}`:            "write the filter as upper",
		`{{ n < "4" }}`:                 "column 6: cannot order number and string",
		`{{ n | length }}`:              "column 8: length: a number has no length",
		`{{ n | truncate(-1) }}`:        "whole number",
		`{{ "01/02/2031" | date }}`:     "date: give a time such as",
		`{{ 99999999999999999 | iso }}`: "iso: give a time such as",
		"{{ f }}":                       "column 4: the value is not JSON",
	} {
		_, err := Render(text, testContext(), Options{})
		wantError(t, err, want)
	}
}

func TestLimits(t *testing.T) {
	loop := map[string]any{}
	loop["loop"] = loop
	context := map[string]any{"big": strings.Repeat("a", 1<<20), "many": make([]any, 100), "loop": loop}
	for _, tc := range [][2]string{
		{"{{ 1 }}" + strings.Repeat(" ", maxSource), "longer than 1MiB"},
		{"{{" + strings.Repeat("(", 100) + "}}", "nested more than 64"},
		{"{{" + strings.Repeat("!", 5000) + "1}}", "more than 1024 parts"},
		{strings.Repeat("{{ big }}", 5), "longer than 4MiB"},
		{`{{ big | replace("a", big) }}`, "longer than 4MiB"},
		{`{{ many | join(big) }}`, "longer than 4MiB"},
		{strings.Repeat("{{ big | upper | length }}", 100), "64MiB in all"},
		{"{{ loop }}", "not JSON"},
		{"{{ loop == loop }}", "nested more than 64"},
	} {
		_, err := Render(tc[0], context, Options{})
		wantError(t, err, tc[1])
	}
}

func TestWhatIsTooLargeIsNotEncoded(t *testing.T) {
	huge, never := strings.Repeat("a", 70<<20), testenv.NeverEncoded(t)
	_, err := Render("{{ A }}", struct{ A, B any }{never, huge}, Options{})
	wantError(t, err, "64MiB in all")
	context := map[string]any{"list": []any{never, huge[:5<<20]}, "small": 1}
	_, err = Render("{{ list | json }}", context, Options{})
	wantError(t, err, "longer than 4MiB")
	if got, err := Render("{{ small }}", context, Options{}); got != "1" {
		t.Errorf("what is not read should not count: got %q, %v", got, err)
	}
}

func FuzzRender(f *testing.F) {
	for _, tc := range rendered {
		f.Add(tc[0])
	}
	f.Fuzz(func(t *testing.T, text string) {
		strict, strictErr := Render(text, testContext(), Options{Strict: true})
		lenient, err := Render(text, testContext(), Options{})
		if strictErr == nil && (err != nil || strict != lenient) {
			t.Fatalf("strict gives %q, lenient %q, %v", strict, lenient, err)
		}
		var e *Error
		if strictErr != nil && (!errors.As(strictErr, &e) || e.Line > 1+strings.Count(text, "\n")) {
			t.Fatalf("bad position: %v", strictErr)
		}
		if got, err := Render("{{ v }}", map[string]any{"v": text}, Options{}); got != text || err != nil {
			t.Fatalf("a value was read again: %q, %v", got, err)
		}
	})
}

func toJSON(t *testing.T, v any) string {
	t.Helper()
	data, err := json.Marshal(v)
	testenv.Check(t, err)
	return string(data)
}
