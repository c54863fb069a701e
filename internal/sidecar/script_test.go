package sidecar

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

// program gives the parameters of a script in code mode.
func program(source string, tools ...protocol.Tool) protocol.ScriptParams {
	return protocol.ScriptParams{
		ScriptSource: protocol.ScriptSource{Source: source},
		CodeMode:     &protocol.Toolbox{ToolList: protocol.ToolList{Tools: tools}},
	}
}

// toolOf gives the tool t.name.
func toolOf(c *client, name string, effect protocol.Effect, f func(context.Context, protocol.ToolCall) (protocol.Value, error)) protocol.Tool {
	return protocol.Tool{Namespace: "t", Name: name, Effect: effect, Call: function(c, f)}
}

func echoTool(c *client) protocol.Tool {
	return toolOf(c, "echo", protocol.Read, func(_ context.Context, call protocol.ToolCall) (protocol.Value, error) { return call.Arguments, nil })
}

func wantValue(t testing.TB, res *hutch.Result, want string) {
	t.Helper()
	if res.Error != nil || string(res.Value) != want {
		t.Errorf("got %s, %v\nwant %s", res.Value, res.Error, want)
	}
}

func wantEnding(t testing.TB, res *hutch.Result, code hutch.Code, part string) {
	t.Helper()
	if res.Error == nil || res.Error.Code != code || !strings.Contains(res.Error.Message, part) {
		t.Fatalf("got %s, %+v\nwant %s: ...%s...", res.Value, res.Error, code, part)
	}
}

func TestAScriptGetsAllThatItIsGiven(t *testing.T) {
	t.Parallel()
	c := openClient(t, protocol.OpenParams{})
	var printed strings.Builder
	res := mustCall(c, protocol.RunScript, protocol.ScriptParams{
		ScriptSource: protocol.ScriptSource{
			Source:  `console.log("hi"); console.error(process.env.S); return [twice(context.n), context.b[1], process.env.A, await t.echo({a: null})]`,
			Modules: map[string]string{"helpers": "export const twice = (n) => 2 * n"}, Globals: []string{"helpers"},
		},
		Context: protocol.Value(`{"n":21,"b":{"$bytes":"AAc="}}`),
		ProcessOptions: protocol.ProcessOptions{
			Env: map[string]string{"A": "a"}, SecretEnv: map[string]string{"S": "open sesame"},
			Stdout: function(c, func(_ context.Context, piece protocol.Piece) (protocol.None, error) {
				printed.Write(piece.Data)
				return protocol.None{}, nil
			}),
		},
		Functions: &protocol.Toolbox{ToolList: protocol.ToolList{Tools: []protocol.Tool{echoTool(c)}}},
	})
	wantValue(t, res, `[42,7,"a",{"a":null}]`)
	if printed.String() != "hi\n" || res.Stderr != "***\n" {
		t.Errorf("it printed %q and %q", printed.String(), res.Stderr)
	}
}

func TestAScriptsFileNamesItsErrors(t *testing.T) {
	t.Parallel()
	c := openClient(t, protocol.OpenParams{})
	file := filepath.Join(t.TempDir(), "check.js")
	testenv.Check(t, os.WriteFile(file, []byte("\ufeff// saved on Windows\r\nthrow new Error('no')\r\n"), 0o644))
	res := mustCall(c, protocol.RunScript, protocol.ScriptParams{ScriptSource: protocol.ScriptSource{File: file}})
	wantEnding(t, res, hutch.ScriptError, "no")
	if thrown := res.Error.Thrown; thrown.Line != 2 || !strings.HasSuffix(thrown.File, "check.js") {
		t.Errorf("it was thrown at %+v", thrown)
	}
}

