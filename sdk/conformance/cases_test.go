package conformance

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	_ "github.com/hutch-sandbox/hutch/internal/sidecar" // so that a change to it outdates a cached pass
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// A runner makes the calls of the table in one language.
type runner interface {
	do(t *testing.T, call string, params any) answer
	// hasModels says whether the language's library of schemas is installed.
	hasModels() bool
}

// An answer is what came of a call.
type answer struct {
	Gives  any    `json:"gives"`
	Throws object `json:"throws"`
	// Heard has what each function was given since the last answer.
	Heard map[string][]any `json:"heard"`
}

func TestMain(m *testing.M) {
	workshop = must(os.MkdirTemp("", "hutch-sdks"))
	defer func() { _ = os.RemoveAll(workshop) }()
	store := filepath.Join(workshop, "store")
	if err := errors.Join(os.Chmod(workshop, 0o755), os.Setenv("HUTCH_CASES", "of the host"), os.Setenv("HUTCH_STORE", store)); err != nil {
		panic(err)
	}
	m.Run()
}

func TestCases(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "sh")
	table := readTable(t)
	for _, language := range []struct {
		name  string
		start func(*testing.T, string) runner
	}{
		{"go", startGo}, {"python", startPython}, {"asyncio", startPython},
		{"node", startTypeScript}, {"bun", startTypeScript}, {"deno", startTypeScript},
	} {
		t.Run(language.name, func(t *testing.T) {
			t.Parallel()
			p := performance{stage: newStage(t)}
			p.runner = language.start(t, language.name)
			for _, c := range table {
				if c.only != nil && !slices.Contains(c.only, language.name) {
					continue
				}
				t.Run(c.name, func(t *testing.T) {
					p.T, p.dir, p.heard = t, readableDir(t), map[string][]any{}
					defer p.end()
					for _, step := range c.steps {
						p.perform(step)
					}
				})
			}
			p.T, p.spent = t, true
			p.end()
		})
	}
}

// A performance is the table in one language, at its current case.
type performance struct {
	*testing.T
	stage  *stage
	runner runner
	dir    string
	opened bool
	spent  bool             // the case has left something in what is open, so the next must not have that
	heard  map[string][]any // and not yet checked
}

func (p *performance) perform(node *yaml.Node) {
	step := valueOf(node, func(text string) string { return p.stage.expand(p.T, p.dir, text) }).(object)
	calls := slices.DeleteFunc(slices.Collect(maps.Keys(step)), func(key string) bool {
		return slices.Contains([]string{"gives", "throws", "heard", "hearsSoon"}, key)
	})
	if len(calls) != 1 {
		p.Fatalf("line %d: a step makes one call, and this has %v", node.Line, calls)
	}
	switch call, params := calls[0], step[calls[0]]; call {
	case "needs":
		if params != "models" {
			testenv.Program(p, params.(string))
		} else if !p.runner.hasModels() {
			testenv.Lacks(p, "pydantic")
		}
	case "files":
		for name, text := range params.(object) {
			path := filepath.Join(p.dir, name)
			testenv.Check(p, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text.(string)), 0o644))
		}
	case "restartHutchd":
		p.stage.hutchd.restart(p.T)
	default:
		if !p.opened && call != "open" {
			p.check(node.Line, p.do("open", object{}), nil)
		}
		p.spent = p.spent || !slices.Contains([]string{"run", "script", "compile", "declarations", "render", "applyTemplates"}, call)
		p.check(node.Line, p.do(call, params), step)
	}
}

func (p *performance) do(call string, params any) answer {
	p.opened = true
	got := p.runner.do(p.T, call, params)
	for name, events := range got.Heard {
		p.heard[name] = append(p.heard[name], events...)
	}
	return got
}

func (p *performance) check(line int, got answer, want object) {
	var found []string
	if want["throws"] != nil && got.Throws == nil {
		p.Fatalf("line %d: it gives %s, and should throw", line, brief(got.Gives))
	} else if want["throws"] == nil && got.Throws != nil {
		p.Fatalf("line %d: it throws %s", line, brief(got.Throws))
	} else if got.Throws != nil {
		found = differences("throws", got.Throws, want["throws"], partial)
	} else if gives, ok := want["gives"]; ok {
		found = differences("gives", got.Gives, gives, partial)
	}
	heard, _ := want["heard"].(object)
	for name, events := range heard {
		found = append(found, differences("heard."+name, p.take(name), events, partial)...)
	}
	soon, _ := want["hearsSoon"].(object)
	for name, events := range soon {
		for end := time.Now().Add(patience); len(p.heard[name]) < len(events.([]any)) && time.Now().Before(end); time.Sleep(time.Millisecond) {
			p.do("nothing", nil)
		}
		found = append(found, differences("hearsSoon."+name, p.take(name), events, partial)...)
	}
	if found != nil {
		p.Fatalf("line %d: %s\nit gives %s", line, strings.Join(found, "\n"), brief(got.Gives))
	}
}

// take gives what a function has heard, and forgets it. A stream's pieces are joined, in hexadecimal.
func (p *performance) take(name string) any {
	events := append([]any{}, p.heard[name]...)
	delete(p.heard, name)
	if name != "stdout" && name != "stderr" {
		return events
	}
	var stream strings.Builder
	for _, piece := range events {
		stream.WriteString(piece.(object)["$hex"].(string))
	}
	return stream.String()
}

func (p *performance) end() {
	if p.opened && (p.spent || p.Failed()) {
		closed := p.do("close", nil)
		p.opened, p.spent = false, false
		p.check(0, closed, nil)
	}
}

// patience only keeps a broken test from hanging, and measures nothing.
const patience = time.Minute

// readableDir gives a folder that the user to whom root drops can reach.
func readableDir(t *testing.T) string {
	dir := must(filepath.EvalSymlinks(must(os.MkdirTemp("", "hutch-cases"))))
	t.Cleanup(func() { testenv.Check(t, os.RemoveAll(dir)) })
	testenv.Check(t, os.Chmod(dir, 0o755))
	return dir
}
