package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hutch-sandbox/hutch/script"
)

const (
	maxTools     = 2000     // of one server
	maxPages     = 2000     // of its list
	maxList      = 32 << 20 // bytes of all pages
	maxErrorText = 8000     // characters of an error that a server sends
)

// listedTool is a tool with its schemas as the server wrote them.
type listedTool struct {
	Name, Description         string
	Title                     string
	InputSchema, OutputSchema json.RawMessage
	Annotations               *sdk.ToolAnnotations
}

// listTools follows the pages of the server's list. ctx has an exchange.
func (u *upstream) listTools(ctx context.Context, session *sdk.ClientSession) error {
	if offered := session.InitializeResult().Capabilities; offered == nil || offered.Tools == nil {
		u.warnings = append(u.warnings, u.describe("it offers no tools"))
		return nil
	}
	var params sdk.ListToolsParams
	cursors, names, count, size := map[string]bool{}, map[string]bool{}, 0, 0
	for {
		if _, err := session.ListTools(ctx, &params); err != nil {
			return err
		}
		raw, _, _ := exchangeOf(ctx).outcome()
		var page struct {
			Tools      []listedTool
			NextCursor string
		}
		if err := json.Unmarshal(raw, &page); err != nil {
			return fmt.Errorf("its list of tools does not follow the protocol: %w", err)
		}
		if count, size = count+len(page.Tools), size+len(raw); count > maxTools || size > maxList {
			return fmt.Errorf("it lists more than %d tools, or more than 32MiB; set it up to offer fewer", maxTools)
		}
		for _, listed := range page.Tools {
			switch {
			case slices.Contains(u.Exclude, listed.Name):
			case !validName(listed.Name) || names[listed.Name]:
				u.warnings = append(u.warnings, u.describe("left out the tool %.128q, whose name is repeated, or is not 1 to %d bytes of printable text", listed.Name, maxName))
			default:
				names[listed.Name] = true
				u.tools = append(u.tools, u.tool(listed))
			}
		}
		if page.NextCursor == "" {
			return nil
		}
		if cursors[page.NextCursor] || len(cursors)+1 == maxPages {
			return fmt.Errorf("its list of tools goes in a circle, or has more than %d pages; update or disable the server", maxPages)
		}
		cursors[page.NextCursor], params = true, sdk.ListToolsParams{Cursor: page.NextCursor}
	}
}

func (u *upstream) tool(listed listedTool) script.Tool {
	return script.Tool{
		Namespace: u.Name, Name: listed.Name, Description: cmp.Or(listed.Description, listed.Title),
		Input: orNil(listed.InputSchema), Output: orNil(listed.OutputSchema), Effect: effect(listed.Annotations),
		Call: func(ctx context.Context, args json.RawMessage) (any, error) { return u.call(ctx, listed.Name, args) },
	}
}

func orNil(value json.RawMessage) json.RawMessage {
	if string(value) == "null" {
		return nil
	}
	return value
}

// effect follows the protocol's defaults, under which a tool that says nothing may destroy.
func effect(hints *sdk.ToolAnnotations) script.Effect {
	switch {
	case hints == nil:
	case hints.ReadOnlyHint:
		return script.Read
	case hints.DestructiveHint != nil && !*hints.DestructiveHint:
		return script.Write
	}
	return script.Destructive
}

// value gives what a script gets for a result. raw is the result as the server wrote it.
func (u *upstream) value(ctx context.Context, result *sdk.CallToolResult, raw json.RawMessage) (any, error) {
	if result.NeedsInput() {
		return nil, u.failure(codeTool, "it asks for a person's input or to be called again later, and hutch does neither")
	}
	var exact struct{ StructuredContent json.RawMessage }
	_ = json.Unmarshal(raw, &exact) // the SDK has decoded it once
	structured := orNil(exact.StructuredContent)
	text, images := unpack(result.Content)
	if result.IsError {
		text = cmp.Or(text, string(structured), "the tool failed, and gave no reason")
		return nil, &script.ToolError{Code: codeTool, Message: fmt.Sprintf("%.*s", maxErrorText, u.secrets.redact(text))}
	}
	for _, image := range images {
		if err := script.Attach(ctx, image); err != nil {
			return nil, fmt.Errorf("the call took effect, but its image was refused: %w", err)
		}
	}
	if structured != nil {
		return structured, nil
	}
	return text, nil
}

// unpack joins the parts that are text. What is neither text nor an image leaves a line that says so.
func unpack(parts []sdk.Content) (text string, images []script.Image) {
	var lines []string
	for _, part := range parts {
		switch part := part.(type) {
		case *sdk.TextContent:
			lines = append(lines, part.Text)
		case *sdk.ImageContent:
			images = append(images, script.Image{MIMEType: part.MIMEType, Data: part.Data})
		case *sdk.AudioContent:
			lines = append(lines, fmt.Sprintf("[left out: %s, %d bytes]", part.MIMEType, len(part.Data)))
		case *sdk.ResourceLink:
			lines = append(lines, part.URI)
		case *sdk.EmbeddedResource:
			switch r := part.Resource; {
			case r == nil:
			case r.Blob == nil:
				lines = append(lines, r.Text)
			case strings.HasPrefix(r.MIMEType, "image/"):
				images = append(images, script.Image{MIMEType: r.MIMEType, Data: r.Blob})
			default:
				lines = append(lines, fmt.Sprintf("[left out: %s, %d bytes]", r.URI, len(r.Blob)))
			}
		}
	}
	return strings.Join(lines, "\n"), images
}
