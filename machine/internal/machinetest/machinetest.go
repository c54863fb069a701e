// Package machinetest is the one conformance suite for every [machine.Backend].
package machinetest

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// Subject is a back end under test.
type Subject struct {
	// New makes a back end with the Folders. Two with the same installation stand for two processes.
	New func(t testing.TB, installation string) machine.Backend
	// Kill ends a machine behind the back end's back.
	Kill func(t testing.TB, ref machine.Ref)
	Folders
	// Image is each machine's. It needs a shell and the usual small programs.
	Image string
	// Degrade is for a back end that cannot enforce even the default policy here.
	Degrade bool
	// GVisor says that the machines' kernel is gVisor, whose /proc is not quite Linux's.
	GVisor bool
	// SharedRoot says that machines have no mounts, so that their files have the host's names.
	SharedRoot bool
	// HostAddress is one of the host's, which an unconfined machine could reach. The default is loopback.
	HostAddress string
}

// Temp is a machine's directory for temporary files, for a shell.
const Temp = `"${TMPDIR:-/tmp}"`

// Folders are the host's side of the workspace root and the stores.
type Folders struct{ Workspace, Libs, Refs string }

// NewFolders makes them, with a file named "file" in each store. Modes let any user write, so that only
// the back end can be what stops a machine from doing so.
func NewFolders(t testing.TB) Folders {
	t.Helper()
	top := t.TempDir()
	f := Folders{filepath.Join(top, "workspace"), filepath.Join(top, "libs"), filepath.Join(top, "refs")}
	must(t, os.Chmod(filepath.Dir(top), 0o755), os.Chmod(top, 0o755))
	for _, dir := range []string{f.Workspace, f.Libs, f.Refs} {
		populate(t, dir)
	}
	return f
}

func populate(t testing.TB, dir string) {
	t.Helper()
	file := filepath.Join(dir, "file")
	must(t, os.Mkdir(dir, 0o777), os.Chmod(dir, 0o777), os.WriteFile(file, []byte(filepath.Base(dir)), 0o666), os.Chmod(file, 0o666))
}

// Run runs the suite. It returns when every part has ended.
func Run(t *testing.T, s Subject) {
	t.Run("Conformance", func(t *testing.T) {
		b := s.Open(t)
		for name, test := range map[string]func(*testing.T, Backend){
			"Confinement": confinement, "Adoption": adoption, "Interruption": interruption,
			"Death": death, "Memory": memory, "Refusals": refusals, "Interactive": interactive,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, b)
			})
		}
	})
}

// Backend is a subject with an installation of its own.
type Backend struct {
	machine.Backend
	Subject
	Installation string
}

// Open makes an installation, which must be empty again when the test ends.
func (s Subject) Open(t testing.TB) Backend {
	b := Backend{Subject: s, Installation: "a test/" + rand.Text()}
	b.Backend = s.New(t, b.Installation)
	t.Cleanup(func() {
		if left, err := b.List(context.Background()); err != nil || len(left) > 0 {
			t.Errorf("left behind: %v, %v", left, err)
		}
	})
	return b
}

// Again gives the same installation, as another process would see it.
func (b Backend) Again(t testing.TB) Backend {
	b.Backend = b.New(t, b.Installation)
	return b
}

// Spec describes a small machine, which is removed when the test ends.
func (b Backend) Spec(t testing.TB) machine.Spec {
	spec := machine.Spec{Identity: machine.NewIdentity(), Owner: t.Name(), Image: b.Image, Policy: machine.DefaultPolicy()}
	spec.Policy.Limits.Memory = 128 * policy.MiB
	if b.Degrade {
		spec.Policy.OnUnavailable = policy.Degrade
	}
	t.Cleanup(func() {
		if err := b.Remove(context.Background(), spec.ID); err != nil {
			t.Error(err)
		}
	})
	return spec
}

// patience bounds each wait, only so that a hang has a name.
const patience = 3 * time.Minute

