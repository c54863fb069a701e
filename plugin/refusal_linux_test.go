package plugin_test

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/plugin"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

// The test runs again in a user namespace of its own, in which it switches further ones off. Nothing
// can then keep Node from native code.
func TestPluginNeedsConsentToRunWithLess(t *testing.T) {
	testenv.Program(t, "node")
	if !testenv.InChild(t, testenv.SoleUser(1000, unix.CAP_SYS_RESOURCE)) {
		return
	}
	testenv.Check(t, testenv.Sysctl("user/max_user_namespaces", "0"))
	r := newRigUnder(t, policy.Policy{OnUnavailable: policy.Degrade}, plugin.Config{})
	dir := folder(t, "p", "node", `console.log("it ran"); export default { a() {} }`)
	write(t, dir, "node_modules/a.js", "")
	control := script.Script{Source: "return 1", Runtime: script.Node, Packages: dir, CodeMode: &script.CodeMode{}}
	if res, err := script.Run(t.Context(), r.runner, control); err != nil || len(res.Sandbox.Downgrades) == 0 {
		t.Fatalf("the control did not run degraded: %v, %+v", err, res.Sandbox)
	}
	_, err := r.Load(t.Context(), dir, plugin.Options{})
	wantError(t, err, plugin.Unavailable, "Options.AllowDowngrades")
	if strings.Contains(r.logged(), "it ran") {
		t.Error("the plugin ran")
	}

	consent := plugin.Options{AllowDowngrades: true}
	_, err = newRigUnder(t, policy.Policy{}, plugin.Config{}).Load(t.Context(), dir, consent)
	wantError(t, err, plugin.Unavailable, "a Runner whose policy degrades")
	p, err := r.Load(t.Context(), dir, consent)
	testenv.Check(t, err)
	if got := p.Status().Downgrades; len(got) == 0 || got[0].Layer != "filesystem" {
		t.Errorf("with consent its downgrades are %v", got)
	}
}
