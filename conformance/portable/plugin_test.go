package portable

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest/guesttest"
	"github.com/hutch-sandbox/hutch/plugin"
	"github.com/hutch-sandbox/hutch/plugin/resource"
	"github.com/hutch-sandbox/hutch/policy"
)

const manifest = `{"id": "p", "name": "P", "version": "1", "permissions": {"download": true}`

// pluginFolder writes a plugin, beside a file that it must not read.
func pluginFolder(t *testing.T, moreManifest string) string {
	return filepath.Join(guesttest.Tree(t, map[string]string{
		"beside.txt":      "beside",
		"p/manifest.json": manifest + moreManifest + "}",
		"p/own.txt":       "own",
		"p/lib/twice.ts":  "export default (n: number) => 2 * n",
		"p/main.ts": `import twice from "./lib/twice"
			export default {
				twice: (api, n) => twice(n),
				imports: (api, context) => ` + tryImports + `,
				fetch: (api, url) => fetch(url).then(() => "reached", () => "refused"),
				read: async (api, name) => [await api.listFileNames(), new TextDecoder().decode(await api.readFile(name))],
				async download(api, request) {
					const { path } = await api.download(request)
					return [(await import(path)).default, (await api.statAsset(path)).sizeBytes, await api.deleteAsset(path)]
				},
				exit: () => process.exit(3),
				spin() { for (;;); },
			}`,
	}), "p")
}

func newHost(t *testing.T, r *hutch.Runner, config plugin.Config) *plugin.Host {
	config.Logger, config.API = slog.New(slog.DiscardHandler), resource.API()
	host, err := plugin.NewHost(r, config)
	must(t, err)
	t.Cleanup(func() { _ = host.Close() })
	return host
}

func loadPlugin(t *testing.T, dir string, config plugin.Config) *plugin.Plugin {
	p, err := newHost(t, newRunner(t, policy.Default()), config).Load(t.Context(), dir, plugin.Options{AllowDowngrades: windows})
	must(t, err)
	return p
}

// wantCall compares a hook's value, or its error's code.
func wantCall(t *testing.T, p *plugin.Plugin, want, hook string, input any, instances ...any) {
	t.Helper()
	value, err := p.Call(t.Context(), hook, input, instances...)
	if string(value)+codeOf(err) != want {
		t.Errorf("%s(%v) gave %s, %v; want %s", hook, input, value, err, want)
	}
}

func codeOf(err error) string {
	if failure, ok := errors.AsType[*plugin.Error](err); ok {
		return string(failure.Code)
	}
	return ""
}

func TestPluginNeedsConsentToRunWithLess(t *testing.T) {
	dir, degrading := pluginFolder(t, ""), newRunner(t, policy.Policy{OnUnavailable: policy.Degrade})
	for name, test := range map[string]struct {
		runner  *hutch.Runner
		consent bool
		refused bool
	}{
		"the Runner's alone": {degrading, false, windows},
		"the plugin's alone": {strictRunner(t), true, windows},
		"both":               {degrading, true, false},
	} {
		p, err := newHost(t, test.runner, plugin.Config{}).Load(t.Context(), dir, plugin.Options{AllowDowngrades: test.consent})
		switch {
		case test.refused:
			if codeOf(err) != string(plugin.Unavailable) || !strings.Contains(err.Error(), "Options.AllowDowngrades") {
				t.Errorf("%s: got %v", name, err)
			}
		case err != nil:
			t.Errorf("%s: %v", name, err)
		case len(p.Status().Downgrades) > 0 != windows:
			t.Errorf("%s: the downgrades are %v", name, p.Status().Downgrades)
		}
	}
	_, err := newHost(t, degrading, plugin.Config{}).Load(t.Context(), pluginFolder(t, `, "allowDowngrades": true`), plugin.Options{})
	if codeOf(err) != string(plugin.Invalid) {
		t.Errorf("a manifest that consents for itself gave %v", err)
	}
}

func TestPluginReachesOnlyItsFolderAndItsAPI(t *testing.T) {
	dir := pluginFolder(t, "")
	p := loadPlugin(t, dir, plugin.Config{})
	wantCall(t, p, `["own","refused","refused"]`, "imports", []string{"./own.txt", "../beside.txt", filepath.Join(dir, "..", "beside.txt")})
	server, _ := countingServer(t)
	wantCall(t, p, `"refused"`, "fetch", server.URL)

	files, err := resource.Open(filepath.Join(guesttest.Tree(t, map[string]string{"served/a/b.txt": "served", "c.txt": ""}), "served"))
	must(t, err)
	defer func() { _ = files.Close() }()
	wantCall(t, p, `[["a/b.txt"],"served"]`, "read", "a/b.txt", files)
	wantCall(t, p, "INVALID", "read", filepath.FromSlash("../c.txt"), files)
}

func TestPluginVault(t *testing.T) {
	const source = "export default 42"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, source) }))
	defer server.Close()
	p := loadPlugin(t, pluginFolder(t, ""), plugin.Config{Vault: plugin.Vault{
		Dir: t.TempDir(), Allow: []string{server.Listener.Addr().String()}, Consent: func(context.Context, plugin.Download) bool { return true },
	}})
	request := map[string]string{"url": server.URL, "dest": "lib/a.js", "sha256": fmt.Sprintf("%x", sha256.Sum256([]byte(source)))}
	wantCall(t, p, fmt.Sprintf("[42,%d,true]", len(source)), "download", request)
}

func TestPluginOutlivesItsProcesses(t *testing.T) {
	dir := pluginFolder(t, "")
	p := loadPlugin(t, dir, plugin.Config{Limits: plugin.Limits{Watchdog: time.Second}})
	for hook, code := range map[string]plugin.Code{"exit": plugin.Crashed, "spin": plugin.Timeout} {
		wantCall(t, p, string(code), hook, nil)
		wantCall(t, p, "42", "twice", 21)
	}
	guesttest.Write(t, dir, "lib/twice.ts", "export default (n: number) => [n, n]")
	must(t, p.Reload(t.Context()))
	wantCall(t, p, "[21,21]", "twice", 21)
	p.Unload()
	wantCall(t, p, "UNLOADED", "twice", 21)
}
