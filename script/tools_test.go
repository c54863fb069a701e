package script_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/guesttest"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

var embeddedAndPython = []guest.Runtime{guest.Embedded, guest.Python}

// tool makes a tool of namespace t that takes anything.
func tool(name string, call func(context.Context, json.RawMessage) (any, error)) script.Tool {
	return script.Tool{Namespace: "t", Name: name, Effect: script.Read, Call: call}
}

func echo(_ context.Context, args json.RawMessage) (any, error) { return args, nil }

// in gives the script in code mode, with a function code that gives "ok" or the code that a call fails with.
func (s sources) in(mode script.CodeMode, rt guest.Runtime) script.Script {
	s.js = `const code = (call) => call.then(() => "ok", (e) => e instanceof Error && e.code);` + s.js
	s.python += `
def code(call, *args, **named):
    try: call(*args, **named)
    except ToolError as e: return e.code
    return "ok"`
	out := s.on(rt)
	out.CodeMode = &mode
	return out
}

// wantTrace compares the trace with "name" or "name:code" for each call.
func wantTrace(t *testing.T, calls []hutch.Call, want string) {
	t.Helper()
	var got []string
	for i, call := range calls {
		if call.Seq != i+1 || call.OK != (call.Error == "") || call.OK != (call.Code == "") {
			t.Errorf("call %d is %+v", i+1, call)
		}
		got = append(got, strings.TrimSuffix(call.Name+":"+call.Code, ":"))
	}
	if !slices.Equal(got, strings.Fields(want)) {
		t.Errorf("the trace is %v, want [%s]", got, want)
	}
}

func TestAFailedCallIsCaughtTracedAndAlone(t *testing.T) {
	t.Parallel()
	type sum struct {
		A int `json:"a"`
		B int `json:"b,omitempty"`
	}
	huge := fmt.Sprint(guesttest.Size(12e6, 1e5))
	each(t, withValue, func(t *testing.T, rt guest.Runtime) {
		var ran atomic.Int32
		var live []hutch.Call
		mode := script.CodeMode{Trace: func(c hutch.Call) { live = append(live, c) }, Budget: script.Budget{Result: 1000}, Tools: []script.Tool{
			script.NewTool("t", "add", "", script.Read, func(_ context.Context, in sum) (int, error) { ran.Add(1); return in.A + in.B, nil }),
			script.NewTool("t", "bytes", "", script.Read, func(_ context.Context, in struct{ B script.Bytes }) (script.Bytes, error) {
				return append(in.B, 3), nil
			}),
			tool("fail", func(context.Context, json.RawMessage) (any, error) { return nil, errors.New("plain") }),
			tool("coded", func(context.Context, json.RawMessage) (any, error) {
				return nil, fmt.Errorf("wrapped: %w", &script.ToolError{Code: "gone", Message: "it is gone"})
			}),
			tool("panic", func(context.Context, json.RawMessage) (any, error) { panic("the host's secret") }),
			tool("odd", func(context.Context, json.RawMessage) (any, error) { return make(chan int), nil }),
			tool("echo", echo),
		}}
		res := run(t, newRunner(t, policy.Default()), sources{
			js: `const got = [] as unknown[]
				for (const [name, args] of [["add", { a: "1" }], ["add", { a: 1, c: 1 }], ["add"], ["fail"], ["coded"], ["panic"], ["odd"], ["nope"],
					["echo", "é".repeat(20e3)], ["echo", "x".repeat(` + huge + `)], ["echo", "x".repeat(2000)], ["echo", { a: 1n }]]) got.push(await code(t[name](args)))
				return [got.join(" "), [...await t.bytes({ B: new Uint8Array([1, 2]) })], await t.add({ a: 40, b: 2 })]`,
			python: `def main():
    got = [code(t[name], *args) for name, *args in [["add", {"a": "1"}], ["add", {"a": 1, "c": 1}], ["add"], ["fail"], ["coded"], ["panic"], ["odd"], ["nope"],
        ["echo", "é" * 20000], ["echo", "x" * ` + huge + `], ["echo", "x" * 2000], ["echo", {1}]]]
    return [" ".join(got), list(t.bytes(B=bytes([1, 2]))), t.add({"a": 40}, b=2)]`,
		}.in(mode, rt))
		wantValue(t, res, `["invalid_arguments invalid_arguments invalid_arguments tool_error gone tool_panic tool_error unknown_tool `+
			`arguments_too_large arguments_too_large result_too_large invalid_arguments",[1,2,3],42]`)
		wantTrace(t, res.Calls, strings.Repeat("t.add:invalid_arguments ", 3)+"t.fail:tool_error t.coded:gone t.panic:tool_panic t.odd:tool_error "+
			"t.nope:unknown_tool t.echo:arguments_too_large t.echo:arguments_too_large t.echo:result_too_large t.bytes t.add")
		if !slices.Equal(live, res.Calls) || ran.Load() != 1 || strings.Contains(fmt.Sprint(live), "secret") {
			t.Errorf("add ran %d times, and the live trace is %v", ran.Load(), live)
		}
	})
}

