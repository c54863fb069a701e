//go:build linux

package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// The manual's first program prints what it says, against a hutchd that is still starting.
func TestE2BAsTheManualShows(t *testing.T) {
	t.Parallel()
	sdk, dir, i := newestSDK(t), t.TempDir(), newInstallation(t)
	_, program, _ := strings.Cut(readFile("../../docs/sandboxes.md"), "```js\n")
	program, _, _ = strings.Cut(program, "```")
	testenv.Check(t, os.WriteFile(dir+"/agent.mjs", []byte(program), 0o644), os.Symlink(sdk.modules, dir+"/node_modules"))
	want := ""
	for _, match := range regexp.MustCompile(`// → (.*\n)`).FindAllStringSubmatch(program, -1) {
		want += match[1]
	}
	var got strings.Builder
	cmd := exec.Command("sh", "-c", `eval "$("$0" env --wait 1m)" && exec "$1" agent.mjs`, testenv.Binary(t, "hutch"), sdk.node)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &got, &got
	cmd.Env = append(cleanEnvironment(), "HUTCH_DATA="+i.data, "HUTCH_TOKEN="+token, "E2B_DOMAIN=localhost")
	testenv.Check(t, cmd.Start())
	i.start()
	if err := cmd.Wait(); err != nil || want == "" || got.String() != want {
		t.Errorf("got %q, %v; want %q", &got, err, want)
	}
}
