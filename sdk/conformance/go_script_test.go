package conformance

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
	"github.com/hutch-sandbox/hutch/tools/browser"
	"github.com/hutch-sandbox/hutch/tools/mcp"
)

type scriptParams struct {
	processParams
	Source, File, Name, Packages string
	Language                     script.Language
	Runtime                      script.Runtime
	Modules                      map[string]string
	Globals                      []string
	Context                      json.RawMessage
	// Compiled and Toolset ask for the latest.
	Compiled, Toolset bool

	Tools, Functions          toolTable
	Ceiling                   script.Effect
	Authorize, Trace, OnImage *canned
	AllowEval, CodeMode       bool
	Budget                    struct {
		Time      string
		Calls     int
		PerTool   map[string]int
		Arguments policy.Size
	}

	Journal string
	// Store asks for a journal in memory, which hears "opened" and "closed". The function is played for each append.
	Store     *canned
	Decisions []struct {
		Action, Reason string
		Seq            int
		Result         any
	}
}

type toolTable map[string]map[string]struct {
	Description    string
	Effect         script.Effect
	Input, Output  json.RawMessage
	Model          bool // the input is a refund, as the language's own library describes one
	MaxCalls       map[string]int
	Classify, Call *canned
}

type refund struct {
	Order string `json:"order"`
	Cents int    `json:"cents"`
}

type toolset interface {
	Tools() []script.Tool
	io.Closer
}

func (g *goRunner) callScript(ctx context.Context, call string, params any) (any, error) {
	switch call {
	case "script":
		ctx, s := g.script(ctx, decode[scriptParams](params))
		res, _ := script.Run(ctx, g.runner, s)
		return res, nil
	case "compile":
		ctx, s := g.script(ctx, decode[scriptParams](params))
		compiled, res, _ := script.Compile(ctx, g.runner, s)
		g.compiled = compiled
		return object{"compiled": compiled != nil, "result": res}, nil
	case "declarations":
		p := decode[struct {
			Tools            toolTable
			Toolset, Globals bool
		}](params)
		declared := script.Declarations(g.tools(scriptParams{Tools: p.Tools, Toolset: p.Toolset}))
		if p.Globals {
			declared = script.GlobalDeclarations() + declared
		}
		return declared, nil
	case "mcp":
		return g.connect(ctx, params)
	case "browser":
		b, err := browser.New(decode[browser.Config](params))
		if err == nil {
			g.toolset, g.closers = b, append(g.closers, b)
		}
		return nil, err
	}
	return nil, g.toolset.Close()
}

func (g *goRunner) connect(ctx context.Context, params any) (any, error) {
	p := decode[struct {
		File    string
		Servers []mcp.Server
		Partial bool
	}](params)
	if p.File != "" {
		p.Servers = append(p.Servers, must(mcp.Load(p.File))...)
	}
	client, err := mcp.Connect(ctx, p.Servers...)
	g.toolset, g.closers = client, append(g.closers, client)
	warnings := append([]string{}, client.Warnings()...)
	if err != nil && p.Partial {
		warnings, err = append(warnings, err.Error()), nil
	}
	return object{"warnings": warnings}, err
}

func (g *goRunner) script(ctx context.Context, p scriptParams) (context.Context, script.Script) {
	s := script.Script{
		Source: p.Source, Name: p.Name, Language: p.Language, Runtime: p.Runtime, Context: p.Context,
		Modules: p.Modules, Globals: p.Globals, Packages: p.Packages,
		Env: entries(p.Env), SecretEnv: entries(p.SecretEnv), Dir: p.Dir,
		Stdout: g.writer("stdout", p.Stdout), Stderr: g.writer("stderr", p.Stderr),
	}
	ctx, s.SessionOptions = g.sandbox(ctx, p.sandboxParams)
	if p.File != "" {
		loaded := must(script.Load(p.File))
		s.Source, s.Name = loaded.Source, loaded.Name
	}
	if p.Compiled {
		s.Compiled = g.compiled
	}
	if p.Tools != nil || p.Toolset || p.CodeMode {
		s.CodeMode = g.codeMode(p)
	} else if p.Functions != nil {
		s.Functions = &script.Functions{Tools: g.tools(scriptParams{Tools: p.Functions})}
	}
	if p.Journal != "" {
		s.Journal = script.JournalFile(p.Journal)
	} else if p.Store != nil {
		s.Journal = &store{g: g, append: p.Store}
	}
	for _, d := range p.Decisions {
		s.Decisions = append(s.Decisions, map[string]script.Decision{
			"approve": script.Approve(d.Seq), "refuse": script.Refuse(d.Seq, d.Reason),
			"settle": script.Settle(d.Seq, d.Result), "retry": script.Retry(d.Seq),
		}[d.Action])
	}
	return ctx, s
}

