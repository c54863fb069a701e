package portable

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	win "golang.org/x/sys/windows"

	"github.com/hutch-sandbox/hutch/internal/guest/guesttest"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/plugin"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

func TestOnlyTheEmbeddedRuntimeRuns(t *testing.T) {
	r := newRunner(t, policy.Default())
	refused := func(what any, err error) {
		if err == nil || !strings.Contains(err.Error(), "on the embedded runtime") {
			t.Errorf("%v gave %v", what, err)
		}
	}
	for _, s := range []script.Script{
		{Runtime: script.Node}, {Runtime: script.Deno, CodeMode: &script.CodeMode{}}, {Language: script.Python}, {Language: script.Shell},
	} {
		_, err := script.Run(t.Context(), r, s)
		refused(s, err)
	}
	for _, more := range []string{`, "runtime": "node"`, `, "runtime": "executable", "main": "main.ts"`} {
		_, err := newHost(t, r, plugin.Config{}).Load(t.Context(), pluginFolder(t, more), plugin.Options{AllowDowngrades: true})
		refused(more, err)
	}
}

// Windows has many names for one file.
func TestImportsAreJudgedByTheirRealNames(t *testing.T) {
	top := guesttest.Tree(t, map[string]string{"in/open.txt": "open", "in/private notes/a.txt": "hidden", "out/a.txt": "outside"})
	in := filepath.Join(top, "in")
	hidden := filepath.Join(in, "private notes")
	short := make([]uint16, win.MAX_LONG_PATH)
	_, err := win.GetShortPathName(win.StringToUTF16Ptr(hidden), &short[0], uint32(len(short)))
	must(t, err)
	names := []string{`.\open.txt`, strings.ToUpper(in) + `\open.txt`, `.\PRIVATE NOTES\a.txt`, win.UTF16ToString(short) + `\a.txt`, `..\OUT\a.txt`}
	if !wine { // which cannot make a junction
		testenv.Output(t, exec.Command("cmd.exe", "/d", "/c", "mklink", "/j", filepath.Join(in, "way"), filepath.Join(top, "out")))
		names = append(names, `.\way\a.txt`)
	}
	load := func(files policy.Files) string {
		return string(evaluate(t, newRunner(t, policy.Policy{Files: files}), script.Script{Source: "return " + tryImports, Context: names, Dir: in}).Value)
	}
	if got := load(policy.Files{Read: []string{top}}); strings.Contains(got, "refused") {
		t.Errorf("with every grant, %q gave %s", names, got)
	}
	if got := load(policy.Files{Read: []string{in}, Hide: []string{hidden}}); got != `["open","open"`+strings.Repeat(`,"refused"`, len(names)-2)+"]" {
		t.Errorf("%q gave %s", names, got)
	}

	// A share would be refused as this name of a device is, for how it is spelt.
	names = []string{`\\.\` + in + `\open.txt`, `\\?\` + in + `\open.txt`}
	if got := load(policy.Files{Read: []string{top}}); got != `["refused","refused"]` {
		t.Errorf("%q gave %s", names, got)
	}
}

// The compiler's names for files are relative to one drive. Wine has a second, and a real host may not.
func TestErrorsNameTheirFileOnAnyDrive(t *testing.T) {
	r := newRunner(t, policy.Default())
	if wine {
		t.Setenv("TMP", `Z:\tmp`)
	}
	top := guesttest.Tree(t, map[string]string{"node_modules/a b/throws.js": "\nthrow new Error('x')", "node_modules/a b/broken.js": "\nlet 1"})
	for _, name := range []string{"throws.js", "broken.js"} {
		res, err := script.Run(t.Context(), r, script.Script{Source: `import "a b/` + name + `"`, Packages: top})
		if want := " " + filepath.Join(top, "node_modules", "a b", name) + ":2:"; err == nil || !strings.Contains(strings.ReplaceAll(res.Error.Stack, "(", " "), want) {
			t.Errorf("got %+v, want a stack with%s", res.Error, want)
		}
	}
}

func TestFetchByNameOverTLSAndItsCauses(t *testing.T) {
	secure := httptest.NewTLSServer(http.NotFoundHandler())
	defer secure.Close()
	plain, _ := countingServer(t)
	denied, _ := countingServer(t)
	byName := strings.Replace(plain.URL, "127.0.0.1", "localhost", 1)
	roots := guesttest.Tree(t, map[string]string{"a.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))})
	pol := policy.Default()
	pol.Env.Set = map[string]string{"NODE_EXTRA_CA_CERTS": filepath.Join(roots, "a.pem")}
	pol.Network.Deny = []string{denied.Listener.Addr().String()}
	pol.Network.Allow = []string{secure.Listener.Addr().String(), strings.TrimPrefix(byName, "http://"), pol.Network.Deny[0]}
	res := evaluate(t, newRunner(t, pol), script.Script{
		Context: []string{secure.URL, byName, denied.URL},
		Source:  "return Promise.all(context.map((url) => fetch(url).then((res) => res.status, ({ cause }) => cause.code ?? cause.message)))",
	})
	if want := `[404,200,"EACCES"]`; string(res.Value) != want {
		t.Errorf("got %s, want %s", res.Value, want)
	}
}

func TestASourceMapOpensNoFile(t *testing.T) {
	dir := t.TempDir()
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "token"), []byte("madeUpToken"), 0o600))
	const source = `const text = "1\n//# sourceMappingURL=" + context
		return import("data:text/javascript," + encodeURIComponent(text)).then(() => "imported", (error) => error.message)`
	got := string(evaluate(t, newRunner(t, policy.Policy{}), script.Script{Source: source, Context: "file:///" + filepath.ToSlash(dir) + "/token"}).Value)
	if !strings.Contains(got, "cannot import a data: URL") || strings.Contains(got, "madeUpToken") {
		t.Errorf("got %s", got)
	}
}
