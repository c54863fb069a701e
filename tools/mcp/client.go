// Package mcp joins code mode to the Model Context Protocol, in both directions.
//
// [Load] reads the servers from an editor's settings, and [Connect] turns their tools into [script.Tool]
// values, with a namespace for each server. [Serve] offers any tools to a model as an MCP server with two
// of its own: search_tools and run_code. docs/mcp.md has the file's keys and the limits.
//
// Everything here is safe for concurrent use.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

const (
	defaultTimeout      = 30 * time.Second // half of a run's, so that the script can catch it
	defaultStartTimeout = 60 * time.Second

	maxServers = 64
	maxName    = 128      // bytes, of a server or a tool
	maxMessage = 16 << 20 // bytes of one message, in either direction
)

// Server says how to reach one MCP server. It has either a Command or a URL.
type Server struct {
	// Name is the namespace of the server's tools.
	Name string

	// Command, with Args, starts a server that speaks on its stdin and stdout, in Dir if that is not
	// empty. Of the host's environment it gets only HOME, LOGNAME, PATH, SHELL, TERM and USER, and Env is
	// laid over those.
	Command string
	Args    []string
	Env     map[string]string
	Dir     string

	// Policy, if not nil, runs Command in a sandbox, where Env is laid over the policy's environment. The
	// values of its secrets come from Env or else from the host's environment, and the server gets
	// placeholders. Its limits hold for the server's whole life, so start from [policy.Roomy].
	Policy *policy.Policy

	// URL is the endpoint of a streamable HTTP server. Headers go with every request, and to no other origin.
	URL     string
	Headers map[string]string

	// Exclude names tools that are left out.
	Exclude []string

	// Timeout is how long a call may go unanswered before the server counts as hung; zero means 30s.
	// StartTimeout is how long it may take to start and list its tools; zero means 60s.
	Timeout, StartTimeout time.Duration

	substituted []string // the values that Load took from the environment, which errors must not show
}

// validate names the fields as a tools file spells them.
func (s *Server) validate() error {
	switch {
	case !validName(s.Name):
		return fmt.Errorf("its name must be 1 to %d bytes of printable text", maxName)
	case s.Command == "" && s.URL == "":
		return errors.New(`it needs a "command" to start or a "url" to connect to`)
	case s.Command != "" && s.URL != "":
		return errors.New(`it has both a "command" and a "url"; remove one`)
	case s.URL != "" && s.Policy != nil:
		return errors.New(`a "policy" cannot confine a server that runs elsewhere; remove it, or give a "command"`)
	case s.Timeout < 0 || s.StartTimeout < 0:
		return errors.New(`a timeout must be positive, as in "90s"`)
	case s.URL != "":
		return validateEndpoint(s.URL, s.Headers)
	}
	return validateEnv(s.Env)
}

func validName(name string) bool {
	return name != "" && len(name) <= maxName && utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
}

// Client holds connections to MCP servers.
type Client struct{ servers []*upstream }

// Connect starts or dials up to 64 servers in parallel, and lists their tools. ctx bounds only that: the
// servers run until Close.
//
// The Client is never nil, and must be closed. If some servers fail, the error names each of them, and the
// Client has the others, so the caller chooses whether to go on.
func Connect(ctx context.Context, servers ...Server) (*Client, error) {
	if len(servers) > maxServers {
		return &Client{}, fmt.Errorf("there are %d servers, and the limit is %d; disable some", len(servers), maxServers)
	}
	opened, failures := make([]*upstream, len(servers)), make([]error, len(servers))
	var group sync.WaitGroup
	for i, server := range servers {
		if slices.ContainsFunc(servers[:i], func(s Server) bool { return s.Name == server.Name }) {
			failures[i] = fmt.Errorf("two servers are named %.128q; rename one", server.Name)
			continue
		}
		group.Go(func() { opened[i], failures[i] = open(ctx, server) })
	}
	group.Wait()
	return &Client{slices.DeleteFunc(opened, func(u *upstream) bool { return u == nil })}, errors.Join(failures...)
}

// Tools gives the tools that the servers listed when they were connected.
//
// A call gives the result's structured content if it has any, and else its text. Its images go to
// [script.Attach]. A failure is a [*script.ToolError] with one of these codes:
//
//	tool_error          the server answered with an error
//	server_timeout      it did not answer in time, and was stopped
//	server_unavailable  it died, or cannot be started or reached
//
// A server that has died or hung is started again by the next call. No call is ever sent twice.
func (c *Client) Tools() (tools []script.Tool) {
	for _, u := range c.servers {
		tools = append(tools, u.tools...)
	}
	return tools
}

// Warnings says what an operator should know of the connected servers: the layers that a degrading policy
// goes without, and the tools that cannot be offered.
func (c *Client) Warnings() (warnings []string) {
	for _, u := range c.servers {
		warnings = append(warnings, u.warnings...)
	}
	return warnings
}

// Close fails the calls in flight, stops every server and waits until it is gone. Its error is always nil.
func (c *Client) Close() error {
	var group sync.WaitGroup
	for _, u := range c.servers {
		group.Go(u.close)
	}
	group.Wait()
	return nil
}
