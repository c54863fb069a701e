package machinetest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// Serve starts an HTTP server on an address of the host's, until the test ends.
func Serve(t testing.TB, address string, handler http.HandlerFunc) *httptest.Server {
	t.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(address, "127.0.0.1"), "0"))
	must(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	server.Start()
	t.Cleanup(server.Close)
	return server
}

// Callbacks serves the callback transport as [Serve] does. next waits for a result.
func Callbacks(t testing.TB, address string) (url string, next func() wire.Result) {
	results := make(chan wire.Result, 16)
	server := Serve(t, address, func(_ http.ResponseWriter, r *http.Request) {
		var result wire.Result
		if strings.HasSuffix(r.URL.Path, "/complete") && json.NewDecoder(r.Body).Decode(&result) == nil {
			results <- result
		}
	})
	return server.URL, func() wire.Result {
		testenv.Eventually(t, "a callback", func() bool { return len(results) > 0 })
		return <-results
	}
}

// Get is a script that prints what is at url.
func Get(url string) string {
	return fmt.Sprintf(`if command -v curl >/dev/null; then curl -sSf --noproxy '*' -m 3 %s; else timeout 3 wget -q -O- %[1]s; fi`, url)
}

// unconfined checks that a probe succeeds on the host, so that its failure in a machine means something.
func unconfined(t *testing.T, script string, env ...string) {
	t.Helper()
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("unconfined, %s: %v: %s", script, err, output)
	}
}

func confinement(t *testing.T, b Backend) {
	const step = "runs/$(HOME) 1"
	project := filepath.Join(b.Workspace, "project")
	populate(t, project)
	spec := b.Spec(t)
	spec.Workspace, spec.Step = "project", step
	spec.Policy.Env.Set = map[string]string{"GREETING": "it's $(SANDBOX_CALLBACK_SECRET)\n$$"}
	limits := &spec.Policy.Limits
	limits.Scratch, limits.FileSize, limits.OpenFiles = 16*policy.MiB, 24*policy.MiB, 200
	at := machine.Paths{Workspace: "/workspace", Step: "/workspace/" + step, Libs: "/mnt/libs", Refs: "/mnt/refs"}
	shm, absent, readOnly := "/dev/shm", "No such file", "Read-only"
	if b.SharedRoot {
		limits.Scratch = policy.GiB // a smaller cap cannot be held by sampling
		at = machine.Paths{Workspace: project, Step: filepath.Join(project, step), Libs: b.Libs, Refs: b.Refs}
		shm, absent, readOnly = Temp, "Permission denied", ""
	}
	m := b.Start(t, spec)

	t.Run("Commands", func(t *testing.T) {
		if r := m.Run(t, "echo out; echo err >&2; exit 7"); r.ExitCode == nil || *r.ExitCode != 7 || r.Stdout != "out\n" || r.Stderr != "err\n" {
			t.Errorf("got %+v", r)
		}
		m.Prints(t, `printf %s "$GREETING"`, spec.Policy.Env.Set["GREETING"])
		m.Prints(t, `cd `+Temp+`; echo 1 >a; echo 2 >"$HOME/b"; echo 3 >`+shm+`/c; printf '#!/bin/sh\necho 4' >d; chmod +x d`, "")
		m.Prints(t, `cd `+Temp+`; cat a "$HOME/b" `+shm+`/c; ./d`, "1\n2\n3\n4")
	})
	t.Run("Workspace", func(t *testing.T) {
		if want := machine.WorkspaceDir + "/" + step; m.Dir != want {
			t.Errorf("commands start in %q, want %q", m.Dir, want)
		}
		if m.Paths != at {
			t.Errorf("the paths are %+v, want %+v", m.Paths, at)
		}
		m.Prints(t, `printf '%s\n' "$HUTCH_WORKSPACE" "$HUTCH_STEP" "$HUTCH_LIBS" "$HUTCH_REFS"`, strings.Join([]string{at.Workspace, at.Step, at.Libs, at.Refs}, "\n"))
		m.Prints(t, "pwd; ls -A . ../.. | grep -c hutch; echo made >result", at.Step+"\n0")
		if made, err := os.ReadFile(filepath.Join(project, step, "result")); string(made) != "made\n" {
			t.Errorf("the host sees %q, %v", made, err)
		}
		for inside, outside := range map[string]string{at.Workspace: project, at.Libs: b.Libs, at.Refs: b.Refs} {
			m.Prints(t, "cat "+inside+"/file", filepath.Base(outside))
			for _, probe := range []string{": >>%s/file", "mkdir %s/new"} {
				m.Fails(t, fmt.Sprintf(probe, inside), "")
				unconfined(t, fmt.Sprintf(probe, `"$DIR"`), "DIR="+outside)
			}
		}
		m.Fails(t, "cat "+b.Workspace+"/file", absent)
		m.Fails(t, "mkdir /bin/new", readOnly)
	})
	t.Run("Privilege", func(t *testing.T) {
		m.Prints(t, `[ "$(id -u)" != 0 ] && [ "$(id -g)" != 0 ]`, "")
		m.Prints(t, `exec grep -E '^(CapPrm|CapEff|Seccomp):' /proc/self/status`, "CapPrm:\t0000000000000000\nCapEff:\t0000000000000000\nSeccomp:\t2")
		if b.GVisor { // its status has no such line
			m.Prints(t, "setpriv --dump 2>&1 | grep no_new_privs", "no_new_privs: 1")
		} else {
			m.Prints(t, "exec grep NoNewPrivs /proc/self/status", "NoNewPrivs:\t1")
		}
	})
	t.Run("Secret", func(t *testing.T) {
		const probe = `env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; find /tmp /run /var/run /.hutch* -type f -size -64k -exec cat {} +; echo looked`
		if seen, _ := m.Try(t, probe); strings.Contains(seen, spec.Secret[7:]) || !strings.Contains(seen, "GREETING=") || !strings.Contains(seen, "looked") {
			t.Errorf("the workload saw %q", seen)
		}
		if b.GVisor { // it lets anyone read the file, so the agent has blanked it
			m.Prints(t, `tr -d '\0' </proc/1/environ`, "")
		} else {
			m.Fails(t, "cat /proc/1/environ", "")
		}
		if ref, _ := json.Marshal(m.Ref); strings.Contains(string(ref), spec.Secret[7:]) || strings.Contains(string(ref), "it's") {
			t.Errorf("the ref holds the secret, or a variable's value: %s", ref)
		}
	})
	t.Run("Limits", func(t *testing.T) {
		m.Prints(t, "ulimit -n; ulimit -Hn", "200\n200")
		const large = "dd if=/dev/zero of=big bs=1M count=30; status=$?; rm big; exit $status"
		m.Fails(t, large, "")
		unconfined(t, large)
		if b.SharedRoot {
			return
		}
		m.Fails(t, "dd if=/dev/zero of=/tmp/big bs=1M count=20; status=$?; rm /tmp/big; exit $status", "No space")
		m.Fails(t, "dd if=/dev/zero of=/tmp/big bs=1M count=10 && dd if=/dev/zero of=/dev/shm/big bs=1M count=10; status=$?; rm /tmp/big /dev/shm/big; exit $status", "No space")
	})
	t.Run("Network", func(t *testing.T) {
		probe := Get(Serve(t, b.HostAddress, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "reached") }).URL)
		unconfined(t, probe)
		if output, reached := m.Try(t, probe); reached && m.Report.Enforced.Network || strings.Contains(output, "not found") {
			t.Errorf("the report says %+v, and the probe %q", m.Report, output)
		}
	})
	t.Run("Report", func(t *testing.T) {
		r := m.Report
		if !r.Enforced.Filesystem || !r.Enforced.Privilege || r.Requested.Limits != *limits || r.Enforced.Network != (len(r.Downgrades) == 0) || !b.Degrade && len(r.Downgrades) > 0 {
			t.Errorf("got %+v", r)
		}
	})
}

