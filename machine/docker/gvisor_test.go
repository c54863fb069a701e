//go:build linux

package docker_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/docker"
	"github.com/hutch-sandbox/hutch/machine/internal/machinetest"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

func withRuntime(name string) func(*docker.Config) {
	return func(c *docker.Config) { c.Runtime = name }
}

func gVisor(t testing.TB) machinetest.Subject {
	s := subject(t, withRuntime(testenv.GVisor(t)))
	s.GVisor = true
	return s
}

// onEachKernel runs a test under the engine's default runtime, and under gVisor.
func onEachKernel(t *testing.T, test func(t *testing.T, runtime func(*docker.Config))) {
	t.Run("Host", func(t *testing.T) { test(t, withRuntime("")) })
	t.Run("GVisor", func(t *testing.T) { test(t, withRuntime(testenv.GVisor(t))) })
}

// TestEngineOnGVisor holds the table on gVisor in docs/engines.md.
func TestEngineOnGVisor(t *testing.T) {
	s := gVisor(t)
	machinetest.Run(t, s)
	for name, test := range map[string]func(*testing.T, machinetest.Backend){
		"Kernel": gVisorKernel, "Agent": gVisorAgent, "Output": gVisorOutput, "Files": gVisorFiles,
		"Processes": gVisorProcesses, "CPUs": gVisorCPUs, "Memory": gVisorMemory, "Network": gVisorNetwork,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, s.Open(t))
		})
	}
}

func gVisorKernel(t *testing.T, b machinetest.Backend) {
	version, err := os.ReadFile("/proc/version")
	testenv.Check(t, err)
	hosts := strings.TrimSpace(string(version))
	control := subject(t).Open(t)
	control.Start(t, control.Spec(t)).Prints(t, "cat /proc/version", hosts)

	m := b.Start(t, b.Spec(t))
	if seen, _ := m.Try(t, "cat /proc/version"); seen == hosts || !strings.HasPrefix(seen, "Linux version") {
		t.Errorf("the machine's kernel says %q", seen)
	}
	if claimed := m.Report.Mechanisms[plan.Privilege]; !strings.Contains(claimed, "gVisor's kernel") || strings.Contains(claimed, "engine's seccomp") {
		t.Errorf("the report claims %q", claimed)
	}

	// In a user namespace, gVisor would let a command make a read-only mount writable.
	const probe = "unshare -U true"
	m.Fails(t, probe, "not permitted")
	cli(t, "run", "--rm", "--runtime", testenv.GVisor(t), "--network", "none", "--user", "65534", "--cap-drop", "ALL", b.Image, "sh", "-c", probe)
}

func gVisorAgent(t *testing.T, b machinetest.Backend) {
	m := b.Start(t, b.Spec(t))
	m.Fails(t, "cd /.hutch-*/shared && ln -s /tmp/other.sock agent.sock", "No such file")
	m.Fails(t, "cat /proc/1/mem", "Permission denied")
	m.Prints(t, "readlink /proc/1/fd/0", "/dev/null")
	m.Prints(t, "for fd in /proc/1/fd/*; do case $(readlink $fd) in */spool) stat -f -c %T $fd/; esac; done", "tmpfs")

	// What does not hold is in the report.
	m.Submit(t, "sleep 1; kill -STOP 1")
	testenv.Eventually(t, "the agent to stop", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		return m.Agent.Health(ctx) != nil
	})
	if notes := fmt.Sprint(m.Report.Notes); !strings.Contains(notes, "can stop the agent") {
		t.Errorf("the notes are %s", notes)
	}
}

// gVisorOutput prints more than the spool holds, which is an eighth of the machine's memory.
func gVisorOutput(t *testing.T, b machinetest.Backend) {
	const size, script = 20_000_000, "yes $(seq 999) | head -c 1000000 >/tmp/text; for i in $(seq 20); do cat /tmp/text; done"
	m := b.Start(t, b.Spec(t))
	collected := 0
	r, err := m.Agent.Await(t.Context(), &client.Watch{
		ExecID: m.Send(t, wire.Request{Command: []string{script}, Copied: true}),
		Cursor: client.Cursor{Output: new(wire.Sizes)}, Release: true, Deadline: time.Now().Add(3 * time.Minute),
		Sink: func(_ context.Context, batch client.Batch) error {
			collected += len(batch.Stdout)
			return nil
		},
	})
	if err != nil || r.Dropped != nil || collected != size {
		t.Errorf("collected %d bytes: %v", collected, err)
	}
}

