package sidecar

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/plugin"
)

func constantMethod(c *client, value string) apiFunc {
	return function(c, func(context.Context, protocol.APICall) (protocol.Value, error) { return protocol.Value(value), nil })
}

// argumentsMethod gives back its arguments.
func argumentsMethod(c *client) apiFunc {
	return function(c, func(_ context.Context, call protocol.APICall) (protocol.Value, error) {
		return json.Marshal(call.Arguments)
	})
}

func loadWithAPI(t *testing.T, c *client, api protocol.PluginAPI) protocol.PluginLoaded {
	return mustCall(c, protocol.LoadPlugin, protocol.PluginParams{Dir: writePlugin(t), Tenant: "acme", PluginAPI: api})
}

func TestAMethodGetsItsArgumentsAsTheyWereGiven(t *testing.T) {
	t.Parallel()
	c := openClient(t, protocol.OpenParams{})
	who := function(c, func(_ context.Context, call protocol.APICall) (protocol.Value, error) {
		return json.Marshal([]string{call.Plugin, call.Tenant, call.Hook})
	})
	p := loadWithAPI(t, c, protocol.PluginAPI{API: []protocol.APIMethod{{Name: "args", Call: argumentsMethod(c)}, {Name: "who", Call: who}}})
	for _, args := range []string{``, `,null`, `,"a,]",null,{"$bytes":"AAc="},[{}],null`, strings.Repeat(",0", 256)} {
		wantFromPlugin(c, hookCall(p, "use", `["args"`+args+`]`), "["+strings.TrimPrefix(args, ",")+"]")
	}
	wantPluginFailure(c, hookCall(p, "use", `["args"`+strings.Repeat(",0", 300)+`]`), plugin.Invalid, "more than 256")
	wantFromPlugin(c, hookCall(p, "use", `["who"]`), `["p","acme","use"]`)
}

func TestDeclaredParametersAreCheckedAndDeclared(t *testing.T) {
	t.Parallel()
	c := openClient(t, protocol.OpenParams{})
	api := protocol.PluginAPI{API: []protocol.APIMethod{
		{
			Name: "find", Capability: "a", Description: "Finds notes.", Call: argumentsMethod(c), Result: json.RawMessage(`{"type":"array"}`),
			Params: []protocol.APIParam{{Name: "text", Schema: json.RawMessage(`{"type":"string"}`)}, {Name: "most", Schema: json.RawMessage(`{"type":"integer"}`), Optional: true}},
		},
		{Name: "none", Params: []protocol.APIParam{}, Call: argumentsMethod(c)},
		{Name: "own", ChecksInput: true, Params: []protocol.APIParam{{Name: "a", Schema: json.RawMessage(`{"type":"string","pattern":"(?=a)"}`)}}, Call: argumentsMethod(c)},
		{Name: "loose"},
	}}
	p := loadWithAPI(t, c, api)
	for input, want := range map[string]string{`["find","x"]`: `["x"]`, `["find","x",2]`: `["x",2]`, `["find","x",null]`: `["x",null]`, `["own","b"]`: `["b"]`} {
		wantFromPlugin(c, hookCall(p, "use", input), want)
	}
	for input, part := range map[string]string{
		`["find"]`: "text is missing", `["find",null]`: "text: type", `["find","x",1.5]`: "most: type", `["find","x",1,2]`: "given 3", `["none",1]`: "given 1", `["own",1]`: "a: type",
	} {
		wantPluginFailure(c, hookCall(p, "use", input), plugin.Invalid, part)
	}
	text := mustCall(c, protocol.DeclareAPI, api).Text
	for _, want := range []string{"Finds notes.", "  find(text: string, most?: number): Promise<unknown[]>;", "  none(): Promise<any>;", "  loose(...args: any[]): Promise<any>;"} {
		if !strings.Contains(text, want) {
			t.Errorf("the declarations lack %q", want)
		}
	}
}

func TestACallMayBringItsOwnMethodsAndContext(t *testing.T) {
	t.Parallel()
	c := openClient(t, protocol.OpenParams{})
	p := loadWithAPI(t, c, protocol.PluginAPI{API: []protocol.APIMethod{{Name: "usual", Call: constantMethod(c, `"load"`)}, {Name: "bare"}}})
	for _, name := range []string{"usual", "bare"} {
		params := hookCall(p, "use", `["`+name+`"]`)
		params.API = map[string]apiFunc{name: constantMethod(c, `"call"`)}
		wantFromPlugin(c, params, `"call"`)
	}
	wantFromPlugin(c, hookCall(p, "use", `["usual"]`), `"load"`)
	wantPluginFailure(c, hookCall(p, "use", `["bare"]`), plugin.Unavailable, "api.bare")

	params := hookCall(p, "context", "0")
	params.Context = protocol.Value(`{"locale":"fr"}`)
	wantFromPlugin(c, params, `{"locale":"fr"}`)
	params.API = map[string]apiFunc{"misspelt": 1}
	_, err := call(c, protocol.CallPlugin, params)
	wantFailure(t, err, protocol.Invalid, "misspelt")
}

func TestAMethodsFailureKeepsItsCode(t *testing.T) {
	t.Parallel()
	c := openClient(t, protocol.OpenParams{})
	failing := func(name string, fail func(context.Context) error) protocol.APIMethod {
		return protocol.APIMethod{Name: name, Call: function(c, func(ctx context.Context, _ protocol.APICall) (protocol.Value, error) { return nil, fail(ctx) })}
	}
	abandoned := make(chan struct{})
	p := loadWithAPI(t, c, protocol.PluginAPI{API: []protocol.APIMethod{
		failing("hang", func(ctx context.Context) error {
			c.cancel(3)
			<-ctx.Done()
			close(abandoned)
			return ctx.Err()
		}),
		failing("plain", func(context.Context) error { return errors.New("broken") }),
		failing("coded", func(context.Context) error { return failWith(protocol.Failure{Code: "QUOTA"}, "used up") }),
	}})
	wantPluginFailure(c, hookCall(p, "use", `["hang"]`), plugin.Canceled, "")
	<-abandoned
	wantPluginFailure(c, hookCall(p, "use", `["plain"]`), plugin.Failed, "broken")
	wantPluginFailure(c, hookCall(p, "use", `["coded"]`), "QUOTA", "used up")
}

func TestEachCallHasItsOwnResource(t *testing.T) {
	t.Parallel()
	c := openClient(t, protocol.OpenParams{})
	p := loadWithAPI(t, c, protocol.PluginAPI{Resources: true})
	params := hookCall(p, "use", `["listFileNames"]`)
	wantPluginFailure(c, params, plugin.Unavailable, "listFileNames")
	for _, name := range []string{"a.txt", "b.txt"} {
		params.Resource = t.TempDir()
		testenv.Check(t, os.WriteFile(filepath.Join(params.Resource, name), nil, 0o600))
		wantFromPlugin(c, params, `["`+name+`"]`)
	}
	params.Held = loadWithAPI(t, c, protocol.PluginAPI{}).Held
	_, err := call(c, protocol.CallPlugin, params)
	wantFailure(t, err, protocol.Invalid, "loaded with resources")
}
