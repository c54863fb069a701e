//go:build linux

package programs

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// tools is where .ci/install puts what Debian does not have.
const tools = "/opt/hutch-ci"

var (
	sources = []string{"debian", "npm", "conda-forge", "host"}
	kinds   = []string{"language", "package-manager", "tool", "database", "browser", "media", "agent"}
)

// A row is one file of testdata. The package comment describes its keys.
type row struct {
	name, program, from, kind string
	needs, path, env, makes   []string
	steps                     []step
	ignore                    []*regexp.Regexp
	hint                      string
	bare                      string // what differs without namespaces
	failsWith                 string // words of the hint, if the task cannot be done
	setup, want               string
	files                     []txtar.File

	stateful, noisy, dialsOut, outsideHome bool

	drafted bool // each command inside writes to a draft, which is then applied
}

// A step is one command of a task.
type step struct {
	line          string
	alwaysOutside bool
}

func readRows(t *testing.T) []*row {
	names, err := filepath.Glob("testdata/*.txtar")
	testenv.Check(t, err)
	var rows []*row
	for _, name := range names {
		archive, err := txtar.ParseFile(name)
		testenv.Check(t, err)
		r, err := parseRow(archive)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		r.name = strings.TrimSuffix(filepath.Base(name), ".txtar")
		rows = append(rows, r)
	}
	return rows
}

func parseRow(archive *txtar.Archive) (*row, error) {
	r := new(row)
	for line := range strings.Lines(string(archive.Comment)) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		key, value, _ := strings.Cut(line, ": ")
		if err := r.set(key, value); err != nil {
			return nil, err
		}
	}
	for _, file := range archive.Files {
		switch file.Name {
		case "setup":
			r.setup = string(file.Data)
		case "want":
			r.want = string(file.Data)
		default:
			r.files = append(r.files, file)
		}
	}
	switch {
	case r.program == "" || !slices.Contains(sources, r.from) || !slices.Contains(kinds, r.kind):
		return nil, fmt.Errorf("a row needs a program, from one of %q, and a kind among %q", sources, kinds)
	case r.want == "" || !slices.ContainsFunc(r.steps, func(s step) bool { return !s.alwaysOutside }):
		return nil, fmt.Errorf("a row needs something to run, and the output that it wants")
	}
	return r, nil
}

func (r *row) set(key, value string) error {
	words := strings.Fields(strings.ReplaceAll(value, "$TOOLS", tools))
	switch key {
	case "program":
		r.program = strings.Join(words, " ")
	case "from":
		r.from = value
	case "kind":
		r.kind = value
	case "needs":
		r.needs = append(r.needs, words...)
	case "path":
		r.path = append(r.path, words...)
	case "env":
		r.env = append(r.env, words...)
	case "makes":
		r.makes = append(r.makes, words...)
	case "run", "then":
		r.steps = append(r.steps, step{line: value, alwaysOutside: key == "then"})
	case "hint":
		r.hint = value
	case "without-namespaces":
		r.bare = value
	case "ignore":
		pattern, err := regexp.Compile("(?m)" + value)
		r.ignore = append(r.ignore, pattern)
		return err
	case "traits":
		traits := map[string]*bool{"stateful": &r.stateful, "noisy": &r.noisy, "dials-out": &r.dialsOut, "outside-home": &r.outsideHome}
		for _, word := range words {
			if traits[word] == nil {
				return fmt.Errorf("unknown trait %q", word)
			}
			*traits[word] = true
		}
	default:
		return fmt.Errorf("unknown key %q", key)
	}
	return nil
}

// withoutNamespaces gives the row as it holds in the Landlock tier.
func (r row) withoutNamespaces() *row {
	if words, fails := strings.CutPrefix(r.bare, "fails: "); fails {
		r.hint, r.failsWith, r.stateful = "", words, false
	} else if r.bare == "works" {
		r.hint = ""
	} else if r.bare != "" { // the hint may come of what a run outside has left
		r.hint, r.stateful = r.bare, false
	}
	return &r
}

func TestNineInTenWorkWithoutNamespaces(t *testing.T) {
	works := map[string]bool{}
	for _, r := range readRows(t) {
		bare, name := r.withoutNamespaces(), filepath.Base(r.program)
		_, seen := works[name]
		works[name] = (works[name] || !seen) && bare.failsWith == "" && (bare.hint == "" || r.hint != "")
	}
	all := len(works)
	maps.DeleteFunc(works, func(_ string, ok bool) bool { return ok })
	t.Logf("of %d programs, these fail or need a flag more: %q", all, slices.Sorted(maps.Keys(works)))
	if len(works)*10 > all {
		t.Error("they are more than a tenth")
	}
}

func TestTheTableIsBroad(t *testing.T) {
	programs, covered := map[string]bool{}, map[string]bool{}
	for _, r := range readRows(t) {
		if r.from != "host" {
			programs[filepath.Base(r.program)] = true
		}
		covered[r.from], covered[r.kind] = true, true
	}
	if len(programs) < 40 {
		t.Errorf("the table has %d programs from Debian, npm and conda-forge, want at least 40", len(programs))
	}
	for _, name := range slices.Concat(sources, kinds) {
		if !covered[name] {
			t.Errorf("no row is of %s", name)
		}
	}
}
