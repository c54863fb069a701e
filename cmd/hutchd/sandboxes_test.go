//go:build linux

package main

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/agent/control"
	"github.com/hutch-sandbox/hutch/internal/agent/process"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// These tests speak plain HTTP, to reach what no SDK would send.

// lodging is a sandbox as a create answers it.
type lodging struct{ SandboxID, Domain, EnvdAccessToken, TrafficAccessToken string }

func (l lodging) path() string { return "/sandboxes/" + l.SandboxID }

// keyed is [daemon.expect] with the default tenant's key.
func (d *daemon) keyed(route, body string, status int, part string, headers ...string) string {
	d.t.Helper()
	return d.expect(route, body, status, part, append([]string{"X-API-Key", token}, headers...)...)
}

// lodge makes a sandbox. Its request has the members of more.
func (d *daemon) lodge(more string, headers ...string) (l lodging) {
	d.t.Helper()
	body := `{"templateID":"base",` + cmp.Or(more, `"timeout":300`) + `}`
	testenv.Check(d.t, json.Unmarshal([]byte(d.keyed("POST /v2/sandboxes", body, 201, "sandboxID", headers...)), &l))
	return l
}

// within runs a script as a job in the sandbox's machine, and gives its output.
func (d *daemon) within(l lodging, script string) string {
	d.t.Helper()
	got := d.run(api.ExecRequest{Machine: l.SandboxID, Command: []string{script}})
	return got.stdout + got.stderr
}

func (i *installation) snapshots() []string {
	names, _ := filepath.Glob(i.data + "/snapshots/*/*")
	return names
}

func TestSandboxRoutesRefuseWhatTheyCannotDo(t *testing.T) {
	t.Parallel()
	d := newInstallation(t, "--allow-net=api.example.test", "--allow-net=10.1.0.0/16", "--spare-sandboxes=0").start()
	large := strings.Repeat("x", 200<<10)
	for _, c := range []struct {
		more   string
		status int
		part   string
	}{
		{`"cpuCount":64`, 400, `unknown field`},
		{`"timeout":-1`, 400, "timeout must be"},
		{`"timeout":"soon"`, 400, "cannot take"},
		{`"envVars":{"A=B":"c"}`, 400, "holds ="},
		{`"envVars":{"A":"\ud800"}`, 400, "UTF-8"},
		{`"metadata":{"a":"` + large + `"}`, 400, "larger than 128 KiB"},
		{`"metadata":{"a":"` + strings.Repeat(large, 6) + `"}`, 413, "too large"},
		{`"metadata":` + strings.Repeat("[", 200_000), 413, "JSON values"},
		{`"volumeMounts":[{"name":"v","path":"/v"}]`, 501, "no volumes"},
		{`"mcp":{}`, 501, "MCP"},
		{`"secure":false`, 501, "access token"},
		{`"network":{"allowOut":["other.example.test"]}`, 400, "--allow-net"},
		{`"network":{"denyOut":["0.0.0.0/0"],"allowOut":["169.254.169.254"]}`, 400, "169.254.169.254"},
		{`"network":{"denyOut":["10.1.0.0/16"],"allowOut":["10.1.2.3"]}`, 501, "list all that is allowed"},
		{`"network":{"denyOut":["a b"]}`, 400, "denyOut"},
		{`"network":{"rules":{"a.test":[{}]}}`, 501, "--secret"},
		{`"network":{"maskRequestHost":"a\r\nb"}`, 400, "maskRequestHost"},
		{`"templateID":"debian"`, 404, "--image"},
		{`"templateID":"a\u0000"`, 404, "not found"},
	} {
		d.keyed("POST /v2/sandboxes", `{"templateID":"base",`+c.more+`}`, c.status, c.part)
	}
	for _, query := range []string{"limit=0", "nextToken=x", "state=dead", "order=up", "startedAfter=today", "metadata=%25zz"} {
		d.keyed("GET /v2/sandboxes?"+query, "", 400, strings.Split(query, "=")[0])
	}
	d.keyed("POST /v3/templates", "{}", 501, "builds no templates")
	d.keyed("GET /v2/sandboxes", "", 200, "[]")
	d.expect("GET /v1/machines", "", 200, `"items":[]`)

	l := d.lodge(`"network":{"denyOut":["0.0.0.0/0"],"allowOut":["*.example.test"]}`)
	d.expect("GET /v1/machines/"+l.SandboxID, "", 200, `"allow":["api.example.test"]`)
	d.keyed("PUT "+l.path()+"/network", `{"allow_internet_access":false,"allowOut":["10.2.0.1"]}`, 400, "beyond")
	d.keyed("POST "+l.path()+"/snapshots", `{"memory":true}`, 501, "no memory")
	d.keyed("POST "+l.path()+"/snapshots", `{"name":"../x"}`, 400, "name")
	d.keyed("POST "+l.path()+"/snapshots", `{"name":"base"}`, 400, "another name")
	d.keyed("POST "+l.path()+"/fork", `{"count":21}`, 400, "count")
}

