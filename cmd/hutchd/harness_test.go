//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

const token = "the-default-token"

// installation is a data directory, a workspace root and a database, which servers come and go on.
type installation struct {
	t               testing.TB
	data, workspace string
	flags           []string
}

func newInstallation(t testing.TB, flags ...string) *installation {
	return installIn(t, t.TempDir(), flags...)
}

func installIn(t testing.TB, data string, flags ...string) *installation {
	i := &installation{t: t, data: data, workspace: t.TempDir()}
	i.flags = append([]string{"--listen=127.0.0.1:0", "--data=" + i.data, "--workspace=" + i.workspace}, flags...)
	t.Cleanup(func() {
		for _, dir := range i.machines() {
			if signalKeeper(dir, syscall.SIGTERM) == nil {
				_ = signalKeeper(dir, syscall.SIGCONT)
				testenv.Eventually(t, "a keeper's end", func() bool { return !alive(dir) })
			}
		}
	})
	return i
}

// machines gives the directories of the local machines.
func (i *installation) machines() []string {
	dirs, _ := filepath.Glob(i.data + "/local/*/machines/*")
	return dirs
}

func keeperOf(dir string) int {
	var keeper struct{ PID int }
	_ = json.Unmarshal([]byte(readFile(dir+"/pid")), &keeper)
	return keeper.PID
}

// alive says whether the machine's keeper is running.
func alive(dir string) bool { return testenv.Runs(keeperOf(dir), "hutch-keeper", filepath.Base(dir)) }

func signalKeeper(dir string, signal os.Signal) error {
	return testenv.SignalOrphan(keeperOf(dir), signal, "hutch-keeper", filepath.Base(dir))
}

func killKeeper(t *testing.T, dir string) {
	t.Helper()
	testenv.Check(t, signalKeeper(dir, os.Kill))
}

func (i *installation) awaitNoMachines() {
	i.t.Helper()
	testenv.Eventually(i.t, "the machines' removal", func() bool { return len(i.machines()) == 0 })
}

func readFile(name string) string {
	data, _ := os.ReadFile(name)
	return string(data)
}

func (i *installation) read(name string) string { return readFile(filepath.Join(i.workspace, name)) }

func (i *installation) touch(name string) {
	i.t.Helper()
	testenv.Check(i.t, os.WriteFile(filepath.Join(i.workspace, name), nil, 0o644))
}

// daemon is a hutchd process.
type daemon struct {
	api.Client
	t     testing.TB
	cmd   *exec.Cmd
	ended atomic.Bool

	mu  sync.Mutex
	log bytes.Buffer
}

func (d *daemon) Write(data []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.log.Write(data)
}

func (d *daemon) said() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.log.String()
}

// command gives a hutchd to start. It takes NAME=VALUE for the environment, and anything else as a flag.
func (i *installation) command(settings ...string) *exec.Cmd {
	cmd := exec.Command(testenv.Binary(i.t, "hutchd"), i.flags...)
	cmd.Env = append(cleanEnvironment(), "HUTCH_TOKEN="+token)
	for _, setting := range settings {
		if strings.HasPrefix(setting, "-") {
			cmd.Args = append(cmd.Args, setting)
		} else {
			cmd.Env = append(cmd.Env, setting)
		}
	}
	return cmd
}

func cleanEnvironment() []string { return []string{"PATH=" + os.Getenv("PATH")} }

func (i *installation) start(settings ...string) *daemon {
	i.t.Helper()
	return launch(i.t, i.command(settings...))
}

