//go:build linux

package main

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// Each transcript has a hutchd of its own, whose workspace root is $ROOT.
func TestCLITranscripts(t *testing.T) {
	t.Parallel()
	programs := filepath.Dir(testenv.Binary(t, "hutch"))
	testscript.Run(t, testscript.Params{Dir: "testdata/cli", Setup: func(env *testscript.Env) error {
		i := newInstallation(env.T().(testing.TB))
		i.start("HUTCH_TOKEN=")
		env.Setenv("HUTCH_DATA", i.data)
		env.Setenv("ROOT", i.workspace)
		env.Setenv("PATH", programs+":/usr/bin:/bin")
		return nil
	}})
}

// evalEnv gives a shell that prints what `eval "$(hutch env)"` has set.
func (i *installation) evalEnv(flags string, variables ...string) *exec.Cmd {
	script := `eval "$("$0" env ` + flags + `)" && exec printenv E2B_API_URL E2B_SANDBOX_URL E2B_API_KEY`
	cmd := exec.CommandContext(i.t.Context(), "sh", "-c", script, testenv.Binary(i.t, "hutch"))
	cmd.Dir, cmd.Env = i.workspace, slices.Concat(cleanEnvironment(), []string{"HUTCH_DATA=" + i.data}, variables)
	return cmd
}

func e2bVariables(url, token string) string {
	return fmt.Sprintf("%s\n%[1]s\ne2b_%s\n", url, hex.EncodeToString([]byte(token)))
}

func TestEnvWaitsForAServerThatIsStarting(t *testing.T) {
	t.Parallel()
	for name, earlier := range map[string]http.HandlerFunc{
		"the first start":             nil,
		"another hutchd has the port": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
		"a stranger has the port":     func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) },
		"nothing answers on the port": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			i := newInstallation(t)
			var asked atomic.Bool
			if earlier != nil {
				squatter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					asked.Store(true)
					earlier(w, r)
				}))
				defer squatter.Close()
				testenv.Check(t, os.WriteFile(i.data+"/url", []byte(squatter.URL), 0o600))
			}
			var output strings.Builder
			shell := i.evalEnv("--wait=2m")
			shell.Stdout, shell.Stderr = &output, &output
			testenv.Check(t, shell.Start())
			testenv.Eventually(t, "a try at the earlier URL", func() bool { return earlier == nil || asked.Load() })
			d := i.start("HUTCH_TOKEN=")
			if err := shell.Wait(); err != nil || output.String() != e2bVariables(d.URL, strings.TrimSpace(readFile(i.data+"/token"))) {
				t.Errorf("got %q, %v", &output, err)
			}
		})
	}
}

func TestEnvIsSafeToEvaluateWhateverTheURLHolds(t *testing.T) {
	t.Parallel()
	i := newInstallation(t)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(`{"items":[]}`)) }))
	defer proxy.Close()
	url := proxy.URL + "/a b'$(touch ran)'\"`touch ran`\\';touch ran;"
	output, err := i.evalEnv("--wait=2m", "HUTCH_URL="+url, "HUTCH_TOKEN=it's").CombinedOutput()
	if left, _ := os.ReadDir(i.workspace); err != nil || string(output) != e2bVariables(url, "it's") || len(left) > 0 {
		t.Errorf("got %q, %v, and the files %v", output, err, left)
	}
	i.cliSays("cannot hold", "HUTCH_URL="+url, "env", "--wait=2m", "--format=dotenv")
	i.cliSays(`$env:E2B_API_URL = '`+proxy.URL+`/a''’’'`, "HUTCH_URL="+proxy.URL+"/a'’", "env", "--wait=2m", "--format=powershell")
	i.cliSays(`set -gx E2B_API_URL '`+proxy.URL+`/a\\\''`, "HUTCH_URL="+proxy.URL+`/a\'`, "env", "--wait=2m", "--format=fish")
}