func TestSandboxesKeepTenantsApart(t *testing.T) {
	t.Parallel()
	const other = "another-tenants-token"
	tenants := filepath.Join(t.TempDir(), "tenants.yaml")
	testenv.Check(t, os.WriteFile(tenants, []byte("tenants: {acme: {tokens: ["+other+"]}}"), 0o600))
	d := newInstallation(t, "--tenants="+tenants, "--spare-sandboxes=0").start()
	l := d.lodge("", "Idempotency-Key", "k")
	d.keyed("POST "+l.path()+"/snapshots", `{"name":"mine"}`, 201, "mine:default")
	theirs := d.lodge("", "Idempotency-Key", "k", "X-API-Key", "e2b_"+hex.EncodeToString([]byte(other)))
	if theirs.SandboxID == l.SandboxID {
		t.Fatal("two tenants share a key of idempotency")
	}
	for _, route := range []string{"GET ", "DELETE ", "POST /connect", "POST /timeout", "GET /metrics", "PUT /network", "POST /pause", "POST /fork", "POST /snapshots"} {
		method, rest, _ := strings.Cut(route, " ")
		d.keyed(method+" "+l.path()+rest, `{}`, 404, "was not found", "X-API-Key", other)
		d.keyed(method+" "+l.path()+rest, `{}`, 401, "key", "X-API-Key", l.EnvdAccessToken)
	}
	if listed := d.keyed("GET /v2/sandboxes", "", 200, theirs.SandboxID, "X-API-Key", other); strings.Contains(listed, l.SandboxID) {
		t.Errorf("another tenant's list is %s", listed)
	}
	d.keyed("GET /snapshots", "", 200, "[]", "X-API-Key", other)
	d.keyed("POST /v2/sandboxes", `{"templateID":"mine"}`, 404, "not found", "X-API-Key", other)
	d.keyed("DELETE /templates/mine", "", 404, "not found", "X-API-Key", other)
	d.keyed("GET /templates/aliases/mine", "", 200, "mine")

	for _, route := range []string{"GET /health", "GET /files?path=/etc/passwd", "POST /execute", "POST /process.Process/List", "POST /filesystem.Filesystem/Stat"} {
		for _, wrong := range []string{"", token, theirs.EnvdAccessToken, l.TrafficAccessToken} {
			d.keyed(route, "{}", 401, "access token", "E2b-Sandbox-Id", l.SandboxID, "X-Access-Token", wrong, "E2B-Traffic-Access-Token", l.TrafficAccessToken)
		}
	}
	d.keyed("GET /contexts", "", 401, "token", "E2b-Sandbox-Id", l.SandboxID, "E2B-Traffic-Access-Token", theirs.TrafficAccessToken)
	d.keyed("GET /files?path=/etc/passwd", "", 200, "root", "E2b-Sandbox-Id", l.SandboxID, "X-Access-Token", l.EnvdAccessToken)
	d.keyed("GET /files?path=/etc/passwd&signature=v1_AAAA", "", 401, "signature")
}

