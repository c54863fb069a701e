package script_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

var project = map[string]string{
	".env":                             "private",
	"node_modules/common/index.js":     "module.exports = 6",
	"node_modules/modern/package.json": `{"type":"module","exports":"./main.js"}`,
	"node_modules/modern/main.js":      "export default 7",
	"site/six.py":                      "n = 6",
}

func TestTheStrictestPolicyStillRunsAScriptWithItsPackages(t *testing.T) {
	t.Parallel()
	dir := tree(t, project)
	each(t, withValue, func(t *testing.T, rt guest.Runtime) {
		runner, err := hutch.NewWithProvider(func(context.Context) (policy.Policy, error) {
			return policy.Policy{}, errors.New("the database is down")
		}, hutch.WithPool(2))
		testenv.Check(t, err)
		defer func() { _ = runner.Close() }()
		s := sources{
			js:     `import a from "common"; import b from "modern"; import { one } from "sdk"; export default a * b * one`,
			python: "import six, sdk\ndef main(): return six.n * 7 * sdk.one",
		}.on(rt)
		s.Packages, s.Modules = dir, map[string]string{"sdk": "export const one = 1"}
		if rt == guest.Python {
			s.Packages, s.Modules = dir+"/site", map[string]string{"sdk": "one = 1"}
		}
		for _, res := range []*hutch.Result{run(t, runner, s), runWarm(t, runner, s)} {
			wantValue(t, res, "42")
			if !noted(res, "the strictest policy applies") || !noted(res, "packages are granted for reading: "+dir) {
				t.Errorf("the notes are %v", res.Sandbox.Notes)
			}
		}
	})
}

func TestPackagesGrantOnlyReadingOfNodeModules(t *testing.T) {
	t.Parallel()
	dir := tree(t, project)
	each(t, []guest.Runtime{guest.Node}, func(t *testing.T, rt guest.Runtime) {
		s := sources{js: `const fs = require("fs"), code = (f) => { try { f() } catch (e) { return e.code } }
			return [require("common"), code(() => fs.readFileSync(context + "/.env")), code(() => fs.writeFileSync(context + "/node_modules/new", ""))]`,
		}.on(rt)
		s.Context = dir
		for _, s.Packages = range []string{dir, dir + "/node_modules/"} {
			wantValue(t, run(t, newRunner(t, policy.Default()), s), `[6,"ENOENT","EROFS"]`)
		}
		hiding := policy.Policy{Files: policy.Files{Hide: []string{dir + "/node_modules/common"}}}
		wantError(t, run(t, newRunner(t, hiding), s), hutch.ScriptError, 1, `"common"`)
	})
}

func TestNeighboursNeedAGrantThatTheErrorNames(t *testing.T) {
	t.Parallel()
	dir := tree(t, map[string]string{
		"src/main.ts": `import n from "./near"; export default n`, "src/near.ts": "export default 1",
		"src/main.py": "import near\ndef main(): return near.n", "src/near.py": "n = 1",
	})
	testenv.Check(t, os.Symlink("src", dir+"/link"))
	each(t, withValue, func(t *testing.T, rt guest.Runtime) {
		file, runtime := "/link/main.ts", script.Runtime(rt)
		if rt == guest.Python {
			file, runtime = "/link/main.py", ""
		}
		s, err := script.Load(dir + file)
		testenv.Check(t, err)
		s.Runtime = runtime
		wantError(t, run(t, newRunner(t, policy.Default()), s), hutch.ScriptError, 1, "files.read: "+dir+"/src")
		wantValue(t, run(t, newRunner(t, policy.Policy{Files: policy.Files{Read: []string{dir + "/src"}}}), s), "1")

		s.Name = file[len("/link/"):]
		if res := run(t, newRunner(t, policy.Default()), s); res.Error == nil || !strings.HasSuffix(res.Error.Message, "files.read: .") {
			t.Errorf("with a relative name the error is %v", res.Error)
		}
	})
}

func TestNameIsNeverOpened(t *testing.T) {
	t.Parallel()
	dir := tree(t, map[string]string{"a.js": "return 1"})
	wantValue(t, run(t, newRunner(t, policy.Default()), script.Script{Name: dir + "/a.js"}), "null")
}

func TestLoad(t *testing.T) {
	dir := tree(t, map[string]string{"wide.sh": "\xff\xfea\x00\r\x00\n\x00", "latin.js": "\n'\xe9'"})
	if s, err := script.Load(dir + "/wide.sh"); err != nil || s.Source != "a\n" || s.Name != dir+"/wide.sh" {
		t.Errorf("got %+v, %v", s, err)
	}
	if _, err := script.Load(dir + "/latin.js"); err == nil || !strings.Contains(err.Error(), "latin.js: line 2") {
		t.Errorf("got %v", err)
	}
	if _, err := script.Load(dir + "/absent.js"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestAShellScriptCannotBringInAHostFile(t *testing.T) {
	t.Parallel()
	dir := tree(t, map[string]string{"bin/sh": "#!/bin/sh\necho planted"})
	s := script.Script{Source: "#!" + dir + "/bin/sh\ncat " + dir + "/bin/sh 2>/dev/null || echo unseen"}
	if res := run(t, newRunner(t, policy.Default()), s); strings.Contains(res.Stdout, "planted") {
		t.Errorf("got %q, %v", res.Stdout, res.Error)
	}
	if res := run(t, newRunner(t, policy.Policy{Files: policy.Files{Read: []string{dir}}}), s); res.Stdout != "planted\n" {
		t.Errorf("the control gave %q, %v", res.Stdout, res.Error)
	}
}
