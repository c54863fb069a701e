package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func TestMain(m *testing.M) {
	// Otherwise every successful exit of a binary built with -race takes a second.
	if err := os.Setenv("GORACE", "atexit_sleep_ms=0"); err != nil {
		panic(err)
	}
	// This is also hutch's own start in a transcript, which may have chosen a cache.
	if err := os.Setenv("HUTCH_CACHE", cmp.Or(os.Getenv("HUTCH_CACHE"), "off")); err != nil {
		panic(err)
	}
	testscript.Main(m, map[string]func(){"hutch": main})
}

var must = testenv.Check

func TestTranscripts(t *testing.T) { transcripts(t, "testdata") }

func TestRootTranscripts(t *testing.T) {
	testenv.Root(t)
	transcripts(t, "testdata/root")
}

// transcripts runs the scripts in dir. Each has $WORK/home as its home, and these further commands:
//
//	needs PROGRAM...       the script cannot run without them
//	status N COMMAND...    exec, expecting that exit status
//	field PATH REGEXP      stdout is one JSON value, and its field at a dotted path matches in full
func transcripts(t *testing.T, dir string) { testscript.Run(t, transcriptParams(dir)) }

func transcriptParams(dir string) testscript.Params {
	return testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Values[scriptT{}] = env.T()
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("PATH", searchPath())
			return os.MkdirAll(env.Getenv("HOME"), 0o755)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"needs": needs, "status": status, "field": field},
	}
}

// searchPath has hutch, Go and the system's programs. Version managers need the real home, so the scripts
// make their own.
func searchPath() string {
	var dirs []string
	for _, name := range []string{"hutch", "go"} {
		if path, err := exec.LookPath(name); err == nil {
			dirs = append(dirs, filepath.Dir(path))
		}
	}
	return strings.Join(append(dirs, "/usr/bin", "/bin", "/usr/local/bin"), ":")
}

// scriptT lets testenv end a script.
type scriptT struct {
	testing.TB
	ts *testscript.TestScript
}

func (scriptT) Helper()             {}
func (s scriptT) Fatal(args ...any) { s.ts.Fatalf("%s", fmt.Sprint(args...)) }
func (s scriptT) Skip(args ...any)  { s.ts.Value(scriptT{}).(testscript.T).Skip(args...) }

func needs(ts *testscript.TestScript, _ bool, programs []string) {
	for _, name := range programs {
		if ts.Exec("sh", "-c", `command -v "$0"`, name) != nil {
			testenv.Lacks(scriptT{ts: ts}, "%s", name)
		}
	}
}

func status(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 2 {
		ts.Fatalf("usage: status N COMMAND...")
	}
	got, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

func field(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) != 2 {
		ts.Fatalf("usage: field PATH REGEXP")
	}
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &value))
	for key := range strings.SplitSeq(args[0], ".") {
		list, _ := value.([]any)
		object, _ := value.(map[string]any)
		value = object[key]
		if list != nil {
			if i, err := strconv.Atoi(key); err == nil && i < len(list) {
				value = list[i]
			}
		}
	}
	if text := fmt.Sprint(value); !regexp.MustCompile(`^(?s:` + args[1] + `)$`).MatchString(text) {
		ts.Fatalf("%s is %q, want %s", args[0], text, args[1])
	}
}
