package script_test

import (
	"crypto/rand"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

// localhost names a server as a rule does.
func localhost(server *httptest.Server) string {
	return "localhost:" + strconv.Itoa(server.Listener.Addr().(*net.TCPAddr).Port)
}

// counted starts a server that counts its requests.
func counted(t *testing.T) (*httptest.Server, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = io.WriteString(w, "served")
	}))
	t.Cleanup(server.Close)
	return server, &requests
}

// authority writes a server's certificate to a file.
func authority(t *testing.T, server *httptest.Server) string {
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return tree(t, map[string]string{"ca.pem": string(cert)}) + "/ca.pem"
}

func allowing(hosts ...string) policy.Policy {
	return policy.Policy{Network: policy.Network{Allow: hosts}}
}

func TestFetchIsRefusedByDefault(t *testing.T) {
	t.Parallel()
	each(t, javaScript, func(t *testing.T, rt guest.Runtime) {
		server, requests := counted(t)
		runner := newRunner(t, policy.Default())
		s := sources{js: `await fetch(context)`}.on(rt)

		s.Context = "https://api.example.test/" // the sandbox's own resolver refuses it, and asks no other
		res := run(t, runner, s)
		wantError(t, res, hutch.ScriptError, 1, "")
		if !slices.ContainsFunc(res.Denials, func(d hutch.Denial) bool { return strings.Contains(d.Hint, "--allow-net api.example.test") }) {
			t.Errorf("no denial names the flag: %+v", res.Denials)
		}

		s.Context = "http://" + localhost(server)
		wantError(t, run(t, runner, s), hutch.ScriptError, 1, "")
		if requests.Load() != 0 {
			t.Error("the script reached the host's loopback")
		}
	})
}

func TestARefusedFetchHasNodesCodes(t *testing.T) {
	t.Parallel()
	each(t, []guest.Runtime{guest.Embedded, guest.Node}, func(t *testing.T, rt guest.Runtime) {
		server, _ := counted(t)
		s := sources{js: `return Promise.all(context.map((url) => fetch(url).catch((e) => e.name + " " + e.cause.code)))`}.on(rt)
		s.Context = []string{"http://api.example.test/", server.URL}
		const want = `["TypeError ENOTFOUND","TypeError ECONNREFUSED"]`
		if res := run(t, newRunner(t, policy.Default()), s); string(res.Value) != want {
			t.Errorf("got %s, %v; want %s", res.Value, res.Error, want)
		}
	})
}

func TestFetchReachesOnlyAnAllowedPort(t *testing.T) {
	t.Parallel()
	each(t, javaScript, func(t *testing.T, rt guest.Runtime) {
		allowed, _ := counted(t)
		other, requests := counted(t)
		s := sources{js: `return Promise.all(context.map((host) => fetch("http://" + host).then((res) => res.text(), () => "refused")))`}.on(rt)
		s.Context = []string{localhost(allowed), localhost(other)}
		res := run(t, newRunner(t, allowing(localhost(allowed))), s)
		if string(res.Value) != `["served","refused"]` || requests.Load() != 0 {
			t.Errorf("got %s, %v, and %d requests to the other port", res.Value, res.Error, requests.Load())
		}
	})
}

// This test is not parallel, since it sets the roots that the host trusts.
func TestFetchCarriesASecretOverHTTPS(t *testing.T) {
	secret := rand.Text()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got := r.Header.Get("Authorization")
		_, _ = fmt.Fprint(w, got == "Bearer "+secret, " ", got)
	}))
	t.Cleanup(server.Close)
	t.Setenv("SSL_CERT_FILE", authority(t, server))
	pol := allowing(server.Listener.Addr().String())
	pol.Secrets = []policy.Secret{{Name: "TOKEN", Hosts: pol.Network.Allow}}

	each(t, javaScript, func(t *testing.T, rt guest.Runtime) {
		s := sources{js: `const res = await fetch(context, { headers: { authorization: "Bearer " + process.env.TOKEN } })
			return [process.env.TOKEN, await res.text()]`}.on(rt)
		s.Context, s.Secrets = server.URL, map[string]string{"TOKEN": secret}
		res := run(t, newRunner(t, pol), s)
		var got [2]string
		if err := json.Unmarshal(res.Value, &got); err != nil {
			t.Fatalf("%v, with notes %v\n%s", res.Error, res.Sandbox.Notes, res.Stderr)
		}
		if placeholder := got[0]; placeholder == "" || strings.Contains(placeholder, secret) || got[1] != "true Bearer "+placeholder {
			t.Errorf("the script has %q, and was answered %q; the secret is %q", placeholder, got[1], secret)
		}
	})
}

func TestEmbeddedFetchTrustsTheCertificateFile(t *testing.T) {
	t.Parallel()
	server := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	file := authority(t, server)
	pol := allowing(localhost(server))
	pol.Files.Read = []string{file}
	runner := newRunner(t, pol)
	for _, c := range []struct{ variable, url, want string }{
		{"SSL_CERT_FILE", server.URL, `404`},
		{"NODE_EXTRA_CA_CERTS", server.URL, `404`},
		{"UNRELATED", server.URL, `"UNABLE_TO_VERIFY_LEAF_SIGNATURE"`},
		{"SSL_CERT_FILE", "https://" + localhost(server), `"ERR_TLS_CERT_ALTNAME_INVALID"`},
	} {
		wantValue(t, run(t, runner, script.Script{
			Source: `return fetch(context).then((res) => res.status, (e) => e.cause.code)`, Context: c.url, Env: []string{c.variable + "=" + file},
		}), c.want)
	}
}
