//go:build linux

package kube_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/internal/machinetest"
	"github.com/hutch-sandbox/hutch/machine/kube"
	"github.com/hutch-sandbox/hutch/policy"
)

// volume is a claim on a folder of the node's, which must be this host.
const volume = `
{apiVersion: v1, kind: PersistentVolume, metadata: {name: %[1]s-%[2]s}, spec: {storageClassName: "", hostPath: {path: %[3]q},
 accessModes: [ReadWriteMany], capacity: {storage: 1Gi}, claimRef: {namespace: %[1]s, name: %[2]s}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %[2]s}, spec: {storageClassName: "", volumeName: %[1]s-%[2]s,
 accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}
---`

// cluster is a namespace, in which back ends have only the Role in deploy/base.
type cluster struct {
	testenv.Cluster
	folders machinetest.Folders
	node    string // its address
}

func newCluster(t *testing.T) cluster {
	c := cluster{Cluster: testenv.Kube(t), folders: machinetest.NewFolders(t)}
	c.node = c.Kubectl(t, "", "get", "nodes", "--output", `jsonpath={.items[0].status.addresses[?(@.type=="InternalIP")].address}`)
	var volumes string
	for claim, dir := range map[string]string{"workspace": c.folders.Workspace, "libs": c.folders.Libs, "refs": c.folders.Refs} {
		volumes += fmt.Sprintf(volume, c.Namespace, claim, dir)
	}
	c.Kubectl(t, "---"+volumes, "create", "--validate=false", "--filename", "-")
	t.Cleanup(func() {
		if left := c.Kubectl(t, "", "get", "jobs,pods,secrets,networkpolicies", "--selector", "hutch/machine", "--output", "name"); left != "" {
			t.Errorf("left behind: %s", left)
		}
		c.Kubectl(t, "---"+volumes, "delete", "--wait=false", "--filename", "-")
	})
	return c
}

func (c cluster) subject(changes ...func(*kube.Config)) machinetest.Subject {
	return machinetest.Subject{
		Image: c.Image, Folders: c.folders, Degrade: true, HostAddress: c.node,
		New: func(t testing.TB, installation string) machine.Backend {
			config := kube.Config{
				Installation: installation, Kubeconfig: c.Kubeconfig, Agent: c.Agent,
				Workspace: c.folders.Workspace, WorkspaceClaim: "workspace", Libs: "libs", Refs: "refs",
			}
			for _, change := range changes {
				change(&config)
			}
			b, err := kube.New(config)
			testenv.Check(t, err)
			return b
		},
		Kill: func(t testing.TB, ref machine.Ref) {
			c.Kubectl(t, "", "delete", "pods", "--selector", "hutch/machine="+ref.ID)
		},
	}
}

func (c cluster) get(t *testing.T, kinds, id, format string) string {
	return c.Kubectl(t, "", "get", kinds, "--selector", "hutch/machine="+id, "--output", format)
}

func TestEngine(t *testing.T) {
	t.Parallel()
	machinetest.Run(t, newCluster(t).subject())
}

