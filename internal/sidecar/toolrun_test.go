package sidecar

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
)

// attempt is a script's function that gives a call's value, or the code and the message of its exception.
const attempt = `const attempt = (call) => call.catch((e) => e.code + ": " + e.message);`

func TestAToolsFailureIsThrownWithItsCode(t *testing.T) {
	t.Parallel()
	c := openClient(t, protocol.OpenParams{})
	failing := func(name string, err error) protocol.Tool {
		return toolOf(c, name, protocol.Read, func(context.Context, protocol.ToolCall) (protocol.Value, error) { return nil, err })
	}
	checked := echoTool(c)
	checked.Input, checked.MaxCalls = json.RawMessage(`{"required":["a"]}`), map[string]int{"": 1}
	deep := toolOf(c, "deep", protocol.Read, func(context.Context, protocol.ToolCall) (protocol.Value, error) {
		return protocol.Value(strings.Repeat("[", protocol.MaxDepth) + strings.Repeat("]", protocol.MaxDepth)), nil
	})
	res := mustCall(c, protocol.RunScript, program(attempt+`
		const code = (call) => call.then(() => "ok", (e) => e.code);
		return [await attempt(t.plain()), await attempt(t.coded()), await t.nothing(),
			await code(t.echo({})), await code(t.echo({a: 1})), await code(t.echo({a: 1})), await code(t.deep())]`,
		failing("plain", errors.New("broken")), failing("coded", failWith(protocol.Failure{Code: "gone"}, "sold out")), failing("nothing", nil), checked, deep))
	wantValue(t, res, `["tool_error: broken","gone: sold out",null,"invalid_arguments","ok","tool_limit","ok"]`)
}

func TestOnlyAllowAuthorizes(t *testing.T) {
	t.Parallel()
	c := openClient(t, protocol.OpenParams{})
	params := program(`const codes = [];
		for (const say of ["allow", "refuse", "suspend", "ALLOW", "", true, null, 1, ["allow"], {}, "throw"]) {
			codes.push(await t.echo({say}).then(() => "ran", (e) => e.code));
		}
		return codes.join(" ")`, echoTool(c))
	params.CodeMode.Authorize = protocol.Func[protocol.Authorization, protocol.Verdict](
		function(c, func(_ context.Context, asked protocol.Authorization) (any, error) {
			var args struct{ Say any }
			if err := json.Unmarshal(asked.Arguments, &args); err != nil || args.Say == "throw" || asked.Name != "echo" || asked.Effect != protocol.Read {
				return nil, errors.New("no")
			}
			return args.Say, nil
		}))
	wantValue(t, mustCall(c, protocol.RunScript, params), `"ran`+strings.Repeat(" denied", 10)+`"`)
}

func TestAClassifierThatFailsMeansDestructive(t *testing.T) {
	t.Parallel()
	c := openClient(t, protocol.OpenParams{})
	tool := echoTool(c)
	tool.Classify = protocol.Func[protocol.Value, protocol.Classification](function(c, func(_ context.Context, args map[string]any) (any, error) {
		if args["throw"] != nil {
			return nil, errors.New("no")
		}
		return args["is"], nil
	}))
	params := program(`const codes = [];
		const look = {is: {effect: "read", kind: "look"}};
		for (const args of [look, look, {is: {effect: "write"}}, {throw: 1}, {is: null}, {is: "read"}, {is: {effect: "harmless"}}]) {
			codes.push(await t.echo(args).then(() => "ran", (e) => e.code));
		}
		return codes.join(" ")`, tool)
	params.CodeMode.Ceiling, params.CodeMode.Budget.PerTool = protocol.Read, map[string]int{"t.echo:look": 1}
	wantValue(t, mustCall(c, protocol.RunScript, params), `"ran tool_limit`+strings.Repeat(" effect_denied", 5)+`"`)
}

func TestAClassifierThatHangsDoesNotOutlastTheLimit(t *testing.T) {
	t.Parallel()
	c := openClient(t, protocol.OpenParams{})
	tool := echoTool(c)
	tool.Classify = function(c, func(ctx context.Context, _ protocol.Value) (protocol.Classification, error) {
		<-ctx.Done()
		return protocol.Classification{}, ctx.Err()
	})
	params := program("await t.echo()", tool)
	params.CodeMode.Budget.Time = protocol.Duration(200 * time.Millisecond)
	wantEnding(t, mustCall(c, protocol.RunScript, params), hutch.TimeLimit, "")
}

