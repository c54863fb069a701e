package protocol

import "encoding/json"

// ConnectMCP starts or dials MCP servers, whose tools a script can then call.
const ConnectMCP Method[MCPParams, MCPConnected] = "mcp.connect"

// MCPParams name the servers.
type MCPParams struct {
	// File lists servers as Claude, Cursor, VS Code and other clients save them. It names programs to run on the
	// host, so it must be one that you trust.
	File string `json:"file,omitempty"`
	// Servers are added to the file's.
	Servers []MCPServer `json:"servers,omitempty"`
	// Partial goes on without the servers that cannot be had, and tells of them in warnings.
	Partial bool `json:"partial,omitempty"`
}

// MCPServer says how to reach one server. It has either a command or a url.
type MCPServer struct {
	// Name is the namespace of its tools.
	Name    string            `json:"name"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Dir     string            `json:"dir,omitempty"`
	// Policy runs the command in a sandbox. It is laid over the base roomy, since its limits hold for the server's
	// whole life.
	Policy  json.RawMessage   `json:"policy,omitempty" as:"Policy"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	// SSE says that the url speaks the older HTTP+SSE transport.
	SSE bool `json:"sse,omitempty"`
	// Include names the only tools that are offered. In a name, * stands for any text.
	Include []string `json:"include,omitzero"`
	// Exclude names tools that are left out.
	Exclude []string `json:"exclude,omitempty"`
	// Timeout is how long a call may go unanswered. The default is 30s.
	Timeout Duration `json:"timeout,omitempty"`
	// StartTimeout is how long it may take to start and list its tools. The default is 60s.
	StartTimeout Duration `json:"startTimeout,omitempty"`
}

// MCPConnected is a toolset of MCP servers.
type MCPConnected struct {
	Held
	// Warnings say what an operator should know of the servers.
	Warnings []string `json:"warnings"`
}

// OpenBrowser gives a toolset that drives one Chromium, which the first call of a tool starts.
const OpenBrowser Method[BrowserParams, Held] = "browser.open"

// BrowserParams describe a browser. Runs that share one see each other's pages and cookies.
type BrowserParams struct {
	// Origins are the only places that pages may reach: "https://example.com", or a rule such as "*.example.org:443".
	Origins []string `json:"origins"`
	// Deny lists exceptions, in the same forms.
	Deny []string `json:"deny,omitempty"`
	// Chromium is the browser's program. By default it is looked up on PATH.
	Chromium string `json:"chromium,omitempty"`
}
