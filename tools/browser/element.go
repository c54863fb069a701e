package browser

import (
	"context"
	_ "embed"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

//go:embed element.js
var elementScript string

// outcome is what element.js returns.
type outcome struct {
	Gone, Done bool
	Problem    string
	X, Y       float64 // where to click, in the frame's viewport
}

// element finds a ref in the current tab.
func (s *session) element(ctx context.Context, t *tab, ref string) (element, error) {
	e, ok := s.refs.lookUp(ref)
	if !ok {
		return e, stale(ref)
	}
	top := e.frame
	for top.parent != nil {
		top = top.parent
	}
	if top.id != t.id {
		return e, stale(ref)
	}
	loader, err := s.loader(ctx, e.frame)
	if rejected(err) || err == nil && loader != e.frame.loader {
		err = stale(ref)
	}
	return e, err
}

// world gives a JavaScript context in a frame that shares its document and none of its variables.
func (s *session) world(ctx context.Context, f *frame) (int, error) {
	var reply struct{ ExecutionContextID int }
	err := s.conn.call(ctx, f.target, "Page.createIsolatedWorld", params{"frameId": f.id, "worldName": "hutch"}, &reply)
	return reply.ExecutionContextID, err
}

// step runs one step of element.js on the element that ref names.
func (s *session) step(ctx context.Context, t *tab, ref, step string, arg any) (element, outcome, error) {
	e, err := s.element(ctx, t, ref)
	if err != nil {
		return e, outcome{}, err
	}
	var resolved struct{ Object struct{ ObjectID string } }
	var reply struct {
		Result           struct{ Value outcome }
		ExceptionDetails *struct{}
	}
	world, err := s.world(ctx, e.frame)
	if err == nil {
		err = s.conn.call(ctx, e.frame.target, "DOM.resolveNode", params{"backendNodeId": e.node, "executionContextId": world}, &resolved)
	}
	if err == nil {
		defer s.conn.post(e.frame.target, "Runtime.releaseObject", params{"objectId": resolved.Object.ObjectID})
		err = s.conn.call(ctx, e.frame.target, "Runtime.callFunctionOn", params{
			"objectId": resolved.Object.ObjectID, "functionDeclaration": elementScript, "returnByValue": true,
			"arguments": []params{{"value": step}, {"value": arg}},
		}, &reply)
	}
	out := reply.Result.Value
	switch {
	case rejected(err), out.Gone:
		err = stale(ref)
	case reply.ExceptionDetails != nil:
		err = fail(codeElement, "%s is not an element to %s; try the one that holds it", ref, step)
	case out.Problem != "":
		err = fail(codeElement, "%s %s", ref, advice.Clip(out.Problem, 2*maxText))
	}
	return e, out, err
}

// offset gives the corner of a frame within the outermost frame of its process.
func (s *session) offset(ctx context.Context, f *frame) (x, y float64, err error) {
	if f.parent == nil || f.parent.target != f.target {
		return 0, 0, nil
	}
	var owner struct{ BackendNodeID int64 }
	var box struct{ Model struct{ Content [8]float64 } }
	if err = s.conn.call(ctx, f.target, "DOM.getFrameOwner", params{"frameId": f.id}, &owner); err == nil {
		err = s.conn.call(ctx, f.target, "DOM.getBoxModel", params{"backendNodeId": owner.BackendNodeID}, &box)
	}
	return box.Model.Content[0], box.Model.Content[1], err
}

// click presses the mouse on an element. The events go straight to its frame's process.
func (s *session) click(ctx context.Context, t *tab, ref string) error {
	e, at, err := s.step(ctx, t, ref, "click", nil)
	if err != nil || at.Done {
		return err
	}
	x, y, err := s.offset(ctx, e.frame)
	if err != nil {
		return err
	}
	for _, event := range []params{
		{"type": "mouseMoved"},
		{"type": "mousePressed", "button": "left", "buttons": 1, "clickCount": 1},
		{"type": "mouseReleased", "button": "left", "clickCount": 1},
	} {
		event["x"], event["y"] = x+at.X, y+at.Y
		if err := s.input(ctx, e.frame.target, "Input.dispatchMouseEvent", event); err != nil {
			return err
		}
	}
	return nil
}

// input sends an event. That its page closes in response is no failure.
func (s *session) input(ctx context.Context, target, method string, event params) error {
	err := s.conn.call(ctx, target, method, event, nil)
	if rejected(err) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.tabOf(target) == nil {
			return nil
		}
	}
	return err
}
