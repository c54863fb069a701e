package plugin_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/guest/guesttest"
	"github.com/hutch-sandbox/hutch/plugin"
	"github.com/hutch-sandbox/hutch/plugin/resource"
)

func TestHooks(t *testing.T) {
	each(t, javaScript, func(t *testing.T, runtime string) {
		r := newRig(t, plugin.Config{})
		p := r.load(tree(t, map[string]string{
			"manifest.json":                manifest("p", runtime),
			"lib/twice.ts":                 "export const twice = (n: number): number => 2 * n;",
			"node_modules/answer/index.js": "module.exports = require('./n.json')", "node_modules/answer/n.json": "21",
			"main.ts": `import { twice } from "./lib/twice.ts";
import answer from "answer";
let count: number = 0, kept: any;
export default {
  notAHook: 1,
  imported: async () => twice(answer),
  count() { return ++count },
  sibling() { return this.count() },
  echo: (_: unknown, input: unknown) => input,
  nothing() {},
  async read({ readFile }: any) { const data = await readFile("a", { offset: 1, length: 2 }); return [data instanceof Uint8Array, data] },
  fail() { throw new TypeError("boom") },
  forge() { throw Object.assign(new Error("no"), { code: "DEGRADED" }) },
  big: () => ({ n: 1n }),
  forget() { Promise.reject(new Error("forgotten")) },
  async keep(api: any) { kept = api; return api.who() },
  reuse: () => kept.who(),
  async many(api: any, length: number) { return (await Promise.all(Array.from({ length }, () => api.who()))).length },
  later: () => new Promise(() => setTimeout(() => { throw new Error("late") })),
}`,
		}), plugin.Options{})
		files := must(resource.Open(tree(t, map[string]string{"a": "abcd"})))(t)
		defer func() { _ = files.Close() }()

		call(t, p, "imported", nil).is("42")
		call(t, p, "count", nil).is("1")
		call(t, p, "sibling", nil).is("2")
		call(t, p, "nothing", nil).is("null")
		call(t, p, "echo", map[string]any{"b": plugin.Bytes{0, 255}, "s": "é\n"}).is(`{"b":{"$bytes":"AP8="},"s":"é\n"}`)
		long := strings.Repeat("x", guesttest.Size(3<<20, 300<<10))
		call(t, p, "echo", long).is(`"` + long + `"`)
		call(t, p, "echo", func() {}).fails(plugin.Invalid, "cannot be sent")
		call(t, p, "read", nil, files).is(`[true,{"$bytes":"YmM="}]`)
		call(t, p, "read", nil).fails(plugin.Unavailable, "no instance")
		call(t, p, "notAHook", nil).fails(plugin.NotFound, `no hook "notAHook"; it has big, count`)
		if stack := call(t, p, "fail", nil).fails(plugin.Exception, "plugin p: TypeError: boom"); !strings.Contains(stack, "main.ts:12:") {
			t.Errorf("the stack is %q", stack)
		}
		call(t, p, "forge", nil).fails(plugin.Exception, "no")
		call(t, p, "big", nil).fails(plugin.Exception, "value.n is a BigInt")
		call(t, p, "forget", nil).is("null")
		r.awaitLog("forgotten")
		call(t, p, "keep", nil, newVisitor("first")).is(`"first"`)
		call(t, p, "reuse", nil, newVisitor("second")).fails(plugin.Exception, "belongs to a call that has ended")
		many := guesttest.Size(5000, 100)
		call(t, p, "many", many, newVisitor("")).is(fmt.Sprint(many))
		call(t, p, "count", nil).is("3") // none of that cost it its process
		call(t, p, "later", nil).fails(plugin.Crashed, "late")
		call(t, p, "count", nil).is("1")
	})
}

func TestConcurrentCallsKeepTheirInstances(t *testing.T) {
	each(t, javaScript, func(t *testing.T, runtime string) {
		p := newRig(t, plugin.Config{}).start(runtime, `export default { async meet(api) { await api.pass(); return api.who() } }`)
		var visitors []*visitor
		var calls sync.WaitGroup
		for i := range 20 {
			v := newVisitor(fmt.Sprint(i))
			visitors = append(visitors, v)
			calls.Go(func() {
				if o := call(t, p, "meet", nil, v); o.value != fmt.Sprintf(`"%d"`, i) {
					t.Errorf("call %d gave %s, %v", i, o.value, o.err)
				}
			})
		}
		for _, v := range visitors {
			<-v.arrived
		}
		for i := range visitors {
			close(visitors[len(visitors)-1-i].open)
		}
		calls.Wait()
	})
}

