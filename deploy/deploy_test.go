//go:build linux

// Package deploy_test runs the kustomize base, and its variant with local machines, on a real cluster.
package deploy_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// overlay is that of docs/engines.md, on a cluster that provides no volumes.
const overlay = `
namespace: %[1]s
resources: [%[2]s, volume.yaml]
images:
  - {name: hutch, newName: localhost/hutchd, newTag: %[1]s}
  - {name: debian, newName: %[3]s, newTag: %[4]q}
secretGenerator:
  - {name: hutchd, namespace: hutch, literals: [token=%[5]s]}
`

// degrading is for a cluster that enforces no NetworkPolicy.
const degrading = `
patches:
  - target: {kind: Deployment}
    patch: '[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--degrade"},
      {"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--memory=128MiB"}]'
`

const volume = `---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: %[1]s-%[3]s}, spec: {hostPath: {path: %[2]q},
 accessModes: [ReadWriteOnce], capacity: {storage: 20Gi}, claimRef: {namespace: %[1]s, name: %[3]s}}}
`

const token = "a-token-that-is-long-enough-for-a-test"

// site is a namespace with hutchd in it.
type site struct {
	testenv.Cluster
	t       *testing.T
	hutch   string
	volumes map[string]string // the host's directory for each claim
}

func (s site) run(env []string, argv ...string) string {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	var stderr strings.Builder
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), &stderr
	output, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s%s", cmd, err, output, &stderr)
	}
	return strings.TrimSpace(string(output))
}

const selector = "--selector=app.kubernetes.io/name=hutchd"

// apply deploys a folder of the tree. Only for local machines does the image have programs besides hutch and hutchd.
func apply(t *testing.T, folder, patches string, claims ...string) site {
	c := testenv.Kube(t)
	if !testenv.InStack() {
		t.Skip("this test imports an image, so it runs only under .ci/stack")
	}
	s, dir, root := site{c, t, testenv.Binary(t, "hutch"), map[string]string{}}, t.TempDir(), t.TempDir()
	if folder == "deploy/local" {
		s.run(nil, "cp", "--archive", cmp.Or(os.Getenv("HUTCH_STACK_TOOLS"), "/opt/hutch-ci/stack")+"/busybox/bin", root)
	}
	s.run(nil, "install", "-D", "--target-directory", root+"/usr/local/bin", s.hutch, testenv.Binary(t, "hutchd"))
	s.run(nil, testenv.InTree(t, ".ci/stack"), "import", os.Getenv("HUTCH_TEST_STACK"), "localhost/hutchd:"+c.Namespace, root)
	var volumes []byte
	for _, claim := range claims {
		s.volumes[claim] = t.TempDir()
		testenv.Check(t, os.Chown(s.volumes[claim], 65534, 65534))
		volumes = fmt.Appendf(volumes, volume, c.Namespace, s.volumes[claim], claim)
	}
	base, err := filepath.Rel(dir, testenv.InTree(t, folder))
	name, tag, _ := strings.Cut(c.Image, ":")
	testenv.Check(t, err,
		os.WriteFile(dir+"/kustomization.yaml", fmt.Appendf(nil, overlay+patches, c.Namespace, base, name, tag, token), 0o600),
		os.WriteFile(dir+"/volume.yaml", volumes, 0o600))
	c.Kubectl(t, "", "apply", "--validate=false", "--kustomize", dir)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(c.Kubectl(t, "", "get", "events"), c.Kubectl(t, "", "logs", selector, "--tail=30"))
		}
		c.Kubectl(t, "", "delete", "deployment/hutchd", "--cascade=foreground")
	})
	return s
}

// server waits for hutchd, and gives the variables that lead to it.
func (s site) server() []string {
	s.Kubectl(s.t, "", "wait", "--for=create", "pod", selector, "--timeout=2m")
	s.Kubectl(s.t, "", "wait", "--for=condition=Ready", "pod", selector, "--timeout=2m")
	address := s.Kubectl(s.t, "", "get", "pod", selector, "--output=jsonpath={.items[0].status.podIP}")
	return []string{"HUTCH_URL=http://" + address + ":7878", "HUTCH_TOKEN=" + token}
}

func TestEngineRunsTheBaseAndAJobOutlivesHutchd(t *testing.T) {
	t.Parallel()
	c := apply(t, "deploy/base", degrading, "hutchd")
	id := c.run(c.server(), c.hutch, "exec", "--detach", "--", "sh", "-c", "echo began; touch /tmp/began; until [ -e /tmp/go ]; do sleep 0.1; done; echo ended")
	const machine = "--selector=hutch/machine,!hutch/probe"
	c.Kubectl(t, "", "wait", "--for=create", "pod", machine, "--timeout=2m")
	c.Kubectl(t, "", "wait", "--for=condition=Ready", "pod", machine, "--timeout=2m")
	pod := c.Kubectl(t, "", "get", "pod", machine, "--output=name")
	c.Kubectl(t, "", "exec", pod, "--", "timeout", "120", "sh", "-c", "until [ -e /tmp/began ]; do sleep 0.1; done")
	c.Kubectl(t, "", "delete", "pod", selector)
	c.Kubectl(t, "", "exec", pod, "--", "touch", "/tmp/go")
	if output := c.run(c.server(), c.hutch, "wait", id); output != "began\nended" {
		t.Errorf("got %q", output)
	}
	c.Kubectl(t, "", "wait", "--for=delete", "job", machine, "--timeout=2m")
}

func TestEngineRunsLocalMachinesInThePod(t *testing.T) {
	t.Parallel()
	s := apply(t, "deploy/local", "", "hutchd", "workspace")
	const script = `echo made >out; cat "$HUTCH_STEP/out"; { ls /data || cat /data/hutchd.db || echo >"$HUTCH_WORKSPACE/out"; } 2>&1; true`
	output := s.run(s.server(), s.hutch, "exec", "--workspace=project", "--step=one", "--", script)
	made, err := os.ReadFile(s.volumes["workspace"] + "/project/one/out")
	if !strings.HasPrefix(output, "made\n") || strings.Count(output, "Permission denied") != 3 || string(made) != "made\n" {
		t.Errorf("got %q, and the volume has %q, %v", output, made, err)
	}
	if seen := s.Kubectl(t, "", "exec", "deployment/hutchd", "--", "ls", "/data"); !strings.Contains(seen, "hutchd.db") {
		t.Errorf("outside the sandbox /data has %q", seen)
	}
}
