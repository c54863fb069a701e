//go:build linux

package main

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

func TestMachinesExecsAndFiles(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, database func(*testing.T) string) {
		i := newInstallation(t, database(t), "--memory=1GiB", "--time=1h")
		d, ctx := i.start(), t.Context()
		d.expect("POST /v1/machines?wait=1m", `{"id":"m","workspace":"p","step":"s","policy":{"limits":{"memory":"2G"},"network":{"allow":["example.com"]}}}`, 201,
			`"dir":"/workspace/s","clamped":["limits.memory: 2GiB is beyond the ceiling; using 1GiB","network.allow: example.com is beyond the ceiling; dropped"]`)
		d.expect("POST /v1/machines", `{"id":"m"}`, 409, "another request")

		want, got := make([]byte, 3<<20), new(bytes.Buffer)
		_, _ = rand.Read(want)
		testenv.Check(t, d.Upload(ctx, "m", "in/a b", bytes.NewReader(want)))
		x := d.run(api.ExecRequest{ID: "copy", Machine: "m", Command: []string{`tee out <"in/a b"; cat >&2`}, Stdin: "fed", TimeoutSeconds: 9999})
		if x.stdout != string(want) || x.stderr != "fed" || !x.Result.InlineTruncated || x.Result.Stderr != "fed" || len(x.Clamped) != 1 || !x.Sandbox.Enforced.Network {
			t.Errorf("got %d bytes, %q, %v", len(x.stdout), x.stderr, x.Clamped)
		}
		if err := d.Download(ctx, "m", "/workspace/s/out", got); err != nil || !bytes.Equal(got.Bytes(), want) {
			t.Errorf("got %d bytes, %v", got.Len(), err)
		}
		d.expect("GET /v1/execs/copy/stdout?offset=3000000", "", 200, string(want[3000000:]))
		d.expect("GET /v1/execs/copy/events", "", 200, `"execId":"copy","kind":"file-tree"`)
		d.expect("GET /v1/machines/m/stat?path=.", "", 200, `{"name":"out","type":"file","size":3145728`)
		d.expect("GET /v1/machines/m/files?path=/etc/passwd", "", 403, "is outside")
		d.expect("GET /v1/machines/m/files?path=none", "", 404, "no such file")
		refusal := "read-only"
		if testenv.DeclaredToLack("namespaces") {
			refusal = "permission denied"
		}
		d.expect("PUT /v1/machines/m/files?path=../x", "x", 403, refusal)

		d.submit(api.ExecRequest{ID: "cat", Machine: "m", Command: []string{"cat"}, OpenStdin: true})
		d.expect("POST /v1/execs/cat/stdin", "ab", 204, "")
		d.expect("POST /v1/execs/cat/stdin?offset=1&close=true", "bc", 204, "")
		d.expect("GET /v1/execs/cat?wait=1m", "", 200, `"stdout":"abc"`)

		d.submit(api.ExecRequest{ID: "slow", Machine: "m", Command: []string{"echo up; sleep 200"}})
		d.submit(api.ExecRequest{ID: "slower", Machine: "m", Command: []string{"sleep 200"}})
		d.awaitOutput("slow")
		d.expect("GET /v1/execs/slow/events?follow=false", "", 200, "event: state")
		if x, err := d.Cancel(ctx, "slow", time.Minute); err != nil || !x.Result.Canceled || *x.ExitCode != 137 || x.Result.Stdout != "up\n" {
			t.Errorf("got %+v, %v", x.Result, err)
		}
		d.expect("GET /v1/execs?state=failed", "", 200, `{"items":[{"id":"slow",`)
		var ids []string
		for cursor := ""; ; {
			var page api.Page[api.Exec]
			_ = json.Unmarshal([]byte(d.expect("GET /v1/execs?limit=3&cursor="+cursor, "", 200, "")), &page)
			for _, x := range page.Items {
				ids = append(ids, x.ID)
			}
			if cursor = page.Next; cursor == "" {
				break
			}
		}
		if len(ids) != 4 || ids[2] != "cat" || ids[3] != "copy" {
			t.Errorf("the pages hold %v", ids)
		}

		if err := d.DeleteMachine(ctx, "m"); err != nil || len(i.machines()) > 0 {
			t.Errorf("got %v, and %v are left", err, i.machines())
		}
		if x := d.await("slower"); x.Result.SyntheticFailure.Reason != wire.SandboxDead {
			t.Errorf("got %+v", x.Result)
		}
		d.expect("DELETE /v1/machines/m", "", 204, "")
		d.expect("POST /v1/execs", `{"machine":"m","command":["true"]}`, 409, "was deleted")
		d.expect("POST /v1/execs", `{"id":"slower","machine":"m","command":["sleep 200"]}`, 202, "sandbox-dead")
		d.expect("GET /v1/machines", "", 200, `"state":"removed"`)
		d.expect("GET /metrics", "", 200, `hutchd_execs_finished_total{outcome="canceled"} 1`)
	})
}

