package sidecar

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/plugin"
	"github.com/hutch-sandbox/hutch/policy"
)

// agentPlugin has hooks that do what their input says.
const agentPlugin = `export default {
	use: (api, [method, ...args]) => api[method](...args),
	context: (api) => api.context,
	fail() { throw new Error("oops") },
	exit() { process.exit(3) },
	log(api, lines) { for (let i = 0; i < lines; i++) api.logWarn("a\nb", {i}) },
	print() { console.log("printed") },
}`

// writePlugin gives the folder of the plugin p, which asks for the capabilities a, b and download.
func writePlugin(t *testing.T) string {
	dir := t.TempDir()
	manifest := `{"id": "p", "name": "P", "version": "1.0.0", "permissions": {"a": true, "b": true, "download": true}}`
	testenv.Check(t, os.Chmod(filepath.Dir(dir), 0o755), os.Chmod(dir, 0o755),
		os.WriteFile(filepath.Join(dir, "manifest.json"), []byte(manifest), 0o644), os.WriteFile(filepath.Join(dir, "main.js"), []byte(agentPlugin), 0o644))
	return dir
}

func hookCall(p protocol.PluginLoaded, hook, input string) protocol.PluginCallParams {
	return protocol.PluginCallParams{Held: p.Held, Hook: hook, Input: protocol.Value(input)}
}

func wantFromPlugin(c *client, params protocol.PluginCallParams, want string) {
	c.t.Helper()
	if got, err := call(c, protocol.CallPlugin, params); err != nil || string(got) != want {
		c.t.Errorf("%s(%s) gave %s, %v\nwant %s", params.Hook, params.Input, got, err, want)
	}
}

func wantPluginFailure(c *client, params protocol.PluginCallParams, code plugin.Code, part string) protocol.Failure {
	c.t.Helper()
	_, err := call(c, protocol.CallPlugin, params)
	return wantFailure(c.t, err, code, part)
}

// pluginDiary keeps what listeners hear.
type pluginDiary struct {
	mu    sync.Mutex
	lines []string
}

func (d *pluginDiary) add(parts ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lines = append(d.lines, strings.TrimSpace(fmt.Sprintln(parts...)))
}

func (d *pluginDiary) take() (lines []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	lines, d.lines = d.lines, nil
	return lines
}

func (d *pluginDiary) want(t *testing.T, want ...string) {
	t.Helper()
	if got := d.take(); !slices.Equal(got, want) {
		t.Errorf("heard %q, want %q", got, want)
	}
}

func TestEventsAndLogsComeBeforeTheAnswer(t *testing.T) {
	t.Parallel()
	c := openClient(t, protocol.OpenParams{})
	var heard pluginDiary
	p := mustCall(c, protocol.LoadPlugin, protocol.PluginParams{
		Dir: writePlugin(t), Tenant: "acme", Limits: protocol.PluginLimits{Logs: 2, Crashes: 1},
		OnEvent: listener(c, func(e protocol.PluginEvent) { heard.add(e.Plugin, e.Tenant, e.Kind, e.Error != nil) }),
		OnLog:   listener(c, func(l protocol.PluginLog) { heard.add(l.Plugin, l.Tenant, l.Level, l.Hook, l.Text, string(l.Fields)) }),
	})
	heard.want(t, "p acme loaded false")

	wantFromPlugin(c, hookCall(p, "log", "5"), "null")
	heard.want(t, "p acme warn log a\nb "+`{"i":0} {"i":0}`, "p acme warn log a\nb "+`{"i":1} {"i":1}`, `p acme warn  plugin logs dropped {"hook":"log","limit":2}`)
	wantFromPlugin(c, hookCall(p, "print", "0"), "null")
	testenv.Eventually(t, "the printed line comes", func() bool { return slices.Equal(heard.take(), []string{"p acme info  printed"}) })

	wantPluginFailure(c, hookCall(p, "exit", "0"), plugin.Crashed, "")
	heard.want(t, "p acme crashed true", "p acme degraded true")
	if status := mustCall(c, protocol.PluginState, p.Held); status.State != "degraded" || status.LastCrash.Code != "CRASHED" || status.DegradedUntil.IsZero() {
		t.Errorf("its status is %+v", status)
	}
	mustCall(c, protocol.StopPlugin, p.Held)
	heard.want(t, "p acme stopped false")
	if failed := wantPluginFailure(c, hookCall(p, "fail", "0"), plugin.Exception, "oops"); !strings.Contains(failed.Stack, "main.js:4") {
		t.Errorf("the stack is %q", failed.Stack)
	}
	heard.want(t, "p acme started false")
	mustCall(c, protocol.Close, p.Held)
	heard.want(t, "p acme unloaded false")
	_, err := call(c, protocol.CallPlugin, hookCall(p, "fail", "0"))
	wantFailure(t, err, protocol.Closed, "plugin")
}