func TestEnvFailsItsEvalAndSaysWhy(t *testing.T) {
	t.Parallel()
	i := newInstallation(t)
	fails := func(part, flags string, variables ...string) {
		t.Helper()
		variables = append(variables, "E2B_API_URL=old", "E2B_SANDBOX_URL=old", "E2B_API_KEY=old")
		if output, err := i.evalEnv(flags, variables...).CombinedOutput(); err == nil || !strings.Contains(string(output), part) {
			t.Errorf("%q: got %q, %v", variables, output, err)
		}
	}
	fails("no hutchd has started with the data directory "+i.data, "--wait=0s")
	fails("token is missing or wrong", "--wait=1h", "HUTCH_URL="+i.start().URL, "HUTCH_TOKEN=wrong")
}

func TestListsReachEveryPage(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, database func(*testing.T) string) {
		d := newInstallation(t, database(t)).start()
		for _, id := range []string{"a", "b"} {
			d.machine(api.MachineRequest{ID: id})
		}
		for _, id := range []string{"a1", "b1", "a2", "a3"} {
			d.run(api.ExecRequest{ID: id, Machine: id[:1], Command: []string{"true"}})
		}
		var ids []string
		for x, err := range api.All(func(cursor string) (api.Page[api.Exec], error) {
			ids = append(ids, "|")
			return d.ListExecs(t.Context(), api.ExecQuery{Machine: "a", State: "completed", Cursor: cursor, Limit: 2})
		}) {
			testenv.Check(t, err)
			ids = append(ids, x.ID)
		}
		if got := strings.Join(ids, " "); got != "| a3 a2 | a1" {
			t.Errorf("got %q", got)
		}
	})
}

// runProcess starts one that lasts as long as its machine, and leaves it.
func (d *daemon) runProcess(machine string, request api.ProcessRequest) {
	d.t.Helper()
	ctx, leave := context.WithCancel(d.t.Context())
	defer leave()
	if _, err := d.RunProcess(ctx, machine, request, api.ProcessStream{Attached: func(int) { leave() }}); ctx.Err() == nil {
		d.t.Fatalf("the process has ended: %v", err)
	}
}

func TestAnotherTenantsMachineIsNotFoundByHand(t *testing.T) {
	t.Parallel()
	tenants := filepath.Join(t.TempDir(), "tenants.yaml")
	testenv.Check(t, os.WriteFile(tenants, []byte("tenants: {other: {tokens: [other-token-0123456789]}}"), 0o600))
	owner := newInstallation(t, "--tenants="+tenants).start()
	other := &daemon{t: t, Client: api.Client{URL: owner.URL, Token: "other-token-0123456789"}}
	owner.machine(api.MachineRequest{ID: "m"})
	owner.runProcess("m", api.ProcessRequest{ID: "p", Command: []string{"cat"}, Terminal: &api.TerminalSize{Cols: 80, Rows: 24}})
	for _, c := range []struct {
		route, body string
		status      int // for the owner
	}{
		{"GET /v1/execs?machine=m", "", 200},
		{"PUT /v1/machines/m/directories?path=d", "", 204},
		{"DELETE /v1/machines/m/files?path=d", "", 204},
		{"POST /v1/machines/m/processes", `{"id":"q","command":["true"]}`, 200},
		{"POST /v1/machines/m/processes/p/stdin", "typed", 200},
		{"PUT /v1/machines/m/processes/p/terminal", `{"cols":9,"rows":9}`, 204},
		{"POST /v1/machines/m/processes/p/signal?number=9", "", 204},
		{"GET /v1/machines/m/processes/p/events", "", 200},
	} {
		other.expect(c.route, c.body, 404, "there is no machine")
		owner.expect(c.route, c.body, c.status, "")
	}
}

