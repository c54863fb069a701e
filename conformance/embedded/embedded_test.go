//go:build linux

// Package embedded_test shows that scripts, code mode and plugins run with every layer enforced, whatever the
// host. It is apart from the rest of the suite, whose probes would start more slowly with an engine linked in.
package embedded_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/plugin"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

var check = testenv.Check

func newRunner(t *testing.T, p policy.Policy) *hutch.Runner {
	r, err := hutch.New(p)
	check(t, err)
	t.Cleanup(func() { _ = r.Close() })
	return r
}

// folder makes a directory that only its owner may enter.
func folder(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	check(t, os.Chmod(dir, 0o700))
	for name, text := range files {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func wantValue(t *testing.T, res *hutch.Result, err error, want string) {
	t.Helper()
	check(t, err)
	if string(res.Value) != want || res.Sandbox.Enforced != (hutch.Layers{Resources: true, Filesystem: true, Network: true, Privilege: true}) {
		t.Errorf("got %s under %+v, want %s under every layer", res.Value, res.Sandbox, want)
	}
	if strings.Contains(os.Getenv("HUTCH_TEST_LACKS"), "namespaces") && !strings.Contains(res.Sandbox.Mechanisms["privilege"], "Landlock") {
		t.Errorf("the host should have no namespaces: %v", res.Sandbox.Mechanisms)
	}
}

func TestScript(t *testing.T) {
	res, err := script.Run(t.Context(), newRunner(t, policy.Default()), script.Script{Source: "return context * 7", Context: 6})
	wantValue(t, res, err, "42")
}

func TestScriptImportsOnlyWhatIsGranted(t *testing.T) {
	dir := folder(t, map[string]string{"a.ts": "export default 42 as number"})
	s := script.Script{Source: `import a from "` + dir + `/a.ts"; export default a`}
	res, err := script.Run(t.Context(), newRunner(t, policy.Policy{Files: policy.Files{Read: []string{dir}}}), s)
	wantValue(t, res, err, "42")
	if res, _ = script.Run(t.Context(), newRunner(t, policy.Default()), s); res.Error == nil || res.Error.Code != hutch.ScriptError {
		t.Errorf("without the grant: %s, %v", res.Value, res.Error)
	}
}

func TestCodeMode(t *testing.T) {
	type number struct {
		N int `json:"n"`
	}
	double := script.NewTool("math", "double", "Doubles a number.", script.Read, func(_ context.Context, in number) (int, error) { return 2 * in.N, nil })
	res, err := script.Run(t.Context(), newRunner(t, policy.Default()), script.Script{
		Source: "return await tools.math.double({n: 21})", CodeMode: &script.CodeMode{Tools: []script.Tool{double}},
	})
	wantValue(t, res, err, "42")
}

// A plugin does not degrade without consent, so it has every layer if it runs at all.
func TestPlugin(t *testing.T) {
	host, err := plugin.NewHost(newRunner(t, policy.Default()), plugin.Config{})
	check(t, err)
	defer func() { _ = host.Close() }()
	p, err := host.Load(t.Context(), folder(t, map[string]string{
		"manifest.json": `{"id": "p", "name": "P", "version": "1"}`,
		"main.js":       `import seven from "./seven.js"; export default { times: (api, n) => n * seven }`,
		"seven.js":      "export default 7",
	}), plugin.Options{})
	check(t, err)
	if value, err := p.Call(t.Context(), "times", 6); string(value) != "42" {
		t.Errorf("got %s, %v", value, err)
	}
}
