package sidecar

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

// addTextTool gives server a tool that answers with text.
func addTextTool(server *sdk.Server, name string, text func() string) {
	server.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text()}}}, nil
	})
}

// TestPlayMCPServer is what playedServer starts.
func TestPlayMCPServer(*testing.T) {
	switch os.Getenv("PLAY_MCP") {
	case "":
		return
	case "broken":
		fmt.Fprintln(os.Stderr, "bad token", os.Getenv("TOKEN"))
		syscall.Exit(3)
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	addTextTool(server, "pid", func() string { return strconv.Itoa(os.Getpid()) })
	addTextTool(server, "grow", func() string {
		addTextTool(server, "grown", func() string { return "" })
		return ""
	})
	_ = server.Run(context.Background(), &sdk.StdioTransport{})
	syscall.Exit(0)
}

func playedServer(t *testing.T, name, role string) protocol.MCPServer {
	self, err := os.Executable()
	testenv.Check(t, err)
	return protocol.MCPServer{
		Name: name, Command: self, Args: []string{"-test.run=^TestPlayMCPServer$"},
		Env: map[string]string{"PLAY_MCP": role, "TOKEN": "open-sesame-123"},
	}
}

func programWith(source string, toolset protocol.Held) protocol.ScriptParams {
	params := program(source)
	params.CodeMode.Toolsets = []protocol.Handle{toolset.Handle}
	return params
}

func TestAnMCPServerServesUntilItsHandleIsClosed(t *testing.T) {
	t.Parallel()
	c := openClient(t, protocol.OpenParams{})
	servers := mustCall(c, protocol.ConnectMCP, protocol.MCPParams{Servers: []protocol.MCPServer{playedServer(t, "own", "server")}})
	res := mustCall(c, protocol.RunScript, programWith("await own.grow(); return Number(await own.pid())", servers.Held))
	pid, err := strconv.Atoi(string(res.Value))
	if err != nil || servers.Warnings == nil {
		t.Fatalf("got %s, %v, with the warnings %#v", res.Value, res.Error, servers.Warnings)
	}
	testenv.Eventually(t, "a run has the new tool", func() bool {
		return mustCall(c, protocol.RunScript, programWith("await own.grown()", servers.Held)).OK
	})
	mustCall(c, protocol.Close, servers.Held)
	if !testenv.Dead(pid) {
		t.Error("the server outlived its handle")
	}
	_, err = call(c, protocol.RunScript, programWith("", servers.Held))
	wantFailure(t, err, protocol.Closed, "toolset")
}

func TestOnlyPartialGoesOnWithoutAServer(t *testing.T) {
	t.Parallel()
	remote := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	addTextTool(remote, "hi", func() string { return "hello" })
	site := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return remote }, nil))
	t.Cleanup(site.Close)
	c := openClient(t, protocol.OpenParams{})
	file := filepath.Join(t.TempDir(), ".mcp.json")
	testenv.Check(t, os.WriteFile(file, fmt.Appendf(nil, `{"mcpServers": {"web": {"url": %q}, /* a comment */ "odd": {"command": "${HUTCH_NO_SUCH_VARIABLE}"}}}`, site.URL), 0o600))
	broken := []protocol.MCPServer{playedServer(t, "broken", "broken")}

	_, err := call(c, protocol.ConnectMCP, protocol.MCPParams{File: file})
	wantFailure(t, err, protocol.Invalid, "HUTCH_NO_SUCH_VARIABLE")
	_, err = call(c, protocol.ConnectMCP, protocol.MCPParams{File: file + "x", Partial: true})
	wantFailure(t, err, protocol.Invalid, ".mcp.jsonx")
	_, err = call(c, protocol.ConnectMCP, protocol.MCPParams{Servers: broken})
	wantFailure(t, err, protocol.Failed, "bad token")

	servers := mustCall(c, protocol.ConnectMCP, protocol.MCPParams{File: file, Servers: broken, Partial: true})
	if said := fmt.Sprint(err, servers.Warnings); len(servers.Warnings) != 2 || strings.Contains(said, "sesame") {
		t.Errorf("want two warnings and no secret: %s", said)
	}
	wantValue(t, mustCall(c, protocol.RunScript, programWith("return web.hi()", servers.Held)), `"hello"`)
	mustCall(c, protocol.Close, servers.Held)
}

func TestAServersPolicyIsLaidOverTheRoomyOne(t *testing.T) {
	server, err := mcpServerOf(protocol.MCPServer{Policy: json.RawMessage(`{"limits": {"processes": 7}}`)})
	want := policy.Roomy().Limits
	want.Processes = 7
	if err != nil || server.Policy.Limits != want {
		t.Errorf("got %+v, %v", server.Policy, err)
	}
	if _, err := mcpServerOf(protocol.MCPServer{Policy: json.RawMessage(`{"limit": {}}`)}); err == nil {
		t.Error("a misspelt key was accepted")
	}
}

func TestABrowserServesUntilItsHandleIsClosed(t *testing.T) {
	chromium := testenv.Program(t, "chromium")
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<!doctype html><title>Shop</title>")
	}))
	defer site.Close()
	c := openClient(t, protocol.OpenParams{PolicySource: protocol.PolicySource{Base: "roomy"}})
	_, err := call(c, protocol.OpenBrowser, protocol.BrowserParams{Origins: []string{site.URL}, Chromium: filepath.Join(t.TempDir(), "none")})
	wantFailure(t, err, protocol.Invalid, "none")

	b := mustCall(c, protocol.OpenBrowser, protocol.BrowserParams{Origins: []string{site.URL}, Chromium: chromium})
	params := programWith(`await browser.act({kind: "navigate", url: context}); return (await browser.screenshot()).title`, b)
	params.Context = protocol.Value(strconv.Quote(site.URL))
	var picture protocol.Image
	params.CodeMode.Image = listener(c, func(image protocol.Image) { picture = image })
	wantValue(t, mustCall(c, protocol.RunScript, params), `"Shop"`)
	if !bytes.HasPrefix(picture.Data, []byte("\x89PNG")) {
		t.Errorf("the screenshot is %s: %.20q", picture.MIMEType, picture.Data)
	}
	isRunning := func() bool {
		for _, dir := range testenv.Descendants() {
			if args, _ := os.ReadFile(filepath.Join(dir, "cmdline")); bytes.Contains(args, []byte("--remote-debugging-pipe")) {
				return true
			}
		}
		return false
	}
	before := isRunning()
	mustCall(c, protocol.Close, b)
	if !before || isRunning() {
		t.Errorf("Chromium ran before the close: %v, and after it: %v", before, isRunning())
	}
}
