//go:build linux

package hint

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
)

// explained gives the hints for a command that was called in @/p and printed output. Each is its flag, or
// else its reason. @ stands for a directory that holds a few files.
func explained(t *testing.T, granted plan.Kind, command, output string) string {
	top, err := filepath.EvalSymlinks(t.TempDir())
	for _, name := range strings.Fields("p/a.py p/test p/1 p/tool p/.env p/.git/config lib/a.py node_modules/left-pad/index.js home/.local/lib/python3.13/site-packages/rich/__init__.py data/in data/it's .ssh/id opt/bin/cc go/pkg/mod/x") {
		name = filepath.Join(top, name)
		if err == nil {
			err = os.MkdirAll(filepath.Dir(name), 0o755)
		}
		if err == nil {
			err = os.WriteFile(name, nil, 0o755)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", top+"/home")
	t.Setenv("GOMODCACHE", top+"/go/pkg/mod")
	f := Failure{
		Args: strings.Fields(strings.ReplaceAll(command, "@", top)), Output: strings.ReplaceAll(output, "@", top),
		Dir: "/home/hutch", CallerDir: top + "/p", HostPath: top + "/opt/bin:/usr/bin", Shape: &plan.Shape{Home: "/home/hutch"},
	}
	mount := func(kind plan.Kind, name string) {
		f.Shape.Mounts = append(f.Shape.Mounts, plan.Mount{Path: plan.Path{Name: name, Type: plan.Dir}, Kind: kind})
	}
	mount(plan.System, "/usr")
	if granted != plan.None {
		f.Dir = f.CallerDir
		mount(granted, f.Dir)
		mount(plan.Hide, f.Dir+"/.env")
	}
	if granted == plan.Write {
		mount(plan.Guard, f.Dir+"/.git/config")
	}
	var hints []string
	for _, h := range Explain(f) {
		if h.Flag == "" {
			h.Flag = h.Reason
		}
		hints = append(hints, strings.ReplaceAll(h.Flag, top, "@"))
	}
	return strings.Join(hints, "; ")
}

func TestExplain(t *testing.T) {
	LookAnywhere()
	t.Cleanup(func() { anyPath = false })
	const offline = "the sandbox has no network"
	for _, c := range []struct {
		granted      plan.Kind
		output, want string
	}{
		{plan.None, "tool: can't open file '/home/hutch/a.py': [Errno 2] No such file or directory", "--read ."},
		{plan.None, "tool: test: No such file or directory\ntool: a.py: No such file or directory", "--read ."},
		{plan.None, "ModuleNotFoundError: No module named 'a'", "--read ."},
		{plan.None, "fatal: not a git repository (or any parent up to mount point /home)", "--read ."},
		{plan.Read, "open ../data/in: no such file or directory", "--read @/data/in"},
		{plan.Read, `FileNotFoundError: [Errno 2] No such file or directory: "@/data/it's"`, `--read '@/data/it'\''s'`},
		{plan.Read, "sh: 1: cc: not found", "--read @/opt/bin/cc"},
		{plan.Read, "make: cc: No such file or directory", "--read @/opt/bin/cc"},
		{plan.Read, "Error: EROFS: read-only file system, open 'out'", "--write ."},
		{plan.Read, "open /var/lib/new: read-only file system", "--write /var/lib"},
		{plan.Read, "cat: .env: Permission denied", ".env is hidden by the policy"},
		{plan.Write, "error: could not write config file .git/config: Device or resource busy", "--write .git/config"},
		{plan.Write, "error: unable to unlink old '.env': Device or resource busy", "git cannot restore a file that is hidden by the policy; " + survey.SkipWorktree},
		{plan.Write, "KeyError: no DATABASE_URL in .env", ".env is hidden by the policy"},
		{plan.Write, "error: failed to read `@/data/in`\n\nCaused by:\n  No such file or directory (os error 2)", "--read @/data/in"},
		{plan.Write, "open ../lib/a.py: no such file or directory", "--read @/lib"},
		{plan.Write, "Error: Cannot find module 'left-pad'", "--read @/node_modules"},
		{plan.Write, "ModuleNotFoundError: No module named 'rich.text'", "--read @/home/.local/lib/python3.13/site-packages"},
		{plan.Write, "bwrap: No permissions to creating new namespace", "a program cannot make namespaces in the sandbox, so switch its own sandbox off, as with Chromium's --no-sandbox"},
		{plan.Write, "curl: (6) Could not resolve host: example.com", offline},
		{plan.Write, "Error: getaddrinfo ENOTFOUND example.com", offline},
		{plan.Write, "go: downloading x v1.0.0\ndial tcp: lookup proxy: no such host", "--read @/go/pkg/mod --env GOMODCACHE=@/go/pkg/mod"},

		// No flag is suggested that would give away credentials or the system.
		{plan.Read, "cat: @/.ssh/id: No such file or directory", "@/.ssh/id is outside the sandbox"},
		{plan.Read, "mkdir: cannot create directory ‘/out’: Read-only file system\ntouch: cannot touch '/usr/bin/x': Read-only file system", "only home, /tmp and what files.write grants are writable in the sandbox"},

		// These failures are the command's own.
		{plan.None, "FileNotFoundError: [Errno 2] No such file or directory: 'absent'", ""},
		{plan.None, "ModuleNotFoundError: No module named 'absent'", ""},
		{plan.None, "the test was not found", ""},
		{plan.None, "tool: absent: No such file or directory", ""},
		{plan.None, "sh: 1: absent: not found", ""},
		{plan.None, "GET / not found", ""},
		{plan.Read, "main.go:53: undefined: x", ""},
		{plan.Read, "npm error Could not resolve dependency:", ""},
		{plan.Read, "a.py: key not found", ""},
		{plan.Read, "TypeError: numberOfSteps in a.py", ""},
		{plan.Write, "mv: cannot move 'a.py': Device or resource busy", ""},
		{plan.Write, "cat: a.py: Permission denied", ""},
	} {
		if got := explained(t, c.granted, "tool", c.output); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.output, got, c.want)
		}
	}
}

func TestWholeHomeIsNeverSuggested(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	if err := os.WriteFile(home+"/.rc", nil, 0o644); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"/.rc": "--write " + home + "/.rc", "/new": ""} {
		if got := (Failure{}).unwritable(home+name, home).Flag; got != want {
			t.Errorf("for %s: %q, want %q", name, got, want)
		}
	}
}

func TestServerLooksUpOnlyArguments(t *testing.T) {
	for _, c := range []struct{ command, output, want string }{
		{"cat @/data/in", "cat: @/data/in: No such file or directory", "--read @/data/in"},
		{"sqlite3 @/data/in", `Error: unable to open database "@/data/in"`, "--read @/data/in"},
		{"sqlite3 @/data/in", `Error: no such table`, ""},
		{"sh", "cat: @/data/in: No such file or directory", ""},
		{"sh", "sh: 1: cc: not found", ""},
		{"sh", "fatal: not a git repository (or any of the parent directories): .git", ""},
		{"sh", "touch: cannot touch '/var/lib/new': Read-only file system", "only home, /tmp and what files.write grants are writable in the sandbox"},
	} {
		if got := explained(t, plan.None, c.command, c.output); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.output, got, c.want)
		}
	}
}