func launch(t testing.TB, cmd *exec.Cmd) *daemon {
	t.Helper()
	d := &daemon{t: t, cmd: cmd, Client: api.Client{Token: token}}
	cmd.Stderr = d
	testenv.Check(t, cmd.Start())
	go func() {
		_ = cmd.Wait()
		d.ended.Store(true)
	}()
	t.Cleanup(func() {
		d.stop(syscall.SIGKILL)
		if _, report, raced := strings.Cut(d.said(), "WARNING: DATA RACE"); raced { // with HUTCH_TEST_BIN built for it
			t.Errorf("hutchd has a data race:%.5000s", report)
		} else if t.Failed() {
			t.Logf("hutchd said:\n%.20000s", d.said())
		}
	})
	testenv.Eventually(t, "hutchd", func() bool {
		ended := d.ended.Load()
		_, rest, _ := strings.Cut(d.said(), `"msg":"listening","url":"`)
		if ended && rest == "" {
			t.Fatal("hutchd has ended")
		}
		d.URL, _, _ = strings.Cut(rest, `"`)
		return d.URL != ""
	})
	return d
}

func (d *daemon) stop(signal syscall.Signal) {
	_ = d.cmd.Process.Signal(signal)
	d.awaitEnd()
}

func (d *daemon) awaitEnd() { testenv.Eventually(d.t, "the end of hutchd", d.ended.Load) }

func (d *daemon) submit(request api.ExecRequest) api.Exec {
	d.t.Helper()
	x, err := d.Submit(d.t.Context(), request, 0)
	testenv.Check(d.t, err)
	return x
}

// outcome is a finished exec with all of its output.
type outcome struct {
	api.Exec
	stdout, stderr string
}

func (d *daemon) await(id string) outcome {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(d.t.Context(), 3*time.Minute)
	defer cancel()
	var stdout, stderr strings.Builder
	x, err := d.Read(ctx, id, &api.Stream{Stdout: &stdout, Stderr: &stderr, Follow: true})
	testenv.Check(d.t, err)
	return outcome{x, stdout.String(), stderr.String()}
}

func (d *daemon) run(request api.ExecRequest) outcome {
	d.t.Helper()
	return d.await(d.submit(request).ID)
}

func (d *daemon) awaitOutput(id string) {
	d.t.Helper()
	testenv.Eventually(d.t, "output of "+id, func() bool {
		x, _ := d.Exec(d.t.Context(), id, 0)
		return x.StdoutBytes > 0
	})
}

func (d *daemon) machine(request api.MachineRequest) api.Machine {
	d.t.Helper()
	m, err := d.CreateMachine(d.t.Context(), request, time.Minute)
	if err != nil || m.State != "running" {
		d.t.Fatalf("got %+v, %v", m, err)
	}
	return m
}

// expect sends a request with the daemon's token, and checks and gives the answer. headers alternate between
// name and value.
func (d *daemon) expect(route, body string, status int, part string, headers ...string) string {
	d.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, _ := http.NewRequest(method, d.URL+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+d.Token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	testenv.Check(d.t, err)
	defer func() { _ = response.Body.Close() }()
	data, _ := io.ReadAll(response.Body)
	if response.StatusCode != status || !strings.Contains(string(data), part) {
		d.t.Errorf("%s %.80s: got %d %.400s, want %d with %s", route, body, response.StatusCode, data, status, part)
	}
	return string(data)
}

func statusOf(err error) int {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal.Status
	}
	return 0
}

// job runs a script in a machine of its own, with the folder id of the workspace root as its step.
func job(id, script string) api.ExecRequest {
	return api.ExecRequest{ID: id, Command: []string{script}, MachineOptions: api.MachineOptions{Workspace: ".", Step: id}}
}

// untilGo is shell that waits for the file go in the workspace root, and not for ever.
const untilGo = `for i in $(seq 4000); do [ -e "$HUTCH_WORKSPACE"/go ] && break; sleep 0.05; done; `

// onEachDatabase runs test with a function that gives the flag for an empty database.
func onEachDatabase(t *testing.T, test func(t *testing.T, database func(*testing.T) string)) {
	t.Parallel()
	t.Run("SQLite", func(t *testing.T) {
		t.Parallel()
		test(t, func(*testing.T) string { return "--database=" })
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		t.Parallel()
		server := testenv.StartPostgres(t)
		test(t, func(t *testing.T) string { return "--database=" + server.NewDatabase(t) })
	})
}

func procOf(pid int, name string) string { return fmt.Sprintf("/proc/%d/%s", pid, name) }
