package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

const (
	maxRuns = 8 // at once; others wait

	defaultAnswer = 64 * policy.KiB
	minAnswer     = 4 * policy.KiB // has room for the notes
	maxAnswer     = 4 * policy.MiB // still fits in a message, escaped and with the images
)

// Service is an MCP server that offers two tools: search_tools gives the declarations of code mode's tools, and
// run_code runs the client's JavaScript or TypeScript.
type Service struct {
	Runner *hutch.Runner

	// Script is what is run, with the client's program as its Source. It must have a CodeMode and no Journal. The
	// console goes to the client, whatever its writers are.
	Script script.Script

	// Client, if not nil, adds its tools to those of the CodeMode, as they are at the start of each run. The model
	// is told when they change.
	Client *Client

	// Warn, if not nil, is told of Client's warnings as they arise, beginning with those that it has.
	Warn func(warning string)

	// Ask, if not empty, has [Ask] follow the CodeMode's own Authorize, and tells the model which calls need approval.
	Ask script.Effect

	// MaxAnswer bounds the text of one answer, which is cut to fit and then says so. It may be from 4 KiB to 4 MiB.
	// Zero means 64 KiB, and [policy.Unlimited] the most.
	MaxAnswer policy.Size
}

// Serve is [Service.Serve] for a Service with only a Runner and a Script.
func Serve(ctx context.Context, runner *hutch.Runner, base script.Script, in io.Reader, out io.Writer) error {
	return Service{Runner: runner, Script: base}.Serve(ctx, in, out)
}

// Serve serves one client, which writes to in and reads from out.
//
// It returns nil at the end of in, and otherwise once ctx is done or the connection breaks. By then its
// runs have been killed, but a call of in's Read may still be waiting.
func (s Service) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	if s.MaxAnswer = cmp.Or(s.MaxAnswer, defaultAnswer); s.MaxAnswer == policy.Unlimited {
		s.MaxAnswer = maxAnswer
	}
	if err := s.validate(); err != nil {
		return err
	}
	life, end := context.WithCancel(ctx)
	c := &conversation{Service: s, life: life, slots: make(chan struct{}, maxRuns), turn: make(chan struct{}, 1)}
	defer c.work.Wait()
	defer end()
	c.server = sdk.NewServer(implementation(), &sdk.ServerOptions{
		Instructions: "Find functions with search_tools, then do the whole task in one program with run_code.",
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{ListChanged: s.Client != nil}},
	})
	c.told = c.current()
	for key := range s.Script.CodeMode.Budget.PerTool {
		if _, holds := c.told.caps[key]; !holds {
			return fmt.Errorf("%v has a cap for %.600q, and there is no such tool", advice.PerTool, key)
		}
	}
	c.work.Go(c.followTools)
	err := c.server.Run(ctx, &sdk.IOTransport{Reader: io.NopCloser(in), Writer: unclosed{out}, MaxLineLength: maxMessage})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// With a request in flight, the SDK keeps only the text of the end of input.
	if err != nil && strings.HasSuffix(err.Error(), ": EOF") {
		return nil
	}
	return err
}

func (s Service) validate() error {
	switch {
	case s.Script.CodeMode == nil:
		return errors.New("mcp.Serve needs a script with a CodeMode")
	case s.Script.Journal != nil:
		return errors.New("mcp.Serve runs many programs, and a Journal records one; leave the script's Journal nil")
	case !slices.Contains([]script.Language{"", script.JavaScript, script.TypeScript}, s.Script.Language):
		return errors.New("mcp.Serve runs only JavaScript and TypeScript; leave the script's Language empty")
	case !slices.Contains([]script.Effect{"", script.Read, script.Write, script.Destructive}, s.Ask):
		return fmt.Errorf("cannot ask about the effect %.80q; choose read, write or destructive", s.Ask)
	case s.MaxAnswer < minAnswer || s.MaxAnswer > maxAnswer:
		return fmt.Errorf("%v is %v, and must be from %v to %v", advice.Answer, s.MaxAnswer, minAnswer, maxAnswer)
	}
	return nil
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

// A conversation is a Service with one client.
type conversation struct {
	Service
	server *sdk.Server
	life   context.Context
	work   sync.WaitGroup // the runs, and followTools
	slots  chan struct{}  // for calls of run_code
	turn   chan struct{}  // a lock on asking the client
	parked parkedRuns

	mu       sync.Mutex
	catalog  *catalog
	outdated <-chan struct{} // is closed once catalog is
	warnings []string        // that Warn has been told, and that still hold
	told     *catalog        // the last that the model has heard of
}

// current gives the tools as they are now. If they have changed, it also tells the client and the operator.
func (c *conversation) current() *catalog {
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case <-c.outdated:
	default:
		if c.catalog != nil {
			return c.catalog
		}
	}
	mode := *c.Script.CodeMode
	if c.Client != nil {
		c.outdated = c.Client.changes.next()
		before := c.warnings
		mode.Tools, c.warnings = c.Client.beside(mode.Tools)
		for _, warning := range c.warnings {
			if c.Warn != nil && !slices.Contains(before, warning) {
				c.Warn(warning)
			}
		}
	}
	c.catalog = newCatalog(mode)
	sdk.AddTool(c.server, c.describeSearch(), c.searchTools)
	sdk.AddTool(c.server, c.describeRun(), c.runCode)
	return c.catalog
}

func (c *conversation) followTools() {
	for c.Client != nil {
		changed := c.Client.changes.next()
		c.current()
		select {
		case <-changed:
		case <-c.life.Done():
			return
		}
	}
}

// untold words how the tools have changed since it was last called, or gives "". Many clients read the
// descriptions only once, and those name no function.
func (c *conversation) untold() string {
	c.current()
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.told
	c.told = c.catalog
	return c.catalog.since(before)
}

type searchInput struct {
	Query string `json:"query,omitempty" jsonschema:"a few words, such as 'read file', or a namespace or a function's name; empty lists everything"`
}

func (c *conversation) searchTools(_ context.Context, _ *sdk.CallToolRequest, input searchInput) (*sdk.CallToolResult, any, error) {
	text, err := c.current().search(input.Query, int(c.MaxAnswer))
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil, err
}
