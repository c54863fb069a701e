package portable

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/guest/guesttest"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func TestCLI(t *testing.T) {
	binary := testenv.Binary(t, "hutch")
	dir := guesttest.Tree(t, map[string]string{
		"my check.ts": `import twice from "./twice"; export default (n: number) => twice(n)`,
		"twice.ts":    `export default (n: number) => 2 * n`,
	})
	cache := "HUTCH_CACHE=" + filepath.Join(t.TempDir(), "cache")
	hutch := func(args ...string) (stdout, stderr string, status int) {
		var out, complaint strings.Builder
		cmd := exec.CommandContext(t.Context(), binary, args...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &out, &complaint
		cmd.Env = append(cmd.Environ(), cache)
		if err := cmd.Run(); cmd.ProcessState == nil {
			t.Fatal(err)
		}
		return out.String(), complaint.String(), cmd.ProcessState.ExitCode()
	}
	if _, stderr, status := hutch("plugin", "new", "mine"); status != 0 {
		t.Fatal(stderr)
	}
	for _, test := range []struct {
		args           []string
		stdout, stderr string
		status         int
	}{
		{[]string{"script", "-e", "console.log('hi'); return context.a + 1", "--context", `{"a": 41}`}, "42\n", "hi\n", 0},
		{[]string{"script", "--read", ".", "my check.ts", "--context", "21"}, "42\n", "", 0},
		{[]string{"script", "--read", ".", "my check.ts", "--context", "4"}, "8\n", "", 0}, // from the cache
		{[]string{"script", "-e", `return [require("crypto").hash("md5", ""), new Date(0).toLocaleString("de", { timeZone: "Asia/Tokyo" })]`},
			`["d41d8cd98f00b204e9800998ecf8427e","1.1.1970, 09:00:00"]`, "", 0},
		{[]string{"script", "my check.ts"}, "", "grant it with --read ", 1},
		{[]string{"script", "--max-calls", "1", "-e", "return [typeof tools, typeof fetch]"}, `["object","undefined"]`, "", 0},
		{[]string{"script", "--time", "500ms", "-e", "for (;;);"}, "", "--time", 124},
		{[]string{"plugin", "check", "mine"}, `hooks: ["greet"`, "", 0},
		{[]string{"plugin", "call", "mine", "greet", `{"name": "Ada"}`}, "Hello, Ada!", "greeting Ada", 0},
	} {
		if windows {
			if stdout, stderr, status := hutch(test.args...); status != 125 || stdout != "" || !strings.Contains(stderr, "--degrade") {
				t.Errorf("%q, without --degrade, gave status %d\n%s%s", test.args, status, stdout, stderr)
			}
		}
		stdout, stderr, status := hutch(append(test.args, "--degrade")...)
		warned := strings.Contains(stderr, "downgraded filesystem")
		if status != test.status || !strings.Contains(stdout, test.stdout) || !strings.Contains(stderr, test.stderr) || warned != windows {
			t.Errorf("%q gave status %d\n%s%s", test.args, status, stdout, stderr)
		}
	}
}