func TestAnyLegalNameIsCallableAndNamespacesAreFrozen(t *testing.T) {
	t.Parallel()
	names := []string{"plain", "read-file", "a.b", "class", "then", "__proto__", "constructor", "toString", "__class__", "9", `é "x" */`, "console", "fetch", "Bun", "main"}
	mode := script.CodeMode{Budget: script.Budget{Calls: 300}, Tools: []script.Tool{{Namespace: "tools", Name: "own", Call: echo}}}
	for _, namespace := range names {
		for _, name := range names {
			mode.Tools = append(mode.Tools, script.Tool{Namespace: namespace, Name: name, Call: func(context.Context, json.RawMessage) (any, error) {
				return namespace + "|" + name, nil
			}})
		}
	}
	each(t, withValue, func(t *testing.T, rt guest.Runtime) {
		s := sources{
			js: `const wrong = []
				for (const a of context) for (const b of context) if (await tools[a][b]() !== a + "|" + b) wrong.push(a, b)
				plain.plain = plain.more = tools.plain = globalThis.plain = globalThis.sleep = null
				await sleep(0)
				return [wrong, await plain.then(), await fetch.plain(), await tools.own(1), Object.isFrozen(plain) && Object.isFrozen(tools)]`,
			python: `def main(names):
    wrong = [[a, b] for a in names for b in names if tools[a][b]() != a + "|" + b]
    sleep(0)
    try: plain.then = None
    except AttributeError: return [wrong, plain.then(), fetch.plain(), tools.own(1), True]`,
		}.in(mode, rt)
		s.Context = names
		wantValue(t, run(t, newRunner(t, policy.Default()), s), `[[],"plain|then","fetch|plain",1,true]`)
	})
}

func TestCallsRunConcurrentlyUpToTheBound(t *testing.T) {
	t.Parallel()
	each(t, withValue, func(t *testing.T, rt guest.Runtime) {
		const bound, calls = 3, 1000 // more than the bridge takes at once
		var running, most atomic.Int32
		full := make(chan struct{})
		// The first calls return only when the last that the guest may send ahead has been authorized.
		var authorized atomic.Int32
		release := sync.OnceFunc(func() { close(full) })
		check := func() {
			if authorized.Load() >= 256 && running.Load() >= bound {
				release()
			}
		}
		mode := script.CodeMode{
			Budget:    script.Budget{Calls: calls, Concurrent: bound},
			Authorize: func(context.Context, script.Invocation) error { authorized.Add(1); check(); return nil },
			Tools: []script.Tool{tool("wait", func(ctx context.Context, args json.RawMessage) (any, error) {
				defer running.Add(-1)
				if now := running.Add(1); now > bound {
					most.Store(now)
				}
				check()
				select {
				case <-full:
				case <-ctx.Done():
				}
				return args, nil
			})},
		}
		res := run(t, newRunner(t, policy.Default()), sources{
			js:     `return (await Promise.all(Array.from({ length: 1000 }, (_, i) => t.wait(i)))).every((n, i) => n === i)`,
			python: "import asyncio\nasync def main(): return await asyncio.gather(*map(t.wait, range(1000))) == list(range(1000))",
		}.in(mode, rt))
		wantValue(t, res, "true")
		if most.Load() != 0 || len(res.Calls) != calls {
			t.Errorf("%d calls were traced, and %d ran at once", len(res.Calls), most.Load())
		}
	})
}

func TestTheCeilingTheCapsAndTheHookComeBeforeATool(t *testing.T) {
	t.Parallel()
	var ran []string
	act := tool("act", func(ctx context.Context, args json.RawMessage) (any, error) {
		ran = append(ran, string(args)+string(script.Ceiling(ctx)))
		return nil, nil
	})
	act.MaxCalls = map[string]int{"look": 1, "": 1}
	act.Classify = func(args json.RawMessage) (script.Effect, string) {
		kind := strings.Trim(string(args), `"`)
		return map[string]script.Effect{"look": script.Read, "type": script.Write, "ask": script.Read}[kind], kind
	}
	mode := script.CodeMode{
		Tools: []script.Tool{act}, Budget: script.Budget{PerTool: map[string]int{"t.act": policy.Unlimited, "t.act:type": 2}},
		Authorize: func(_ context.Context, call script.Invocation) error {
			if call.Seq == 6 && call.Namespace+call.Name+call.Kind+string(call.Effect)+string(call.Args) == `tactaskread"ask"` {
				return errors.New("no")
			}
			return nil
		},
	}
	program := sources{js: `const got = []; for (const kind of ["look", "look", "type", "type", "type", "ask", "wipe"]) got.push(await code(t.act(kind))); return got.join(" ")`}
	runner := newRunner(t, policy.Default())
	for _, c := range []struct {
		ceiling  script.Effect
		got, ran string
	}{
		{script.Read, "ok tool_limit effect_denied effect_denied effect_denied denied effect_denied", `"look"read`},
		{script.Write, "ok tool_limit ok ok tool_limit denied effect_denied", `"look"write "type"write "type"write`},
		{"", "ok tool_limit ok ok tool_limit denied ok", `"look"destructive "type"destructive "type"destructive "wipe"destructive`},
	} {
		mode.Ceiling, ran = c.ceiling, nil
		wantValue(t, run(t, runner, program.in(mode, guest.Embedded)), `"`+c.got+`"`)
		if strings.Join(ran, " ") != c.ran {
			t.Errorf("under %q these ran: %v", c.ceiling, ran)
		}
	}
}

