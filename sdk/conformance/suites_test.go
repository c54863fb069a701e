package conformance

import (
	"path/filepath"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func TestTypeScriptSuite(t *testing.T) {
	t.Parallel()
	files := must(filepath.Glob("../typescript/test/*.test.mjs"))
	if len(files) == 0 {
		t.Fatal("the SDK's tests have moved")
	}
	for _, argv := range [][]string{{"node", "--test"}, {"bun", "test"}, {"deno", "test", "--allow-all", "--no-lock", "--no-check"}} {
		t.Run(argv[0], func(t *testing.T) {
			t.Parallel()
			needTypeScript(t, argv[0])
			t.Log(testenv.Output(t, commandIn(t, "typescript", append(argv, files...)...)))
		})
	}
}

func TestPythonSuite(t *testing.T) {
	t.Parallel()
	python := python(t)
	testenv.Binary(t, "hutchd") // the suite finds it beside hutch
	t.Log(testenv.Output(t, commandIn(t, "python", python, "-m", "unittest", "discover", "-s", "tests", "-t", ".")))
	t.Run("with pydantic", func(t *testing.T) {
		if !hasPydantic(python) { // the suite has then skipped those tests
			testenv.Lacks(t, "pydantic 2")
		}
	})
}
