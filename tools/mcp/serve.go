package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/script"
)

const (
	maxRuns       = 8       // at once; others wait
	maxTraced     = 100     // calls in one answer
	maxImageBytes = 6 << 20 // in one answer: clients have limits on a message too
)

// Serve is an MCP server for one client, which writes to in and reads from out. It offers two tools:
// search_tools gives the declarations of base.CodeMode's tools, and run_code runs base with the client's
// JavaScript or TypeScript as its Source. The console goes to the client, whatever base's writers are.
//
// Serve returns nil at the end of in, and otherwise once ctx is done or the connection breaks. By then its
// runs have been killed, but a call of in's Read may still be waiting.
func Serve(ctx context.Context, runner *hutch.Runner, base script.Script, in io.Reader, out io.Writer) error {
	if base.CodeMode == nil {
		return errors.New("mcp.Serve needs a script with a CodeMode")
	}
	if !slices.Contains([]script.Language{"", script.JavaScript, script.TypeScript}, base.Language) {
		return errors.New("mcp.Serve runs only JavaScript and TypeScript; leave the script's Language empty")
	}
	s := &service{life: ctx, runner: runner, base: base, catalog: newCatalog(base.CodeMode), slots: make(chan struct{}, maxRuns)}
	server := sdk.NewServer(implementation(), &sdk.ServerOptions{
		Instructions: "Find functions with search_tools, then do the whole task in one program with run_code.",
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	sdk.AddTool(server, s.describeSearch(), s.searchTools)
	sdk.AddTool(server, s.describeRun(), s.runCode)
	err := server.Run(ctx, &sdk.IOTransport{Reader: io.NopCloser(in), Writer: unclosed{out}, MaxLineLength: maxMessage})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// With a request in flight, the SDK keeps only the text of the end of input.
	if err != nil && strings.HasSuffix(err.Error(), ": EOF") {
		return nil
	}
	return err
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

type service struct {
	life    context.Context
	runner  *hutch.Runner
	base    script.Script
	catalog catalog
	slots   chan struct{}
}

type searchInput struct {
	Query string `json:"query,omitempty" jsonschema:"a few words, such as 'read file', or a namespace or a function's name; empty lists everything"`
}

type runInput struct {
	Code string `json:"code" jsonschema:"the body of an async function, in JavaScript or TypeScript"`
}

func (s *service) describeSearch() *sdk.Tool {
	return &sdk.Tool{
		Name: "search_tools",
		Description: "Find the functions that a run_code program can call, and get their TypeScript declarations. " +
			"The query is matched word by word against names and descriptions. Search before you write a program.\n" +
			"Namespaces: " + s.catalog.summary() + ".",
		Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)},
	}
}

const runDescription = `Run a JavaScript or TypeScript program that calls the functions from search_tools. Do a whole task in one program: loop, filter and combine there, and return only what you need, since you see nothing else of what the functions give.

The code is the body of an async function:
  const found = await namespace.search({query: "x"});
  const items = await Promise.all(found.ids.map(id => namespace.get({id})));
  return items.map(item => item.title);

- Each function takes one object, and gives what its declaration says. One declared to give unknown usually gives text; use JSON.parse if that is JSON.
- A name that is no identifier needs brackets: tools["my-server"]["get-item"]({}).
- A failed call throws an Error with a code, which you can catch. What was done before a failure stays done.
- There are no files, network or packages: only these functions, console.log and sleep(ms). No variable lasts between runs.
- %s, and is stopped at limits on time and memory.

The answer is JSON: value (what you returned) or error, console, and trace (the calls). Images from the functions are attached.`

func (s *service) describeRun() *sdk.Tool {
	const defaultCalls = 40
	limit := "A run may make many calls"
	if calls := cmp.Or(s.base.CodeMode.Budget.Calls, defaultCalls); calls > 0 {
		limit = fmt.Sprintf("A run may make at most %d calls", calls)
	}
	most := s.catalog.effect
	return &sdk.Tool{
		Name: "run_code", Description: fmt.Sprintf(runDescription, limit),
		Annotations: &sdk.ToolAnnotations{ReadOnlyHint: most == script.Read, DestructiveHint: new(most == script.Destructive)},
	}
}

func (s *service) searchTools(_ context.Context, _ *sdk.CallToolRequest, input searchInput) (*sdk.CallToolResult, any, error) {
	text, err := s.catalog.search(input.Query)
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil, err
}

// answer is what a model reads of a run.
type answer struct {
	OK      bool            `json:"ok"`
	Value   json.RawMessage `json:"value,omitempty"`
	Error   *hutch.Error    `json:"error,omitempty"`
	Console string          `json:"console"`
	Trace   []hutch.Call    `json:"trace"`
	Notes   []string        `json:"notes,omitempty"`
}

func (s *service) runCode(ctx context.Context, _ *sdk.CallToolRequest, input runInput) (*sdk.CallToolResult, any, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}

	var console transcript
	var images album
	run, mode := s.base, *s.base.CodeMode
	mode.Image = func(image script.Image) {
		images.add(image)
		if s.base.CodeMode.Image != nil {
			s.base.CodeMode.Image(image)
		}
	}
	run.Source, run.CodeMode, run.Stdout, run.Stderr = unfence(input.Code), &mode, &console, &console
	result, _ := script.Run(ctx, s.runner, run) // the error is in the result

	a := answer{OK: result.OK, Error: result.Error, Console: console.String(), Trace: shorten(result.Calls)}
	if result.OK {
		a.Value = result.Value
	}
	if string(a.Value) == "null" && a.Console == "" {
		a.Notes = append(a.Notes, "the program returned and printed nothing; it is a function's body, so give its value with return, as in: return await main()")
	}
	for _, note := range result.Sandbox.Notes {
		if strings.HasPrefix(note.Note, wire.DroppedNote) {
			a.Notes = append(a.Notes, note.Note)
		}
	}
	if more := len(result.Calls) - len(a.Trace); more > 0 {
		a.Notes = append(a.Notes, fmt.Sprintf("the trace leaves out %d of %d calls, successful ones first", more, len(result.Calls)))
	}
	if images.dropped > 0 {
		a.Notes = append(a.Notes, fmt.Sprintf("%d images were left out, since an answer holds at most 6MiB of them", images.dropped))
	}
	for _, denial := range result.Denials {
		a.Notes = append(a.Notes, denial.Reason)
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(a); err != nil {
		return nil, nil, err
	}
	content := []sdk.Content{&sdk.TextContent{Text: strings.TrimSpace(text.String())}}
	return &sdk.CallToolResult{Content: append(content, images.kept...), IsError: !result.OK}, nil, nil
}

// unfence takes code out of the Markdown fence in which models often put it.
func unfence(code string) string {
	first, rest, _ := strings.Cut(strings.TrimSpace(code), "\n")
	if inner, closed := strings.CutSuffix(rest, "```"); closed && strings.HasPrefix(first, "```") {
		return "\n" + inner // lines keep their numbers
	}
	return code
}

// shorten keeps maxTraced calls, preferring those that failed.
func shorten(calls []hutch.Call) []hutch.Call {
	room := maxTraced
	for _, call := range calls {
		if !call.OK {
			room--
		}
	}
	kept := []hutch.Call{}
	for _, call := range calls {
		if call.OK {
			room--
		}
		if (!call.OK || room >= 0) && len(kept) < maxTraced {
			kept = append(kept, call)
		}
	}
	return kept
}

// transcript is a console's two streams together. The run's budget bounds it.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// album holds the images that fit in one answer.
type album struct {
	kept          []sdk.Content
	size, dropped int
}

func (a *album) add(image script.Image) {
	if a.size+len(image.Data) > maxImageBytes {
		a.dropped++
		return
	}
	a.size += len(image.Data)
	a.kept = append(a.kept, &sdk.ImageContent{MIMEType: image.MIMEType, Data: image.Data})
}
