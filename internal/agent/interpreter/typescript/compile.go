// Package typescript turns cells of TypeScript into JavaScript. It strips types and does not check them.
//
// Hostile source can crash esbuild, or have it take any amount of memory. So it never runs in the agent, but in a
// confined process of the agent's own binary, which answers each JSON string of source with a line of JSON.
package typescript

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/hutch-sandbox/hutch/internal/reexec"
)

// onBridge is the compiler's argument if it is to talk on descriptor 3, and not on its standard streams.
const onBridge = "bridge"

func init() {
	reexec.Cells.Enter(func() int {
		if slices.Contains(os.Args[1:], onBridge) {
			bridge := os.NewFile(3, "bridge")
			return serve(bridge, bridge)
		}
		return serve(os.Stdin, os.Stdout)
	})
}

// Compiled is a cell as JavaScript. Its declarations and imports are still at the top level.
type Compiled struct {
	Code      string `json:"code"`
	SourceMap string `json:"sourceMap"`
}

// SyntaxError is a mistake in a cell.
type SyntaxError struct {
	Message string `json:"message"`
	Place   string `json:"place"` // as a line of a stack
}

func (e *SyntaxError) Error() string { return e.Message }

type answer struct {
	Compiled
	Error *SyntaxError `json:"error,omitempty"`
}

func serve(in io.Reader, out io.Writer) (status int) {
	debug.SetMaxStack(memory / 4) // esbuild recurses as deeply as its input nests
	debug.SetMemoryLimit(memory / 2)
	done := make(chan struct{})
	go func() { // an initialiser is tied to one thread, which makes each wake-up slow
		defer close(done)
		requests, answers := json.NewDecoder(in), json.NewEncoder(out)
		for {
			var source string
			if requests.Decode(&source) != nil || answers.Encode(compile(source)) != nil {
				return
			}
		}
	}()
	<-done
	return 0
}

func compile(source string) answer {
	result := api.Transform(source, api.TransformOptions{
		Loader: api.LoaderTS, Sourcefile: "cell", Charset: api.CharsetUTF8,
		Target:    api.ES2022, // the language of Node 18
		Sourcemap: api.SourceMapExternal, SourcesContent: api.SourcesContentExclude,
		// An import that this cell does not use may be for the next.
		TsconfigRaw: `{"compilerOptions": {"verbatimModuleSyntax": true}}`,
	})
	if len(result.Errors) == 0 {
		return answer{Compiled: Compiled{Code: string(result.Code), SourceMap: string(result.Map)}}
	}
	mistake := &SyntaxError{Message: result.Errors[0].Text}
	if at := result.Errors[0].Location; at != nil {
		mistake.Place = fmt.Sprintf("    at cell:%d:%d", at.Line, at.Column+1)
	}
	return answer{Error: mistake}
}
