//go:build linux

// Package deploy_test runs the kustomize base on a real cluster.
package deploy_test

import (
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

// overlay is that of docs/engines.md, on a cluster that enforces no NetworkPolicy and provides no volumes.
const overlay = `
namespace: %[1]s
resources: [%[2]s, volume.yaml]
images:
  - {name: hutch, newName: localhost/hutchd, newTag: %[1]s}
  - {name: debian, newName: %[3]s, newTag: %[4]q}
secretGenerator:
  - {name: hutchd, namespace: hutch, literals: [token=%[5]s]}
patches:
  - target: {kind: Deployment}
    patch: '[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--degrade"},
      {"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--memory=128MiB"}]'
`

const volume = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: %[1]s}, spec: {hostPath: {path: %[2]q},
 accessModes: [ReadWriteOnce], capacity: {storage: 20Gi}, claimRef: {namespace: %[1]s, name: hutchd}}}`

func TestEngineRunsTheBaseAndAJobOutlivesHutchd(t *testing.T) {
	c := testenv.Kube(t)
	if !testenv.InStack() {
		t.Skip("this test imports an image, so it runs only under .ci/stack")
	}
	const token = "a-token-that-is-long-enough-for-a-test"
	site, data, root, hutch := t.TempDir(), t.TempDir(), t.TempDir(), testenv.Binary(t, "hutch")
	run := func(env []string, argv ...string) string {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
		defer cancel()
		cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
		var stderr strings.Builder
		cmd.Env, cmd.Stderr = append(os.Environ(), env...), &stderr
		output, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s: %v\n%s%s", cmd, err, output, &stderr)
		}
		return strings.TrimSpace(string(output))
	}
	run(nil, "install", "-D", "--target-directory", root+"/usr/local/bin", hutch, testenv.Binary(t, "hutchd"))
	run(nil, testenv.InTree(t, ".ci/stack"), "import", os.Getenv("HUTCH_TEST_STACK"), "localhost/hutchd:"+c.Namespace, root)
	base, err := filepath.Rel(site, testenv.InTree(t, "deploy/base"))
	name, tag, _ := strings.Cut(c.Image, ":")
	testenv.Check(t, err, os.Chown(data, 65534, 65534),
		os.WriteFile(site+"/kustomization.yaml", fmt.Appendf(nil, overlay, c.Namespace, base, name, tag, token), 0o600),
		os.WriteFile(site+"/volume.yaml", fmt.Appendf(nil, volume, c.Namespace, data), 0o600))
	c.Kubectl(t, "", "apply", "--validate=false", "--kustomize", site)
	const selector = "--selector=app.kubernetes.io/name=hutchd"
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(c.Kubectl(t, "", "get", "events"), c.Kubectl(t, "", "logs", selector, "--tail=30"))
		}
		c.Kubectl(t, "", "delete", "deployment/hutchd", "--cascade=foreground")
	})
	server := func() []string {
		c.Kubectl(t, "", "wait", "--for=create", "pod", selector, "--timeout=2m")
		c.Kubectl(t, "", "wait", "--for=condition=Ready", "pod", selector, "--timeout=2m")
		address := c.Kubectl(t, "", "get", "pod", selector, "--output=jsonpath={.items[0].status.podIP}")
		return []string{"HUTCH_URL=http://" + address + ":7878", "HUTCH_TOKEN=" + token}
	}

	id := run(server(), hutch, "exec", "--detach", "--", "sh", "-c", "echo began; touch /tmp/began; until [ -e /tmp/go ]; do sleep 0.1; done; echo ended")
	const machine = "--selector=hutch/machine,!hutch/probe"
	c.Kubectl(t, "", "wait", "--for=create", "pod", machine, "--timeout=2m")
	c.Kubectl(t, "", "wait", "--for=condition=Ready", "pod", machine, "--timeout=2m")
	pod := c.Kubectl(t, "", "get", "pod", machine, "--output=name")
	c.Kubectl(t, "", "exec", pod, "--", "timeout", "120", "sh", "-c", "until [ -e /tmp/began ]; do sleep 0.1; done")
	c.Kubectl(t, "", "delete", "pod", selector)
	c.Kubectl(t, "", "exec", pod, "--", "touch", "/tmp/go")
	if output := run(server(), hutch, "wait", id); output != "began\nended" {
		t.Errorf("got %q", output)
	}
	c.Kubectl(t, "", "wait", "--for=delete", "job", machine, "--timeout=2m")
}
