//go:build linux

package registry

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

func write(t *testing.T, file, content string) {
	must(t, os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(content), 0o700))
}

func auths(key, pair string) string {
	return fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, key, base64.StdEncoding.EncodeToString([]byte(pair)))
}

func isAda(r *http.Request) bool {
	user, password, _ := r.BasicAuth()
	return user == "ada" && password == "sesame"
}

func wantAda(w http.ResponseWriter, r *http.Request, _ int) bool {
	if !isAda(r) {
		w.Header().Set("Www-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
	}
	return !isAda(r)
}

func TestLogins(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	t.Setenv("XDG_RUNTIME_DIR", dir)
	t.Setenv("PATH", dir)
	config := filepath.Join(dir, "config.json")
	s := serve(t)
	image := sample(t, "file")
	s.push("1", image)
	s.fail(wantAda)
	write(t, filepath.Join(dir, "docker-credential-test"), `#!/bin/sh
read -r host
[ "$1 $host" = "get `+s.host+`" ] && echo '{"Username": "ada", "Secret": "sesame"}'`)

	for content, words := range map[string]string{
		``:                                "log in with `docker login " + s.host,
		auths("other.test", "ada:sesame"): "log in with",
		auths(s.host, "ada:wrong"):        "the login from " + config,
		auths(s.host, "sesame"):           "auth is USER:PASSWORD in base64",
		`{"auths": `:                      "it is not JSON",
		`{"credsStore": "gone"}`:          "docker-credential-gone",
		auths(s.host, "ada:sesame"):       "",
		auths(s.URL+"/v1/", "ada:sesame"): "",
		`{"credsStore": "test"}`:          "",
		`{"credHelpers": {"` + s.host + `": "test"}, "credsStore": "gone"}`: "",
	} {
		write(t, config, content)
		if words == "" {
			s.gives(":1", image)
		} else if err := s.refuses(":1", words); !errors.Is(err, ErrDenied) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: %v", content, err)
		}
	}
	write(t, config, `{"credsStore": "gone"}`)
	write(t, filepath.Join(dir, "containers/auth.json"), auths(s.host, "ada:sesame"))
	s.gives(":1", image)
}

func TestDockerHubsLoginHasSeveralNames(t *testing.T) {
	file := filepath.Join(t.TempDir(), "config.json")
	for _, key := range []string{"https://index.docker.io/v1/", "docker.io"} {
		write(t, file, auths(key, "ada:sesame"))
		if found, err := readLogin(t.Context(), file, dockerHub); found.Password != "sesame" {
			t.Errorf("%s: %v", key, err)
		}
	}
}

// This is how the large registries work: tokens from one host, and blobs from another, at signed addresses.
func TestTokensAndRedirects(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	s, tokens, storage := serve(t), serve(t), serve(t)
	image := sample(t, "file")
	s.push("1", image)
	var public, leaked, challenge atomic.Bool
	tokens.fail(func(w http.ResponseWriter, r *http.Request, _ int) bool {
		if (public.Load() || isAda(r)) && r.FormValue("scope") == "repository:app:pull" {
			_, _ = fmt.Fprint(w, `{"token": "good"}`)
		} else {
			_, _ = fmt.Fprint(w, `{"token": "powerless"}`)
		}
		return true
	})
	storage.fail(func(w http.ResponseWriter, r *http.Request, nth int) bool {
		if r.Header.Get("Authorization") != "" {
			leaked.Store(true)
		}
		if !challenge.Load() || !wantAda(w, r, nth) {
			s.registry.ServeHTTP(w, r)
		}
		return true
	})
	s.fail(func(w http.ResponseWriter, r *http.Request, _ int) bool {
		switch {
		case r.Header.Get("Authorization") != "Bearer good":
			w.Header().Set("Www-Authenticate", `Bearer realm="`+tokens.URL+`/token",service="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		case strings.Contains(r.URL.Path, "/blobs/"):
			http.Redirect(w, r, storage.URL+r.URL.Path+"?signature=signed", http.StatusTemporaryRedirect)
		default:
			return false
		}
		return true
	})

	_ = s.refuses(":1", "access denied")
	write(t, filepath.Join(dir, "config.json"), auths(s.host, "ada:sesame"))
	s.gives(":1", image)
	challenge.Store(true)
	_ = s.refuses(":1", "access denied")
	challenge.Store(false)
	if leaked.Load() {
		t.Error("the storage was sent a login")
	}

	public.Store(true)
	write(t, filepath.Join(dir, "config.json"), `{"credsStore": "gone"}`)
	s.gives(":1", image)
	storage.Close()
	if err := s.refuses(":1", "cannot reach "+storage.host); strings.Contains(err.Error(), "signed") {
		t.Errorf("the error has the signed address: %v", err)
	}
}

func TestCertificates(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	s := start(t, func(server *httptest.Server) {
		server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
		server.StartTLS()
	})
	image := sample(t, "file")
	s.push("1", image)
	file := filepath.Join(dir, "certs.d", s.host, "ca.crt")
	_ = s.refuses(":1", "save that as "+file)
	write(t, file, "nonsense")
	_ = s.refuses(":1", "not in PEM form")
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
	write(t, file, certificate)
	s.gives(":1", image)

	s.fail(func(w http.ResponseWriter, r *http.Request, nth int) bool {
		return len(r.TLS.PeerCertificates) == 0 && wantAda(w, r, nth)
	})
	_ = s.refuses(":1", "access denied")
	key, err := x509.MarshalPKCS8PrivateKey(s.TLS.Certificates[0].PrivateKey)
	must(t, err)
	write(t, filepath.Join(filepath.Dir(file), "client.cert"), certificate)
	write(t, filepath.Join(filepath.Dir(file), "client.key"), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	s.gives(":1", image)
}
