package plugin_test

import (
	"os"
	"testing"

	"github.com/hutch-sandbox/hutch/plugin"
	"github.com/hutch-sandbox/hutch/policy"
)

// A sandbox that gets the kept home makes it.
func TestPluginGetsNoKeptHome(t *testing.T) {
	home := t.TempDir() + "/home"
	r := newRigUnder(t, policy.Policy{OnUnavailable: policy.Degrade, Files: policy.Files{Home: home}}, plugin.Config{})
	call(t, r.start("embedded", `export default { echo: (api, input) => input }`), "echo", 1).is("1")
	if _, err := os.Stat(home); err == nil {
		t.Error("the plugin had the kept home")
	}
	_, _ = r.runner.Command(t.Context(), "true").Run()
	if _, err := os.Stat(home); err != nil {
		t.Errorf("the control had none: %v", err)
	}
}
