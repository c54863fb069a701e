package script_test

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/guest/js"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

// declared is what a declaration file says exists at run time. A path is as in "node:crypto.Hash.prototype.digest".
type declared struct {
	Modules []string `json:"modules"`
	Values  []string `json:"values"`
	// Shapes are the members of interfaces, most of which are options and describe no value of the runtime's.
	Shapes []string `json:"shapes"`
}

var (
	declaration = regexp.MustCompile(`^(?:declare |export )?(module|namespace|class|interface|function|import|const|var) "?([\w:/]*\w)`)
	// A member that is optional, or is only a type and so starts with two underscores, does not match.
	member    = regexp.MustCompile(`^ ?(static )?(?:readonly )?(_?[a-zA-Z]\w*)(?::|$)`)
	bracketed = regexp.MustCompile(`\([^()]*\)|<[^<>]*>|\{[^{}]*\}|\[[^\[\]]*\]|[(<][^()<>]*$`)
)

// members gives the names that one line declares, such as "static from(a, b): C;" or "a: A, b: B;".
func members(line, statics, instances string) (paths []string) {
	line = strings.ReplaceAll(line, "=>", "")
	for bracketed.MatchString(line) {
		line = bracketed.ReplaceAllString(line, "")
	}
	for _, part := range strings.FieldsFunc(line, func(r rune) bool { return r == ';' || r == ',' }) {
		switch found := member.FindStringSubmatch(part); {
		case found == nil || found[2] == "constructor":
		case found[1] != "":
			paths = append(paths, statics+found[2])
		default:
			paths = append(paths, instances+found[2])
		}
	}
	return paths
}

// readDeclarations goes by the layout of the text, in which a line belongs to the last one that is indented less.
func readDeclarations(text string) (d declared) {
	type block struct{ kind, prefix string }
	open := []block{{kind: "namespace"}}
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		depth := strings.Index(line, trimmed) / 2
		if trimmed == "" || depth >= len(open) {
			continue
		}
		open = open[:depth+1]
		switch in := open[depth]; in.kind {
		case "class":
			d.Values = append(d.Values, members(trimmed, in.prefix, in.prefix+"prototype.")...)
		case "interface":
			d.Shapes = append(d.Shapes, members(trimmed, "", in.prefix+"prototype.")...)
		case "const", "var":
			d.Values = append(d.Values, members(trimmed, "", in.prefix)...)
		case "module", "namespace":
			found := declaration.FindStringSubmatchIndex(trimmed)
			if found == nil {
				continue
			}
			kind, name := trimmed[found[2]:found[3]], trimmed[found[4]:found[5]]
			switch kind {
			case "module":
				d.Modules = append(d.Modules, name)
			case "class", "function":
				d.Values = append(d.Values, in.prefix+name)
			case "import":
				if strings.HasPrefix(trimmed, "export ") {
					d.Values = append(d.Values, in.prefix+name)
				}
			case "const", "var":
				if !strings.Contains(trimmed, "const same:") { // the module itself
					d.Values = append(d.Values, members(trimmed[found[4]:], "", in.prefix)...)
				}
			}
			open = append(open, block{kind, in.prefix + name + "."})
		}
	}
	return d
}

func TestGlobalDeclarationsMatchTheRuntime(t *testing.T) {
	t.Parallel()
	d := readDeclarations(script.GlobalDeclarations())
	for _, path := range []string{
		"self", "console.log", "Buffer.from", "URL.parse", "URL.prototype.port", "SubtleCrypto.prototype.unwrapKey",
		"node:zlib.createGzip", "node:zlib.constants.Z_RLE", "node:stream.Stream.Readable.from", "node:stream/web.TransformStream",
	} {
		if !slices.Contains(d.Values, path) {
			t.Errorf("%s was not read from the declarations; has their layout changed?", path)
		}
	}

	testenv.Check(t, fs.WalkDir(os.DirFS("../internal/guest/js/node"), ".", func(path string, _ fs.DirEntry, err error) error {
		name, offered := js.NodeModule(strings.TrimSuffix(path, ".cjs"))
		if offered && (!slices.Contains(d.Modules, name) || !slices.Contains(d.Modules, "node:"+name)) {
			t.Errorf("the module %s is not declared under both of its names", name)
		}
		return err
	}))

	var modules strings.Builder
	for _, name := range d.Modules {
		fmt.Fprintf(&modules, "%q: require(%[1]q),\n", name)
	}
	s, err := script.Load("testdata/globals/compare.js")
	testenv.Check(t, err)
	s.Context, s.Modules = d, map[string]string{"modules": "export default {" + modules.String() + "}"}
	res := run(t, newRunner(t, policy.Default()), s)
	if want := `{"undeclared":[],"missing":[]}`; string(res.Value) != want {
		t.Errorf("got %s, error %v", res.Value, res.Error)
	}
}

func TestTypedSampleRuns(t *testing.T) {
	t.Parallel()
	s, err := script.Load("testdata/globals/sample.ts")
	testenv.Check(t, err)
	s.Context = map[string]any{"anything": map[string]int{"goes": 1}}
	wantValue(t, run(t, newRunner(t, policy.Default()), s), "1")
}
