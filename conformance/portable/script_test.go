package portable

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/guesttest"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

// evaluate runs a script that must give a value.
func evaluate(t *testing.T, r *hutch.Runner, s script.Script) *hutch.Result {
	t.Helper()
	res, err := script.Run(t.Context(), r, s)
	if err != nil {
		t.Fatalf("%v\n%s%.2000s", err, res.Error.Stack, res.Stderr)
	}
	return res
}

func TestScriptReport(t *testing.T) {
	r := newRunner(t, policy.Default())
	res := evaluate(t, r, script.Script{Source: "return [process.platform, Object.keys(process.env).filter((name) => /^HUTCH/.test(name))]"})
	if want := fmt.Sprintf(`[%q,[]]`, strings.Replace(runtime.GOOS, "windows", "win32", 1)); string(res.Value) != want || !res.KillVerified {
		t.Errorf("got %s, want %s; killVerified is %v", res.Value, want, res.KillVerified)
	}
	checkReport(t, res.Sandbox)
	ownBounds := slices.ContainsFunc(res.Sandbox.Downgrades, func(d hutch.Downgrade) bool { return strings.Contains(d.Reason, "by itself") })
	if ownBounds != windows {
		t.Errorf("the downgrades are %v", res.Sandbox.Downgrades)
	}
	res, _ = script.Run(t.Context(), strictRunner(t), script.Script{Source: "return 1"})
	if refused := res.Error != nil && res.Error.Code == hutch.SandboxUnavailable; refused != windows {
		t.Errorf("without degrading: %+v", res)
	}
}

// Package script runs the whole table on Linux.
func TestScriptTable(t *testing.T) {
	pol := policy.Default()
	pol.Files.Read = []string{filepath.Dir(t.TempDir())}
	r := newRunner(t, pol)
	for i, c := range guesttest.Cases(guest.Embedded) {
		if runtime.GOOS == "linux" && i%8 != 0 {
			continue
		}
		req := c.Request(t)
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			res, _ := script.Run(t.Context(), r, scriptOf(req))
			got := guesttest.Outcome{Result: guest.Result{Value: res.Value, ExitCode: res.ExitCode}, Stdout: res.Stdout, Stderr: res.Stderr}
			if res.Error != nil {
				got.Err = res.Error
			}
			c.Check(t, req, got)
		})
	}
}

func scriptOf(req guest.Request) script.Script {
	s := script.Script{Source: req.Source, Name: req.File, Dir: req.Dir, Modules: req.Modules, Packages: req.Packages}
	if len(req.Context) > 0 {
		s.Context = req.Context
	}
	for name, value := range req.Env {
		s.Env = append(s.Env, name+"="+value)
	}
	return s
}

// The engine is translated from C for each system, and these reach into that system's C library.
func TestScriptDatesAndNumbers(t *testing.T) {
	res := evaluate(t, newRunner(t, policy.Default()), script.Script{Source: `
		const day = new Date(2020, 1, 29, 12)
		const exact = ["abs", "acos", "acosh", "asin", "asinh", "atan", "atanh", "cbrt", "ceil", "cos", "cosh", "exp", "expm1", "floor",
			"fround", "hypot", "log", "log10", "log1p", "log2", "round", "sin", "sinh", "sqrt", "tan", "tanh", "trunc"]
			.map((name) => Math[name](name == "acosh" ? 1.5 : 0.5)).reduce((a, b) => a + b).toFixed(6)
		return [Date.now(), [day.getDate(), day.getHours(), Date.parse(day.toString()) == day.getTime(), new Date(-1e12).toISOString(),
			exact, Math.atan2(1, 1) * 4 == Math.PI, 2 ** 0.5, 7.5 % 2, 10n ** 20n + "", [...new Uint8ClampedArray([1.5, 2.5])], [3, 1, 2].sort()].join(" ")]`})
	var now int64
	var text string
	must(t, json.Unmarshal(res.Value, &[]any{&now, &text}))
	const want = "29 12 true 1938-04-24T22:13:20.000Z 13.751072 true 1.4142135623730951 1.5 100000000000000000000 2,2 1,2,3"
	if text != want || time.Since(time.UnixMilli(now)).Abs() > time.Minute {
		t.Errorf("got %s at %v\nwant %s", text, time.UnixMilli(now), want)
	}
}

func TestScriptFromThePool(t *testing.T) {
	r := newRunner(t, policy.Default(), hutch.WithPool(1))
	large := strings.Repeat("é", 1<<20) // more than a pipe holds
	for began := time.Now(); time.Since(began) < patience; time.Sleep(200 * time.Millisecond) {
		res := evaluate(t, r, script.Script{Source: "return context", Context: large})
		if string(res.Value) != `"`+large+`"` {
			t.Fatalf("got %d bytes", len(res.Value))
		}
		if !slices.ContainsFunc(res.Sandbox.Notes, func(n hutch.Note) bool { return strings.Contains(fmt.Sprint(n), "started cold") }) {
			return
		}
	}
	t.Error("no script got a runtime that was booted ahead")
}

