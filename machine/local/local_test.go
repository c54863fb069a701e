//go:build linux

package local_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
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
	"github.com/hutch-sandbox/hutch/machine/internal/machinetest"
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

// world is a back end, whose machines are removed when the test ends.
type world struct {
	machinetest.Backend
	dir string
}

func newWorld(t *testing.T) world {
	t.Parallel()
	return makeWorld(t)
}

func makeWorld(t *testing.T) world {
	dir := filepath.Join(t.TempDir(), strings.Repeat("deep", 30))
	folders := machinetest.Folders{Workspace: t.TempDir(), Libs: t.TempDir()}
	b := subject(dir, folders).Open(t)
	return world{b, filepath.Join(dir, b.Installation)}
}

func TestTheFilterAndBudgetsOutliveTheMaker(t *testing.T) { outliveTheMaker(t, newWorld(t)) }

func outliveTheMaker(t *testing.T, w world) {
	testenv.Program(t, "curl")
	spec := w.Spec(t)
	seen := make(chan string, 1)
	allowed := machinetest.Serve(t, "", func(_ http.ResponseWriter, r *http.Request) { seen <- r.Header.Get("Key") })
	other := machinetest.Serve(t, "", http.NotFound)
	spec.Policy.Network.Allow, spec.Policy.Limits.Memory = []string{allowed.Listener.Addr().String()}, 128*policy.MiB
	spec.Policy.Secrets = []policy.Secret{{Name: "TOKEN", Hosts: spec.Policy.Network.Allow}}
	order, _ := json.Marshal(spec)
	maker := exec.Command("/proc/self/exe")
	maker.Env = append(os.Environ(), "MAKE_MACHINE="+string(order), "MAKE_IN="+w.dir)
	if out, _ := maker.CombinedOutput(); len(out) > 0 {
		t.Fatalf("%s", out)
	}
	// A new Runner sweeps what dead hosts have left.
	sweeper, _ := hutch.New(policy.Default())
	_, _ = sweeper.Command(t.Context(), "true").Run()
	_ = sweeper.Close()

	m := w.Start(t, spec) // without the secret's value, only adoption can succeed
	result := m.Run(t, fmt.Sprintf(`echo $TOKEN; curl -sS -H "Key: $TOKEN" %s && ! curl -s %s`, allowed.URL, other.URL))
	if *result.ExitCode != 0 || strings.Contains(result.Stdout, "the-real-value") || <-seen != "the-real-value" {
		t.Errorf("got %+v", result)
	}
	if result := m.Run(t, "head -c 400m /dev/zero | tail -c 400m >/dev/null"); !result.OOMKilled {
		t.Errorf("got %+v", result)
	}
	if result := m.Run(t, "echo still here"); result.Stdout != "still here\n" {
		t.Errorf("got %+v", result)
	}
	_ = filepath.WalkDir(w.dir, func(name string, _ os.DirEntry, _ error) error {
		if data, _ := os.ReadFile(name); bytes.Contains(data, []byte("the-real-value")) || bytes.Contains(data, []byte(spec.Secret)) {
			t.Errorf("%s holds a secret", name)
		}
		return nil
	})
}

func TestRacingCreatesMakeOneKeeper(t *testing.T) {
	w := newWorld(t)
	spec := w.Spec(t)
	var creating sync.WaitGroup
	for range 6 {
		creating.Go(func() { w.Start(t, spec).Run(t, "echo >>count") })
	}
	creating.Wait()
	if got := w.Start(t, spec).Run(t, "wc -l <count").Stdout; got != "6\n" {
		t.Errorf("got %q", got)
	}
}