func TestTraceAndImagesComeBeforeTheAnswer(t *testing.T) {
	t.Parallel()
	c := openClient(t, protocol.OpenParams{})
	var run atomic.Int64
	draw := toolOf(c, "draw", protocol.Read, func(_ context.Context, asked protocol.ToolCall) (protocol.Value, error) {
		run.Store(int64(asked.Run))
		_, err := call(c, protocol.Attach, protocol.AttachParams{Run: asked.Run, Image: protocol.Image{MIMEType: "image/png", Data: []byte("pixels")}})
		if refused, ok := errors.AsType[*failure](err); ok {
			return nil, failWith(refused.Failure, refused.Error())
		}
		return nil, err
	})
	params := program("await t.draw(); await t.draw().catch(() => {}); return 1", draw)
	var heard []string
	params.CodeMode.Budget.Images = 1
	params.CodeMode.Trace = listener(c, func(call hutch.Call) { heard = append(heard, fmt.Sprint(call.Seq, " ", call.Name, " ", call.Code)) })
	params.CodeMode.Image = listener(c, func(image protocol.Image) { heard = append(heard, image.MIMEType+" "+string(image.Data)) })
	wantValue(t, mustCall(c, protocol.RunScript, params), "1")
	if want := []string{"image/png pixels", "1 t.draw ", "2 t.draw image_limit"}; !slices.Equal(heard, want) {
		t.Errorf("heard %q, want %q", heard, want)
	}
	_, err := call(c, protocol.Attach, protocol.AttachParams{Run: protocol.Handle(run.Load())})
	wantFailure(t, err, protocol.Closed, "run")
}

func TestAStoppedClockDoesNotCountAndEndsWithItsRun(t *testing.T) {
	t.Parallel()
	c := openClient(t, protocol.OpenParams{})
	var clock atomic.Int64
	var store journalStore
	params := program("await t.echo({}); await t.echo({}); await t.echo({}); return 1", echoTool(c))
	params.Journal = store.open(c)
	params.CodeMode.Authorize = function(c, func(_ context.Context, asked protocol.Authorization) (protocol.Verdict, error) {
		if asked.Seq == 2 {
			_, err := call(c, protocol.Close, protocol.Held{Handle: protocol.Handle(clock.Load())})
			return protocol.Allow, err
		}
		held, err := call(c, protocol.StopClock, protocol.StopClockParams{Run: asked.Run})
		clock.Store(int64(held.Handle))
		return protocol.Allow, err
	})
	wantValue(t, mustCall(c, protocol.RunScript, params), "1")
	var counted []int64 // at the start and the end of each call
	for line := range strings.Lines(store.open(c).Text) {
		var entry struct {
			Type string
			At   int64
		}
		if json.Unmarshal([]byte(line), &entry) == nil && (entry.Type == "started" || entry.Type == "result") {
			counted = append(counted, entry.At)
		}
	}
	if len(counted) != 6 || counted[0] != counted[1] || counted[2] == counted[3] || counted[4] != counted[5] {
		t.Errorf("the clock must run only during the second call, and read %v", counted)
	}
	_, err := call(c, protocol.StopClock, protocol.StopClockParams{Run: protocol.Handle(clock.Load())})
	wantFailure(t, err, protocol.Closed, "") // while it is held, it merely names no run
}

// BenchmarkToolCall is one call of a script to a client's tool, with the client's own work.
func BenchmarkToolCall(b *testing.B) {
	c := openClient(b, protocol.OpenParams{PolicySource: protocol.PolicySource{Base: "roomy"}})
	params := program("for (let i = 0; i < context; i++) await t.echo({i})", echoTool(c))
	params.Context, params.CodeMode.Budget.Calls = protocol.Value(fmt.Sprint(b.N)), b.N
	b.ReportAllocs()
	wantValue(b, mustCall(c, protocol.RunScript, params), "null")
}
