package script_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/draft"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/testimage"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

func TestScriptsInAnImage(t *testing.T) {
	testimage.Store(t)
	libraries := testimage.OwnLibraries(t)
	image := testimage.Busybox(t).With(t, libraries...)
	image.Env = append(image.Env, "FLAVOUR=busy")
	options := hutch.SessionOptions{Image: image.Add(t, "localhost/busybox:1").Name}
	runner := newRunner(t, policy.Default(), hutch.WithPool(1))

	typed := script.Script{Source: "const flavour: string = process.env.FLAVOUR; return flavour", SessionOptions: options}
	sealed := script.Script{Source: "return 6*7", CodeMode: &script.CodeMode{}, SessionOptions: options}
	if res := run(t, runner, typed); string(res.Value) != `"busy"` {
		t.Errorf("the embedded runtime gave %s, %v", res.Value, res.Error)
	}
	if res := run(t, runner, sealed); string(res.Value) != "42" {
		t.Errorf("code mode gave %s, %v", res.Value, res.Error)
	}
	if len(libraries) > 0 {
		typed.Image = testimage.Busybox(t).Add(t, "localhost/bare:1").Name
		if res := run(t, runner, typed); res.Error == nil || !strings.Contains(res.Error.Message, "CGO_ENABLED=0") {
			t.Errorf("an image without this program's libraries gave %s, %v", res.Value, res.Error)
		}
	}

	// A shim of the host's is neither run nor blamed.
	shims := t.TempDir()
	testenv.Check(t, os.WriteFile(filepath.Join(shims, "python3"), []byte("#!/bin/sh\nexit 9\n"), 0o755))
	t.Setenv("PATH", shims+":"+os.Getenv("PATH"))
	sealed.Language = script.Python
	if res := run(t, runner, sealed); res.ExitCode != 127 || !strings.Contains(res.Error.Message, "set Image to one that has it") {
		t.Errorf("a runtime that the image lacks gave %d, %v", res.ExitCode, res.Error)
	}
}

func TestAScriptSeesItsDraft(t *testing.T) {
	testimage.Store(t)
	project := tree(t, map[string]string{"answer.js": "export default 'the host'"})
	pol := policy.Default()
	pol.Files.Write = []string{project}
	runner, options := newRunner(t, pol), hutch.SessionOptions{Draft: "fix"}
	t.Cleanup(func() { testenv.Check(t, runner.Close(), draft.Discard(context.Background(), "fix")) })

	res := run(t, runner, script.Script{Source: `echo "export default 'the draft'" > answer.js`, Language: script.Shell, Dir: project, SessionOptions: options})
	if want := []hutch.Change{{Path: filepath.Join(project, "answer.js"), Kind: hutch.Modified}}; !slices.Equal(res.Changes, want) {
		t.Fatalf("got %v, %v", res.Changes, res.Error)
	}
	for want, options := range map[string]hutch.SessionOptions{`"the host"`: {}, `"the draft"`: options} {
		importer := script.Script{Source: "import answer from './answer.js'; export default answer", Name: filepath.Join(project, "main.js"), SessionOptions: options}
		if res := run(t, runner, importer); string(res.Value) != want {
			t.Errorf("got %s, %v; want %s", res.Value, res.Error, want)
		}
	}
}