func TestWorkspaceStoresAndFiles(t *testing.T) {
	w := newWorld(t)
	spec := w.Spec(t)
	spec.Workspace, spec.Step = "project", "runs/1"
	_ = errors.Join(os.Mkdir(w.Workspace+"/project", 0o700), os.WriteFile(w.Workspace+"/project/in", []byte("a"), 0o600), os.WriteFile(w.Libs+"/lib", []byte("b"), 0o644))
	m := w.Start(t, spec)
	testenv.Check(t, m.Agent.Upload(t.Context(), "sub/up", strings.NewReader("c"), false))
	result := m.Run(t, "pwd -P; echo d >>sub/up; cat ../../in $HUTCH_LIBS/lib sub/up >out; touch ../../x $HUTCH_LIBS/x "+w.Workspace+"/x")
	out, _ := os.ReadFile(w.Workspace + "/project/runs/1/out")
	if result.Stdout != m.Paths.Step+"\n" || string(out) != "abcd\n" || strings.Count(result.Stderr, "touch:") != 3 {
		t.Errorf("got %q, %+v", out, result)
	}
	if got := fmt.Sprint(result.Provenance.Reads); got != "[{/mnt/libs/lib [inotify]} {/workspace/in [inotify]} {/workspace/runs/1/sub/up [inotify]}]" {
		t.Errorf("reads: %s", got)
	}
	for _, name := range []string{"/workspace/x", "/mnt/libs/x", w.Workspace + "/x"} {
		if err := m.Agent.Upload(t.Context(), name, strings.NewReader("x"), false); err == nil {
			t.Errorf("an upload to %s succeeded", name)
		}
	}

	// The next machine is asked for a step that this one has turned into a link.
	m.Run(t, "ln -s "+w.Libs+" link")
	spec.Identity, spec.Step = machine.NewIdentity(), "runs/1/link"
	w.Refuses(t, spec, machine.Invalid, "symbolic link")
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
	m := w.Start(t, w.Spec(t))
	for _, request := range []wire.Request{{Command: []string{private + "/tool", "x"}}, {Command: []string{"tool", "x"}, Env: map[string]string{"PATH": private}}} {
		if result := m.Await(t, m.Send(t, request)); *result.ExitCode != 127 || result.Stdout != "" {
			t.Errorf("got %+v", result)
		}
	}
	testenv.Program(t, "node")
	if result := m.Run(t, "node -p 6*7"); result.Stdout != "42\n" {
		t.Errorf("a toolchain on the host's PATH is missing: %+v", result)
	}
}

func TestEveryWayToDie(t *testing.T) {
	for name, kill := range map[string]func(t *testing.T, dir string, keeper int){
		"the keeper": func(_ *testing.T, _ string, keeper int) { _ = testenv.Signal(keeper, os.Kill) },
		"the sandbox": func(_ *testing.T, _ string, keeper int) {
			for _, pid := range procfs.Children(keeper) {
				_ = testenv.Signal(pid, os.Kill)
			}
		},
		"the directory": func(t *testing.T, dir string, keeper int) {
			_ = os.RemoveAll(dir)
			testenv.Eventually(t, "the keeper's end", func() bool { return syscall.Kill(keeper, 0) != nil })
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			m := w.Start(t, w.Spec(t))
			id, dir := m.Submit(t, "echo up; sleep 60"), filepath.Join(w.dir, m.ID)
			_, _ = m.Agent.Output(t.Context(), id, wire.Stdout, 0, time.Minute)
			kill(t, dir, keeperOf(t, dir))
			if poll, err := m.Agent.Poll(t.Context(), id, client.Cursor{}, time.Minute); poll.Result != nil {
				t.Errorf("a dead machine gave %+v, %v", poll.Result, err)
			}
			w.Until(t, m.ID, machinetest.IsDead)
		})
	}
}

func TestWhatItCannotEnforceIsRefusedOrReported(t *testing.T) {
	w := newWorld(t)
	spec := w.Spec(t)
	spec.CPUs = 0.5
	w.Refuses(t, spec, machine.Unenforceable, "with onUnavailable: degrade")
	spec.Policy.OnUnavailable = policy.Degrade
	if ref, err := w.Create(t.Context(), spec); err != nil || ref.Report.Enforced != (hutch.Layers{Filesystem: true, Network: true, Privilege: true}) {
		t.Errorf("got %+v, %v", ref.Report, err)
	}
}