func TestRoutesForProcesses(t *testing.T) {
	t.Parallel()
	i := newInstallation(t)
	d := i.start()
	d.machine(api.MachineRequest{ID: "m"})
	const processes = "/v1/machines/m/processes"
	d.expect("POST "+processes, `{"id":"once","command":["echo ran >>runs; echo hi; exit 3"]}`, 200,
		"event: stdout\ndata: {\"offset\":0,\"text\":\"hi\\n\"}\n\nid: 3\nevent: exit\ndata: {\"code\":3}\n\n")
	d.expect("POST "+processes, `{"id":"once","command":["echo ran >>runs; echo hi; exit 3"]}`, 200, `{"code":3}`)
	if runs := d.expect("GET /v1/machines/m/files?path=runs", "", 200, ""); runs != "ran\n" {
		t.Errorf("a repeated start ran %q", runs)
	}

	d.runProcess("m", api.ProcessRequest{ID: "p", Command: []string{"cat >got"}})
	d.expect("POST "+processes+"/p/stdin?key=1", "one ", 200, `{"taken":4}`)
	d.expect("POST "+processes+"/p/stdin?key=1", "one ", 200, `{"taken":4}`)
	d.expect("POST "+processes+"/p/stdin", strings.Repeat("x", 1<<20+1), 413, "1 MiB")
	d.expect("PUT "+processes+"/p/terminal", `{"cols":9,"rows":9}`, 409, "terminal")
	d.expect("POST "+processes+"/p/stdin?key=2&close=true", "two", 200, "")
	d.expect("GET "+processes+"/p/events", "", 200, `{"code":0}`)
	if got := d.expect("GET /v1/machines/m/files?path=got", "", 200, ""); got != "one two" {
		t.Errorf("after a repeated write it has read %q", got)
	}

	d.expect("POST "+processes, `{"id":"../x"}`, 422, "an id has up to 200")
	d.expect("POST "+processes, `{"id":"x","terminal":{"cols":65536,"rows":1}}`, 422, "cols")
	d.expect("POST "+processes+"/p/signal?number=0", "", 422, "number")
	d.expect("GET "+processes+"/none/events", "", 404, "")
	d.expect("DELETE /v1/machines/m/files?path=%FF", "", 422, "not UTF-8")
}

func TestAProcessesStreamCountsAgainstItsTenant(t *testing.T) {
	t.Parallel()
	d := newInstallation(t, "--max-tenant-streams=2").start()
	d.machine(api.MachineRequest{ID: "m"})
	for _, id := range []string{"p", "q"} {
		attached := make(chan struct{})
		go func() {
			for { // until the request before has given up its place
				_, err := d.RunProcess(t.Context(), "m", api.ProcessRequest{ID: id, Command: []string{"cat"}}, api.ProcessStream{Attached: func(int) { close(attached) }})
				if statusOf(err) != http.StatusTooManyRequests {
					return
				}
			}
		}()
		<-attached
	}
	d.expect("POST /v1/machines/m/processes", `{"id":"r"}`, 429, "--max-tenant-streams")
	d.expect("GET /v1/machines/m/processes/p/events", "", 429, "--max-tenant-streams")
	d.expect("POST /v1/machines/m/processes/p/stdin", "x", 429, "--max-tenant-streams")
	d.expect("POST /v1/machines/m/processes/p/signal?number=9", "", 204, "")
}

func TestASandboxIsAMachineToTheCLI(t *testing.T) {
	t.Parallel()
	i := newInstallation(t)
	d := i.start("HUTCH_TOKEN=")
	run := func(args ...string) string { return testenv.Output(t, i.cli(args...)) }
	var variables map[string]string
	var box struct{ SandboxID string }
	testenv.Check(t, json.Unmarshal([]byte(run("env", "--format=json")), &variables))
	key := []string{"X-API-Key", variables["E2B_API_KEY"], "Authorization", ""}
	testenv.Check(t, json.Unmarshal([]byte(d.expect("POST /sandboxes", `{"templateID":"base","timeout":300,"envVars":{"A":"its","B":"its"}}`, 201, "", key...)), &box))
	d.expect("POST /sandboxes/"+box.SandboxID+"/pause", "{}", 204, "", key...)
	if listed := run("machines"); !strings.Contains(listed, box.SandboxID+"  paused") {
		t.Errorf("got %q", listed)
	}
	run("shell", "--env=B=mine", box.SandboxID, "--", "echo $A $B $USER >~/note")
	if got := strings.TrimSpace(run("cp", box.SandboxID+":/home/user/note", "-")); got != "its mine user" {
		t.Errorf("got %q", got)
	}
	run("machines", "rm", box.SandboxID)
	d.expect("GET /sandboxes/"+box.SandboxID, "", 404, "", key...)
}
