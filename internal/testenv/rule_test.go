package testenv

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// unchecked matches what could reach beyond a test, by the name of what to use instead.
var unchecked = map[string]*regexp.Regexp{
	"testenv.Signal": regexp.MustCompile(`\b(syscall|unix)\.(Kill|Tgkill|PidfdSendSignal)\b|\bos\.FindProcess\b|Command(Context)?\(.*"(p?kill|killall)"`),
	"testenv.Mount":  regexp.MustCompile(`\b(syscall|unix)\.(Mount|Unmount|MoveMount|MountSetattr|PivotRoot)\b|Command(Context)?\(.*"u?mount"`),
	"testenv.Sysctl": regexp.MustCompile(`"/proc/sys/|> ?/proc/sys/|Command(Context)?\(.*"sysctl"|\b(syscall|unix)\.(Sethostname|Reboot|Settimeofday)\b`),
}

// harmless matches signal 0, which is never delivered, and reading.
var harmless = regexp.MustCompile(`\.(Kill|Tgkill)\([^()]*, 0\)|\.PidfdSendSignal\(\w+, 0,|ReadFile\("/proc/sys/`)

// cure gives what a line of a test must use, or "" if it may stay.
func cure(line string) string {
	line = harmless.ReplaceAllString(line, "")
	for instead, pattern := range unchecked {
		if pattern.MatchString(line) && !strings.Contains(line, "// harmless: ") {
			return instead
		}
	}
	return ""
}

func TestTheRuleKnowsWhatIsUnchecked(t *testing.T) {
	for line, want := range map[string]string{
		`_ = syscall.Kill(keeperOf(dir, 0), syscall.SIGKILL)`: "testenv.Signal",
		`exec.Command("kill", "-KILL", pid)`:                  "testenv.Signal",
		`unix.Mount("tmpfs", dir, "tmpfs", 0, "")`:            "testenv.Mount",
		`setting := "/proc/sys/user/max_" + kind`:             "testenv.Sysctl",
		`syscall.Kill(pid, 0) == nil`:                         "",
		`cmd.Process.Kill()`:                                  "",
	} {
		if got := cure(line); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

// The rule covers every file that is a test or imports "testing", for every system, but this package's.
func TestNoTestCanHarmItsHost(t *testing.T) {
	module, tests := os.DirFS(InTree(t, ".")), 0
	err := fs.WalkDir(module, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.Name() == "node_modules" || entry.Name() == ".venv") && entry.IsDir() {
			return fs.SkipDir // others' packages, some of which bring Go files
		}
		if err != nil || filepath.Ext(name) != ".go" || filepath.ToSlash(filepath.Dir(name)) == "internal/testenv" {
			return err
		}
		source, err := fs.ReadFile(module, name)
		if !strings.HasSuffix(name, "_test.go") && !strings.HasPrefix(name, "internal/testenv/") && !strings.Contains(string(source), "\t\"testing\"\n") {
			return err
		}
		tests++
		for n, line := range strings.Split(string(source), "\n") {
			if instead := cure(line); instead != "" {
				t.Errorf("%s:%d: use %s, or give the reason after \"// harmless: \"", name, n+1, instead)
			}
		}
		return err
	})
	if err != nil || tests == 0 {
		t.Fatalf("it read %d files: %v", tests, err)
	}
}
