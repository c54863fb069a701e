//go:build linux

package sidecar

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

func hasNote(report hutch.Report, part string) bool {
	return slices.ContainsFunc(report.Notes, func(note hutch.Note) bool { return strings.Contains(note.Note, part) })
}

func TestOpenComesFirstAndOnce(t *testing.T) {
	c := newClient(t)
	_, err := call(c, protocol.Run, shell("true"))
	wantFailure(t, err, protocol.Invalid, "the first request must be open")
	for params, want := range map[string][2]string{
		`{"future": true, "protocol": 2}`:          {"version_mismatch", "speaks protocol 1, and the client asks for 2"},
		`{}`:                                       {"version_mismatch", "asks for none"},
		`{"protocol": 1, "pool": -1}`:              {"invalid", "pool: "},
		`{"protocol": 1, "base": "big"}`:           {"invalid", "base: "},
		`{"protocol": 1, "policy": {"limit": {}}}`: {"invalid", `policy: unknown option "limit"; did you mean "limits"?`},
		`{"protocol": 1, "policy": {"files": {"read": ["/no/such"]}}}`: {"invalid", "/no/such"},
		`{"protocol": 1, "policy": {}, "provide": 1}`:                  {"invalid", "not both"},
	} {
		_, err := callWith[any](c, "open", json.RawMessage(params))
		wantFailure(t, err, want[0], want[1])
	}
	mustCall(c, protocol.Open, protocol.OpenParams{Protocol: protocol.Version})
	_, err = call(c, protocol.Open, protocol.OpenParams{Protocol: protocol.Version})
	wantFailure(t, err, protocol.Invalid, "open already")
}

func TestAPolicyHasThreeLayers(t *testing.T) {
	name := filepath.Join(t.TempDir(), "hutch.yaml")
	testenv.Check(t, os.WriteFile(name, []byte(`limits: {time: 5s, memory: 1GiB}
network: {allow: [a.example, b.example]}
secrets: [{name: A, hosts: [a.example], query: [a.example]}]
env: {set: {WHO: "{{ who }}"}}
`), 0o600))
	c := openClient(t, protocol.OpenParams{})
	got := mustCall(c, protocol.LoadPolicy, protocol.PolicySource{
		Base: "roomy", PolicyFile: name, PolicyVars: map[string]any{"who": "me"},
		Policy: json.RawMessage(`{"limits": {"time": "2s"}, "network": {"allow": ["b.example"]}, "files": {"read": ["."]},
			"secrets": [{"name": "B", "hosts": ["b.example"]}], "env": {"set": {"TEXT": "{{ who }}"}}}`),
	})
	here, _ := os.Getwd()
	if got.Limits.Time != 2*time.Second || got.Limits.Memory != policy.GiB || got.Limits.Output != policy.Unlimited ||
		!slices.Equal(got.Network.Allow, []string{"b.example"}) || !slices.Equal(got.Files.Read, []string{here}) ||
		len(got.Secrets) != 1 || got.Secrets[0].Query != nil || got.Env.Set["WHO"] != "me" || got.Env.Set["TEXT"] != "{{ who }}" {
		t.Errorf("got %+v", got)
	}
	_, err := call(c, protocol.LoadPolicy, protocol.PolicySource{PolicyFile: name})
	if place := wantFailure(t, err, protocol.Invalid, "who"); place.File != name || place.Line != 4 {
		t.Errorf("the place is %+v", place)
	}
}

func TestEachTenantHasItsPolicyAndSecrets(t *testing.T) {
	c := newClient(t)
	provide := function(c, func(_ context.Context, who protocol.Tenant) (json.RawMessage, error) {
		text, known := map[string]string{
			"a":    `{"env": {"set": {"WHO": "a"}}, "network": {"allow": ["a.example"]}, "secrets": [{"name": "KEY", "hosts": ["a.example"]}]}`,
			"b":    `{"network": {"allow": ["a.example"]}, "secrets": [{"name": "KEY", "hosts": ["a.example"]}]}`,
			"c":    `{}`,
			"typo": `{"Limits": {}}`,
			"none": `null`,
		}[who.Tenant]
		if !known {
			return nil, errors.New("who is that")
		}
		return json.RawMessage(text), nil
	})
	secrets := function(c, func(_ context.Context, question protocol.SecretQuestion) (*string, error) {
		return map[string]*string{"a/KEY": new("the real value")}[question.Tenant.Tenant+"/"+question.Name], nil
	})
	mustCall(c, protocol.Open, protocol.OpenParams{
		Protocol: protocol.Version, PolicySource: protocol.PolicySource{Base: "roomy"}, Secrets: secrets,
		Provide: protocol.Func[protocol.Tenant, policy.Policy](provide),
	})
	runFor := func(tenant string) *hutch.Result {
		params := shell(`echo "$WHO:$KEY"`)
		params.Tenant.Tenant = tenant
		return mustCall(c, protocol.Run, params)
	}
	if res := runFor("a"); !strings.HasPrefix(res.Stdout, "a:") || len(res.Stdout) < 10 || strings.Contains(res.Stdout, "real") {
		t.Errorf("got %+v", res)
	}
	wantEnding(t, runFor("b"), hutch.SpawnFailed, "KEY")
	if res := runFor("c"); res.Stdout != ":\n" || res.Sandbox.Requested.Limits != policy.Roomy().Limits {
		t.Errorf("got %+v", res)
	}
	for tenant, note := range map[string]string{"typo": `unknown option "Limits"`, "none": "gave no policy", "stranger": "who is that"} {
		if report := runFor(tenant).Sandbox; !hasNote(report, note) || report.Requested.Limits != policy.Default().Limits {
			t.Errorf("%s: got %+v", tenant, report)
		}
	}
}

func TestTemplatesKeepNumbersAndNameTheirFaults(t *testing.T) {
	c := openClient(t, protocol.OpenParams{})
	values := protocol.Value(`{"n": 12345678901234567890}`)
	if got := mustCall(c, protocol.Render, protocol.RenderParams{Text: "{{ n }}{{ m }}", Context: values}); got.Text != "12345678901234567890" {
		t.Errorf("got %q", got.Text)
	}
	params := protocol.ApplyParams{
		Schema: json.RawMessage(`{"properties": {"url": {"x-templatable": true}, "key": {"x-secret": true}}}`), Context: values, Strict: true,
		Config: protocol.Value(`{"key":"${{ secrets.K }}","plain":"{{ n }}","port":9007199254740993,"url":"/{{ n }}"}`),
		Secrets: function(c, func(_ context.Context, question protocol.SecretQuestion) (*string, error) {
			return new("of " + question.Name), nil
		}),
	}
	if got := mustCall(c, protocol.Apply, params); string(got) != `{"key":"of K","plain":"{{ n }}","port":9007199254740993,"url":"/12345678901234567890"}` {
		t.Errorf("got %s", got)
	}
	params.Config = protocol.Value(`{"url": "\n{{ missing }}"}`)
	_, err := call(c, protocol.Apply, params)
	if place := wantFailure(t, err, protocol.BadTemplate, "missing"); place.Field != "url" || place.Line != 2 || place.Column == 0 {
		t.Errorf("the place is %+v", place)
	}
}
