package mcp_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
	"github.com/hutch-sandbox/hutch/tools/mcp"
)

// A script calls the tools of an MCP server. The servers usually come from [mcp.Load].
func Example() {
	web := httptest.NewServer(warehouse())
	defer web.Close()

	ctx := context.Background()
	client, err := mcp.Connect(ctx, mcp.Server{Name: "warehouse", URL: web.URL})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = client.Close() }()
	runner, err := hutch.New(policy.Default())
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = runner.Close() }()

	total, result, err := script.Eval[int](ctx, runner, script.Script{
		Source: `const stock = await Promise.all(["bolt", "nut"].map(item => warehouse.count({item})));
			return stock[0].units + stock[1].units`,
		CodeMode: &script.CodeMode{Tools: client.Tools(), Ceiling: script.Read},
	})
	fmt.Println(total, len(result.Calls), err)
	// Output: 42 2 <nil>
}

// warehouse stands for somebody else's server.
func warehouse() http.Handler {
	type query struct {
		Item string `json:"item"`
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "warehouse"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "count", Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}},
		func(_ context.Context, _ *sdk.CallToolRequest, q query) (*sdk.CallToolResult, map[string]int, error) {
			return nil, map[string]int{"units": map[string]int{"bolt": 30, "nut": 12}[q.Item]}, nil
		})
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil)
}