func TestOnlyTrueGrantsAndEachReloadAsks(t *testing.T) {
	t.Parallel()
	c := openClient(t, protocol.OpenParams{})
	var favoured atomic.Value
	favoured.Store("a")
	grant := function(c, func(_ context.Context, capability protocol.Text) (any, error) {
		if capability.Text == favoured.Load() {
			return true, nil
		}
		return "true", nil
	})
	p := mustCall(c, protocol.LoadPlugin, protocol.PluginParams{
		Dir: writePlugin(t), Grant: protocol.Func[protocol.Text, bool](grant),
		PluginAPI: protocol.PluginAPI{API: []protocol.APIMethod{{Name: "b", Capability: "b", Call: constantMethod(c, "1")}}},
	})
	wantPluginFailure(c, hookCall(p, "use", `["b"]`), plugin.Policy, "not granted")
	favoured.Store("b")
	if after := mustCall(c, protocol.ReloadPlugin, p.Held); !slices.Equal(p.Status.Granted, []string{"a"}) || !slices.Equal(after.Granted, []string{"b"}) {
		t.Errorf("granted were %q, and then %q", p.Status.Granted, after.Granted)
	}
	wantFromPlugin(c, hookCall(p, "use", `["b"]`), "1")
}

func TestAGrantThatHangsEndsWithItsRequestOrItsPlugin(t *testing.T) {
	t.Parallel()
	c := openClient(t, protocol.OpenParams{})
	var interrupt atomic.Pointer[func()]
	params := protocol.PluginParams{Dir: writePlugin(t), Grant: function(c, func(ctx context.Context, _ protocol.Text) (bool, error) {
		if f := interrupt.Swap(nil); f != nil {
			(*f)()
			<-ctx.Done()
		}
		return true, nil
	})}
	interrupt.Store(new(func() { c.cancel(2) }))
	_, err := call(c, protocol.LoadPlugin, params)
	wantFailure(t, err, plugin.Canceled, "")

	p := mustCall(c, protocol.LoadPlugin, params)
	interrupt.Store(new(func() { _, _ = call(c, protocol.Close, p.Held) }))
	_, err = call(c, protocol.ReloadPlugin, p.Held)
	wantFailure(t, err, plugin.Unloaded, "")
}

func TestAWatchedPluginIsReloaded(t *testing.T) {
	t.Parallel()
	c := openClient(t, protocol.OpenParams{})
	dir := writePlugin(t)
	p := mustCall(c, protocol.LoadPlugin, protocol.PluginParams{Dir: dir, Watch: true, Lazy: true})
	if p.Status.State != "idle" {
		t.Errorf("a lazy plugin is %s", p.Status.State)
	}
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "main.js"), []byte("export default { fresh() {} }"), 0o644))
	testenv.Eventually(t, "it has the new hook", func() bool { return slices.Equal(mustCall(c, protocol.PluginState, p.Held).Hooks, []string{"fresh"}) })
}

func TestAPluginsTenantReachesTheProviderAtEachStart(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	var heard pluginDiary
	mustCall(c, protocol.Open, protocol.OpenParams{Protocol: protocol.Version, Provide: function(c, func(_ context.Context, who protocol.Tenant) (policy.Policy, error) {
		heard.add(who.Tenant)
		return policy.Default(), nil
	})})
	p := mustCall(c, protocol.LoadPlugin, protocol.PluginParams{Dir: writePlugin(t), Tenant: "acme", Lazy: true})
	wantFromPlugin(c, hookCall(p, "context", "0"), "null")
	heard.want(t, "acme", "acme")
}