func TestTheEndOfARunCancelsItsCalls(t *testing.T) {
	t.Parallel()
	for _, ending := range []string{"return 1", "await t.cancel(); await sleep(9000)"} {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		held, never := make(chan context.Context, 2), make(chan struct{})
		defer close(never)
		var both sync.WaitGroup
		both.Add(2)
		hold := func(ctx context.Context) { held <- ctx; both.Done(); <-never } // it ignores its context
		mode := script.CodeMode{
			Authorize: func(ctx context.Context, call script.Invocation) error {
				if call.Name == "asked" {
					hold(ctx)
				}
				return nil
			},
			Tools: []script.Tool{
				tool("asked", func(context.Context, json.RawMessage) (any, error) { panic("it ran") }),
				tool("hang", func(ctx context.Context, _ json.RawMessage) (any, error) { hold(ctx); return nil, nil }),
				tool("both", func(context.Context, json.RawMessage) (any, error) { both.Wait(); return nil, nil }),
				tool("cancel", func(context.Context, json.RawMessage) (any, error) { cancel(); return nil, nil }),
			},
		}
		res, err := script.Run(ctx, newRunner(t, policy.Default()), sources{js: "t.asked(); t.hang(); await t.both();" + ending}.in(mode, guest.Embedded))
		if errors.Is(err, context.Canceled) == (ending == "return 1") || len(res.Calls) < 3 {
			t.Fatalf("%s: got %v and %v", ending, err, res.Calls)
		}
		wantTrace(t, res.Calls[:3], "t.asked:canceled t.hang:canceled t.both")
		for range 2 {
			if (<-held).Err() == nil {
				t.Error("a call's context outlives its run")
			}
		}
	}
}

func TestImagesReachTheHostUpToTheirCap(t *testing.T) {
	t.Parallel()
	var sizes []int
	mode := script.CodeMode{Budget: script.Budget{Images: 2}, Image: func(i script.Image) { sizes = append(sizes, len(i.Data)) }, Tools: []script.Tool{
		script.NewTool("t", "show", "", script.Read, func(ctx context.Context, size int) (any, error) {
			return nil, script.Attach(ctx, script.Image{MIMEType: "image/png", Data: make([]byte, size)})
		}),
	}}
	res := run(t, newRunner(t, policy.Default()), sources{js: `for (const size of [1, 17 << 20, 2, 3]) await code(t.show(size))`}.in(mode, guest.Embedded))
	wantTrace(t, res.Calls, "t.show t.show:image_limit t.show t.show:image_limit")
	if !slices.Equal(sizes, []int{1, 2}) {
		t.Errorf("the host got images of %v bytes", sizes)
	}
}

func TestAFaultyCodeModeIsRefused(t *testing.T) {
	t.Parallel()
	runner, good := newRunner(t, policy.Default()), tool("a", echo)
	for message, mode := range map[string]script.CodeMode{
		"two of that name":            {Tools: []script.Tool{good, good}},
		"printable":                   {Tools: []script.Tool{tool("a\n", echo)}},
		"no Call":                     {Tools: []script.Tool{tool("a", nil)}},
		"both a tool and a namespace": {Tools: []script.Tool{good, {Namespace: "tools", Name: "t", Call: echo}}},
		"unknown effect":              {Ceiling: "reed"},
		"Calls is -2":                 {Budget: script.Budget{Calls: -2}},
		"no such tool":                {Tools: []script.Tool{good}, Budget: script.Budget{PerTool: map[string]int{"t.b": 1}}},
	} {
		wantError(t, run(t, runner, sources{}.in(mode, guest.Embedded)), hutch.SpawnFailed, 125, message)
	}
	wantError(t, run(t, runner, sources{}.in(script.CodeMode{}, guest.Shell)), hutch.SpawnFailed, 125, "a shell script has no code mode")
}
