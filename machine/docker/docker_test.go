//go:build linux

package docker_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/docker"
	"github.com/hutch-sandbox/hutch/machine/internal/machinetest"
)

func Example() {
	dir, _ := os.MkdirTemp("", "machines")
	defer func() { _ = os.RemoveAll(dir) }()
	agent, _ := os.Executable() // in earnest, the path of hutch
	backend, err := docker.New(docker.Config{Installation: "example", Agent: agent, Dir: dir, Host: "unix://" + dir + "/docker.sock"})
	if err != nil {
		log.Fatal(err)
	}
	spec, _, _ := machine.Ceiling{Images: []string{"python:3.13-slim"}}.Clamp(machine.Request{})
	spec.Identity = machine.NewIdentity()

	// No engine listens there. That is worth another try, unlike a *machine.Error.
	_, err = backend.Create(context.Background(), spec)
	_, final := errors.AsType[*machine.Error](err)
	fmt.Println("failed:", err != nil, "final:", final)
	// Output: failed: true final: false
}

// relay passes requests on to the engine at host, once before has seen them.
func relay(t testing.TB, host string, before func(*http.Request)) string {
	network, address, _ := strings.Cut(host, "://")
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			before(r.In)
			r.Out.URL.Scheme, r.Out.URL.Host = "http", "docker"
		},
		Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial(network, address) }},
	}
	return "tcp://" + machinetest.Serve(t, "", proxy.ServeHTTP).Listener.Addr().String()
}

// mock is a back end on an engine that gives every request but the first, a ping, the same answer.
func mock(t *testing.T, runtime string, status int, body string) *docker.Backend {
	server := machinetest.Serve(t, "", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Api-Version", "1.44")
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path != "/_ping" {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	})
	b, err := docker.New(docker.Config{Installation: "test", Agent: "/", Dir: t.TempDir(), Runtime: runtime, Host: "tcp://" + server.Listener.Addr().String()})
	testenv.Check(t, err)
	t.Cleanup(func() { _ = b.Close() })
	return b
}

func TestAnOutageIsNotDeath(t *testing.T) {
	for status, body := range map[int]string{500: `{"message": "busy"}`, 502: "bad gateway", 404: `{"message": "page not found"}`, 200: "{}"} {
		b := mock(t, "", status, body)
		if l, err := b.Liveness(t.Context(), "m"); err == nil || b.Remove(t.Context(), "m") == nil {
			t.Errorf("%d %s: got %+v, %v, or Remove succeeded", status, body, l, err)
		}
	}
}

func TestLiveness(t *testing.T) {
	for state, want := range map[string]machine.Liveness{
		`"Status": "created"`: {State: machine.Pending},
		`"Status": "running", "Running": true, "OOMKilled": true`: {State: machine.Alive},
		`"Status": "paused", "Running": true, "Paused": true`:     {State: machine.Alive},
		`"Status": "exited", "ExitCode": 137, "OOMKilled": true`:  {State: machine.Dead, OOM: true},
		`"Status": "exited", "ExitCode": 0, "OOMKilled": true`:    {State: machine.Dead},
		`"Status": "created", "Error": "no such device"`:          {State: machine.Dead},
	} {
		got, err := mock(t, "", 200, `{"Config": {}, "State": {`+state+`}}`).Liveness(t.Context(), "m")
		got.Reason = ""
		if err != nil || got != want {
			t.Errorf("%s: got %+v, %v", state, got, err)
		}
	}
}

func TestWhatAnEngineLacksIsRefused(t *testing.T) {
	b := mock(t, "runc", 200, `{"SecurityOptions": ["name=seccomp,profile=unconfined"], "Config": {}, "State": {}}`)
	spec := machine.Spec{Identity: machine.NewIdentity(), Image: "any", Policy: machine.DefaultPolicy(), CPUs: 1}
	_, err := b.Create(t.Context(), spec)
	for _, want := range []string{"for memory", "for processes", "for cpus", "no seccomp", "with onUnavailable: degrade"} {
		if refusal, ok := errors.AsType[*machine.Error](err); !ok || refusal.Code != machine.Unenforceable || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAnUnknownRuntimeGetsNoGate(t *testing.T) {
	spec := machine.Spec{Identity: machine.NewIdentity(), Image: "any", Policy: machine.DefaultPolicy()}
	spec.Policy.Network.Allow = []string{"example.com"}
	_, err := mock(t, "kata", 200, `{"Config": {}, "State": {}}`).Create(t.Context(), spec)
	if !strings.Contains(fmt.Sprint(err), "which the runtime kata may not use") {
		t.Errorf("got %v", err)
	}
}

func TestGVisorWithoutCgroupsIsRefused(t *testing.T) {
	for flag, refused := range map[string]bool{"--ignore-cgroups": true, "-ignore-cgroups=true": true, "--ignore-cgroups=false": false} {
		b := mock(t, "", 200, `{"MemoryLimit": true, "PidsLimit": true, "Config": {}, "State": {}, "DefaultRuntime": "safe",
			"Runtimes": {"safe": {"path": "/usr/bin/runsc", "runtimeArgs": ["`+flag+`"]}}}`)
		_, err := b.Create(t.Context(), machine.Spec{Identity: machine.NewIdentity(), Image: "any", Policy: machine.DefaultPolicy()})
		if strings.Contains(fmt.Sprint(err), "safe has --ignore-cgroups") != refused {
			t.Errorf("%s: got %v", flag, err)
		}
	}
}

func TestNewRefusesBadSettings(t *testing.T) {
	for want, change := range map[string]func(*docker.Config){
		"needs a name":   func(c *docker.Config) { c.Installation = "" },
		"hutch binary":   func(c *docker.Config) { c.Agent = "" },
		"/no/such":       func(c *docker.Config) { c.Libs = "/no/such" },
		"linux/arm64":    func(c *docker.Config) { c.Platform = "arm64" },
		"engine's addre": func(c *docker.Config) { c.Host = "nonsense" },
	} {
		config := docker.Config{Installation: "test", Agent: "/", Dir: t.TempDir()}
		change(&config)
		if _, err := docker.New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