func TestAStreamResumes(t *testing.T) {
	t.Parallel()
	i := newInstallation(t)
	d := i.start()
	d.submit(api.ExecRequest{ID: "j", MachineOptions: api.MachineOptions{Workspace: "."}, Command: []string{`printf 'a\n\nid: 9\n'; ` + untilGo + `printf '\377'`}})
	d.awaitOutput("j")
	i.touch("go")
	const first, second = "id: 1\nevent: stdout\ndata: {\"offset\":0,\"text\":\"a\\n\\nid: 9\\n\"}\n\n", "id: 2\nevent: stdout\ndata: {\"offset\":9,\"base64\":\"/w==\"}\n\nid: 3\nevent: result\n"
	d.expect("GET /v1/execs/j/events", "", 200, first+second)
	if got := d.expect("GET /v1/execs/j/events", "", 200, second, "Last-Event-ID", "1"); !strings.HasPrefix(got, second) {
		t.Errorf("got %q", got)
	}
	d.expect("GET /v1/execs/j/events", "", 204, "", "Last-Event-ID", "3")
}

func TestBadRequests(t *testing.T) {
	t.Parallel()
	i := newInstallation(t)
	d := i.start()
	_ = os.Symlink("/", i.workspace+"/link")
	for body, part := range map[string]string{
		`{"command":[]}`:                                              "length >= 1",
		`{"command":["a\u0000"]}`:                                     "NUL",
		`{"command":["true"],"comand":1}`:                             "body.comand",
		`{"command":["true"],"id":"../x"}`:                            "an id has up to 200",
		`{"command":["true"],"env":{"":""}}`:                          "env has a name",
		`{"command":["true"],"image":"x"}`:                            "no image",
		`{"command":["true"],"step":"../x"}`:                          "stays inside",
		`{"command":["true"],"workspace":"/"}`:                        "stays inside",
		`{"command":["true"],"policy":{"files":{"read":["/"]}}}`:      "body.policy.files",
		`{"command":["true"],"policy":{"limits":{"memory":"lots"}}}`:  "lots",
		`{"command":["true"],"policy":{"network":{"allow":["a b"]}}}`: "a b",
		`{"command":["true"],"machine":"m","cpus":1}`:                 "keeps what it was made with",
	} {
		d.expect("POST /v1/execs", body, 422, part)
	}
	d.expect("POST /v1/execs", `{`, 400, "unexpected end")
	d.expect("POST /v1/execs", strings.Repeat("[", 100000), 400, "depth")
	d.expect("POST /v1/execs", `{"command":["`+strings.Repeat("a", 16<<20)+`"]}`, 413, "too large")
	d.expect("POST /v1/execs?wait=1m", `{"command":["true"],"workspace":"link"}`, 202, "a symbolic link", "Content-Type", "application/x-www-form-urlencoded")
	d.expect("POST /v1/execs", `{"command":["true"],"machine":"none"}`, 404, "no machine")
	d.expect("POST /v1/execs?wait=1m", `{"command":["true"],"env":{"LD_PRELOAD":"x"}}`, 202, `"denials":["LD_PRELOAD was dropped`)
	d.expect("GET /v1/execs/%00", "", 404, "no exec")
	d.expect("GET /v1/execs/x?wait=soon", "", 422, "query.wait")
	d.expect("GET /v1/execs?cursor=x", "", 422, "cursor")
	d.expect("GET /v2/execs", "", 404, `"detail":"no route`)
	d.expect("PUT /v1/execs", "", 405, `"detail":"no route`)
}

