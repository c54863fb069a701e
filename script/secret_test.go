package script_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/guesttest"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

// exposed gives the arguments and environment of every process beneath this one, and the files that
// their sandboxes have of their own, by name.
func exposed() map[string][]byte {
	found := map[string][]byte{}
	for _, process := range testenv.Descendants() {
		found[process+"/cmdline"], _ = os.ReadFile(process + "/cmdline")
		found[process+"/environ"], _ = os.ReadFile(process + "/environ")
		if name, _ := os.ReadFile(process + "/root/etc/hostname"); string(name) != "hutch\n" {
			continue
		}
		for _, dir := range []string{"/hutch", "/tmp", "/home/hutch", "/dev/shm"} {
			_ = filepath.WalkDir(process+"/root"+dir, func(name string, entry fs.DirEntry, err error) error {
				if err == nil && entry.Type().IsRegular() {
					found[name], _ = os.ReadFile(name)
				}
				return nil
			})
		}
	}
	return found
}

// This test is not parallel, so that the processes it looks at are its own.
func TestSourceContextAndEnvironmentAreInNoArgvEnvironOrFile(t *testing.T) {
	// The shell waits with built-ins alone, since a program that it starts inherits its variables.
	waiter := sources{
		js:     `console.log(process.env.RUN.length + process.env.POLICY.length as number); await new Promise((r) => setTimeout(r, 30e3)) // `,
		python: "import os, time; print(len(os.environ['RUN'] + os.environ['POLICY'])); time.sleep(30) # ",
		shell:  `echo $((${#RUN} + ${#POLICY})); kill -STOP $$ # `,
	}
	for _, rt := range allRuntimes {
		t.Run(string(rt), func(t *testing.T) {
			guesttest.Require(t, rt)
			secret := rand.Text()[:20]
			runner := newRunner(t, policy.Policy{Env: policy.Env{Set: map[string]string{"POLICY": secret}}}, hutch.WithPool(2))
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var printed string
			var places map[string][]byte
			s := waiter.on(rt)
			s.Source, s.Context, s.Env = s.Source+secret, secret, []string{"RUN=" + secret}
			s.Stdout = onOutput(func(text string) {
				printed += text
				if places == nil {
					places = exposed()
				}
				cancel()
			})
			res, _ := script.Run(ctx, runner, s)
			if !strings.HasPrefix(printed, "40") {
				t.Fatalf("the script printed %q and ended with %v\n%s", printed, res.Error, res.Stderr)
			}
			places["the Result"], _ = json.Marshal(res)
			var sawGuest, sawFiles bool
			for name, content := range places {
				if bytes.Contains(content, []byte(secret)) {
					t.Errorf("%s has the secret: %.1000q", name, content)
				}
				sawGuest = sawGuest || strings.HasSuffix(name, "/environ") && bytes.Contains(content, []byte("HUTCH_LAUNCH_VARS"))
				sawFiles = sawFiles || strings.Contains(name, "/hutch/guest/")
			}
			if !sawGuest || !sawFiles && rt != guest.Embedded && rt != guest.Shell {
				t.Errorf("the search is blind: it saw the guest's environment: %v, and its files: %v", sawGuest, sawFiles)
			}
		})
	}
}

func TestNothingReachesTheNextRunFromThePool(t *testing.T) {
	t.Parallel()
	each(t, allRuntimes, func(t *testing.T, rt guest.Runtime) {
		runner := newRunner(t, policy.Default(), hutch.WithPool(2))
		s := sources{
			js: `const file = process.versions.node && process.getBuiltinModule("fs")
				console.log(process.env.TOKEN ?? "none", globalThis.left ?? (file && file.existsSync("/tmp/left")) ? "used" : "new")
				globalThis.left = true; if (file) file.writeFileSync("/tmp/left", "")`,
			python: "import os\nprint(os.environ.get('TOKEN', 'none'), 'used' if os.path.exists('/tmp/left') else 'new')\nopen('/tmp/left', 'w')",
			shell:  `[ -e /tmp/left ] && state=used; echo "${TOKEN-none} ${state-new}"; : >/tmp/left`,
		}.on(rt)
		for _, token := range []string{"first", "none", "second", "none"} {
			s.Env = nil
			if token != "none" {
				s.Env = []string{"TOKEN=" + token}
			}
			if res := runWarm(t, runner, s); res.Stdout != token+" new\n" {
				t.Errorf("got %q, %v; want %q", res.Stdout, res.Error, token+" new\n")
			}
		}
	})
}

