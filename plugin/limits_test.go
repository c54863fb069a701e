package plugin_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/plugin"
	"github.com/hutch-sandbox/hutch/policy"
)

func TestWatchdogKills(t *testing.T) {
	each(t, javaScript, func(t *testing.T, runtime string) {
		p := newRig(t, plugin.Config{Limits: plugin.Limits{Watchdog: time.Second}}).start(runtime, common)
		call(t, p, "count", nil).is("1")
		_, neighbour := begin(t.Context(), t, p, "gate")
		call(t, p, "spin", nil, newVisitor("")).fails(plugin.Timeout, "spin showed no activity for 1s")
		(<-neighbour).fails(plugin.Crashed, "killed during gate, because spin")
		call(t, p, "count", nil).is("1")
	})
}

const busy = `
const pause = () => new Promise((resolve) => setTimeout(resolve, 50));
const during = async (ms, step) => { for (const end = Date.now() + ms; Date.now() < end; await pause()) await step() };
export default {
  logs: (api, ms) => during(ms, () => api.logInfo("alive")),
  asks: (api, ms) => during(ms, () => api.who()),
  idles: (api, ms) => during(ms, () => {}),
  gate: (api) => api.pass(),
}`

func TestActivityHoldsOffTheWatchdog(t *testing.T) {
	t.Parallel()
	r := newRig(t, plugin.Config{Limits: plugin.Limits{Watchdog: 1500 * time.Millisecond}})
	p := r.start("embedded", busy)
	v, inHost := begin(t.Context(), t, p, "gate")
	logs := make(chan outcome)
	go func() { logs <- call(t, p, "logs", 3200) }()
	call(t, p, "asks", 3200, newVisitor("")).is("null")
	(<-logs).is("null")
	close(v.open)
	(<-inHost).is("null")
	call(t, p, "idles", 60_000).fails(plugin.Timeout, "no activity")
}

func TestDroppedLogsAreNoActivity(t *testing.T) {
	t.Parallel()
	p := newRig(t, plugin.Config{Limits: plugin.Limits{Watchdog: 500 * time.Millisecond, Logs: 1}}).start("embedded", busy)
	call(t, p, "logs", 60_000).fails(plugin.Timeout, "no activity")
}

func TestHardLimit(t *testing.T) {
	t.Parallel()
	p := newRig(t, plugin.Config{Limits: plugin.Limits{Call: 300 * time.Millisecond}}).start("embedded", busy)
	call(t, p, "logs", 60_000).fails(plugin.Timeout, "logs ran longer than 300ms")
	call(t, p, "gate", nil, newVisitor("")).fails(plugin.Timeout, "gate ran longer than 300ms")
	if crashes := p.Status().Crashes; crashes != 2 {
		t.Errorf("%d processes were killed, want 2", crashes)
	}
}

func TestCanceledCallThatSpinsIsRetired(t *testing.T) {
	t.Parallel()
	r := newRig(t, plugin.Config{Limits: plugin.Limits{Watchdog: time.Second}})
	p := r.start("embedded", `export default { spin(api) { api.who(); for (;;); }, ok: () => 1 }`)
	ctx, cancel := context.WithCancel(t.Context())
	_, spinning := begin(ctx, t, p, "spin")
	cancel()
	(<-spinning).fails(plugin.Canceled, "")
	r.awaitEvents(plugin.EventLoaded, plugin.EventRetired)
	call(t, p, "ok", nil).is("1")
}

func TestCapsAreForEachCall(t *testing.T) {
	t.Parallel()
	p := newRig(t, plugin.Config{Limits: plugin.Limits{APICalls: 10, Result: 100}}).start("embedded", `
	let count = 0;
	export default {
		count: () => ++count,
		async asks(api, n) { for (let i = 0; i < n; i++) await api.who().catch(() => {}) },
		text: (api, [unit, n]) => unit.repeat(n),
	}`)
	call(t, p, "count", nil).is("1")
	for range 3 {
		call(t, p, "asks", 10, newVisitor("")).is("null")
	}
	call(t, p, "asks", 11, newVisitor("")).fails(plugin.Limit, "more than 10 API calls")
	if o := call(t, p, "text", []any{"x", 98}); len(o.value) != 100 {
		t.Errorf("a value at the limit gave %v", o.err)
	}
	call(t, p, "text", []any{"x", 99}).fails(plugin.Limit, "larger than 100B")
	call(t, p, "text", []any{"é", 60}).fails(plugin.Limit, "larger than 100B") // only the host counts bytes
	call(t, p, "count", nil).is("2")
}

func TestMemoryLimit(t *testing.T) {
	each(t, javaScript, func(t *testing.T, runtime string) {
		p := newRig(t, plugin.Config{Limits: plugin.Limits{Memory: 192 * policy.MiB}}).start(runtime, `export default {
			hold(api, mib) { const kept = []; while (kept.length < mib) kept.push(new Uint8Array(1 << 20).fill(1)); return kept.length },
		}`)
		call(t, p, "hold", 16).is("16")
		call(t, p, "hold", 400).fails(plugin.Limit, "ran out of memory, of which it may use 192MiB")
		call(t, p, "hold", 16).is("16")
	})
}

func TestNoLifetimeLimits(t *testing.T) {
	t.Parallel()
	ceiling := policy.Policy{Limits: policy.Limits{Time: 50 * time.Millisecond, CPU: 50 * time.Millisecond, Output: policy.KiB}}
	p := newRigUnder(t, ceiling, plugin.Config{}).start("embedded", `export default {
		work() { console.log("x".repeat(1e5)); for (const end = Date.now() + 600; Date.now() < end; ); return 1 },
	}`)
	call(t, p, "work", nil).is("1")
}

func TestLoadFailures(t *testing.T) {
	each(t, []string{"embedded", "node"}, func(t *testing.T, runtime string) {
		r := newRig(t, plugin.Config{})
		for source, want := range map[string]string{
			"export default {\n  a( {} }":                "main.js:2:",
			"export {}; throw new RangeError('at load')": "RangeError: at load",
			"export const a = () => 1":                   "must export its hooks",
			"export default () => 1":                     "must export its hooks",
			"import 'left-pad'":                          "imports only from those",
		} {
			_, err := r.Load(t.Context(), folder(t, "p", runtime, source), plugin.Options{})
			wantError(t, err, plugin.Exception, want)
		}
		_, err := r.Load(t.Context(), folder(t, "p", runtime, "export {}; for (;;);"), plugin.Options{Limits: plugin.Limits{Load: 300 * time.Millisecond}})
		wantError(t, err, plugin.Timeout, "did not load within 300ms")
		if len(r.Plugins()) > 0 {
			t.Error("a plugin that failed to load is listed")
		}
		call(t, r.start(runtime, common), "count", nil).is("1")
	})
}

func TestWhatCannotBeSentIsNotEncoded(t *testing.T) {
	t.Parallel()
	r := newRig(t, plugin.Config{Limits: plugin.Limits{Result: policy.MiB}})
	p, huge := r.start("embedded", common), strings.Repeat("x", 70<<20)
	call(t, p, "count", nil).is("1")
	for _, input := range []any{huge, make(plugin.Bytes, 49<<20)} {
		call(t, p, "echo", []any{testenv.NeverEncoded(t), input}).fails(plugin.Invalid, "the input of echo cannot be sent: it is larger than 64MiB")
	}
	call(t, p, "api", []string{"who"}, newVisitor(huge)).fails(plugin.Limit, "the result of api.who is larger than 64MiB")
	call(t, p, "count", nil).is("2")
}