func TestMisuseOfAScriptIsInvalid(t *testing.T) {
	t.Parallel()
	c := openClient(t, protocol.OpenParams{})
	for params, part := range map[string]string{
		`{"source":"1","file":"a.js"}`:                                "not both",
		`{"file":"no-such-file.js"}`:                                  "no-such-file.js",
		`{"compiled":99}`:                                             "names no compiled script",
		`{"codeMode":{"toolsets":[99]}}`:                              "names no toolset",
		`{"codeMode":{"tools":[{"namespace":"a","name":"b"}]}}`:       "no function",
		`{"codeMode":{"budget":{"call":1}}}`:                          "call",
		`{"codeMode":{},"journal":{"text":""}}`:                       "append",
		`{"codeMode":{},"journal":{"append":1},"journalFile":"j"}`:    "not both",
		`{"codeMode":{},"decisions":[{"seq":1,"action":"approved"}]}`: "choose approve",
	} {
		_, err := callWith[*hutch.Result](c, string(protocol.RunScript), json.RawMessage(params))
		wantFailure(t, err, protocol.Invalid, part)
	}
	// What Go refuses with a Result stays one.
	res := mustCall(c, protocol.RunScript, protocol.ScriptParams{ScriptSource: protocol.ScriptSource{Language: "cobol"}})
	wantEnding(t, res, hutch.SpawnFailed, "unknown language")
}

func TestACompiledScriptRunsUntilItIsClosed(t *testing.T) {
	t.Parallel()
	c := openClient(t, protocol.OpenParams{})
	broken := mustCall(c, protocol.Compile, protocol.CompileParams{ScriptSource: protocol.ScriptSource{Source: "return (", Language: "javascript"}})
	wantEnding(t, broken.Result, hutch.ScriptError, "")
	if broken.Handle != 0 {
		t.Error("a mistake gave a handle")
	}

	compiled := mustCall(c, protocol.Compile, protocol.CompileParams{ScriptSource: protocol.ScriptSource{Source: "return await t.echo({context})"}, CodeMode: true})
	params := program("", echoTool(c))
	params.Compiled = compiled.Handle
	for _, n := range []string{"1", "2"} {
		params.Context = protocol.Value(n)
		wantValue(t, mustCall(c, protocol.RunScript, params), `{"context":`+n+`}`)
	}
	mustCall(c, protocol.Close, protocol.Held{Handle: compiled.Handle})
	_, err := call(c, protocol.RunScript, params)
	wantFailure(t, err, protocol.Closed, "compiled script")
}

func TestAScriptsTenantReachesTheProvider(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	mustCall(c, protocol.Open, protocol.OpenParams{
		Protocol: protocol.Version,
		Provide: function(c, func(_ context.Context, who protocol.Tenant) (policy.Policy, error) {
			ceiling := policy.Default()
			ceiling.Env.Set = map[string]string{"WHO": who.Tenant}
			return ceiling, nil
		}),
	})
	params := protocol.ScriptParams{ScriptSource: protocol.ScriptSource{Source: "return process.env.WHO"}}
	params.Tenant.Tenant = "acme"
	wantValue(t, mustCall(c, protocol.RunScript, params), `"acme"`)
}

func TestToolsAreDeclared(t *testing.T) {
	t.Parallel()
	c := openClient(t, protocol.OpenParams{})
	params := protocol.DeclareParams{ToolList: protocol.ToolList{Tools: []protocol.Tool{{
		Namespace: "kv", Name: "get", Description: "Reads a key.", Effect: protocol.Read,
		Input: json.RawMessage(`{"type":"object","properties":{"key":{"type":"string"}},"required":["key"]}`), Output: json.RawMessage(`{"type":"number"}`),
	}}}}
	text := mustCall(c, protocol.Declare, params).Text
	if !strings.HasPrefix(text, "declare const kv: {\n  /** Reads a key. @effect read */\n  get(args: { key: string }): Promise<number>;") {
		t.Error(text)
	}
	params.Globals = true
	if all := mustCall(c, protocol.Declare, params).Text; !strings.HasSuffix(all, "\n"+text) || !strings.Contains(all, "ScriptContext") {
		t.Errorf("with the globals: %.200s", all)
	}
}
