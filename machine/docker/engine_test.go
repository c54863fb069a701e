//go:build linux

package docker_test

import (
	"crypto/rand"
	"encoding/pem"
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
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/docker"
	"github.com/hutch-sandbox/hutch/machine/internal/machinetest"
	"github.com/hutch-sandbox/hutch/policy"
)

// subject is the engine that the environment names.
func subject(t testing.TB, changes ...func(*docker.Config)) machinetest.Subject {
	host, image := testenv.Docker(t)
	folders := machinetest.NewFolders(t)
	config := docker.Config{
		Host: host, Agent: testenv.Binary(t, "hutch"), Dir: filepath.Join(t.TempDir(), strings.Repeat("long", 30)),
		Workspace: folders.Workspace, Libs: folders.Libs, Refs: folders.Refs,
	}
	for _, change := range changes {
		change(&config)
	}
	return machinetest.Subject{
		Image: image, Folders: folders,
		New: func(t testing.TB, installation string) machine.Backend {
			config := config
			config.Installation = installation
			b, err := docker.New(config)
			testenv.Check(t, err)
			return b
		},
		Kill: func(t testing.TB, ref machine.Ref) { cli(t, "kill", ref.Address) },
	}
}

func cli(t testing.TB, args ...string) string {
	t.Helper()
	host, _ := testenv.Docker(t)
	output, err := exec.Command(testenv.Program(t, "docker"), append([]string{"--host", host}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("docker %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return strings.TrimSpace(string(output))
}

func TestEngine(t *testing.T) { machinetest.Run(t, subject(t)) }

func TestEngineKeepsTheAgentFromTheWorkload(t *testing.T) {
	b := subject(t).Open(t)
	spec := b.Spec(t)
	spec.CPUs, spec.Policy.Limits.Processes = 0.5, 64
	m := b.Start(t, spec)
	m.Prints(t, "ls -A /.hutch-*/shared /sys/class/net | grep -v :", "lo")
	m.Fails(t, "cd /.hutch-*/shared && ln -s /tmp/other.sock agent.sock", "No such file")
	m.Fails(t, "cd /.hutch-*/shared && mkdir spool", "No such file")
	m.Fails(t, "rm /.hutch-*/hutch", "Read-only")
	m.Fails(t, "chmod 0 /.hutch-*/hutch", "Read-only")
	if r := m.Run(t, "head -c 3000000 /dev/zero"); r.StdoutBytes != 3000000 {
		t.Errorf("the agent cannot use its spool: %+v, %+v", r.Sizes, r.Dropped)
	}
	if shown := cli(t, "inspect", m.Address) + cli(t, "logs", m.Address); strings.Contains(shown, spec.Secret[7:]) {
		t.Errorf("the engine shows the secret: %s", shown)
	}
	m.Prints(t, "cd /sys/fs/cgroup; cat cpu*/cpu.cfs_quota_us cpu.max 2>/dev/null | head -c 5", "50000")
	m.Fails(t, "for i in $(seq 100); do sleep 60 & done", "can't fork")
	m.Prints(t, "echo still here", "still here")
}

func TestEngineIsNotMistakenForAnother(t *testing.T) {
	dir := t.TempDir()
	other := machinetest.Serve(t, "", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Api-Version", "1.44")
		if r.URL.Path != "/_ping" {
			http.Error(w, "No such container", http.StatusNotFound)
		}
	})
	b := subject(t, func(c *docker.Config) { c.Dir = dir }).Open(t)
	m := b.Start(t, b.Spec(t))
	misled := subject(t, func(c *docker.Config) { c.Dir, c.Host = dir, "tcp://"+other.Listener.Addr().String() }).New(t, b.Installation)
	if l, err := misled.Liveness(t.Context(), m.ID); err == nil || !strings.Contains(err.Error(), "still answers") || misled.Remove(t.Context(), m.ID) == nil {
		t.Errorf("got %+v, %v, or Remove succeeded", l, err)
	}
	m.Prints(t, "echo still here", "still here")
}

func TestEngineTakesAnyImage(t *testing.T) { onEachKernel(t, takesAnyImage) }

func takesAnyImage(t *testing.T, runtime func(*docker.Config)) {
	b := subject(t, runtime).Open(t)
	source, image := cli(t, "create", b.Image, "true"), "localhost/hutch-odd:"+strings.ToLower(rand.Text())
	cli(t, "commit", "--change", "VOLUME /data /tmp /workspace", "--change", `ENTRYPOINT ["false"]`, "--change", `CMD ["odd"]`, "--change", "USER 0",
		"--change", "WORKDIR /missing", "--change", "ENV FROM_IMAGE=yes", "--change", "HEALTHCHECK --interval=1ms CMD touch /tmp/checked", source, image)
	cli(t, "rm", source)
	t.Cleanup(func() { cli(t, "rmi", image) })
	spec := b.Spec(t)
	spec.Image, spec.Workspace, spec.Step = image, ".", "step"
	m := b.Start(t, spec)
	m.Prints(t, `sleep 0.3; touch /tmp/own here; ls /tmp; echo $FROM_IMAGE; [ "$(id -u)" != 0 ]`, "own\nyes")
	m.Fails(t, "touch /data/file", "")
	m.Prints(t, `awk '$2 == "/data" {print $3, substr($4, 1, 2)}' /proc/mounts`, "tmpfs ro")
	if mounts := cli(t, "inspect", "--format", "{{range .Mounts}}{{.Type}} {{end}}", m.Address); strings.Contains(mounts, "volume") || !strings.Contains(fmt.Sprint(m.Report.Notes), "/data") {
		t.Errorf("the mounts are %s, and the notes %v", mounts, m.Report.Notes)
	}
}

func TestEngineSaysWhyAMachineDoesNotStart(t *testing.T) {
	b := subject(t).Open(t)
	try := func(b machinetest.Backend, change func(*machine.Spec), code machine.Code, words ...string) {
		t.Helper()
		spec := b.Spec(t)
		spec.Workspace, spec.Step = "failing", "step"
		change(&spec)
		b.Refuses(t, spec, code, words...)
		if left, _ := filepath.Glob(b.Workspace + "/failing/.hutch*"); len(left) > 0 {
			t.Errorf("left %v", left)
		}
	}
	registry := machinetest.Serve(t, "", http.NotFound).Listener.Addr().String()
	try(b, func(s *machine.Spec) { s.Image = registry + "/missing:1" }, machine.ImageMissing, "missing:1")
	try(b, func(s *machine.Spec) { s.Image = "Not A Name" }, machine.ImageMissing, "Not A Name")
	try(b, func(s *machine.Spec) { s.Policy.Limits.Memory = policy.MiB }, machine.StartFailed, "memory limit")
	try(b, func(s *machine.Spec) { s.Policy.Limits.CPU = time.Minute }, machine.Unenforceable, "limits.cpu", "with onUnavailable: degrade")
	try(b, func(s *machine.Spec) { s.Secret = "base64:?" }, machine.StartFailed, "status 125", "base64")
	try(b, func(s *machine.Spec) { s.Policy.Env.Set = map[string]string{"SANDBOX_TRANSPORT": "callback"} }, machine.Invalid, "SANDBOX_TRANSPORT")
	try(subject(t, func(c *docker.Config) { c.Runtime = "nonesuch" }).Open(t), func(*machine.Spec) {}, machine.StartFailed, "nonesuch")
	if testenv.InStack() {
		try(subject(t, func(c *docker.Config) { c.Agent = "/bin/sh" }).Open(t), func(*machine.Spec) {}, machine.StartFailed, "CGO_ENABLED=0")
		try(b, func(s *machine.Spec) { s.GPUs = 1 }, machine.StartFailed, "gpu")
	}
}

func TestEngineReportsAMachineThatRanOutOfMemory(t *testing.T) {
	machinetest.WholeMachineRunsOutOfMemory(t, subject(t).Open(t))
}

func TestEngineFiltersTheNetworkAndHidesSecrets(t *testing.T) {
	const value = "the-real-token"
	answer := func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprint(w, "known: ", r.Header.Get("Authorization") == value)
	}
	allowed, other := machinetest.Serve(t, "", answer), machinetest.Serve(t, "", answer)
	_, port, _ := net.SplitHostPort(allowed.Listener.Addr().String())
	trusted := httptest.NewTLSServer(nil)
	defer trusted.Close()
	roots, certificate := filepath.Join(t.TempDir(), "roots"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: trusted.Certificate().Raw})
	testenv.Check(t, os.WriteFile(roots, append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY"}), certificate...), 0o600))
	t.Setenv("SSL_CERT_FILE", roots)
	// The gate hands names to the host's proxy, so this one stands in for the internet.
	proxy := machinetest.Serve(t, "", func(w http.ResponseWriter, r *http.Request) {
		guest, _, _ := http.NewResponseController(w).Hijack()
		defer func() { _ = guest.Close() }()
		if site, err := net.Dial("tcp", allowed.Listener.Addr().String()); err == nil {
			defer func() { _ = site.Close() }()
			_, _ = io.WriteString(guest, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(guest, site) }()
			_, _ = io.Copy(site, guest)
		}
	})
	t.Setenv("HTTP_PROXY", proxy.URL)

	b := subject(t).Open(t)
	spec := b.Spec(t)
	spec.Policy.Network = policy.Network{Allow: []string{"localhost:" + port, "*.hutch.test:80"}, Deny: []string{"bad.hutch.test"}}
	spec.Policy.Secrets = []policy.Secret{{Name: "TOKEN", Hosts: []string{"api.hutch.test:80"}}}
	b.Refuses(t, spec, machine.Invalid, "TOKEN has no value")
	spec.Secrets = map[string]string{"TOKEN": "x"}
	b.Refuses(t, spec, machine.StartFailed, "TOKEN", "needs a value of")
	spec.Secrets["TOKEN"] = value
	m := b.Start(t, spec)
	get := func(url string) string { return `timeout 20 wget -q -O- --header "Authorization: $TOKEN" ` + url }
	m.Prints(t, get(allowed.URL), "known: false")
	m.Prints(t, get("http://api.hutch.test/"), "known: true")
	m.Prints(t, get("http://www.hutch.test/"), "known: false")
	m.Fails(t, get(other.URL), "refused")
	m.Fails(t, get("http://bad.hutch.test/"), "bad address")
	m.Prints(t, `grep -c `+strings.Split(string(certificate), "\n")[1]+` "$SSL_CERT_FILE"`, "1")
	seen, _ := m.Try(t, "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline /.hutch-*/gate/*")
	seen += cli(t, "inspect", m.Address, m.Address+".gate")
	if strings.Contains(seen, value) || strings.Contains(seen, "PRIVATE KEY") || !strings.Contains(seen, "TOKEN=hutch_") {
		t.Errorf("the secret or a key shows, or its placeholder does not: %.2000s", seen)
	}
	m.Prints(t, "cat /proc/[0-9]*/task/*/status | grep -E '^Cap(Prm|Eff)' | cut -f2 | sort -u", "0000000000000000")
	m.Fails(t, "kill -9 $(ps | awk '/engine [g]ate/ {print $1}')", "not permitted")

	b.Again(t).Start(t, spec).Prints(t, get("http://api.hutch.test/"), "known: true")
	cli(t, "kill", m.Address+".gate")
	m.Fails(t, get(allowed.URL), "refused")
}

func TestEngineDeliversCallbacks(t *testing.T) {
	door, nextResult := machinetest.Callbacks(t, "")
	b := subject(t).Open(t)
	spec := b.Spec(t)
	spec.Callback = door
	b.Start(t, spec).Submit(t, "echo pushed")
	if r := nextResult(); r.Stdout != "pushed\n" {
		t.Errorf("got %+v", r)
	}
}

// A link that is swapped in after the host has looked must not give a machine another folder.
func TestEngineNoticesASwappedWorkspace(t *testing.T) { onEachKernel(t, noticesASwappedWorkspace) }

func noticesASwappedWorkspace(t *testing.T, runtime func(*docker.Config)) {
	host, _ := testenv.Docker(t)
	var swap func()
	s := subject(t, runtime, func(c *docker.Config) {
		c.Host = relay(t, host, func(r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/containers/create") {
				swap()
			}
		})
	})
	b := s.Open(t)
	for _, name := range []string{"first/step", "second"} {
		swap = func() {
			if path := filepath.Join(b.Workspace, name); os.Rename(path, path+".moved") != nil || os.Symlink(b.Libs, path) != nil {
				t.Error("could not swap")
			}
		}
		spec := b.Spec(t)
		spec.Workspace, spec.Step, _ = strings.Cut(name, "/")
		b.Refuses(t, spec, machine.StartFailed, "not the folder that the host prepared")
	}
}