func (g *goRunner) codeMode(p scriptParams) *script.CodeMode {
	mode := &script.CodeMode{
		Tools: g.tools(p), Ceiling: p.Ceiling, AllowEval: p.AllowEval,
		Budget: script.Budget{
			Time:  must(time.ParseDuration(cmp.Or(p.Budget.Time, "0"))),
			Calls: p.Budget.Calls, PerTool: p.Budget.PerTool, Arguments: p.Budget.Arguments,
		},
	}
	if p.Trace != nil {
		mode.Trace = func(call hutch.Call) { g.hear("trace", call) }
	}
	if p.OnImage != nil {
		mode.Image = func(i script.Image) { g.hear("onImage", object{"mimeType": i.MIMEType, "data": script.Bytes(i.Data)}) }
	}
	if p.Authorize != nil {
		mode.Authorize = func(ctx context.Context, call script.Invocation) error {
			verdict, err := g.play(ctx, "authorize", p.Authorize, call.Name, object{
				"seq": call.Seq, "namespace": call.Namespace, "name": call.Name, "arguments": call.Args,
				"effect": call.Effect, "suspended": call.Suspended, "approved": call.Approved,
			})
			switch verdict {
			case true:
				return nil
			case "suspend":
				return script.ErrSuspend
			}
			return cmp.Or(err, errors.New("refused"))
		}
	}
	return mode
}

func (g *goRunner) tools(p scriptParams) (tools []script.Tool) {
	if p.Toolset {
		tools = g.toolset.Tools()
	}
	for namespace, members := range p.Tools {
		for name, given := range members {
			call := func(ctx context.Context, args any) (any, error) {
				return g.play(ctx, namespace+"."+name, given.Call, "", args)
			}
			tool := script.Tool{
				Namespace: namespace, Name: name, Description: given.Description, Effect: given.Effect,
				Input: given.Input, Output: given.Output, MaxCalls: given.MaxCalls,
				Call: func(ctx context.Context, args json.RawMessage) (any, error) { return call(ctx, args) },
			}
			if given.Model {
				tool = script.NewTool(namespace, name, "", "", func(ctx context.Context, in refund) (any, error) { return call(ctx, in) })
			}
			if given.Classify != nil {
				tool.Classify = func(args json.RawMessage) (script.Effect, string) {
					said, _ := g.play(context.Background(), "classify", given.Classify, decode[map[string]string](args)["verb"], args)
					class := decode[map[string]string](said)
					return script.Effect(class["effect"]), class["kind"]
				}
			}
			tools = append(tools, tool)
		}
	}
	return tools
}

// A store is a journal in memory, for one run.
type store struct {
	io.Reader
	g      *goRunner
	append *canned
}

func (s *store) Open(context.Context) (io.ReadWriteCloser, error) {
	s.g.hear("journal", "opened")
	s.Reader = bytes.NewReader(s.g.store.Bytes())
	return s, nil
}

func (s *store) Write(lines []byte) (int, error) {
	if _, err := s.g.play(context.Background(), "append", s.append, "", string(lines)); err != nil {
		return 0, err
	}
	return s.g.store.Write(lines)
}

func (s *store) Close() error {
	s.g.hear("journal", "closed")
	return nil
}
