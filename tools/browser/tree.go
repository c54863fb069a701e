package browser

import (
	"context"
	"encoding/json"
	"strings"
)

const (
	maxFrames = 32
	maxDepth  = 512
)

// axNode is a node of Chromium's accessibility tree.
type axNode struct {
	NodeID            string
	Ignored           bool
	Role, Name, Value axValue
	Properties        []struct {
		Name  string
		Value axValue
	}
	ChildIDs         []string
	BackendDOMNodeID int64
}

type axValue struct{ Value json.RawMessage }

func (v axValue) String() (text string) {
	if json.Unmarshal(v.Value, &text) != nil {
		return string(v.Value)
	}
	return text
}

func (n *axNode) property(name string) string {
	for _, p := range n.Properties {
		if p.Name == name {
			return p.Value.String()
		}
	}
	return ""
}

// item is a node that is worth showing.
type item struct {
	role, name, value string
	inline            string // text that has yet to be joined with its neighbours, with its spaces
	states            []string
	control           bool
	element           element
	children          []*item
}

// reader gathers the trees of a tab's frames into one.
type reader struct {
	s      *session
	frames int
}

func (s *session) read(ctx context.Context, t *tab) (items []*item, err error) {
	for range 3 { // the page may be replaced while it is read
		if items, err = (&reader{s: s}).frame(ctx, &frame{id: t.id, target: t.target}); !rejected(err) {
			break
		}
	}
	return items, err
}

type frameTree struct {
	Frame       struct{ ID, LoaderID string }
	ChildFrames []frameTree
}

func (t frameTree) loader(id string) string {
	if t.Frame.ID == id {
		return t.Frame.LoaderID
	}
	for _, child := range t.ChildFrames {
		if loader := child.loader(id); loader != "" {
			return loader
		}
	}
	return ""
}

// loader names the document that a frame shows now.
func (s *session) loader(ctx context.Context, f *frame) (string, error) {
	var reply struct{ FrameTree frameTree }
	err := s.conn.call(ctx, f.target, "Page.getFrameTree", nil, &reply)
	return reply.FrameTree.loader(f.id), err
}

func (r *reader) frame(ctx context.Context, f *frame) (items []*item, err error) {
	if f.loader, err = r.s.loader(ctx, f); err != nil {
		return nil, err
	}
	var reply struct{ Nodes []*axNode }
	if err := r.s.conn.call(ctx, f.target, "Accessibility.getFullAXTree", params{"frameId": f.id}, &reply); err != nil || len(reply.Nodes) == 0 {
		return nil, err
	}
	nodes := make(map[string]*axNode, len(reply.Nodes))
	for _, n := range reply.Nodes {
		nodes[n.NodeID] = n
	}
	var walk func(id string, depth int) []*item
	walk = func(id string, depth int) (children []*item) {
		n := nodes[id]
		if n == nil || depth > maxDepth {
			return nil
		}
		delete(nodes, id)
		for _, child := range n.ChildIDs {
			children = append(children, walk(child, depth+1)...)
		}
		if !n.Ignored && strings.HasPrefix(n.Role.String(), "Iframe") {
			children = r.inner(ctx, f, n.BackendDOMNodeID)
		}
		return condense(n, f, children)
	}
	return walk(reply.Nodes[0].NodeID, 0), ctx.Err()
}

// inner reads the frame that an element holds. One that cannot be read is shown empty.
func (r *reader) inner(ctx context.Context, parent *frame, node int64) []*item {
	r.frames++
	if r.frames > maxFrames {
		return nil
	}
	var reply struct{ Node struct{ FrameID string } }
	if r.s.conn.call(ctx, parent.target, "DOM.describeNode", params{"backendNodeId": node}, &reply) != nil || reply.Node.FrameID == "" {
		return nil
	}
	f := &frame{id: reply.Node.FrameID, target: parent.target, parent: parent}
	r.s.mu.Lock()
	if remote, ok := r.s.remotes[f.id]; ok {
		f.target = remote.target
	}
	r.s.mu.Unlock()
	items, _ := r.frame(ctx, f)
	return items
}

// condense gives what stands for a node: an item, its children alone, or nothing.
func condense(n *axNode, f *frame, children []*item) []*item {
	if n.Ignored {
		return joinText(children)
	}
	it := &item{
		role: n.Role.String(), name: squeeze(n.Name.String()), value: n.Value.String(),
		control: n.property("focusable") == "true" || n.property("disabled") == "true",
		element: element{frame: f, node: n.BackendDOMNodeID},
	}
	switch it.role {
	case "InlineTextBox", "ListMarker":
		return nil
	case "RootWebArea", "MenuListPopup":
		return joinText(children)
	case "StaticText", "LineBreak":
		it.role, it.inline = "text", n.Name.String()
		return []*item{it}
	case "strong", "emphasis", "code", "time", "mark", "subscript", "superscript":
		return children
	case "generic", "none", "paragraph", "LabelText", "Legend", "rowgroup",
		"LayoutTable", "LayoutTableCell", "sectionheader", "sectionfooter":
		if !it.control && it.name == "" || strings.HasPrefix(it.role, "Layout") {
			return joinText(children)
		}
	case "LayoutTableRow": // any table without headers is taken for layout
		if len(children) < 2 {
			return children
		}
		it.role = "row"
	case "Iframe", "IframePresentational":
		it.role = "iframe"
	case "DisclosureTriangle":
		it.role = "button"
	case "option", "tab", "menuitem", "treeitem":
		it.control = true
	case "link":
		url := n.property("url")
		if _, web := originOf(url); web && !strings.HasSuffix(url, "#") && len(url) <= maxURL {
			it.element.link = url
		}
	}
	it.states, it.children = states(n), joinText(children)
	if len(it.children) == 1 && it.children[0].role == "text" { // say it once
		text := it.children[0].name
		if it.name == "" && !it.control {
			it.name, it.children = text, nil
		} else if text == it.name {
			it.children = nil
		}
	}
	switch {
	case n.property("editable") == "plaintext": // its children repeat its value
		it.children = nil
	case it.role == "row" || it.role == "cell":
		if len(it.children) > 0 { // its name repeats its children
			it.name = ""
		}
	case !it.control && it.name == "" && it.value == "" && len(it.children) == 0:
		return nil
	}
	return []*item{it}
}

// joinText makes one item of each run of inline text, as in a sentence with a bold word.
func joinText(children []*item) (joined []*item) {
	for len(children) > 0 {
		first := children[0]
		var text strings.Builder
		for len(children) > 0 && children[0].inline != "" {
			text.WriteString(children[0].inline)
			children = children[1:]
		}
		if text.Len() == 0 {
			children = children[1:]
		} else {
			first.name, first.inline = squeeze(text.String()), ""
		}
		if first.role != "text" || first.name != "" {
			joined = append(joined, first)
		}
	}
	return joined
}

func states(n *axNode) (list []string) {
	for _, p := range n.Properties {
		value := p.Value.String()
		switch p.Name {
		case "checked", "pressed", "selected", "expanded", "disabled", "required", "readonly", "invalid":
			switch value {
			case "true":
				list = append(list, p.Name)
			case "mixed":
				list = append(list, value)
			}
		case "level":
			if n.Role.String() == "heading" {
				list = append(list, "level="+value)
			}
		}
	}
	return list
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }
