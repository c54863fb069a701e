//go:build linux

package local_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/local"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// TestMain can be a process that makes a machine, and dies.
func TestMain(m *testing.M) {
	if order := os.Getenv("MAKE_MACHINE"); order != "" {
		var spec machine.Spec
		_ = json.Unmarshal([]byte(order), &spec)
		spec.Secrets = map[string]string{"TOKEN": "the-real-value"}
		backend, _ := local.New(local.Config{Dir: os.Getenv("MAKE_IN")})
		if _, err := backend.Create(context.Background(), spec); err != nil {
			fmt.Println(err)
		}
		_ = testenv.Signal(os.Getpid(), os.Kill)
	}
	os.Exit(m.Run())
}

type world struct {
	*local.Backend
	local.Config
	t *testing.T
}

func newWorld(t *testing.T) world {
	t.Parallel()
	w, err := world{t: t}, error(nil)
	w.Config = local.Config{Dir: filepath.Join(t.TempDir(), strings.Repeat("deep", 30)), Workspace: t.TempDir(), Libs: t.TempDir()}
	if w.Backend, err = local.New(w.Config); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		entries, _ := w.List(context.Background())
		for _, entry := range entries {
			_ = w.Remove(context.Background(), entry.ID)
		}
	})
	return w
}

func newSpec() machine.Spec {
	return machine.Spec{Identity: machine.NewIdentity(), Policy: machine.DefaultPolicy()}
}

type running struct {
	*client.Client
	t *testing.T
}

func (w world) create(spec machine.Spec) running {
	w.t.Helper()
	ref, err := w.Create(w.t.Context(), spec)
	testenv.Check(w.t, err)
	c, _ := client.New(spec.Secret, func(ctx context.Context) (net.Conn, error) { return w.Dial(ctx, ref) })
	return running{c, w.t}
}

func (r running) run(request wire.Request) *wire.Result {
	r.t.Helper()
	request.ExecID = machine.NewIdentity().ID
	testenv.Check(r.t, r.Submit(r.t.Context(), request))
	result, err := r.Await(r.t.Context(), &client.Watch{ExecID: request.ExecID, Deadline: time.Now().Add(2 * time.Minute)})
	testenv.Check(r.t, err)
	return result
}

func (r running) sh(script string) *wire.Result {
	r.t.Helper()
	return r.run(wire.Request{Command: []string{script}})
}

func (w world) keeper(id string) (pid int) {
	var process struct{ PID int }
	data, _ := os.ReadFile(filepath.Join(w.Dir, id, "pid"))
	testenv.Check(w.t, json.Unmarshal(data, &process))
	return process.PID
}

func (w world) awaitDeath(id string) {
	w.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if life, err := w.Liveness(w.t.Context(), id); err != nil || time.Now().After(deadline) {
			w.t.Fatalf("got %+v, %v", life, err)
		} else if life.State == machine.Dead {
			return
		}
	}
}

func TestTheFilterAndBudgetsOutliveTheMaker(t *testing.T) {
	testenv.Program(t, "curl")
	w, spec := newWorld(t), newSpec()
	seen := make(chan string, 1)
	allowed := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { seen <- r.Header.Get("Key") }))
	defer allowed.Close()
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	spec.Policy.Network.Allow, spec.Policy.Limits.Memory = []string{allowed.Listener.Addr().String()}, 128*policy.MiB
	spec.Policy.Secrets = []policy.Secret{{Name: "TOKEN", Hosts: spec.Policy.Network.Allow}}
	order, _ := json.Marshal(spec)
	maker := exec.Command("/proc/self/exe")
	maker.Env = append(os.Environ(), "MAKE_MACHINE="+string(order), "MAKE_IN="+w.Dir)
	if out, _ := maker.CombinedOutput(); len(out) > 0 {
		t.Fatalf("%s", out)
	}
	// A new Runner sweeps what dead hosts have left.
	sweeper, _ := hutch.New(policy.Default())
	_, _ = sweeper.Command(t.Context(), "true").Run()
	_ = sweeper.Close()

	m := w.create(spec) // without the secret's value, only adoption can succeed
	result := m.sh(fmt.Sprintf(`echo $TOKEN; curl -sS -H "Key: $TOKEN" %s && ! curl -s %s`, allowed.URL, other.URL))
	if *result.ExitCode != 0 || strings.Contains(result.Stdout, "the-real-value") || <-seen != "the-real-value" {
		t.Errorf("got %+v", result)
	}
	if result := m.sh("head -c 400m /dev/zero | tail -c 400m >/dev/null"); !result.OOMKilled {
		t.Errorf("got %+v", result)
	}
	if result := m.sh("echo still here"); result.Stdout != "still here\n" {
		t.Errorf("got %+v", result)
	}
	_ = filepath.WalkDir(w.Dir, func(name string, _ os.DirEntry, _ error) error {
		if data, _ := os.ReadFile(name); bytes.Contains(data, []byte("the-real-value")) || bytes.Contains(data, []byte(spec.Secret)) {
			t.Errorf("%s holds a secret", name)
		}
		return nil
	})
}

func TestRacingCreatesMakeOneKeeper(t *testing.T) {
	w, spec := newWorld(t), newSpec()
	var creating sync.WaitGroup
	for range 6 {
		creating.Go(func() { w.create(spec).sh("echo >>/tmp/count") })
	}
	creating.Wait()
	if got := w.create(spec).sh("wc -l </tmp/count").Stdout; got != "6\n" {
		t.Errorf("got %q", got)
	}
}

