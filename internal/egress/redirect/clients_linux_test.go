package redirect

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/egress/internal/fakenet"
	"github.com/hutch-sandbox/hutch/internal/egress/secret"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// Unmodified programs resolve, connect, trust the bundle and use a secret, with no set-up of their own.
func TestClients(t *testing.T) {
	const token = "the-real-value-of-the-token"
	n := fakenet.New(t)
	handler := func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		verdict := "stranger"
		if password == token || r.Header.Get("Authorization") == "Bearer "+token {
			verdict = "friend"
		}
		switch {
		case !strings.HasPrefix(r.URL.Path, "/repo"):
			_, _ = fmt.Fprintln(w, verdict, r.Header.Get("Authorization"))
		case password == "":
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		case strings.HasSuffix(r.URL.Path, "/info/refs"):
			_, _ = fmt.Fprintf(w, "%s\trefs/heads/%s\n", strings.Repeat("1", 40), verdict)
		default:
			http.NotFound(w, r)
		}
	}
	n.Name("api.test", "192.0.2.1")
	n.Name("other.test", "192.0.2.1")
	n.HTTP("192.0.2.1:443", handler, "api.test", "other.test")
	cfg := rules(t, "api.test other.test", "")
	cfg.Secrets = []secret.Secret{{Name: "TOKEN", Value: token, Hosts: fakenet.Rules(t, "api.test")}}
	ns, _, f := start(t, n, cfg)
	ns.useResolver()
	home := t.TempDir()
	path := filepath.Join(home, "bundle.pem")
	bundle, env, err := f.Guest(path)
	must(t, err)
	must(t, os.WriteFile(path, bundle, 0o644))
	self, err := os.Executable()
	must(t, err)
	env = append(env, "PATH="+os.Getenv("PATH"), "HOME="+home, roleVar+"=client", "SELF="+self)

	for name, script := range map[string]string{
		"curl":       `curl -sS --compressed -H "Authorization: Bearer $TOKEN" https://$HOST/`,
		"curl basic": `curl -sS --http1.1 -u "me:$TOKEN" https://$HOST/`,
		"git":        `git ls-remote "https://me:$TOKEN@$HOST/repo"`,
		"python3": `python3 -c 'import os, ssl, urllib.request as u
strict = ssl.create_default_context(); strict.verify_flags |= ssl.VERIFY_X509_STRICT
r = u.Request("https://" + os.environ["HOST"], headers={"Authorization": "Bearer " + os.environ["TOKEN"]})
print(u.urlopen(r, context=strict).read())'`,
		"node": `node -e 'fetch("https://" + process.env.HOST, {headers: {authorization: "Bearer " + process.env.TOKEN}})
.then(r => r.text()).then(console.log)'`,
		"env go": `"$SELF" https://$HOST/`,
	} {
		t.Run(name, func(t *testing.T) {
			testenv.Program(t, strings.Fields(name)[0])
			for host, want := range map[string]string{"api.test": "friend", "other.test": "stranger", "unlisted.test": ""} {
				output, _, err := ns.do(order{Argv: []string{"/bin/sh", "-c", script}, Env: append(env, "HOST="+host)})
				if (err != nil) != (want == "") || !strings.Contains(output, want) || strings.Contains(output, token) {
					t.Errorf("%s: %v, want %q and no token in:\n%s", host, err, want, output)
				}
			}
		})
	}
	if report := f.TakeReport(); len(report.Denials) != 1 || len(report.Failures) != 0 {
		t.Errorf("%+v, want only unlisted.test", report)
	}
}
