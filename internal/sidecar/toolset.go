package sidecar

import (
	"context"
	"errors"
	"time"

	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
	"github.com/hutch-sandbox/hutch/script"
	"github.com/hutch-sandbox/hutch/tools/browser"
	"github.com/hutch-sandbox/hutch/tools/mcp"
)

// A toolset has tools that run in the sidecar. They may differ from one run to the next.
type toolset interface{ Tools() []script.Tool }

func (s *server) connectMCP(ctx context.Context, params protocol.MCPParams) (connected protocol.MCPConnected, _ error) {
	var servers []mcp.Server
	var leftOut error
	if params.File != "" {
		servers, leftOut = mcp.Load(params.File)
		if leftOut != nil && (!params.Partial || !errors.As(leftOut, new(*mcp.EntryError))) {
			return connected, invalid("%w", leftOut)
		}
	} else if params.Servers == nil {
		return connected, invalid("name the MCP servers, or a file that lists them")
	}
	for _, given := range params.Servers {
		server, err := mcpServerOf(given)
		if err != nil {
			return connected, invalid("the server %.128q: %w", given.Name, err)
		}
		servers = append(servers, server)
	}
	client, err := mcp.Connect(ctx, servers...)
	if ctx.Err() != nil || err != nil && !params.Partial {
		_ = client.Close()
		if ctx.Err() != nil {
			return connected, fail(protocol.Canceled, ctx.Err())
		}
		return connected, err
	}
	connected.Warnings = append(messagesOf(errors.Join(leftOut, err)), client.Warnings()...)
	connected.Handle = s.handles.add(client, func() { _ = client.Close() })
	return connected, nil
}

// messagesOf gives the message of each error that err joins, and never nil.
func messagesOf(err error) []string {
	messages := []string{}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			messages = append(messages, messagesOf(part)...)
		}
	} else if err != nil {
		messages = append(messages, err.Error())
	}
	return messages
}

func mcpServerOf(s protocol.MCPServer) (mcp.Server, error) {
	server := mcp.Server{
		Name: s.Name, Command: s.Command, Args: s.Args, Env: s.Env, Dir: s.Dir,
		URL: s.URL, Headers: s.Headers, SSE: s.SSE, Include: s.Include, Exclude: s.Exclude,
		Timeout: time.Duration(s.Timeout), StartTimeout: time.Duration(s.StartTimeout),
	}
	if unlessNull(s.Policy) == nil {
		return server, nil
	}
	confinement, err := layPolicy(protocol.PolicySource{Base: "roomy", Policy: s.Policy}) // as in a file
	server.Policy = &confinement
	return server, err
}

func (s *server) openBrowser(_ context.Context, params protocol.BrowserParams) (protocol.Held, error) {
	b, err := browser.New(browser.Config(params))
	if err != nil {
		return protocol.Held{}, invalid("%w", err)
	}
	return protocol.Held{Handle: s.handles.add(b, func() { _ = b.Close() })}, nil
}