// memory overruns the limit, by a bounded amount. Either the command or the whole machine may be killed.
func memory(t *testing.T, b Backend) {
	const probe = "dd if=/dev/zero of=/dev/null bs=300M count=1"
	unconfined(t, probe)
	m := b.Start(t, b.Spec(t))
	r := m.Run(t, probe)
	switch {
	case r.OOMKilled:
		if l, err := b.Liveness(bounded(t), m.ID); err != nil || IsDead(l) && !l.OOM {
			t.Errorf("after the command was killed: %+v, %v", l, err)
		}
	case r.SyntheticFailure == nil || r.SyntheticFailure.Reason != "sandbox-oom-killed":
		t.Errorf("got %+v, %+v", r, r.SyntheticFailure)
	}
}

// WholeMachineRunsOutOfMemory is for a back end whose agent counts against the limit. It has the kernel kill
// the agent, which is also how a container ends whose engine has every process killed together.
func WholeMachineRunsOutOfMemory(t *testing.T, b Backend) {
	m := b.Start(t, b.Spec(t))
	// Files stay when their writer is killed, so soon there is no room for the agent to read a request.
	fill := wire.Request{Command: []string{"dd if=/dev/zero of=/tmp/big$$ bs=64k count=4000"}}
	for range 20 {
		fill.ExecID = rand.Text()
		if m.Agent.Submit(t.Context(), fill) != nil || m.Await(t, fill.ExecID).ExitCode == nil {
			break
		}
		fill.Stdin = make([]byte, 10<<20)
	}
	if l := b.Until(t, m.ID, IsDead); !l.OOM {
		t.Errorf("got %+v", l)
	}
}