func TestSandboxesStayWithinTheServersLimits(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, database func(*testing.T) string) {
		i := newInstallation(t, database(t), "--max-machines=4", "--max-tenant-snapshots=3MiB")
		d := i.start()
		first := d.lodge("", "Idempotency-Key", "once")
		if again := d.lodge("", "Idempotency-Key", "once"); again != first {
			t.Errorf("a repeat gave %v, and not %v", again, first)
		}
		d.keyed("POST /v2/sandboxes", `{"templateID":"base","timeout":9}`, 409, "already used", "Idempotency-Key", "once")

		testenv.Eventually(t, "two spares", func() bool { return len(i.machines()) == 3 })
		if page, err := d.Machines(t.Context(), "", ""); err != nil || len(page.Items) != 1 {
			t.Errorf("the list of machines is %+v, %v", page, err)
		}
		d.machine(api.MachineRequest{ID: "a"})
		d.machine(api.MachineRequest{ID: "b"}) // for which the spares make way
		second := d.lodge("")
		d.keyed("POST /v2/sandboxes", `{"templateID":"base"}`, 429, "--max-machines")
		d.keyed("POST "+first.path()+"/fork", `{}`, 201, `"code":429`)

		d.within(first, "head -c 4000000 /dev/urandom > large")
		d.keyed("POST "+first.path()+"/pause", `{"memory":false}`, 507, "--max-tenant-snapshots")
		d.keyed("GET "+first.path(), "", 200, `"state":"running"`)
		if got := d.within(first, "wc -c < large"); got != "4000000\n" || len(i.snapshots()) != 0 {
			t.Errorf("after a refusal the file has %q, and the disk %v", got, i.snapshots())
		}
		d.keyed("POST "+second.path()+"/pause", `{}`, 204, "")
		d.expect("GET /v1/machines?state=paused", "", 200, second.SandboxID)
		d.keyed("POST "+second.path()+"/pause", `{"memory":false}`, 204, "")
		d.expect("POST /v1/machines", `{"id":"`+second.SandboxID+`"}`, 409, "already used")
		d.lodge(`"timeout":0`) // in the place that has become free
		testenv.Check(t, d.DeleteMachine(t.Context(), first.SandboxID))
		d.keyed("GET "+first.path(), "", 404, "was not found")
		d.keyed("DELETE "+second.path(), "", 204, "")
		testenv.Check(t, d.DeleteMachine(t.Context(), "a"), d.DeleteMachine(t.Context(), "b"))
		testenv.Eventually(t, "an empty list", func() bool { return d.keyed("GET /v2/sandboxes", "", 200, "") == "[]\n" })
		testenv.Eventually(t, "the end of the sandbox whose time is up", func() bool {
			page, err := d.Machines(t.Context(), "running", "")
			return err == nil && len(page.Items) == 0
		})
		d.stop(syscall.SIGTERM)
		if left := i.snapshots(); len(left) > 0 {
			t.Errorf("%v are left", left)
		}
		for _, dir := range i.machines() {
			if alive(dir) {
				t.Errorf("%s outlives a server that has no machine but spares", dir)
			}
		}
	})
}

// Whichever step of a change hutchd dies at, the next one has the sandbox with its files, and nothing besides.
func TestSandboxesSurviveADeathInAnyChange(t *testing.T) {
	t.Parallel()
	const pause, toDisk = "/pause {}", `/pause {"memory":false}`
	for _, c := range []struct{ before, change, stage string }{
		{"", pause, "at " + string(process.Pause)},
		{pause, "/connect {}", "at " + string(process.Pause)},
		{"", toDisk, "at /snapshot/save"},
		{"", toDisk, "before the teardown"},
		{toDisk, "/connect {}", "after the spawn"},
		{toDisk, "/connect {}", "at /snapshot/restore"},
		{"", "/fork {}", "at /snapshot/restore"},
		{"", "/fork {}", "at " + string(control.Network)},
	} {
		t.Run(fmt.Sprint(c.change[1:], " ", strings.ReplaceAll(c.stage, "/", " ")), func(t *testing.T) {
			t.Parallel()
			i := newInstallation(t, "--spare-sandboxes=0", "--allow-net=api.example.test")
			d := i.start()
			l := d.lodge(`"allow_internet_access":false`)
			d.within(l, "echo kept > file")
			if route, body, ok := strings.Cut(c.before, " "); ok {
				d.keyed("POST "+l.path()+route, body, 204, "")
			}
			d.stop(syscall.SIGTERM)

			d = i.startDoomed(c.stage)
			route, body, _ := strings.Cut(c.change, " ")
			request, _ := http.NewRequest(http.MethodPost, d.URL+l.path()+route, strings.NewReader(body))
			request.Header.Set("X-API-Key", token)
			if response, err := http.DefaultClient.Do(request); err == nil {
				_ = response.Body.Close()
				t.Fatalf("hutchd did not die, and answered %s", response.Status)
			}
			d.awaitEnd()

			d = i.start()
			if got := d.within(l, "cat file"); got != "kept\n" {
				t.Errorf("got %q", got)
			}
			testenv.Eventually(t, "the removal of what was half made", func() bool { return len(i.machines()) == 1 })
			if listed := d.keyed("GET /v2/sandboxes", "", 200, `"state":"running"`); strings.Count(listed, "sandboxID") != 1 {
				t.Errorf("the list is %s", listed)
			}
		})
	}
}
