package conformance

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// run runs a step of the build. It takes no test, since the tests share its outcome.
func run(dir string, argv ...string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 3*patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.WaitDelay = dir, patience
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}

// npmPackages gives a node_modules with the SDK's tools: the checkout's if it has one, or else one that is kept beside the
// test's binaries for as long as the lock file is unchanged.
var npmPackages = sync.OnceValues(func() (string, error) {
	own := must(filepath.Abs("../typescript/node_modules"))
	if _, err := os.Stat(filepath.Join(own, ".package-lock.json")); err == nil {
		return own, nil
	}
	lock := sha256.Sum256(must(os.ReadFile("../typescript/package-lock.json")))
	kept := must(filepath.Abs(fmt.Sprintf("../../.cache/npm/%x/node_modules", lock[:8])))
	if _, err := os.Stat(kept); err == nil {
		return kept, nil
	}
	if err := os.MkdirAll(filepath.Dir(kept), 0o755); err != nil {
		return "", err
	}
	draft := must(os.MkdirTemp(filepath.Dir(kept), "draft"))
	defer func() { _ = os.RemoveAll(draft) }()
	for _, name := range []string{"package.json", "package-lock.json"} {
		if err := os.WriteFile(filepath.Join(draft, name), must(os.ReadFile("../typescript/"+name)), 0o644); err != nil {
			return "", err
		}
	}
	if err := run(draft, "npm", "ci", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund", "--fetch-retries=0"); err != nil {
		return "", err
	}
	if err := os.Rename(filepath.Join(draft, "node_modules"), kept); !errors.Is(err, os.ErrExist) { // another run may be first
		return kept, err
	}
	return kept, nil
})

var buildSDK = sync.OnceValue(func() error {
	sdk := filepath.Join(workshop, "typescript")
	return cmp.Or(copySources(), os.Symlink(must(npmPackages()), filepath.Join(sdk, "node_modules")), run(sdk, "node", "build.mjs"))
})

// buildRunner installs the SDK beside the runner and compiles that, which checks it against the published types.
var buildRunner = sync.OnceValue(func() error {
	dir, sdk, packages := filepath.Join(workshop, runnerDir), filepath.Join(workshop, "typescript"), must(npmPackages())
	installed := filepath.Join(dir, "node_modules", "hutch-sandbox")
	return cmp.Or(
		os.CopyFS(filepath.Join(installed, "dist"), os.DirFS(filepath.Join(sdk, "dist"))),
		os.Link(filepath.Join(sdk, "package.json"), filepath.Join(installed, "package.json")),
		os.Symlink(filepath.Join(packages, "zod"), filepath.Join(dir, "node_modules", "zod")),
		os.Symlink(filepath.Join(packages, "@types"), filepath.Join(dir, "node_modules", "@types")),
		run(dir, "node", filepath.Join(packages, "typescript/bin/tsc")),
	)
})

// needTypeScript builds the SDK, for use on a runtime.
func needTypeScript(t *testing.T, runtime string) {
	if testing.Short() && runtime != "node" {
		t.Skip("the short form has only Node")
	}
	testenv.Program(t, runtime)
	if exec.Command(testenv.Program(t, "node"), "-e", "process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)").Run() != nil {
		testenv.Lacks(t, "Node.js 20 or later")
	}
	if _, err := npmPackages(); err != nil {
		testenv.Lacks(t, "the packages that npm ci installs in sdk/typescript: %v", err)
	}
	testenv.Check(t, buildSDK())
}

func startTypeScript(t *testing.T, runtime string) runner {
	needTypeScript(t, runtime)
	testenv.Check(t, buildRunner())
	argv := []string{runtime, "runner.js"}
	if runtime == "deno" {
		argv = []string{runtime, "run", "--allow-all", "--no-lock", "runner.js"}
	}
	return startProcess(t, commandIn(t, runnerDir, argv...))
}
