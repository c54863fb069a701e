//go:build linux

package network_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch"
)

func TestSecretWithEachClient(t *testing.T) {
	t.Parallel()
	eachWebClient(t, func(t *testing.T, fetch func(string) []string) {
		p := withSecret("api.test other.test", "api.test")
		run(t, p, fetch("https://api.test/")...).prints("friend of api.test")
		run(t, p, fetch("https://other.test/")...).prints("stranger of other.test")
	})
}

func TestSecretOverPlainHTTP(t *testing.T) {
	t.Parallel()
	needs(t)
	fetch := goClient("get", "http://api.test")
	if o := run(t, withSecret("api.test", "api.test"), fetch...).denied("api.test:80 --secret TOKEN@api.test:80"); !strings.Contains(o.Stdout, "stranger") {
		t.Error(o)
	}
	run(t, withSecret("api.test", "api.test:80"), fetch...).prints("friend")
}

func TestSecretNeedsARule(t *testing.T) {
	t.Parallel()
	needs(t)
	run(t, withSecret("", "api.test"), "true").denied("api.test --allow-net api.test")
	run(t, withSecret("", "api.test"), goClient("get", "https://api.test")...).refused("api.test:443 --allow-net api.test:443")
	run(t, withSecret("api.test:443", "api.test"), goClient("get", "https://api.test")...).prints("friend")
}

func TestOnlyASecretsHostIsTerminated(t *testing.T) {
	t.Parallel()
	needs(t, "curl")
	p := withSecret("api.test other.test", "api.test")
	for host, want := range map[string]string{"api.test": "issuer: CN=hutch sandbox", "other.test": "issuer: CN=island"} {
		run(t, p, curl("-v", "--stderr", "-", "https://"+host)...).prints(want)
	}
}

func TestSecretsHostIsVerified(t *testing.T) {
	t.Parallel()
	needs(t)
	p := withSecret("*.test", "*.test")
	run(t, p, goClient("get", "https://api.test")...).prints("friend")
	if o := run(t, p, goClient("get", "https://impostor.test")...).prints("hutch: tls: failed to verify"); !o.notes("could not reach impostor.test:443") {
		t.Error(o)
	}
}

func TestTrafficIsUnchanged(t *testing.T) {
	t.Parallel()
	needs(t, "curl", "sha256sum")
	for who, r := range map[string]*hutch.Runner{"stranger": newRunner(t, allowing("api.test")), "friend": newRunner(t, withSecret("api.test", "api.test"))} {
		run := func(argv []string) outcome { return finish(t, r.Command(t.Context(), argv[0], argv[1:]...)) }
		run(goClient("get", "https://api.test")).prints(who + " of api.test by HTTP/2.0")
		run(goClient("duplex", "https://api.test/duplex")).prints(who + " HTTP/2.0 2")
		run(goClient("socket", "wss://api.test/socket")).prints("ping " + who)
		run(sh(`head -c 20000000 /dev/urandom >file; want=$(sha256sum <file)
			for version in --http1.1 --http2; do
				test "$(curl -sS $version -T file https://api.test/digest/)" = "$want" || exit
				test "$(curl -sS $version -T - https://api.test/digest <file)" = "$want" || exit
			done; echo intact`)).prints("intact")
	}
}

// The guest prints all that it can read of its processes and its own files, with the host's variable set
// and the server echoing.
func TestSecretIsNowhere(t *testing.T) {
	needs(t, "curl")
	t.Setenv("TOKEN", token)
	var decisions strings.Builder
	p := withSecret("api.test", "api.test")
	processes, files := "[0-9]*", "/hutch /tmp"
	if landlock { // where those would be the whole machine's
		processes, files = fmt.Sprint("$$ $PPID ", os.Getpid()), `"${SSL_CERT_FILE%/*}" "$TMPDIR"`
	}
	cmd := newRunner(t, p).Command(t.Context(), "sh", "-c", `curl -sSv -H "Authorization: Bearer $TOKEN" https://api.test
		cd /proc; for pid in `+processes+`; do cat /proc/$pid/environ /proc/$pid/cmdline; done
		find `+files+` "$HOME" -type f -exec cat {} +; true`)
	cmd.Observe = func(d hutch.NetworkDecision) { fmt.Fprintln(&decisions, d) }
	o := finish(t, cmd).prints("friend of api.test by HTTP/2.0, with Bearer hutch_").prints("TOKEN=hutch_").prints("BEGIN CERTIFICATE")
	report, err := json.Marshal(o.Result)
	must(t, err)
	if all := fmt.Sprintf("%s %+v %s", report, p, &decisions); strings.Contains(all, token) || strings.Contains(all, "PRIVATE KEY") {
		t.Error(all)
	}
}

func TestErrorsHoldNoSecret(t *testing.T) {
	needs(t)
	for want, resolve := range map[string]hutch.SecretResolver{
		"holds a newline": func(context.Context, string) (string, error) { return token + "\n", nil },
		"panicked":        func(context.Context, string) (string, error) { panic(token) },
		"locked":          func(context.Context, string) (string, error) { return token, errors.New("locked") },
		"has no value":    nil,
	} {
		result, err := newRunner(t, withSecret("api.test", "api.test"), hutch.WithSecrets(resolve)).Command(t.Context(), "true").Run()
		report, _ := json.Marshal(result)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "TOKEN") || strings.Contains(string(report), token) {
			t.Errorf("want %q and no value; got %s", want, report)
		}
	}
	t.Setenv("SSL_CERT_FILE", t.TempDir()+"/missing")
	if _, err := newRunner(t, withSecret("api.test", "api.test")).Command(t.Context(), "true").Run(); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing SSL_CERT_FILE: %v", err)
	}
}