func TestAPolicysSecretReachesItsHostAndNotTheScript(t *testing.T) {
	t.Parallel()
	each(t, withSystem, func(t *testing.T, rt guest.Runtime) {
		var got atomic.Value
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			got.Store(r.Header.Get("Authorization"))
			_, _ = io.WriteString(w, "served")
		}))
		defer server.Close()
		host := []string{server.Listener.Addr().String()}
		runner := newRunner(t, policy.Policy{Network: policy.Network{Allow: host}, Secrets: []policy.Secret{{Name: "TOKEN", Hosts: host}}})
		s := sources{
			js: `console.log(process.env.TOKEN); return (await fetch(context, { headers: { authorization: process.env.TOKEN } })).text()`,
			python: "import os\nfrom urllib.request import Request, urlopen\nprint(os.environ['TOKEN'])\n" +
				"def main(url): return urlopen(Request(url, headers={'Authorization': os.environ['TOKEN']})).read().decode()",
		}.on(rt)
		secret := rand.Text()
		s.Context, s.Secrets = server.URL, map[string]string{"TOKEN": secret}
		res := run(t, runner, s)
		wantValue(t, res, `"served"`)
		if got.Load() != secret || strings.Contains(res.Stdout, secret) {
			t.Errorf("the server got %q and the script %q; the secret is %q", got.Load(), res.Stdout, secret)
		}
	})
}

func TestATracingShellDoesNotPrintItsVariables(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"sh", "bash"} {
		s := script.Script{Source: "#!/usr/bin/env -S " + shell + " -xv\necho ${#TOKEN}", Env: []string{"TOKEN=private"}}
		if res := run(t, newRunner(t, policy.Default()), s); res.Stdout != "7\n" || !strings.Contains(res.Stderr, "+ echo 7") || strings.Contains(res.Stderr, "private") {
			t.Errorf("%s printed %q and %q", shell, res.Stdout, res.Stderr)
		}
	}
}

func TestSecretVariablesAreMasked(t *testing.T) {
	t.Parallel()
	const key = "k3y/with+signs"
	careless := sources{
		js: `const { KEY } = process.env; console.log("a", KEY); console.error(encodeURIComponent(KEY))
			throw Object.assign(new Error("bad " + KEY), { code: KEY })`,
		python: `import os, sys, urllib.parse
key = os.environ["KEY"]; print("a", key); print(urllib.parse.quote(key, safe=""), file=sys.stderr)
error = ValueError("bad " + key); error.code = key; raise error`,
	}
	each(t, withValue, func(t *testing.T, rt guest.Runtime) {
		s := careless.on(rt)
		s.SecretEnv = []string{"KEY=" + key}
		res := run(t, newRunner(t, policy.Default()), s)
		wantError(t, res, hutch.ScriptError, 1, "bad ***")
		if all, _ := json.Marshal(res); strings.Contains(string(all), "k3y") || transcript(res) != "stdout a ***\nstderr ***\n" {
			t.Errorf("got %s", all)
		}
	})
}

func TestAShortenedErrorShowsNoStartOfASecret(t *testing.T) {
	t.Parallel()
	// Copies of the value fill every text, so each cut falls in one. The wide ones pass the host's limits in bytes.
	long := sources{
		js: `const text = context + process.env.KEY.repeat(3000)
			throw Object.assign(new Error(text, { cause: text }), { name: text, code: text })`,
		python: `import os
text = context + os.environ["KEY"] * 3000
raise type(text, (Exception,), {"code": text})(text)`,
	}
	each(t, withValue, func(t *testing.T, rt guest.Runtime) {
		runner := newRunner(t, policy.Default())
		// After "xxxxxxxxxxxxxxxxxxxxxxxxx", the 4,095th unit of UTF-16 is the first half of a key.
		for _, padding := range []string{"", "xxxxxxxxxxxxxxxxxxxxxxxxx", strings.Repeat("é", 4080)} {
			s := long.on(rt)
			s.Context, s.SecretEnv = padding, []string{"KEY=correct-horse🔑-battery-st"}
			res := run(t, runner, s)
			wantError(t, res, hutch.ScriptError, 1, "…")
			if all, _ := json.Marshal(res); strings.Contains(string(all), "corr") {
				t.Errorf("after %d bytes: %.80s", len(padding), all[bytes.Index(all, []byte("corr")):])
			}
		}
	})
}

func TestAValueThatDoesNotFitShowsNoSecretInItsError(t *testing.T) {
	t.Parallel()
	s := script.Script{Source: `return process.env.KEY.repeat(100)`, SecretEnv: []string{"KEY=correct-horse-battery"}}
	_, _, err := script.Eval[time.Time](t.Context(), newRunner(t, policy.Default()), s)
	if err == nil || strings.Contains(err.Error(), "corr") || !strings.Contains(err.Error(), "***") {
		t.Errorf("got %v", err)
	}
}
