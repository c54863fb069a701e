package script_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

func TestNoValueWaitsForToolCalls(t *testing.T) {
	t.Parallel()
	each(t, javaScript, func(t *testing.T, rt guest.Runtime) {
		s := sources{js: `setInterval(() => {}, 1e6)
			async function main() { await tools.t.echo(); await sleep(1); await tools.t.echo(); await tools.t.nope() } main()`}
		res := run(t, newRunner(t, policy.Default()), s.in(script.CodeMode{Tools: []script.Tool{tool("echo", echo)}}, rt))
		wantError(t, res, hutch.ScriptError, 1, "nope")
		if len(res.Calls) != 3 {
			t.Errorf("the calls are %+v", res.Calls)
		}
	})
}

func TestNoValueWaitsForFetches(t *testing.T) {
	t.Parallel()
	each(t, javaScript, func(t *testing.T, rt guest.Runtime) {
		server, _ := counted(t)
		s := sources{js: `fetch(context, { signal: AbortSignal.timeout(1e6) }).then(() => fetch(context)).then((res) => res.text()).then(console.log)`}.on(rt)
		s.Context = "http://" + localhost(server)
		res := run(t, newRunner(t, allowing(localhost(server))), s)
		wantValue(t, res, "null")
		if res.Stdout != "served\n" {
			t.Errorf("it printed %q", res.Stdout)
		}
	})
}

func TestAValueDropsPendingWork(t *testing.T) {
	t.Parallel()
	slow := tool("slow", func(ctx context.Context, _ json.RawMessage) (any, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	})
	each(t, javaScript, func(t *testing.T, rt guest.Runtime) {
		s := sources{js: `setTimeout(() => {}, 1e6); setInterval(() => {}, 1e6); [1, 2].forEach(async () => { await tools.t.slow() }); return 1`}
		res := run(t, newRunner(t, policy.Default()), s.in(script.CodeMode{Tools: []script.Tool{slow}}, rt))
		wantValue(t, res, "1")
		if !noted(res, "1 timer and 2 tool calls") {
			t.Errorf("the notes are %+v", res.Sandbox.Notes)
		}
	})
}