func TestEnginePods(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	b := c.subject(func(c *kube.Config) { c.Tolerations = []string{"jobs=long:NoSchedule"} }).Open(t)
	run := func(name string, test func(t *testing.T, spec machine.Spec)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, b.Spec(t))
		})
	}
	run("SpecCallbackAndEviction", func(t *testing.T, spec machine.Spec) {
		door, nextResult := machinetest.Callbacks(t, c.node)
		spec.Callback = door
		spec.CPUs, spec.Policy.Env.Set = 0.25, map[string]string{"NAME": "a-private-value"}
		spec.Policy.Network = policy.Network{Allow: []string{"*:443", "198.51.100.0/24:5000-5010", "2001:db8::/32"}, Deny: []string{"198.51.100.7:5005"}}
		m := b.Start(t, spec)
		m.Prints(t, "cd /sys/fs/cgroup; cat cpu*/cpu.cfs_quota_us cpu.max 2>/dev/null | head -c 5", "25000")
		if r := nextResult(); r.Stdout != "25000" {
			t.Errorf("the callback had %+v", r)
		}
		m.Fails(t, "ls /var/run/secrets", "No such file")
		m.Fails(t, "rm /.hutch-*/bin/hutch", "Read-only")
		shown := c.get(t, "jobs,pods,networkpolicies", m.ID, "json")
		if strings.Contains(shown, spec.Secret[7:]) || strings.Contains(shown, "a-private-value") || !strings.Contains(shown, `"198.51.100.7/32"`) || !strings.Contains(shown, `"value": "long"`) {
			t.Errorf("the cluster shows %s", shown)
		}

		pod := c.get(t, "pods", m.ID, "jsonpath={.items[0].metadata.name}")
		c.Kubectl(t, fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, pod),
			"create", "--raw", "/api/v1/namespaces/"+c.Namespace+"/pods/"+pod+"/eviction", "--filename", "-")
		first := b.Until(t, m.ID, machinetest.IsDead)
		c.Kubectl(t, "", "wait", "--for=delete", "--timeout=2m", "pod/"+pod)
		if later := b.Until(t, m.ID, machinetest.IsDead); !first.Evicted || !later.Evicted {
			t.Errorf("got %+v, and %+v once the pod was gone", first, later)
		}
	})
	run("OutOfMemory", func(t *testing.T, _ machine.Spec) { machinetest.WholeMachineRunsOutOfMemory(t, b) })
	run("RuntimeClass", func(t *testing.T, _ machine.Spec) {
		if !testenv.InStack() {
			t.Skip("only .ci/stack is known to have the handler runc")
		}
		c.Kubectl(t, "---\n{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: "+c.Namespace+"}, handler: runc}", "create", "--validate=false", "--filename", "-")
		t.Cleanup(func() { c.Kubectl(t, "", "delete", "runtimeclass", c.Namespace) })
		b := c.subject(func(config *kube.Config) { config.RuntimeClass = c.Namespace }).Open(t)
		m := b.Start(t, b.Spec(t))
		m.Prints(t, "grep Seccomp: /proc/self/status | cut -f2", "2")
		if class := c.get(t, "pods", m.ID, "jsonpath={.items[0].spec.runtimeClassName}"); class != c.Namespace || !strings.Contains(fmt.Sprint(m.Report.Notes), "which kernel") {
			t.Errorf("the pod has the class %q, and the notes are %v", class, m.Report.Notes)
		}
	})
	run("MissingImage", func(t *testing.T, spec machine.Spec) {
		spec.Image = machinetest.Serve(t, "", http.NotFound).Listener.Addr().String() + "/missing:1"
		b.Refuses(t, spec, machine.ImageMissing, "missing:1", "not found")
	})
	run("Crash", func(t *testing.T, spec machine.Spec) {
		spec.Secret = "base64:?"
		b.Refuses(t, spec, machine.StartFailed, "status 125", "base64")
	})
	run("Unenforceable", func(t *testing.T, spec machine.Spec) {
		spec.Policy.OnUnavailable, spec.Policy.Limits.Processes = policy.Fail, 10
		spec.Policy.Network.Allow, spec.Policy.Secrets = []string{"api.hutch.test"}, []policy.Secret{{Name: "TOKEN", Hosts: []string{"api.hutch.test"}}}
		b.Refuses(t, spec, machine.Unenforceable, "leaves out api.hutch.test", "hidden secrets", "limits.processes", "with onUnavailable: degrade")
	})
	run("PendingUntilANodeComes", func(t *testing.T, _ machine.Spec) {
		b := c.subject(func(config *kube.Config) { config.NodeSelector = map[string]string{c.Namespace: "yes"} }).Open(t)
		spec, made := b.Spec(t), make(chan error, 1)
		go func() { _, err := b.Create(t.Context(), spec); made <- err }()
		l := b.Until(t, spec.ID, func(l machine.Liveness) bool { return strings.Contains(l.Reason, "node affinity/selector") })
		c.Kubectl(t, "", "label", "nodes", "--all", c.Namespace+"=yes")
		defer c.Kubectl(t, "", "label", "nodes", "--all", c.Namespace+"-")
		if err := <-made; err != nil || l.State != machine.Pending {
			t.Errorf("got %+v, and then %v", l, err)
		}
	})
	run("PendingUntilTheDeadline", func(t *testing.T, spec machine.Spec) {
		spec.GPUs = 1 << 10
		ctx, cancel := context.WithCancel(t.Context())
		failed := make(chan error, 1)
		go func() { _, err := b.Create(ctx, spec); failed <- err }()
		l := b.Until(t, spec.ID, func(l machine.Liveness) bool { return strings.Contains(l.Reason, "Insufficient nvidia.com/gpu") })
		cancel()
		if l.State != machine.Pending || !errors.Is(<-failed, context.Canceled) {
			t.Errorf("got %+v, or Create did not wait", l)
		}
		hasty := b
		hasty.Backend = c.subject(func(c *kube.Config) { c.PendingTimeout = time.Nanosecond }).New(t, b.Installation)
		hasty.Refuses(t, spec, machine.Unschedulable, "Insufficient nvidia.com/gpu")
	})
	run("RefusedByTheCluster", func(t *testing.T, _ machine.Spec) {
		for want, change := range map[string]func(*kube.Config){
			`RuntimeClass "nonesuch" not found`: func(c *kube.Config) { c.RuntimeClass = "nonesuch" },
			"deploy/base":                       func(c *kube.Config) { c.Namespace = "default" },
		} {
			_, err := c.subject(change).New(t, "refused").Create(t.Context(), b.Spec(t))
			if refusal, ok := errors.AsType[*machine.Error](err); !ok || refusal.Code != machine.StartFailed || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	})
}
