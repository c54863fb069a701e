package browser

import (
	"context"
	"fmt"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

const (
	maxOutline = 24 << 10 // bytes of one result's tree
	maxProse   = 4000     // bytes of one name or value in it
	maxText    = 300      // bytes of a title, or of what a message quotes
	maxURL     = 8 << 10
	maxIndent  = 16
)

type screenArgs struct {
	Ref    string
	Offset whole
}

// screen is the result of getScreenTree.
type screen struct {
	status
	Tree       string `json:"tree"`
	Nodes      []node `json:"nodes"`
	NextOffset int    `json:"nextOffset,omitempty"`
}

// node is a control or a heading, for a program to search.
type node struct {
	Ref    string   `json:"ref"`
	Role   string   `json:"role"`
	Name   string   `json:"name"`
	Value  string   `json:"value,omitempty"`
	URL    string   `json:"url,omitempty"`
	States []string `json:"states,omitempty"`
}

func (s *session) screen(ctx context.Context, t *tab, args screenArgs) (screen, error) {
	items, err := s.read(ctx, t)
	if err != nil {
		return screen{}, err
	}
	if args.Ref != "" {
		root, ok := s.refs.lookUp(args.Ref)
		var found []*item
		visit(items, 0, func(it *item, _ int) bool {
			if ok && it.element.node == root.node && it.element.frame.loader == root.frame.loader {
				found = []*item{it}
			}
			return found == nil
		})
		items = found
		if found == nil {
			return screen{}, stale(args.Ref)
		}
	}
	result := outline(items, int(args.Offset), s.refs)
	result.status, err = s.status(ctx)
	return result, err
}

// visit goes through items in document order, for as long as f returns true.
func visit(items []*item, depth int, f func(it *item, depth int) bool) bool {
	for _, it := range items {
		if !f(it, depth) || !visit(it.children, depth+1, f) {
			return false
		}
	}
	return true
}

// outline writes one line for each item from offset on, until the result is full.
func outline(items []*item, offset int, refs *refs) screen {
	result, index, size := screen{Nodes: []node{}}, -1, 0
	var tree strings.Builder
	visit(items, 0, func(it *item, depth int) bool {
		index++
		if index < offset {
			return true
		}
		n := node{Role: it.role, Name: advice.Clip(it.name, maxProse), Value: advice.Clip(it.value, maxProse), URL: it.element.link, States: it.states}
		if it.element.node != 0 {
			n.Ref = refs.name(it.element)
		}
		line := strings.Repeat("  ", min(depth, maxIndent)) + n.line()
		size += len(line) + len(n.URL)
		if size > maxOutline && index > offset {
			result.NextOffset = index
			fmt.Fprintf(&tree, "(more follows: getScreenTree({offset: %d}))\n", index)
			return false
		}
		tree.WriteString(line + "\n")
		if n.Ref != "" && (it.control || it.role == "heading") {
			result.Nodes = append(result.Nodes, n)
		}
		return true
	})
	result.Tree = strings.TrimSuffix(tree.String(), "\n")
	return result
}

// line quotes whatever the page wrote, so that no page can forge a line. URLs are left to the nodes.
func (n node) line() string {
	line := n.Role
	if n.Name != "" {
		line += fmt.Sprintf(" %q", n.Name)
	}
	if n.Value != "" {
		line += fmt.Sprintf(" value=%q", n.Value)
	}
	for _, state := range n.States {
		line += " " + state
	}
	if n.Ref != "" {
		line += " [" + n.Ref + "]"
	}
	return line
}
