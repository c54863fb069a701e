package plugin_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/plugin"
	"github.com/hutch-sandbox/hutch/plugin/resource"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

// probes defines probe, which says which of some acts succeed.
const probes = `
async function probe({ own, granted, url }) {
  const fs = require("node:fs");
  const acts = {
    own: () => fs.readFileSync(own + "/manifest.json"),
    read: () => fs.readFileSync(granted + "/private"),
    write: () => fs.writeFileSync(granted + "/new", ""),
    writeOwn: () => fs.writeFileSync(own + "/new", ""),
    writeTemp: () => fs.writeFileSync("/tmp/new", ""),
    writeHome: () => fs.writeFileSync(process.env.HOME + "/new", ""),
    spawn: () => require("node:child_process").execFileSync("/bin/true"),
    network: () => fetch(url),
    environment() { if (!JSON.stringify(process.env).includes("visible")) throw 0 },
  };
  const done = [];
  for (const [name, act] of Object.entries(acts)) try { await act(); done.push(name) } catch {}
  return done.join(" ");
}`

// A script under the same Runner is the control: it can do all that the policy grants.
func TestPluginGetsNothingOfThePolicy(t *testing.T) {
	t.Setenv("TERM", "visible")
	server := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	for _, runtime := range javaScript[1:] {
		t.Run(runtime, func(t *testing.T) {
			testenv.Program(t, runtime)
			own := folder(t, "p", runtime, probes+"\nexport default { probe: (api, input) => probe(input) }")
			granted := tree(t, map[string]string{"private": ""})
			r := newRigUnder(t, policy.Policy{
				OnUnavailable: policy.Degrade,
				Files:         policy.Files{Write: []string{granted, own}},
				Network:       policy.Network{Allow: []string{server.Listener.Addr().String()}},
				Env:           policy.Env{Set: map[string]string{"TZ": "visible", "NODE_DEBUG": "visible"}},
			}, plugin.Config{})
			input := map[string]string{"own": own, "granted": granted, "url": server.URL}
			call(t, r.load(own, plugin.Options{}), "probe", input).is(`"own"`)
			got, _, err := script.Eval[string](t.Context(), r.runner, script.Script{Source: probes + "\nreturn probe(context)", Runtime: script.Runtime(runtime), Context: input})
			if want := "own read write writeOwn writeTemp writeHome spawn network environment"; got != want {
				t.Errorf("the control did %q, error %v; want %q", got, err, want)
			}
		})
	}
	t.Run("embedded", func(t *testing.T) {
		r := newRigUnder(t, policy.Policy{Network: policy.Network{Allow: []string{server.Listener.Addr().(*net.TCPAddr).String()}}}, plugin.Config{})
		const body = `[await fetch(context).then(() => true, () => false), process.env.TERM]`
		call(t, r.start("embedded", `export default { probe: async (api, context) => `+body+` }`), "probe", server.URL).is("[false,null]")
		got, _, err := script.Eval[json.RawMessage](t.Context(), r.runner, script.Script{Source: "return " + body, Context: server.URL})
		if string(got) != `[true,"visible"]` {
			t.Errorf("the control gave %s, %v", got, err)
		}
	})
}

func TestNativeCodeIsNotLoaded(t *testing.T) {
	t.Parallel()
	node := testenv.Program(t, "node")
	dir := folder(t, "p", "node", `export default { load(api, file) { try { process.dlopen({ exports: {} }, file) } catch (e) { return e.message } } }`)
	write(t, dir, "a.c", "void *napi_register_module_v1(void *env, void *exports) { return exports; }")
	addon := filepath.Join(dir, "a.node")
	for _, argv := range [][]string{
		{testenv.Program(t, "cc"), "-shared", "-fPIC", "-o", addon, filepath.Join(dir, "a.c")},
		{node, "-e", "process.dlopen({ exports: {} }, process.argv[1])", addon}, // the control
	} {
		if output, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", argv, err, output)
		}
	}
	if o := call(t, newRig(t, plugin.Config{}).load(dir, plugin.Options{}), "load", addon); !strings.Contains(o.value, "failed to map segment") {
		t.Errorf("loading an addon gave %s, %v", o.value, o.err)
	}
}