func TestWorkspaceStoresAndFiles(t *testing.T) {
	w, spec := newWorld(t), newSpec()
	spec.Workspace, spec.Step = "project", "runs/1"
	_ = errors.Join(os.Mkdir(w.Workspace+"/project", 0o700), os.WriteFile(w.Workspace+"/project/in", []byte("a"), 0o600), os.WriteFile(w.Libs+"/lib", []byte("b"), 0o644))
	m := w.create(spec)
	testenv.Check(t, m.Upload(t.Context(), "sub/up", strings.NewReader("c"), false))
	result := m.sh("pwd -P; echo d >>sub/up; cat ../../in /mnt/libs/lib sub/up >out; touch ../../x /mnt/libs/x " + w.Workspace + "/x")
	out, _ := os.ReadFile(w.Workspace + "/project/runs/1/out")
	if result.Stdout != "/workspace/runs/1\n" || string(out) != "abcd\n" || strings.Count(result.Stderr, "touch:") != 3 {
		t.Errorf("got %q, %+v", out, result)
	}
	if got := fmt.Sprint(result.Provenance.Reads); got != "[{/mnt/libs/lib [inotify]} {/workspace/in [inotify]} {/workspace/runs/1/sub/up [inotify]}]" {
		t.Errorf("reads: %s", got)
	}
	for _, name := range []string{"/workspace/x", "/mnt/libs/x", w.Workspace + "/project/runs/1/x"} {
		if err := m.Upload(t.Context(), name, strings.NewReader("x"), false); err == nil {
			t.Errorf("an upload to %s succeeded", name)
		}
	}

	// The next machine is asked for a step that this one has turned into a link.
	m.sh("ln -s " + w.Libs + " link")
	spec.Identity, spec.Step = machine.NewIdentity(), "runs/1/link"
	if _, err := w.Create(t.Context(), spec); !errors.As(err, new(*machine.Error)) || !strings.Contains(err.Error(), "symbolic link") {
		t.Errorf("got %v", err)
	}
	if entries, _ := w.List(t.Context()); len(entries) != 1 {
		t.Errorf("got %v", entries)
	}
}

func TestACommandCannotChooseAmongTheHostsFiles(t *testing.T) {
	w, private := newWorld(t), t.TempDir()
	_ = os.WriteFile(private+"/tool", []byte("#!/bin/sh\necho private\n"), 0o755)
	control, _ := hutch.New(policy.Default())
	defer func() { _ = control.Close() }()
	if result, _ := control.Command(t.Context(), private+"/tool").Run(); result.Stdout != "private\n" {
		t.Fatalf("an ordinary run does not bind its command: %+v", result)
	}
	m := w.create(newSpec())
	for _, request := range []wire.Request{{Command: []string{private + "/tool", "x"}}, {Command: []string{"tool", "x"}, Env: map[string]string{"PATH": private}}} {
		if result := m.run(request); *result.ExitCode != 127 || result.Stdout != "" {
			t.Errorf("got %+v", result)
		}
	}
	testenv.Program(t, "node")
	if result := m.sh("node -p 6*7"); result.Stdout != "42\n" {
		t.Errorf("a toolchain on the host's PATH is missing: %+v", result)
	}
}

func TestEveryWayToDie(t *testing.T) {
	for name, kill := range map[string]func(w world, id string){
		"the keeper": func(w world, id string) { _ = testenv.Signal(w.keeper(id), os.Kill) },
		"the sandbox": func(w world, id string) {
			for _, pid := range procfs.Children(w.keeper(id)) {
				_ = testenv.Signal(pid, os.Kill)
			}
		},
		"the directory": func(w world, id string) {
			pid := w.keeper(id)
			for _ = os.RemoveAll(filepath.Join(w.Dir, id)); syscall.Kill(pid, 0) == nil; {
				time.Sleep(20 * time.Millisecond)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, spec := newWorld(t), newSpec()
			m := w.create(spec)
			_ = m.Submit(t.Context(), wire.Request{ExecID: "e", Command: []string{"echo up; sleep 60"}})
			_, _ = m.Output(t.Context(), "e", wire.Stdout, 0, time.Minute)
			kill(w, spec.ID)
			if poll, err := m.Poll(t.Context(), "e", client.Cursor{}, time.Minute); poll.Result != nil {
				t.Errorf("a dead machine gave %+v, %v", poll.Result, err)
			}
			w.awaitDeath(spec.ID)
		})
	}
}

func TestWhatItCannotEnforceIsRefusedOrReported(t *testing.T) {
	w, spec := newWorld(t), newSpec()
	spec.CPUs = 0.5
	if _, err := w.Create(t.Context(), spec); !errors.As(err, new(*machine.Error)) || !strings.Contains(err.Error(), "with onUnavailable: degrade") {
		t.Errorf("got %v", err)
	}
	spec.Policy.OnUnavailable = policy.Degrade
	if ref, err := w.Create(t.Context(), spec); err != nil || ref.Report.Enforced != (hutch.Layers{Filesystem: true, Network: true, Privilege: true}) {
		t.Errorf("got %+v, %v", ref.Report, err)
	}
}