func TestEveryRouteButHealthNeedsAToken(t *testing.T) {
	t.Parallel()
	d := newInstallation(t).start()
	var document struct {
		Paths map[string]map[string]any
	}
	if err := json.Unmarshal([]byte(d.expect("GET /openapi.json", "", 200, `"openapi":"3.1`)), &document); err != nil || len(document.Paths) < 12 {
		t.Fatalf("got %d paths, %v", len(document.Paths), err)
	}
	d.expect("GET /openapi.json", "", 200, `"#/components/schemas/RunResult"`)
	document.Paths["/metrics"], document.Paths["/openapi.json"], document.Paths["/health/../v1/execs"] = document.Paths["/health"], document.Paths["/health"], document.Paths["/health"]
	for path, methods := range document.Paths {
		for method := range methods {
			for _, header := range []string{"", "Bearer ", "Bearer wrong", "Basic " + token} {
				d.expect(strings.ToUpper(method)+" "+strings.ReplaceAll(path, "{id}", "x"), "", map[bool]int{true: 200, false: 401}[path == "/health"], "", "Authorization", header)
			}
		}
	}
}

func TestTenants(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "curl")
	seen := make(chan string, 2)
	service := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { seen <- r.Header.Get("Key") }))
	defer service.Close()
	dir, address := t.TempDir(), service.Listener.Addr().String()
	for name, text := range map[string]string{
		"tenants.yaml": "\uFEFF# ours\r\ntenants:\r\n  acme: {tokenFile: acme.token, policy: acme.yaml, workspace: acme/, secretPrefix: ACME_}\r\n  bare:\r\n    tokens: [bare-token-0123456789]\r\n",
		"acme.token":   "acme-token-0123456789\r\n",
		"acme.yaml":    fmt.Sprintf("limits: {memory: 300M}\nnetwork: {allow: [%q]}\nsecrets: [{name: KEY, hosts: [%[1]q]}]", address),
	} {
		_ = os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)
	}
	i := newInstallation(t, "--tenants="+dir+"/tenants.yaml")
	d := i.start("ACME_KEY=acmes-own-value")
	as := func(token string) *daemon { return &daemon{t: t, Client: api.Client{URL: d.URL, Token: token}} }
	acme, bare := as("acme-token-0123456789"), as("bare-token-0123456789")

	acme.machine(api.MachineRequest{ID: "m"})
	x := acme.run(job("j", `echo $KEY >out; curl -sS -H "Key: $KEY" `+service.URL))
	if x.State != "completed" || <-seen != "acmes-own-value" || i.read("acme/j/out") == "" || x.Sandbox.Requested.Limits.Memory != 300<<20 {
		t.Errorf("got %+v", x)
	}
	acme.expect("POST /v1/scripts", fmt.Sprintf(`{"source":"return (await fetch('%s', {headers: {Key: process.env.KEY}})).status"}`, service.URL), 200, `"value":200`)
	if <-seen != "acmes-own-value" {
		t.Error("a script does not get its tenant's secret")
	}
	bare.expect("POST /v1/scripts", fmt.Sprintf(`{"source":"await fetch('%s')"}`, service.URL), 200, `"ok":false`)
	for _, route := range []string{
		"GET /v1/execs/j", "GET /v1/execs/j/events", "GET /v1/execs/j/stdout", "GET /v1/execs/j/stderr", "POST /v1/execs/j/cancel", "POST /v1/execs/j/stdin",
		"DELETE /v1/execs/j", "GET /v1/machines/m", "DELETE /v1/machines/m", "GET /v1/machines/m/files?path=x", "PUT /v1/machines/m/files?path=x", "GET /v1/machines/m/stat?path=x",
	} {
		bare.expect(route, "", 404, "there is no")
		d.expect(route, "", 404, "there is no")
	}
	bare.expect("POST /v1/execs", `{"machine":"m","command":["true"]}`, 404, "no machine")
	bare.expect("POST /v1/execs", `{"workspace":"acme","command":["true"]}`, 422, "no workspace")
	bare.expect("GET /v1/machines", "", 200, `{"items":[]}`)
	bare.expect("POST /v1/execs?wait=1m", `{"id":"j","command":["echo mine $KEY"]}`, 202, `"stdout":"mine\n"`)

	stored, _ := filepath.Glob(i.data + "/hutchd.db*")
	for _, name := range stored {
		if info, _ := os.Stat(name); strings.Contains(readFile(name)+d.said(), "acmes-own-value") || info.Mode().Perm() != 0o600 {
			t.Errorf("%s or the log holds the secret, or others can read it", name)
		}
	}
}