func TestImportsStayInTheFolder(t *testing.T) {
	each(t, javaScript, func(t *testing.T, runtime string) {
		outside := filepath.Join(tree(t, map[string]string{"a.js": "export default 1"}), "a.js")
		dir := folder(t, "p", runtime, `export default {
			load: async (api, name) => (await import(name)).default,
			require: (api, name) => require(name),
		}`)
		write(t, dir, "lib/a.js", "export default 1")
		write(t, dir, "node_modules/where/index.js", "module.exports = typeof __dirname")
		// The sandbox shows /etc/hostname, so only the compiler keeps it from being imported.
		for link, target := range map[string]string{"inside.js": "lib/a.js", "outside.js": outside, "system.txt": "/etc/hostname"} {
			testenv.Check(t, os.Symlink(target, filepath.Join(dir, link)))
		}
		p := newRig(t, plugin.Config{}).load(dir, plugin.Options{})
		call(t, p, "load", "./inside.js").is("1")
		for _, name := range []string{"./outside.js", outside, "./system.txt", "/etc/hostname"} {
			call(t, p, "load", name).fails(plugin.Exception, "imports only from")
		}
		call(t, p, "require", "/etc/hostname").fails(plugin.Exception, "needs a literal name")
		if runtime != "embedded" {
			call(t, p, "load", "where").is(`"string"`)
		}
	})
}

func TestPythonExample(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "/usr/bin/python3")
	const dir = "../examples/plugin-python"
	r := newRig(t, plugin.Config{})
	p := r.load(dir, plugin.Options{})
	files := must(resource.Open(tree(t, map[string]string{"a": "1\n2\n", "b/c": strings.Repeat("x\n", 1<<20)})))(t)
	defer func() { _ = files.Close() }()
	call(t, p, "count", nil, files).is(`{"a":2,"b/c":1048576}`)
	call(t, p, "count", nil).fails(plugin.Unavailable, "no instance")
	long := strings.Repeat("x", 2<<20)
	call(t, p, "echo", long).is(`"` + long + `"`)
	r.awaitLog(`plugin=line-count hook=count text="counting the lines of 2 files"`)

	_, err := newRig(t, plugin.Config{Runtimes: []string{"embedded"}}).Load(t.Context(), dir, plugin.Options{})
	wantError(t, err, plugin.Policy, "does not allow executable")
}

// The control shows that hutch binds such an installation for a command.
func TestAnExecutableCannotBringInAnInstallation(t *testing.T) {
	t.Parallel()
	venv := tree(t, map[string]string{"pyvenv.cfg": "", "bin/python": "#!/bin/sh\necho the application >&2"})
	dir := tree(t, map[string]string{
		"manifest.json": `{"id": "p", "name": "n", "version": "1", "runtime": "executable", "main": "run"}`,
		"run":           "#!" + venv + "/bin/python\n",
	})
	r := newRigUnder(t, policy.Policy{Files: policy.Files{Read: []string{dir}}}, plugin.Config{})
	if res, err := r.runner.Command(t.Context(), dir+"/run").Run(); res.Stderr != "the application\n" {
		t.Fatalf("the control gave %q, %v", res.Stderr, err)
	}
	_, err := r.Load(t.Context(), dir, plugin.Options{})
	wantError(t, err, plugin.Unavailable, "use one of the system's")
}

// A guest of a stranger's making may get the protocol wrong in any way.
func TestFaultyExecutables(t *testing.T) {
	t.Parallel()
	r := newRig(t, plugin.Config{})
	const prelude = `#!/bin/sh
say() { echo "{\"jsonrpc\":\"2.0\",$1}" >&3; }
say '"method":"ready","params":{"protocol":1}'; read -r line <&3
say '"id":1,"result":{"hooks":["a"]}'; read -r line <&3
`
	start := func(id, body string) *plugin.Plugin {
		return r.load(tree(t, map[string]string{
			"manifest.json": fmt.Sprintf(`{"id": %q, "name": "n", "version": "1", "runtime": "executable", "main": "run"}`, id),
			"run":           prelude + body + "\nread -r line <&3",
		}), plugin.Options{})
	}
	call(t, start("sound", `say '"id":9,"result":0'; say '"id":2,"result":1'; say '"id":2,"result":2'`), "a", nil).is("1")
	call(t, start("garbage", "echo nonsense >&3"), "a", nil).fails(plugin.Crashed, "protocol violation")
	call(t, start("exits", "echo farewell >&2; exit 7"), "a", nil).fails(plugin.Crashed, `"farewell"`)
	call(t, start("hangs-up", "exec 3>&-; sleep 60"), "a", nil).fails(plugin.Crashed, "closed the bridge")
	undeclared := start("undeclared", `say '"id":1,"method":"api","params":{"call":1,"method":"secret"}'; read -r line <&3; say "\"id\":2,\"result\":$line"`)
	if o := call(t, undeclared, "a", nil); !strings.Contains(o.value, `"data":{"code":"POLICY"}`) {
		t.Errorf("an undeclared method gave %s, %v", o.value, o.err)
	}
}