func TestWhatCannotBeLoadedSaysWhy(t *testing.T) {
	t.Parallel()
	c := openClient(t, protocol.OpenParams{})
	dir := writePlugin(t)
	for more, part := range map[string]string{
		`"runtimes":[]`:                      "leave it out",
		`"vault":{"dir":""}`:                 "needs a dir",
		`"limits":{"logs":-1}`:               "negative",
		`"api":[{"name":"logInfo"}]`:         "taken",
		`"api":[{"name":"f"},{"name":"f"}]`:  "taken",
		`"api":[{"name":"f","params":[{}]}]`: "identifier",
		`"api":[{"name":"f","params":[{"name":"a","schema":{"pattern":"(?=a)"}}]}]`: "cannot be enforced",
	} {
		_, err := callWith[protocol.PluginLoaded](c, string(protocol.LoadPlugin), json.RawMessage(fmt.Sprintf(`{"dir":%q,%s}`, dir, more)))
		wantFailure(t, err, protocol.Invalid, part)
	}
	_, err := call(c, protocol.LoadPlugin, protocol.PluginParams{Dir: dir, Runtimes: []string{"node"}})
	wantFailure(t, err, plugin.Policy, "does not allow embedded")

	testenv.Check(t, os.WriteFile(filepath.Join(dir, "manifest.json"), []byte(`{"id": "p", "name": "P", "version": "1", "icon": [1]}`), 0o644))
	_, err = call(c, protocol.ReadManifest, protocol.ManifestParams{Dir: dir})
	wantFailure(t, err, plugin.Invalid, "icon")
	if manifest := mustCall(c, protocol.ReadManifest, protocol.ManifestParams{Dir: dir, ManifestFields: []string{"icon"}}); string(manifest.Extra["icon"]) != "[1]" {
		t.Errorf("the manifest is %+v", manifest)
	}
}

func TestLoadsThatShareAVaultShareItsQuota(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, strings.Repeat("x", 600)) }))
	defer site.Close()
	c := openClient(t, protocol.OpenParams{})
	params := protocol.PluginParams{Dir: writePlugin(t), Tenant: "acme", Vault: &protocol.Vault{
		Dir: t.TempDir(), Allow: []string{site.Listener.Addr().String()}, TotalSize: 1000,
		Consent: function(c, func(_ context.Context, d protocol.Download) (bool, error) {
			return d.Dest != "unwanted" && d.Plugin == "p" && d.Tenant == "acme", nil
		}),
	}}
	download := func(p protocol.PluginLoaded, dest string) protocol.PluginCallParams {
		return hookCall(p, "use", fmt.Sprintf(`["download", {"url": %q, "dest": %q}]`, site.URL, dest))
	}
	outcomes := make(chan string, 2)
	loads := map[string]protocol.PluginLoaded{"one": mustCall(c, protocol.LoadPlugin, params), "two": mustCall(c, protocol.LoadPlugin, params)}
	wantPluginFailure(c, download(loads["one"], "unwanted"), plugin.Denied, "")
	for dest, p := range loads {
		go func() {
			_, err := call(c, protocol.CallPlugin, download(p, dest))
			outcomes <- fmt.Sprint(err == nil, hasCode(err, protocol.FailureCode(plugin.Limit)))
		}()
	}
	got := []string{<-outcomes, <-outcomes}
	slices.Sort(got)
	if !slices.Equal(got, []string{"false true", "true false"}) {
		t.Errorf("want one download, and one at the limit: %q", got)
	}
}

func TestNoPluginsFolderMayHoldAnothersTenantsVaults(t *testing.T) {
	t.Parallel()
	c := openClient(t, protocol.OpenParams{})
	holder := protocol.PluginParams{Dir: writePlugin(t)}
	tenant := protocol.PluginParams{Dir: writePlugin(t), Tenant: "acme", Vault: &protocol.Vault{Dir: filepath.Join(holder.Dir, "vaults")}}
	for _, order := range [][2]protocol.PluginParams{{holder, tenant}, {tenant, holder}} {
		first := mustCall(c, protocol.LoadPlugin, order[0])
		_, err := call(c, protocol.LoadPlugin, order[1])
		wantFailure(t, err, plugin.Invalid, "keep them elsewhere")
		mustCall(c, protocol.Close, first.Held)
	}
}
