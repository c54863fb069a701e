//go:build linux

// Package network_test holds hutch to docs/network.md, with real clients in real sandboxes. It runs on an
// island: a network namespace with no uplink, in which every server is the test's own.
package network_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/island"
	"github.com/hutch-sandbox/hutch/policy"
)

// token is the value of the secret TOKEN. It is put together late, as guests can read this binary.
var token = strings.ToLower("THE-REAL-VALUE-OF-THE-TOKEN")

var (
	noIsland error
	self     string // this binary, which is the Go client
	patience = time.Minute
	// landlock says that the sandboxes must be those without namespaces, and otherwise they must have them.
	landlock = os.Getenv(island.TierVariable) == "landlock"
)

func TestMain(m *testing.M) {
	self, _ = os.Executable()
	if len(os.Args) > 2 && os.Args[1] == "client" {
		exit(client(os.Args[2], os.Args[3:]))
	}
	if !island.Inside() {
		noIsland = island.Run(os.Args[1:], func(cmd *exec.Cmd) { cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr })
		if !errors.Is(noIsland, island.ErrUnavailable) {
			exit(noIsland)
		}
		os.Exit(m.Run()) // each test says what the host lacks
	}
	dir, err := os.MkdirTemp("", "world")
	if err == nil {
		err = os.Chmod(dir, 0o755) // without namespaces, root's guest is another user
	}
	if err == nil {
		if err = world.start(dir); err == nil {
			if m.Run() != 0 {
				err = errors.New("tests failed")
			}
		}
		err = errors.Join(err, os.RemoveAll(dir))
	}
	exit(err)
}

func exit(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// needs comes first in every test, so that none touches the network anywhere but on the island.
func needs(t testing.TB, programs ...string) {
	t.Helper()
	if noIsland != nil {
		testenv.Lacks(t, "%v", noIsland)
	}
	for _, program := range programs {
		testenv.Program(t, program)
	}
}

var must = testenv.Check

// allowing gives a policy with those rules, which are separated by spaces. Its guests trust the servers.
func allowing(rules string) policy.Policy {
	p := policy.Roomy()
	p.Limits.Time, p.Limits.OpenFiles = patience, 4096
	p.Network.Allow = strings.Fields(rules)
	p.Files.Read, p.Env.Set = []string{world.roots}, map[string]string{}
	for _, name := range trustVariables {
		p.Env.Set[name] = world.roots
	}
	return p
}

// withSecret gives a policy with the secret TOKEN for hosts, and no word about whom to trust.
func withSecret(rules, hosts string) policy.Policy {
	p := allowing(rules)
	p.Files.Read, p.Env.Set = nil, nil
	p.Secrets = []policy.Secret{{Name: "TOKEN", Hosts: strings.Fields(hosts)}}
	return p
}

func newRunner(t testing.TB, p policy.Policy, options ...hutch.Option) *hutch.Runner {
	t.Helper()
	resolver := hutch.WithSecrets(func(context.Context, string) (string, error) { return token, nil })
	r, err := hutch.New(p, append([]hutch.Option{resolver}, options...)...)
	must(t, err)
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func open(t testing.TB, r *hutch.Runner, options hutch.SessionOptions) *hutch.Session {
	t.Helper()
	s, err := r.OpenWith(t.Context(), options)
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// check is must, apart from a host on which hutch refuses to run.
func check(t testing.TB, err error) {
	t.Helper()
	if failure, ok := errors.AsType[*hutch.Error](err); ok && strings.HasPrefix(failure.Message, "cannot enforce") {
		testenv.Lacks(t, "a sandbox: %v", err)
	}
	must(t, err)
}

// outcome is a Result with assertions.
type outcome struct {
	*hutch.Result
	t testing.TB
}

func finish(t testing.TB, cmd *hutch.Cmd) outcome {
	t.Helper()
	result, err := cmd.Run()
	check(t, err)
	if held := result.Sandbox.Mechanisms["network"]; strings.Contains(held, "namespace") == landlock {
		testenv.Lacks(t, "the tier that %s names: the network is held by %s", island.TierVariable, held)
	}
	return outcome{result, t}
}

func run(t testing.TB, p policy.Policy, argv ...string) outcome {
	t.Helper()
	return finish(t, newRunner(t, p).Command(t.Context(), argv[0], argv[1:]...))
}

func sh(script string) []string           { return []string{"sh", "-c", script} }
func goClient(args ...string) []string    { return append([]string{self, "client"}, args...) }
func curl(args ...string) []string        { return append([]string{"curl", "-sS"}, args...) }
func script(name string) (content string) { return string(readFile("testdata/" + name)) }

func readFile(name string) []byte {
	data, err := os.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return data
}

func (o outcome) String() string {
	return fmt.Sprintf("status %d\nstdout: %s\nstderr: %s\ndenials: %+v\nnotes: %+v", o.ExitCode, o.Stdout, o.Stderr, o.Denials, o.Sandbox.Notes)
}

// prints checks for success, with want in the output and nothing refused.
func (o outcome) prints(want string) outcome {
	o.t.Helper()
	if !o.OK || !strings.Contains(o.Stdout, want) || len(o.Denials) > 0 || strings.Contains(o.Stdout+o.Stderr, token) {
		o.t.Fatalf("want %q, no denial and no secret; got %v", want, o)
	}
	return o
}

// denied checks the network's denials, each as its target and its hint.
func (o outcome) denied(want ...string) outcome {
	o.t.Helper()
	var got []string
	for _, d := range o.Denials {
		if d.Layer == "network" {
			got = append(got, strings.TrimSpace(d.Target+" "+d.Hint))
		}
	}
	if strings.Join(got, ", ") != strings.Join(want, ", ") {
		o.t.Fatalf("want the denials %q; got %v", want, o)
	}
	return o
}

// refused is denied, for a command that failed of it.
func (o outcome) refused(want ...string) outcome {
	o.t.Helper()
	if o.OK {
		o.t.Fatalf("want a failure; got %v", o)
	}
	return o.denied(want...)
}

// notes reports whether a note holds text.
func (o outcome) notes(text string) bool { return strings.Contains(fmt.Sprint(o.Sandbox.Notes), text) }

// outside runs a program with no sandbox, and gives its output.
func outside(t testing.TB, argv ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null")
	return testenv.Output(t, cmd)
}

// eventually waits for something that happens in the background.
func eventually(t testing.TB, try func() error) {
	t.Helper()
	err := try()
	for deadline := time.Now().Add(patience / 2); err != nil && time.Now().Before(deadline); err = try() {
		time.Sleep(10 * time.Millisecond)
	}
	must(t, err)
}
