package testenv

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
)

// engine gives the value of a variable that names an engine. No test falls back on a default socket or
// kubeconfig. Tests of engines have a pass of their own, under .ci/stack, so only there is a lack a failure.
func engine(t testing.TB, variable string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" && InStack() {
		Lacks(t, "%s", variable)
	} else if value == "" {
		t.Skipf("%s is not set; run this under .ci/stack", variable)
	}
	return value
}

// InStack reports whether the engines are those of .ci/stack, so that the network is the test's to change.
// It panics if HUTCH_TEST_STACK says so, and this process is not in the network of that stack's holder.
func InStack() bool {
	dir := os.Getenv("HUTCH_TEST_STACK")
	if dir == "" {
		return false
	}
	var holder int
	var started int64
	record, _ := os.ReadFile(filepath.Join(dir, "pid"))
	_, _ = fmt.Sscan(string(record), &holder, &started)
	stat, _ := procfs.StatOf(holder)
	own, _ := os.Readlink("/proc/self/ns/net")
	if theirs, err := os.Readlink(fmt.Sprintf("/proc/%d/ns/net", holder)); err != nil || theirs != own || stat.Started != started {
		panic("HUTCH_TEST_STACK is set, but this is not the network of a stack in " + dir)
	}
	return true
}

// Docker gives the address of the engine to test on, and an image with BusyBox that it has.
func Docker(t testing.TB) (host, image string) {
	t.Helper()
	return engine(t, "HUTCH_TEST_DOCKER"), engine(t, "HUTCH_TEST_IMAGE")
}

// GVisor gives the name of that engine's runtime that is gVisor, set up as docs/engines.md says.
func GVisor(t testing.TB) string {
	t.Helper()
	return engine(t, "HUTCH_TEST_GVISOR")
}

// Cluster is a namespace of a test's own, which enforces the restricted Pod Security level.
type Cluster struct {
	Namespace string
	// Kubeconfig is a file whose user has the Role in deploy/base, and nothing more.
	Kubeconfig string
	// Image holds BusyBox, and Agent this tree's hutch.
	Image, Agent string

	admin string
}

// Kube makes a namespace, which is deleted when the test ends.
func Kube(t testing.TB) Cluster {
	t.Helper()
	c := Cluster{
		admin: engine(t, "HUTCH_TEST_KUBECONFIG"), Image: engine(t, "HUTCH_TEST_IMAGE"), Agent: agentImage(t),
		Namespace: "hutch-test-" + strings.ToLower(rand.Text()[:8]), Kubeconfig: filepath.Join(t.TempDir(), "kubeconfig"),
	}
	rbac, err := os.ReadFile(InTree(t, "deploy/base/rbac.yaml"))
	Check(t, err)
	t.Cleanup(func() { c.Kubectl(t, "", "delete", "namespace", c.Namespace, "--wait=false") })
	c.Kubectl(t, fmt.Sprintf(
		"{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: restricted}}}\n---\n%s",
		c.Namespace, rbac), "create", "--validate=false", "--filename", "-")
	cluster := c.Kubectl(t, "", "config", "view", "--minify", "--flatten", "--output", "jsonpath={.clusters[0].cluster}")
	config := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"clusters": [{"name": "test", "cluster": %s}], "users": [{"name": "test", "user": {"token": %q}}],
		"contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": %q}}]}`,
		cluster, c.Kubectl(t, "", "create", "token", "hutchd"), c.Namespace)
	Check(t, os.WriteFile(c.Kubeconfig, []byte(config), 0o600))
	return c
}

// Kubectl runs kubectl in the namespace as the cluster's administrator, and gives its output.
func (c Cluster) Kubectl(t testing.TB, stdin string, args ...string) string {
	t.Helper()
	cmd := exec.Command(Program(t, "kubectl"), append([]string{"--kubeconfig", c.admin, "--namespace", c.Namespace}, args...)...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("kubectl %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(output))
}

// InTree gives the path of a file of this module.
func InTree(t testing.TB, name string) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, name)
		}
	}
	t.Fatal("the test does not run inside the module")
	return ""
}

var imported struct {
	sync.Mutex
	name string
}

func agentImage(t testing.TB) string {
	t.Helper()
	if !InStack() {
		return engine(t, "HUTCH_TEST_AGENT_IMAGE")
	}
	imported.Lock()
	defer imported.Unlock()
	if imported.name == "" {
		root, name := t.TempDir(), "localhost/hutch-agent:"+strings.ToLower(rand.Text()[:8])
		Output(t, exec.Command("install", "-D", Binary(t, "hutch"), filepath.Join(root, "usr/local/bin/hutch")))
		Output(t, exec.Command(InTree(t, ".ci/stack"), "import", os.Getenv("HUTCH_TEST_STACK"), name, root))
		imported.name = name
	}
	return imported.name
}
