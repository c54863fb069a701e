package policy

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func TestNarrowSecretPlaces(t *testing.T) {
	const offered = `{"name":"T","hosts":["a.test","*.b.test"],"query":["a.test"],"json":["*.b.test"]}`
	parse := func(secrets string) (p Policy) {
		testenv.Check(t, json.Unmarshal([]byte(`{"secrets":[`+secrets+`]}`), &p))
		return p
	}
	for _, c := range []struct{ run, want, note string }{
		{`{"name":"T"}`, offered, ""},
		{`{"name":"T","hosts":["x.b.test"]}`, `{"name":"T","hosts":["x.b.test"],"query":[],"json":["*.b.test"]}`, ""},
		{`{"name":"T","query":[],"json":["x.b.test:443"]}`, `{"name":"T","hosts":["a.test","*.b.test"],"query":[],"json":["x.b.test:443"]}`, ""},
		{
			`{"name":"T","hosts":["a.test"],"form":["a.test"]}`, `{"name":"T","hosts":["a.test"],"query":["a.test"],"form":[],"json":[]}`,
			"secrets: form of T: a.test is beyond the ceiling; dropped",
		},
		{`{"name":"T","hosts":["a.test"]},{"name":"T","hosts":["*.b.test"]}`, offered, ""},
	} {
		ceiling := parse(offered)
		got, notes := ceiling.Narrow(parse(c.run))
		if !reflect.DeepEqual(got.Secrets, parse(c.want).Secrets) || strings.Join(notes, "\n") != c.note || got.Validate() != nil {
			t.Errorf("%s: got %+v, %q, %v", c.run, got.Secrets, notes, got.Validate())
		}
		if !strings.Contains(toJSON(t, got), c.want) {
			t.Errorf("%s is written as %s", c.want, toJSON(t, got))
		}
		clear(got.Secrets[0].Query)
		clear(ceiling.WithDefaults().Secrets[0].JSON)
		if !reflect.DeepEqual(ceiling, parse(offered)) {
			t.Error("a copy shares memory")
		}
	}
}

// Servers store policies, and compare requests, in this form.
func TestASecretWithoutPlacesIsWrittenAsReleased(t *testing.T) {
	p := Policy{Secrets: []Secret{{Name: "T", Hosts: []string{"a.test"}}}}
	narrowed, _ := p.Narrow(p)
	if got := toJSON(t, narrowed); !strings.Contains(got, `"secrets":[{"name":"T","hosts":["a.test"]}]`) {
		t.Error(got)
	}
}
