// Package guesttest holds the scripts that every guest must run alike, with what
// each must give. It starts nothing itself, so the same tables test a bare
// process and a sandbox. All the scripts end on their own.
package guesttest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// Runtimes lists every runtime.
var Runtimes = []guest.Runtime{guest.Embedded, guest.Node, guest.Bun, guest.Deno, guest.Python, guest.Shell}

// blame marks, in a case's source or files, where its error must point.
const blame = "§"

// A Case is a script and what it must give. In Message and the outputs, $DIR
// stands for the case's directory.
type Case struct {
	Name string
	Only []guest.Runtime // if not all that run its language
	// usually, if it is set, lists those that run it without -every.
	usually []guest.Runtime

	Source  string
	File    string // relative to the case's directory
	Context string
	Env     map[string]string
	Modules map[string]string
	Files   map[string]string // the contents of the case's directory

	Value    string // JSON; the default is null
	ExitCode int
	Kind     wire.Kind // set if the script must fail
	Message  string    // a part of the error's message
	Stack    []string  // parts of the error's stack, in order
	Code     string    // the code of what was thrown
	Status   int       // and its status
	Stdout   string
	Stderr   string
}

// An Outcome is what running a Case gave.
type Outcome struct {
	Result         guest.Result
	Err            error
	Stdout, Stderr string
}

// Cases returns the table for a runtime.
func Cases(rt guest.Runtime) []Case {
	cases := slices.Concat(values, failures, positions, imports, globals, pending, identified, reported)
	switch rt {
	case guest.Python:
		cases = slices.Clone(python)
	case guest.Shell:
		cases = slices.Clone(shell)
	}
	lacks := func(list []guest.Runtime) bool { return list != nil && !slices.Contains(list, rt) }
	return Sample(slices.DeleteFunc(cases, func(c Case) bool { return lacks(c.Only) || lacks(c.usually) && !Every() }))
}

// Require skips the test if a runtime isn't installed, or fails it in CI.
func Require(t testing.TB, rt guest.Runtime) {
	t.Helper()
	program, err := guest.Describe(rt, "/", 0)
	if err != nil {
		testenv.Lacks(t, "%s: %v", rt, err)
	}
	if !program.Self {
		testenv.Program(t, program.Argv[0])
	}
}

// Each runs test in parallel for each runtime that is not [Spared].
func Each[R ~string](t *testing.T, runtimes []R, test func(*testing.T, R)) {
	for _, rt := range runtimes {
		if Spared(guest.Runtime(rt)) {
			continue
		}
		t.Run(string(rt), func(t *testing.T) {
			Require(t, guest.Runtime(rt))
			t.Parallel()
			test(t, rt)
		})
	}
}

// Tree writes files to a new directory, and gives its real name.
func Tree(t testing.TB, files map[string]string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testenv.Check(t, err)
	for name, content := range files {
		Write(t, dir, name, content)
	}
	return dir
}

// Write writes an executable file beneath dir, and makes the folders on its way.
func Write(t testing.TB, dir, name, content string) {
	t.Helper()
	name = filepath.Join(dir, name)
	testenv.Check(t, os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o755))
}

// Request writes the case's files to a new directory, and returns the request
// that runs it there. The guest must be able to read the request's Dir.
func (c Case) Request(t testing.TB) guest.Request {
	t.Helper()
	dir := Tree(t, nil)
	req := guest.Request{
		Source:  strings.ReplaceAll(c.Source, blame, ""),
		File:    c.File,
		Context: json.RawMessage(c.Context),
		Env:     c.Env,
		Modules: c.Modules,
		Dir:     dir,
	}
	for name, content := range c.Files {
		if strings.HasPrefix(name, "packages/") {
			req.Packages = filepath.Join(dir, "packages")
		}
		Write(t, dir, name, strings.ReplaceAll(content, blame, ""))
	}
	return req
}

var inDir = regexp.MustCompile(`\$DIR(/\w+)*`)

// Check compares what running req gave with what the case expects.
func (c Case) Check(t testing.TB, req guest.Request, got Outcome) {
	t.Helper()
	locate := func(name string) string { return filepath.Join(req.Dir, strings.TrimPrefix(name, "$DIR")) }
	expand := func(text string) string { return inDir.ReplaceAllStringFunc(text, locate) }
	escaped := func(name string) string { return strings.ReplaceAll(locate(name), `\`, `\\`) }
	if got.Stdout != expand(c.Stdout) {
		t.Errorf("stdout is %.500q, want %.500q", got.Stdout, expand(c.Stdout))
	}
	if got.Stderr != expand(c.Stderr) {
		t.Errorf("stderr is %.2000q, want %.500q", got.Stderr, expand(c.Stderr))
	}
	if c.Kind == "" {
		if got.Err != nil {
			t.Fatalf("the script failed: %v", got.Err)
		}
		if want := inDir.ReplaceAllStringFunc(cmp.Or(c.Value, "null"), escaped); !sameJSON(got.Result.Value, []byte(want)) {
			t.Errorf("the value is %.2000s, want %.2000s", got.Result.Value, want)
		}
		if got.Result.ExitCode != c.ExitCode {
			t.Errorf("the exit code is %d, want %d", got.Result.ExitCode, c.ExitCode)
		}
		return
	}

	e, ok := errors.AsType[*guest.Error](got.Err)
	if !ok {
		t.Fatalf("got %.500s, %v; want an error of kind %s", got.Result.Value, got.Err, c.Kind)
	}
	if e.Kind != c.Kind || !strings.Contains(e.Message, expand(c.Message)) {
		t.Errorf("got %s %q, want %s %q", e.Kind, e.Message, c.Kind, expand(c.Message))
	}
	if (c.Code != "" || c.Status != 0) && (e.Failure.Code != c.Code || e.Status != c.Status) {
		t.Errorf("the code is %q and the status %d, want %q and %d", e.Failure.Code, e.Status, c.Code, c.Status)
	}
	if want, place := c.blamed(req.Dir), fmt.Sprintf("%s:%d:%d", e.File, e.Line, e.Column); want != "" && place != want {
		t.Errorf("the error is at %s, want %s\n%s", place, want, e.Stack)
	}
	rest := filepath.ToSlash(e.Stack)
	for _, part := range c.Stack {
		if _, rest, ok = strings.Cut(rest, filepath.ToSlash(expand(part))); !ok {
			t.Errorf("the stack lacks %q:\n%s", expand(part), e.Stack)
		}
	}
	for _, own := range []string{"hutch:", "run.cjs", "guest.py"} {
		if strings.Contains(e.Stack, own) {
			t.Errorf("the stack shows the guest's own code:\n%s", e.Stack)
		}
	}
}

// blamed returns the marked position, as file:line:column, if there is one.
func (c Case) blamed(dir string) string {
	sources := map[string]string{cmp.Or(c.File, "script"): c.Source}
	for name, content := range c.Files {
		sources[filepath.Join(dir, name)] = content
	}
	for file, source := range sources {
		if before, _, ok := strings.Cut(source, blame); ok {
			line := before[strings.LastIndex(before, "\n")+1:]
			return fmt.Sprintf("%s:%d:%d", file, strings.Count(before, "\n")+1, len(utf16.Encode([]rune(line)))+1)
		}
	}
	return ""
}

func sameJSON(a, b []byte) bool {
	var x, y any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}