func TestScripts(t *testing.T) {
	t.Parallel()
	d := newInstallation(t, "--memory=256MiB").start()
	result, err := d.RunScript(t.Context(), api.ScriptRequest{Source: "console.log('hi'); return (context as number) + 1", Context: json.RawMessage("41")})
	if err != nil || string(result.Value) != "42" || result.Stdout+result.Stderr != "hi\n" {
		t.Fatalf("got %+v, %v", result, err)
	}
	if limits := result.Sandbox.Requested.Limits; limits.Time != time.Minute || limits.Memory != 256<<20 {
		t.Errorf("its limits are %+v", limits)
	}
	d.expect("POST /v1/scripts", `{"source":"for(;;);","policy":{"limits":{"time":"200ms"}}}`, 200, `"code":"time_limit"`)
	d.expect("POST /v1/scripts", `{"source":"throw new Error('no')"}`, 200, `"code":"script_error"`)
	d.expect("POST /v1/scripts", `{"source":"true","language":"shell","env":{"PATH":"/root"}}`, 422, "PATH")
}

func TestTheQueueIsBoundedAndCanBeLeft(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, database func(*testing.T) string) {
		i := newInstallation(t, database(t), "--max-machines=1", "--max-queued=2")
		d := i.start()
		d.submit(job("first", "echo up; "+untilGo))
		d.awaitOutput("first")
		d.submit(job("second", "echo >ran"))
		d.submit(job("third", "echo >ran"))
		if _, err := d.Submit(t.Context(), job("fourth", "true"), 0); statusOf(err) != 429 {
			t.Errorf("got %v", err)
		}
		if x := d.submit(job("third", "echo >ran")); x.State != "queued" {
			t.Errorf("a repeat got %+v", x)
		}
		if x, err := d.Cancel(t.Context(), "second", 0); err != nil || !x.Result.Canceled || len(i.machines()) != 1 {
			t.Errorf("got %+v, %v with %v", x, err, i.machines())
		}
		i.touch("go")
		if first, third := d.await("first"), d.await("third"); third.StartedAt.Before(first.FinishedAt) || i.read("second/ran") != "" || i.read("third/ran") == "" {
			t.Errorf("got %+v after %+v", third, first)
		}
		i.awaitNoMachines()
	})
}

func TestRetentionAndExpiry(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, database func(*testing.T) string) {
		i := newInstallation(t, database(t), "--retention=2s")
		d := i.start()
		d.submit(job("live", "echo up; sleep 200"))
		d.submit(job("old", "seq 100000"))
		d.expect("POST /v1/machines", `{"id":"brief","ttlSeconds":1}`, 201, "expiresAt")
		testenv.Eventually(t, "their deletion", func() bool {
			_, exec := d.Exec(t.Context(), "old", 0)
			_, machine := d.Machine(t.Context(), "brief", 0)
			return statusOf(exec) == 404 && statusOf(machine) == 404 && len(i.machines()) == 1
		})
		d.expect("GET /v1/execs/live/stdout", "", 200, "up\n")
		if x := d.run(job("old", "echo anew")); x.stdout != "anew\n" {
			t.Errorf("got %+v", x)
		}
	})
}