// These hold under Wine too: the host keeps the time and counts the output, and the engine has a limit on its heap.
func TestScriptLimits(t *testing.T) {
	r := newRunner(t, policy.Default())
	for code, test := range map[hutch.Code]struct {
		limits policy.Limits
		source string
	}{
		hutch.TimeLimit:   {policy.Limits{Time: time.Second}, "for (;;);"},
		hutch.MemoryLimit: {policy.Limits{Memory: 128 * policy.MiB}, "return Array.from({length: 256}, () => new Uint8Array(1 << 20).fill(1)).length"},
		hutch.OutputLimit: {policy.Limits{Output: policy.KiB}, "for (;;) console.log('x')"},
	} {
		s := script.Script{Source: test.source, SessionOptions: hutch.SessionOptions{Narrow: &policy.Policy{Limits: test.limits}}}
		if res, _ := script.Run(t.Context(), r, s); res.Error == nil || res.Error.Code != code || !res.KillVerified {
			t.Errorf("want %s, got %v with killVerified %v: %.300s", code, res.Error, res.KillVerified, res.Stderr)
		}
	}
}

// tryImports gives, for each name in its context, the default export or "refused".
const tryImports = `Promise.all(context.map((name) => import(name).then((m) => m.default, () => "refused")))`

func TestScriptImportsOnlyItsGrants(t *testing.T) {
	top := guesttest.Tree(t, map[string]string{"in/open.txt": "open", "in/hidden.txt": "hidden", "in-not/a.txt": "beside", "out/a.txt": "outside"})
	at := func(name string) string { return filepath.Join(top, name) }
	names := []string{
		"./open.txt", at("in/open.txt"), "./hidden.txt", "../in-not/a.txt", "../out/a.txt", at("out/a.txt"),
		"file:///" + strings.TrimPrefix(filepath.ToSlash(at("out/a.txt")), "/"),
	}
	load := func(files policy.Files, source string) string {
		pol := policy.Default()
		pol.Files = files
		res, err := script.Run(t.Context(), newRunner(t, pol), script.Script{Source: source, Context: names, Dir: at("in")})
		if err != nil {
			return "refused"
		}
		return string(res.Value)
	}
	all, some := policy.Files{Read: []string{top}}, policy.Files{Read: []string{at("in")}, Hide: []string{at("in/hidden.txt")}}
	for source, want := range map[string]string{
		"return " + tryImports:                                               `["open","open","hidden","beside","outside","outside","outside"]`,
		`import text from "../out/a.txt"; export default text`:               `"outside"`,
		`const name = "a"; return require("../out/" + name.trim() + ".txt")`: `"outside"`,
		`process.chdir("../out"); return "outside"`:                          `"outside"`,
	} {
		if got := load(all, source); got != want {
			t.Errorf("with every grant, %s gave %s, want %s", source, got, want)
		}
		if strings.Contains(source, "chdir") && !windows { // not every sandbox keeps a process from entering a folder
			continue
		}
		got := load(some, source)
		if strings.Contains(got, "hidden") || strings.Contains(got, "side") || strings.Count(got, "open") != strings.Count(want, "open") {
			t.Errorf("%s gave %s", source, got)
		}
	}
}

// countingServer answers with the body that it was sent, and counts its requests.
func countingServer(t *testing.T) (*httptest.Server, *atomic.Int32) {
	requests := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	}))
	t.Cleanup(server.Close)
	return server, requests
}

func TestScriptFetchesOnlyWhatIsAllowed(t *testing.T) {
	allowed, _ := countingServer(t)
	other, strays := countingServer(t)
	s := script.Script{Context: []string{allowed.URL, other.URL}, Source: `return Promise.all(context.map((url) =>
		fetch(url, { method: "POST", body: "x".repeat(1e6) }).then(async (res) => (await res.text()).length, (error) => error.message)))`}
	if res := evaluate(t, newRunner(t, policy.Default()), s); string(res.Value) != `["fetch failed","fetch failed"]` {
		t.Errorf("with no network: %s", res.Value)
	}
	if runtime.GOOS == "darwin" { // which has no allow-list
		return
	}
	pol := policy.Default()
	pol.Network.Allow = []string{allowed.Listener.Addr().String()}
	if res := evaluate(t, newRunner(t, pol), s); string(res.Value) != `[1000000,"fetch failed"]` || strays.Load() != 0 {
		t.Errorf("with one server allowed: %s, and the other got %d requests", res.Value, strays.Load())
	}
}

func TestCodeMode(t *testing.T) {
	top := guesttest.Tree(t, map[string]string{"a.txt": "granted", "node_modules/twice/index.js": "module.exports = (n) => 2 * n"})
	pol := policy.Default()
	pol.Files.Read = []string{top}
	r := newRunner(t, pol)
	echo := script.Tool{Namespace: "host", Name: "echo", Call: func(_ context.Context, args json.RawMessage) (any, error) { return args, nil }}
	mode := &script.CodeMode{Tools: []script.Tool{echo}, Budget: script.Budget{Calls: 20}}
	res := evaluate(t, r, script.Script{CodeMode: mode, Packages: top, Context: []string{filepath.Join(top, "a.txt")}, Source: `
		const answers: { n: number }[] = await Promise.all(Array.from({ length: 20 }, (_, n) => host.echo({ n })))
		await sleep(10)
		return [require("twice")(answers[19].n), typeof fetch, typeof process, await ` + tryImports + `]`})
	if want := `[38,"undefined","undefined",["refused"]]`; string(res.Value) != want || len(res.Calls) != 20 {
		t.Errorf("got %s after %d calls, want %s", res.Value, len(res.Calls), want)
	}
	checkReport(t, res.Sandbox)
	res, _ = script.Run(t.Context(), r, script.Script{CodeMode: mode, Source: "for (;;) await host.echo({})"})
	if res.Error == nil || res.Error.Code != hutch.CallLimit {
		t.Errorf("calling for ever gave %v", res.Error)
	}
}
