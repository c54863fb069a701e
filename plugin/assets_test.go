package plugin_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/hutch-sandbox/hutch/plugin"
)

const library = "export default 6 * 7"

func mirror(t *testing.T) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, library) }))
	t.Cleanup(server.Close)
	return server
}

func TestDownloadAndImport(t *testing.T) {
	each(t, javaScript, func(t *testing.T, runtime string) {
		server, dir, asked := mirror(t), tree(t, nil), make(chan plugin.Download, 8)
		r := newRig(t, plugin.Config{Vault: plugin.Vault{
			Dir: dir, Allow: []string{server.Listener.Addr().String()},
			Consent: func(_ context.Context, d plugin.Download) bool { asked <- d; return true },
		}})
		const source = `export default {
			api: (api, [method, ...args]) => api[method](...args),
			load: async (api, path) => (await import(path)).default,
		}`
		p := r.start(runtime, source, "download")
		pin, path := fmt.Sprintf("%x", sha256.Sum256([]byte(library))), filepath.Join(dir, "p", "files", "lib", "a.js")
		download := []any{"download", map[string]string{"url": server.URL, "dest": "lib/a.js", "sha256": pin, "reason": "math"}}
		for _, cached := range []bool{false, true} {
			call(t, p, "api", download).is(fmt.Sprintf(`{"path":%q,"sizeBytes":20,"sha256":%q,"cached":%t}`, path, pin, cached))
		}
		if got := <-asked; len(asked) > 0 || got != (plugin.Download{Plugin: "p", URL: server.URL, Dest: "lib/a.js", SHA256: pin, Reason: "math"}) {
			t.Errorf("consent was asked for %+v, and %d times more", got, len(asked))
		}
		call(t, p, "load", path).is("42")
		other := r.load(folder(t, "other", runtime, source, "download"), plugin.Options{})
		call(t, other, "load", path).fails(plugin.Exception, "imports only from")
		call(t, other, "api", []any{"readAsset", "../../p/files/lib/a.js"}).fails(plugin.Invalid, "not inside")

		call(t, p, "api", []any{"statAsset", "lib/a.js"}).is(fmt.Sprintf(`{"path":%q,"sizeBytes":20}`, path))
		call(t, p, "api", []any{"readAsset", path, map[string]int{"offset": 17}}).is(`{"$bytes":"KiA3"}`)
		call(t, p, "api", []any{"deleteAsset", "lib/a.js"}).is("true")
		call(t, p, "api", []any{"deleteAsset", "lib/a.js"}).is("false")
		call(t, p, "api", []any{"statAsset", "lib/a.js"}).is("null")
	})
}

func TestDownloadRefusals(t *testing.T) {
	t.Parallel()
	server := mirror(t)
	download := []any{"download", map[string]string{"url": server.URL, "dest": "a"}}
	yes, no := func(context.Context, plugin.Download) bool { return true }, func(context.Context, plugin.Download) bool { return false }
	for _, c := range []struct {
		vault      plugin.Vault
		capability string
		code       plugin.Code
		message    string
	}{
		{plugin.Vault{Dir: t.TempDir(), Consent: yes}, "other", plugin.Policy, `"download": true`},
		{plugin.Vault{Consent: yes}, "download", plugin.Unavailable, "keeps no vault"},
		{plugin.Vault{Dir: t.TempDir()}, "download", plugin.Unavailable, "no way to consent"},
		{plugin.Vault{Dir: t.TempDir(), Consent: no}, "download", plugin.Denied, "was refused"},
		{plugin.Vault{Dir: t.TempDir(), Consent: yes}, "download", plugin.Denied, "Vault.Allow"},
	} {
		call(t, newRig(t, plugin.Config{Vault: c.vault}).start("embedded", common, c.capability), "api", download).fails(c.code, c.message)
	}
}
