package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hutch-sandbox/hutch/internal/sys/sig"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/script"
	"github.com/hutch-sandbox/hutch/tools/mcp"
)

// TestMain lets the test binary play a server, or a host of one.
func TestMain(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != "play" {
		os.Exit(m.Run())
	}
	switch os.Args[2] {
	case "broken":
		fmt.Fprintln(os.Stderr, strings.Repeat("noise\n", 20000)+"bad token", os.Getenv("TOKEN"), os.Args[3:])
		syscall.Exit(3)
	case "mute":
		time.Sleep(time.Minute)
	case "host":
		client, err := mcp.Connect(context.Background(), self("server"))
		if err != nil {
			panic(err)
		}
		pids, _ := find(client, "spawn").Call(context.Background(), nil)
		fmt.Println(pids)
		time.Sleep(time.Minute)
	case "server":
		fmt.Println("Listening on stdio\n" + `{"level": "info"}`)
		_ = newServer().Run(context.Background(), &sdk.StdioTransport{})
	}
	syscall.Exit(0) // os.Exit takes a second under -race
}

func self(role ...string) mcp.Server {
	path, _ := os.Executable()
	return mcp.Server{Name: "test", Command: path, Args: append([]string{"play"}, role...)}
}

func text(format string, args ...any) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: fmt.Sprintf(format, args...)}}}
}

// newServer lists its tools three to a page. Each takes {"path": ...}, or nothing.
func newServer() *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, &sdk.ServerOptions{PageSize: 3})
	add := func(name string, hints *sdk.ToolAnnotations, do func(path string) *sdk.CallToolResult) {
		tool := &sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: hints}
		server.AddTool(tool, func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			var args struct{ Path string }
			_ = json.Unmarshal(req.Params.Arguments, &args)
			if result := do(args.Path); result != nil {
				return result, nil
			}
			return nil, errors.New("refused outright")
		})
	}
	mark := func(path string) {
		before, _ := os.ReadFile(path)
		_ = os.WriteFile(path, append(before, 'x'), 0o644)
	}
	add("pid", &sdk.ToolAnnotations{ReadOnlyHint: true}, func(string) *sdk.CallToolResult { return text("%d", os.Getpid()) })
	add("env", &sdk.ToolAnnotations{DestructiveHint: new(false)}, func(string) *sdk.CallToolResult {
		dir, _ := os.Getwd()
		return text("%s\nin %s", strings.Join(os.Environ(), "\n"), dir)
	})
	add("read", &sdk.ToolAnnotations{Title: "Read"}, func(path string) *sdk.CallToolResult {
		data, err := os.ReadFile(path)
		result := text("%s", data)
		if err != nil {
			result.SetError(err)
			result.Content = text("%v", err).Content
		}
		return result
	})
	add("structured", nil, func(string) *sdk.CallToolResult {
		result := text("ignored")
		result.StructuredContent = json.RawMessage(`{"z":9007199254740993,"a":[]}`)
		return result
	})
	add("mixed", nil, func(string) *sdk.CallToolResult {
		return &sdk.CallToolResult{Content: []sdk.Content{
			&sdk.TextContent{Text: "one"},
			&sdk.ImageContent{MIMEType: "image/png", Data: []byte("picture")},
			&sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: "test:two", Text: "two"}},
			&sdk.AudioContent{MIMEType: "audio/wav", Data: []byte("abc")},
		}}
	})
	add("refuse", nil, func(string) *sdk.CallToolResult { return nil })
	add("huge", nil, func(string) *sdk.CallToolResult { return text("%s", strings.Repeat("x", 16<<20)) })
	add("die", nil, func(path string) *sdk.CallToolResult {
		mark(path)
		fmt.Fprintln(os.Stderr, "out of cheese")
		syscall.Exit(7)
		return nil
	})
	add("freeze", nil, func(path string) *sdk.CallToolResult {
		fmt.Fprintln(os.Stderr, "waiting for a lock")
		mark(path)
		_ = testenv.Signal(os.Getpid(), sig.STOP)
		time.Sleep(time.Minute)
		return nil
	})
	add("spawn", nil, func(string) *sdk.CallToolResult {
		worker := exec.Command("/bin/sh", "-c", `trap '' TERM HUP; exec sleep 60`)
		worker.Stdout = os.Stdout
		if worker.Start() != nil {
			return nil
		}
		return text("%d %d", os.Getpid(), worker.Process.Pid)
	})
	return server
}

func handlerFor(server *sdk.Server, options *sdk.StreamableHTTPOptions) http.Handler {
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, options)
}

func listen(t *testing.T, handler http.Handler) mcp.Server {
	web := httptest.NewServer(handler)
	t.Cleanup(web.Close)
	return mcp.Server{Name: "test", URL: web.URL + "/mcp"}
}

func connect(t *testing.T, servers ...mcp.Server) *mcp.Client {
	t.Helper()
	client, err := mcp.Connect(t.Context(), servers...)
	t.Cleanup(func() { _ = client.Close() })
	testenv.Check(t, err)
	return client
}

func connectError(t *testing.T, server mcp.Server) error {
	client, err := mcp.Connect(t.Context(), server)
	_ = client.Close()
	return err
}

func find(client *mcp.Client, name string) script.Tool {
	for _, tool := range client.Tools() {
		if tool.Name == name {
			return tool
		}
	}
	panic("no tool " + name)
}

func try(ctx context.Context, client *mcp.Client, name, path string) (any, error) {
	args, _ := json.Marshal(map[string]string{"path": path})
	return find(client, name).Call(ctx, args)
}

func call(t *testing.T, client *mcp.Client, name, path string) string {
	t.Helper()
	value, err := try(t.Context(), client, name, path)
	testenv.Check(t, err)
	return fmt.Sprintf("%s", value)
}

// fails makes a call that must fail with a code, and a message that has each of parts.
func fails(t *testing.T, client *mcp.Client, name, path, code string, parts ...string) {
	t.Helper()
	_, err := try(t.Context(), client, name, path)
	if failure, ok := errors.AsType[*script.ToolError](err); !ok || failure.Code != code {
		t.Fatalf("%s gave %#v, want the code %s", name, err, code)
	}
	mentions(t, err, parts...)
}

// mentions checks that a text or an error has each of parts, and none of those that start with "!".
func mentions(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if part, absent := strings.CutPrefix(part, "!"); got == nil || strings.Contains(fmt.Sprint(got), part) == absent {
			t.Errorf("%q: want present=%t in:\n%v", part, !absent, got)
		}
	}
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	testenv.Check(t, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
	return path
}

func gone(t *testing.T, pids string) {
	t.Helper()
	for pid := range strings.FieldsSeq(pids) {
		testenv.Eventually(t, "the end of process "+pid, func() bool { return testenv.Dead(number(t, pid)) })
	}
}

func number(t *testing.T, text string) int {
	t.Helper()
	n, err := strconv.Atoi(text)
	testenv.Check(t, err)
	return n
}