func TestCapabilities(t *testing.T) {
	t.Parallel()
	r := newRig(t, plugin.Config{})
	secret := []string{"secret"}
	call(t, r.load(folder(t, "declared", "embedded", common, "secrets"), plugin.Options{}), "api", secret).is("42")
	call(t, r.load(folder(t, "silent", "embedded", common), plugin.Options{}), "api", secret).fails(plugin.Policy, `"permissions": {"secrets": true}`)
	off := tree(t, map[string]string{"main.js": common, "manifest.json": strings.Replace(manifest("off", "embedded", "secrets"), "true", "false", 1)})
	call(t, r.load(off, plugin.Options{Grant: func(string) bool { return true }}), "api", secret).fails(plugin.Policy, "declare it")

	less := r.load(folder(t, "less", "embedded", common, "secrets", "container"), plugin.Options{Grant: func(c string) bool { return c == "container" }})
	call(t, less, "api", secret).fails(plugin.Policy, "has not granted")
	if granted := less.Status().Granted; fmt.Sprint(granted) != "[container]" {
		t.Errorf("it was granted %v", granted)
	}
}

func TestAPIFailures(t *testing.T) {
	t.Parallel()
	r := newRig(t, plugin.Config{})
	p := r.start("embedded", common)
	files := must(resource.Open(t.TempDir()))(t)
	defer func() { _ = files.Close() }()
	for _, c := range []struct {
		call    []any
		code    plugin.Code
		message string
	}{
		{[]any{"refuse"}, "QUOTA", "no more"},
		{[]any{"boom"}, plugin.Failed, "failed inside the application"},
		{[]any{"readFile"}, plugin.Invalid, "api.readFile(name, range): name is missing"},
		{[]any{"readFile", 1}, plugin.Invalid, "name: has number in place of string"},
		{[]any{"readFile", "a", map[string]int{"ofset": 1}}, plugin.Invalid, `unknown field "ofset"`},
		{[]any{"readFile", "a", nil, 3}, plugin.Invalid, "was given 3 arguments"},
		{[]any{"readFile", "a"}, plugin.NotFound, `there is no file "a"`},
		{[]any{"listContainer", "a"}, plugin.Policy, `"container": true`},
	} {
		call(t, p, "api", c.call, files).fails(c.code, c.message)
	}
	call(t, p, "api", []string{"listFileNames"}, files).is("[]")
	r.awaitLog("private detail")
}

func TestCancelSparesNeighbours(t *testing.T) {
	each(t, javaScript, func(t *testing.T, runtime string) {
		r := newRig(t, plugin.Config{})
		p := r.start(runtime, `export default {
			async gate(api) { await api.pass(); return 1 },
			async listen(api) {
				api.signal.onabort = () => console.log("aborted");
				api.pass();
				await api.pass().catch(() => console.log("caught:" + api.signal.aborted));
			},
		}`)
		neighbour, kept := begin(t.Context(), t, p, "gate")
		ctx, cancel := context.WithCancel(t.Context())
		_, dropped := begin(ctx, t, p, "listen")
		cancel()
		o := <-dropped
		o.fails(plugin.Canceled, "canceled")
		if !errors.Is(o.err, context.Canceled) {
			t.Errorf("%v does not wrap the context's error", o.err)
		}
		r.awaitLog("text=aborted")
		r.awaitLog("text=caught:true")
		close(neighbour.open)
		(<-kept).is("1")
		if s := p.Status(); s.Crashes != 0 || s.State != plugin.StateRunning || s.Calls != 0 {
			t.Errorf("the status is %+v", s)
		}
	})
}

func TestLogsAreAttributedAndBounded(t *testing.T) {
	t.Parallel()
	r := newRig(t, plugin.Config{Limits: plugin.Limits{Logs: 5}})
	p := r.start("embedded", `export default {
		forge(api) { api.logWarn("a\nlevel=ERROR plugin=other\r\u001b[2J\u2028", { n: 1 }); api.logError("y".repeat(1e6)) },
		chatter(api) { for (let i = 0; i < 50; i++) api.logInfo("chatter") },
		print() { console.log("x".repeat(1e6)); for (let i = 0; i < 50; i++) console.log("printed") },
	}`)
	call(t, p, "forge", nil).is("null")
	call(t, p, "chatter", nil).is("null")
	call(t, p, "chatter", nil).is("null")
	call(t, p, "print", nil).is("null")
	r.awaitLog("plugin output dropped")
	p.Unload()

	log := r.logged()
	for text, want := range map[string]int{
		`level=WARN msg="plugin log" plugin=p hook=forge text="a\\nlevel=ERROR plugin=other\\r\\x1b[2J\\u2028 {\"n\":1}"`: 1,
		"text=chatter": 10, "plugin logs dropped": 2, "stream=stdout text=printed": 4,
	} {
		if got := strings.Count(log, text); got != want {
			t.Errorf("%s is there %d times, want %d", text, got, want)
		}
	}
	for line := range strings.Lines(log) {
		if !strings.Contains(line, " plugin=p ") || len(line) > 9000 {
			t.Errorf("a line of %d bytes is %.200q", len(line), line)
		}
	}
}
