//go:build linux

package main

import (
	"bytes"
	"crypto/rand"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// The container has Docker's default settings, and so no namespaces to give. It outlives a hutchd that is killed.
func TestEngineLocalMachinesInADefaultContainer(t *testing.T) {
	t.Parallel()
	for name, user := range map[string]string{"AsRoot": "0:0", "AsAUser": "1000:1000"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inContainer(t, user)
		})
	}
}

func inContainer(t *testing.T, user string) {
	host, image := testenv.Docker(t)
	docker := func(args ...string) string {
		return strings.TrimSpace(testenv.Output(t, exec.Command(testenv.Program(t, "docker"), append([]string{"--host", host}, args...)...)))
	}
	const serve = `cd /tmp || exit; mkdir work work/theirs libs; echo lib >libs/file; echo private >work/theirs/file
		for life in 1 2; do
			/opt/hutchd --listen :7878 --data data --workspace work --libs libs & echo $! >pid; wait
		done`
	name := "hutch-test-" + rand.Text()
	docker("run", "--detach", "--init", "--tmpfs", "/tmp:exec", "--name", name, "--user", user, "--env", "HUTCH_TOKEN="+token,
		"--volume", filepath.Dir(testenv.Binary(t, "hutchd"))+":/opt:ro", image, "sh", "-c", serve)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(docker("logs", "--tail=20", name))
		}
		docker("rm", "--force", name)
	})
	address := docker("inspect", "--format={{.NetworkSettings.IPAddress}}", name)
	if address == "" {
		t.Fatal("the container has ended")
	}
	d := &daemon{t: t, Client: api.Client{URL: "http://" + address + ":7878", Token: token}}
	answers := func() bool {
		_, err := d.Machine(t.Context(), "absent", 0)
		return statusOf(err) == 404
	}
	testenv.Eventually(t, "hutchd", answers)

	m := d.machine(api.MachineRequest{ID: "m", MachineOptions: api.MachineOptions{Workspace: "mine", Step: "step"}})
	want := api.Paths{Workspace: "/tmp/work/mine", Step: "/tmp/work/mine/step", Libs: "/tmp/libs"}
	if m.Dir != "/workspace/step" || m.Paths != want || len(m.Sandbox.Downgrades) > 0 {
		t.Errorf("got %+v, %+v", m, m.Sandbox)
	}
	const probes = `for name in /tmp/data/hutchd.db /tmp/data/local/*/site /tmp/work/theirs/file; do head -c 1 "$name" >/dev/null 2>&1 && echo read; done
		echo GET /health HTTP/1.0 | nc -w 1 127.0.0.1 7878 >/dev/null 2>&1 && echo connected; true`
	if got := docker("exec", name, "sh", "-c", probes); got != "read\nread\nread\nconnected" {
		t.Errorf("outside the sandbox: %q", got)
	}
	if got := d.run(api.ExecRequest{Machine: "m", Command: []string{probes}}); got.stdout != "" || got.State != "completed" {
		t.Errorf("inside the sandbox: %+v", got)
	}
	d.expect("GET /v1/machines/m/files?path=/tmp/data/hutchd.db", "", 403, "is outside")
	d.expect("PUT /v1/machines/m/files?path=/mnt/libs/file", "x", 403, "")
	d.expect("POST /v1/execs?wait=1m", `{"machine":"m","command":["ls /workspace"]}`, 202, "use $HUTCH_WORKSPACE")

	d.submit(api.ExecRequest{ID: "j", Machine: "m", Cwd: m.Dir, Command: []string{`echo up; until [ -e in ]; do sleep 0.05; done; cat in "$HUTCH_LIBS/file" >>out`}})
	d.awaitOutput("j")
	docker("exec", name, "sh", "-c", `pid=$(cat /tmp/pid); grep -q hutchd /proc/$pid/comm && kill -9 $pid && while [ -e /proc/$pid ]; do sleep 0.05; done`)
	testenv.Eventually(t, "the next hutchd", answers)
	var out bytes.Buffer
	testenv.Check(t, d.Upload(t.Context(), "m", "/workspace/step/in", strings.NewReader("in\n")))
	got := d.await("j")
	testenv.Check(t, d.Download(t.Context(), "m", "/workspace/step/out", &out))
	if m, err := d.Machine(t.Context(), "m", 0); got.State != "completed" || out.String() != "in\nlib\n" || m.Paths != want {
		t.Errorf("after the restart: %+v, %q, %+v, %v", got, &out, m, err)
	}
}
