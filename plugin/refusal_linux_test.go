package plugin_test

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/plugin"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

// The test runs again in a user namespace of its own, in which it switches further ones off. Nothing
// can then keep Node from native code.
func TestNoPluginRunsWithoutTheWholeSandbox(t *testing.T) {
	testenv.Program(t, "node")
	const role = "HUTCH_TEST_NO_NAMESPACES"
	if os.Getenv(role) == "" {
		child := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^"+t.Name()+"$")
		child.Env, child.SysProcAttr = append(os.Environ(), role+"=1"), &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Geteuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Getegid(), Size: 1}},
			AmbientCaps: []uintptr{unix.CAP_SYS_RESOURCE},
		}
		output, err := child.CombinedOutput()
		if child.Process == nil {
			testenv.Lacks(t, "a user namespace: %v", err)
		} else if err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	if ids := strings.Fields(string(must(os.ReadFile("/proc/self/uid_map"))(t))); len(ids) != 3 || ids[2] != "1" {
		t.Fatal("this is not the test's own user namespace")
	}
	if err := os.WriteFile("/proc/sys/user/max_user_namespaces", []byte("0"), 0); err != nil {
		t.Fatal(err)
	}
	r := newRigUnder(t, policy.Policy{OnUnavailable: policy.Degrade}, plugin.Config{})
	dir := folder(t, "p", "node", `console.log("it ran"); export default { a() {} }`)
	write(t, dir, "node_modules/a.js", "")
	control := script.Script{Source: "return 1", Runtime: script.Node, Packages: dir, CodeMode: &script.CodeMode{}}
	if res, err := script.Run(t.Context(), r.runner, control); err != nil || len(res.Sandbox.Downgrades) == 0 {
		t.Fatalf("the control did not run degraded: %v, %+v", err, res.Sandbox)
	}
	_, err := r.Load(t.Context(), dir, plugin.Options{})
	wantError(t, err, plugin.Unavailable, "a plugin never runs degraded")
	if strings.Contains(r.logged(), "it ran") {
		t.Error("the plugin ran")
	}
}
