package sidecar

import (
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
	"github.com/hutch-sandbox/hutch/script"
)

// codeMode translates box, which may be nil.
func (r *toolRun) codeMode(box *protocol.Toolbox) (*script.CodeMode, error) {
	if box == nil {
		return nil, nil
	}
	tools, err := r.server.toolsOf(box.ToolList, r.bind)
	if err != nil {
		return nil, err
	}
	mode := &script.CodeMode{Tools: tools, Ceiling: script.Effect(box.Ceiling), Budget: budgetOf(box.Budget), AllowEval: box.AllowEval}
	if box.Authorize != 0 {
		mode.Authorize = r.authorizer(box.Authorize)
	}
	// The budget bounds both kinds of event.
	if box.Trace != 0 {
		mode.Trace = func(call hutch.Call) { post(r.events, box.Trace, call) }
	}
	if box.Image != 0 {
		mode.Image = func(image script.Image) { post(r.events, box.Image, protocol.Image(image)) }
	}
	return mode, nil
}

// functions translates box, which may be nil.
func (r *toolRun) functions(box *protocol.Toolbox) (*script.Functions, error) {
	mode, err := r.codeMode(box)
	if mode == nil {
		return nil, err
	}
	return &script.Functions{
		Tools: mode.Tools, Ceiling: mode.Ceiling, Authorize: mode.Authorize, Trace: mode.Trace, Image: mode.Image, Budget: mode.Budget,
	}, nil
}

// toolsOf gives the client's tools, as translate makes them, and those that the toolsets have now.
func (s *server) toolsOf(list protocol.ToolList, translate func(protocol.Tool) (script.Tool, error)) ([]script.Tool, error) {
	tools := make([]script.Tool, 0, len(list.Tools))
	for _, given := range list.Tools {
		tool, err := translate(given)
		if err != nil {
			return nil, err
		}
		tools = append(tools, tool)
	}
	for _, handle := range list.Toolsets {
		set, err := lookUp[toolset](&s.handles, handle, "toolset")
		if err != nil {
			return nil, err
		}
		tools = append(tools, set.Tools()...)
	}
	return tools, nil
}

// describeTool translates all of a tool but its functions.
func describeTool(tool protocol.Tool) script.Tool {
	return script.Tool{
		Namespace: tool.Namespace, Name: tool.Name, Description: tool.Description,
		Input: unlessNull(tool.Input), Output: unlessNull(tool.Output), ChecksInput: tool.ChecksInput,
		Effect: script.Effect(tool.Effect), MaxCalls: tool.MaxCalls,
	}
}

func budgetOf(b protocol.Budget) script.Budget {
	return script.Budget{
		Time: time.Duration(b.Time), CPU: time.Duration(b.CPU), Memory: b.Memory, Output: b.Output,
		Calls: b.Calls, PerTool: b.PerTool, Concurrent: b.Concurrent, Arguments: b.Arguments, Result: b.Result,
		Sleep: time.Duration(b.Sleep), ConsoleLines: b.ConsoleLines, LineLength: b.LineLength, Images: b.Images,
	}
}