func bounded(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// Machine is one that has been made.
type Machine struct {
	machine.Ref
	Agent   *client.Client
	backend machine.Backend
}

// Start makes or adopts a machine.
func (b Backend) Start(t testing.TB, spec machine.Spec) Machine {
	t.Helper()
	ref, err := b.Create(bounded(t), spec)
	must(t, err)
	agent, err := client.New(spec.Secret, func(ctx context.Context) (net.Conn, error) { return b.Dial(ctx, ref) })
	must(t, err)
	t.Cleanup(agent.Close)
	return Machine{ref, agent, b.Backend}
}

// Refuses checks that Create fails for good, says each of the words, and leaves nothing.
func (b Backend) Refuses(t testing.TB, spec machine.Spec, code machine.Code, words ...string) {
	t.Helper()
	_, err := b.Create(bounded(t), spec)
	refusal, ok := errors.AsType[*machine.Error](err)
	if !ok || refusal.Code != code || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(err.Error(), word) }) {
		t.Errorf("got %#v, want %s with %q", err, code, words)
	}
	if left := b.entries(t, spec.ID); len(left) > 0 {
		t.Errorf("the refusal left %v", left)
	}
}

func (b Backend) entries(t testing.TB, id string) []machine.Entry {
	t.Helper()
	all, err := b.List(bounded(t))
	must(t, err)
	return slices.DeleteFunc(all, func(e machine.Entry) bool { return e.ID != id })
}

// Until waits for the machine's liveness to be as wanted.
func (b Backend) Until(t testing.TB, id string, wanted func(machine.Liveness) bool) machine.Liveness {
	t.Helper()
	for ctx := bounded(t); ; time.Sleep(100 * time.Millisecond) {
		l, err := b.Liveness(ctx, id)
		must(t, err)
		if wanted(l) {
			return l
		}
	}
}

// IsDead is for [Backend.Until].
func IsDead(l machine.Liveness) bool { return l.State == machine.Dead }

// Submit starts a shell script, and gives its id.
func (m Machine) Submit(t testing.TB, script string) string {
	t.Helper()
	return m.Send(t, wire.Request{Command: []string{script}})
}

// Send starts a request under a new id, which it gives.
func (m Machine) Send(t testing.TB, request wire.Request) string {
	t.Helper()
	request.ExecID = rand.Text()
	must(t, m.Agent.Submit(bounded(t), request))
	return request.ExecID
}

// Run gives the result of a shell script.
func (m Machine) Run(t testing.TB, script string) *wire.Result {
	t.Helper()
	return m.Await(t, m.Submit(t, script))
}

// Await gives an exec's result, or the back end's verdict on its machine.
func (m Machine) Await(t testing.TB, id string) *wire.Result {
	t.Helper()
	result, err := m.Agent.Await(bounded(t), &client.Watch{ExecID: id, Dead: func(ctx context.Context) (*wire.Failure, error) {
		l, err := m.backend.Liveness(ctx, m.ID)
		switch {
		case err != nil || !IsDead(l):
			return nil, err
		case l.OOM:
			return &wire.Failure{Reason: wire.SandboxOOMKilled, Detail: l.Reason}, nil
		}
		return &wire.Failure{Reason: wire.SandboxDead, Detail: l.Reason}, nil
	}})
	must(t, err)
	return result
}

// Try runs a script, and gives all that it printed and whether it succeeded.
func (m Machine) Try(t testing.TB, script string) (output string, ok bool) {
	t.Helper()
	result := m.Run(t, script)
	if result.ExitCode == nil {
		t.Fatalf("%s: the machine died: %+v", script, result.SyntheticFailure)
	}
	return strings.TrimSpace(result.Stdout + result.Stderr), *result.ExitCode == 0
}

// Prints checks that a script succeeds, with that output.
func (m Machine) Prints(t testing.TB, script, want string) {
	t.Helper()
	if output, ok := m.Try(t, script); !ok || output != want {
		t.Errorf("%s: got %q (success: %t), want %q", script, output, ok, want)
	}
}

// Fails checks that a script fails, and says why.
func (m Machine) Fails(t testing.TB, script, why string) {
	t.Helper()
	if output, ok := m.Try(t, script); ok || !strings.Contains(output, why) {
		t.Errorf("%s: got %q (success: %t), want a failure with %q", script, output, ok, why)
	}
}

var must = testenv.Check