func gVisorFiles(t *testing.T, b machinetest.Backend) {
	spec := b.Spec(t)
	spec.Workspace, spec.Step = "files", "step"
	m := b.Start(t, spec)
	testenv.Check(t, m.Agent.Upload(t.Context(), m.Dir+"/in", strings.NewReader("uploaded "), false))
	p := m.Run(t, "cat in /mnt/libs/file >out; rm in").Provenance
	var out bytes.Buffer
	if err := m.Agent.Download(t.Context(), m.Dir+"/out", &out); err != nil || out.String() != "uploaded libs" {
		t.Errorf("downloaded %q, %v", &out, err)
	}
	for name, list := range map[string][]wire.Touch{"/mnt/libs/file": p.Reads, m.Dir + "/out": p.Writes, m.Dir + "/in": p.Deletes} {
		if !slices.ContainsFunc(list, func(a wire.Touch) bool { return a.Path == name }) {
			t.Errorf("%s is missing from %+v", name, p)
		}
	}
}

func gVisorProcesses(t *testing.T, b machinetest.Backend) {
	spec := b.Spec(t)
	spec.Policy.Limits.Processes, spec.Policy.Limits.Memory = 40, 512*policy.MiB
	m := b.Start(t, spec)
	m.Fails(t, "ulimit -u 41", "not permitted")
	m.Fails(t, "for i in $(seq 50); do sleep 60 & done", "can't fork")
	m.Prints(t, "for i in $(seq 10); do sleep 60 & done; echo still here", "still here")
}

// gVisorCPUs asks the host, since gVisor's own account of CPU time is a count of its clock's ticks.
func gVisorCPUs(t *testing.T, b machinetest.Backend) {
	spec := b.Spec(t)
	spec.CPUs = 0.4
	m := b.Start(t, spec)
	m.Submit(t, "timeout 60 sh -c 'while :; do :; done'")
	shown := cli(t, "stats", "--no-stream", "--format", "{{.CPUPerc}}", m.Address)
	if percent, err := strconv.ParseFloat(strings.TrimSuffix(shown, "%"), 64); err != nil || percent > 70 {
		t.Errorf("the machine uses %s of a processor", shown)
	}
}

func gVisorMemory(t *testing.T, b machinetest.Backend) {
	m := b.Start(t, b.Spec(t))
	bystander := m.Submit(t, "sleep 300")
	m.Submit(t, "sleep 1; dd if=/dev/zero of=/dev/null bs=300M count=1")
	if r := m.Await(t, bystander); r.SyntheticFailure == nil || r.SyntheticFailure.Reason != wire.SandboxOOMKilled {
		t.Errorf("got %+v, %+v", r, r.SyntheticFailure)
	}
}

func gVisorNetwork(t *testing.T, b machinetest.Backend) {
	spec := b.Spec(t)
	spec.Callback, _ = machinetest.Callbacks(t, "")
	b.Refuses(t, spec, machine.Unenforceable, "use runc")

	site, _ := machinetest.Callbacks(t, "")
	spec.Callback, spec.Policy.Network.Allow = "", []string{strings.TrimPrefix(site, "http://")}
	b.Refuses(t, spec, machine.Unenforceable, "allow-list", "use runc")
	spec.Policy.OnUnavailable = policy.Degrade
	m := b.Start(t, spec)
	m.Fails(t, machinetest.Get(site), "refused")
	m.Prints(t, "echo own >/tmp/page; httpd -p 8080 -h /tmp; "+machinetest.Get("http://127.0.0.1:8080/page"), "own")
	if m.Report.Enforced.Network || len(m.Report.Downgrades) != 1 {
		t.Errorf("got %+v", m.Report)
	}
}

func TestEngineSaysWhichFlagsGVisorLacks(t *testing.T) {
	testenv.GVisor(t)
	if !testenv.InStack() {
		t.Skip("only .ci/stack has runtimes that are set up wrongly")
	}
	// With no flag at all, what fails first depends on the host's kernel.
	for runtime, cause := range map[string]string{"runsc-no-socket": "keeps the agent's socket", "runsc-unconfigured": ""} {
		b := subject(t, withRuntime(runtime)).Open(t)
		b.Refuses(t, b.Spec(t), machine.StartFailed, cause, runtime, "--host-uds=create", "--network=none", "daemon.json")
	}
}
