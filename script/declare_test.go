package script_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/script"
)

func ExampleDeclarations() {
	type query struct {
		Q     string `json:"q" jsonschema:"words to look for"`
		Limit int    `json:"limit,omitempty"`
	}
	search := script.NewTool("crm", "search", "Finds customers.", script.Read, func(context.Context, query) ([]string, error) { return nil, nil })
	fmt.Print(script.Declarations([]script.Tool{search}))
	// Output:
	// declare const crm: {
	//   /** Finds customers. @effect read */
	//   search(args: {
	//     /** words to look for */
	//     q: string;
	//     limit?: number;
	//   }): Promise<null | string[]>;
	// };
	// declare function sleep(ms: number): Promise<void>;
}

func TestDeclarationsTypeCheck(t *testing.T) {
	t.Parallel()
	const nodes = `{"$ref": "#/$defs/node", "$defs": {"node": {"description": "*/ a", "type": "object", "required": ["kind"],
		"properties": {"kind": {"enum": ["a", "*/"]}, "kids": {"type": "array", "items": {"$ref": "#/$defs/node"}}}}}}`
	const odd = `{"type": "object", "additionalProperties": {"type": "number"}, "properties": {
		"a b": {"type": ["string", "null"], "pattern": "x*/", "description": "one\u2028two*"}, "new": {"const": {"x": [1]}},
		"pair": {"type": "array", "prefixItems": [{"type": "string"}, {"type": "integer"}], "items": false},
		"both": {"allOf": [{"required": ["x"], "properties": {"x": true}}, {"anyOf": [{"type": "object"}, {"type": "null"}]}]},
		"lost": {"$ref": "#/nowhere"}, "self": {"$ref": "#"}}}`
	declarations := script.Declarations([]script.Tool{
		{Namespace: "a", Name: "tree", Input: []byte(nodes), Output: []byte(nodes), Description: "ends */ early\n/* and *\x00/"},
		{Namespace: "a", Name: "new", Input: []byte(odd)},
		{Namespace: "my-server", Name: "read.file", Input: []byte(`{"anyOf": [{"$ref": "#"}, {"type": "string"}]}`), Output: []byte(`{`)},
		{Namespace: "class", Name: "__proto__"},
		{Namespace: "console", Name: "then"},
		{Namespace: "tools", Name: "own", Output: []byte(`{"type": "integer"}`)},
		script.NewTool("a", "bytes", "", script.Read, func(context.Context, struct{ B script.Bytes }) (any, error) { return nil, nil }),
	})
	const use = `
const kind: "a" | "*/" = (await a.tree({ kind: "a", kids: [{ kind: "*/" }] })).kids![0].kind;
const own: number = await tools.own();
await a.new({ "a b": null, pair: ["x", 1], self: { new: { x: [1] } } });
await Promise.all([a.new(), tools["my-server"]["read.file"]("x"), tools.class.__proto__(), tools.console.then(), a.bytes({ B: new Uint8Array() }), sleep(1)]);
// @ts-expect-error
await a.tree({ kind: "a", kids: [{ kind: "b" }] });
// @ts-expect-error
await a.new({ pair: [1, "x"] });
export { kind, own };`
	dir := tree(t, map[string]string{"use.ts": declarations + use})
	cmd := exec.Command(testenv.Program(t, "deno"), "check", "--quiet", "--no-config", "--no-remote", filepath.Join(dir, "use.ts"))
	cmd.Env = append(os.Environ(), "DENO_DIR="+dir, "DENO_NO_UPDATE_CHECK=1", "NO_COLOR=1")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s\n%s", err, output, declarations)
	}
}

func TestNewToolRefusesAnInputWithNoSchema(t *testing.T) {
	defer func() {
		if got := fmt.Sprint(recover()); !strings.Contains(got, "a.b") {
			t.Errorf("the panic is %s", got)
		}
	}()
	script.NewTool("a", "b", "", script.Read, func(context.Context, chan int) (any, error) { return nil, nil })
}
