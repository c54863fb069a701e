package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/script"
)

// maxTyped is the most bytes that one action types.
const maxTyped = 32 << 10

// action holds the arguments of act.
type action struct {
	Kind, URL, Ref, Key, Direction string
	Text, Value                    *string
	Values                         []string
	Amount                         whole
	Submit, AcceptDialog           bool
}

// classify gives an action's effect. Following a link is a navigation like any other.
func (b *Browser) classify(args json.RawMessage) (script.Effect, string) {
	var a action
	if json.Unmarshal(args, &a) != nil {
		return script.Write, ""
	}
	e, _ := b.refs.lookUp(a.Ref)
	switch {
	case a.AcceptDialog && a.Kind == "navigate":
		return script.Write, "navigate"
	case a.AcceptDialog:
		return script.Write, a.Kind
	case a.Kind == "navigate", a.Kind == "click" && e.link != "":
		return script.Read, "navigate"
	case a.Kind == "scroll", a.Kind == "close":
		return script.Read, a.Kind
	}
	return script.Write, a.Kind
}

// check finds what is wrong with an action without a browser.
func (a action) check() error {
	need := func(ok bool, example string) error {
		if ok {
			return nil
		}
		return fail(codeArguments, "%s lacks an argument; write browser.act({kind: %[1]q, %s})", a.Kind, example)
	}
	switch a.Kind {
	case "navigate":
		if len(a.URL) > maxURL {
			return fail(codeArguments, "the URL is longer than %d bytes", maxURL)
		}
		return need(a.URL != "", `url: "https://example.com/"`)
	case "click":
		return need(a.Ref != "", `ref: "e1"`)
	case "type":
		if a.Text != nil && len(*a.Text) > maxTyped {
			return fail(codeArguments, "the text is longer than %d bytes", maxTyped)
		}
		return need(a.Ref != "" && a.Text != nil, `ref: "e1", text: "hello"`)
	case "select":
		return need(a.Ref != "" && (a.Value != nil || a.Values != nil), `ref: "e1", value: "Blue"`)
	case "press":
		_, err := parseStroke(a.Key)
		return cmp.Or(need(a.Key != "", `key: "Enter"`), err)
	case "scroll", "close":
		return nil
	}
	return fail(codeArguments, "kind is one of navigate, click, type, select, press, scroll and close")
}

func (b *Browser) act(ctx context.Context, args json.RawMessage) (any, error) {
	a, err := decode[action](args)
	if err == nil {
		err = a.check()
	}
	if err == nil && a.Kind == "navigate" {
		if a.URL = strings.TrimSpace(a.URL); a.URL != "about:blank" {
			err = checkOrigin(b.network.Rules, a.URL)
		}
	}
	if err != nil {
		return nil, err
	}
	return use(ctx, b, func(ctx context.Context, s *session, t *tab) (status, error) {
		// The run has judged the effect, but a ref may have changed while the call waited for its turn.
		if effect, _ := b.classify(args); effect != script.Read && script.Ceiling(ctx) == script.Read {
			return status{}, refuseWrite(a.Kind)
		}
		s.beginAction(a)
		err := s.perform(ctx, t, a)
		if err == nil {
			err = s.settle(ctx, t)
		}
		if err = cmp.Or(s.endAction(), err); err != nil {
			return status{}, err
		}
		return s.status(ctx)
	})
}

// beginAction sets the answer to dialogs. A navigation that failed earlier becomes a note.
func (s *session) beginAction(a action) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refusal != nil {
		s.note(s.refusal.Error())
	}
	s.acceptDialogs, s.refusal = a.AcceptDialog, nil
}

// endAction takes the failure of any navigation since the action began.
func (s *session) endAction() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	refusal := s.refusal
	s.acceptDialogs, s.refusal = false, nil
	return refusal
}

func (s *session) perform(ctx context.Context, t *tab, a action) error {
	switch a.Kind {
	case "navigate":
		return s.navigate(ctx, t, a.URL)
	case "click":
		if script.Ceiling(ctx) != script.Read {
			return s.click(ctx, t, a.Ref)
		}
		// A link's handlers could submit a form, so the page is not told of the click.
		e, err := s.element(ctx, t, a.Ref)
		if err != nil {
			return err
		}
		return s.navigate(ctx, t, e.link)
	case "type":
		return s.fill(ctx, t, a)
	case "select":
		if a.Value != nil {
			a.Values = append(a.Values, *a.Value)
		}
		_, _, err := s.step(ctx, t, a.Ref, "select", a.Values)
		return err
	case "press":
		key, err := parseStroke(a.Key)
		if err == nil && a.Ref != "" {
			_, _, err = s.step(ctx, t, a.Ref, "focus", nil)
		}
		if err != nil {
			return err
		}
		return s.press(ctx, t.target, key)
	case "scroll":
		return s.scroll(ctx, t, a)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closeTab(t)
	return nil
}

func (s *session) navigate(ctx context.Context, t *tab, url string) error {
	// A new tab crashes if it leaves its blank page while it is being prepared.
	if err := s.ping(ctx, t); err != nil && !rejected(err) {
		return err
	}
	var reply struct {
		ErrorText  string
		IsDownload bool
	}
	switch err := s.conn.call(ctx, t.target, "Page.navigate", params{"url": url}, &reply); {
	case rejected(err):
		return fail(codeNavigation, "%q cannot be opened (%v); check the URL", advice.Clip(url, maxText), err)
	case err != nil || reply.ErrorText == "":
		return err
	}
	if err := s.settle(ctx, t); err != nil {
		return err
	}
	// An event has the last URL of a chain of redirects, and only the reply has Chromium's reason.
	refusal := s.endAction()
	if refusal != nil && !errors.As(refusal, new(unexplained)) {
		return refusal
	}
	if reply.IsDownload {
		return refuseDownload(url)
	}
	return s.unreachable(url, reply.ErrorText)
}

// fill replaces the text of a field.
func (s *session) fill(ctx context.Context, t *tab, a action) error {
	_, out, err := s.step(ctx, t, a.Ref, "type", *a.Text)
	if err == nil && !out.Done {
		err = s.input(ctx, t.target, "Input.insertText", params{"text": *a.Text})
	}
	if err != nil || !a.Submit {
		return err
	}
	return s.perform(ctx, t, action{Kind: "press", Key: "Enter", Ref: a.Ref})
}

func (s *session) scroll(ctx context.Context, t *tab, a action) error {
	if a.Ref != "" && a.Direction == "" && a.Amount == 0 {
		_, _, err := s.step(ctx, t, a.Ref, "scroll", nil)
		return err
	}
	amount, left, top := cmp.Or(int(a.Amount), viewHeight*4/5), 0, 0
	switch a.Direction {
	case "up":
		top = -amount
	case "left":
		left = -amount
	case "right":
		left = amount
	default:
		top = amount
	}
	if a.Ref != "" {
		_, _, err := s.step(ctx, t, a.Ref, "scroll", params{"left": left, "top": top})
		return err
	}
	world, err := s.world(ctx, &frame{id: t.id, target: t.target})
	if err != nil {
		return err
	}
	return s.conn.call(ctx, t.target, "Runtime.evaluate", params{
		"contextId": world, "expression": fmt.Sprintf(`scrollBy({left: %d, top: %d, behavior: "instant"})`, left, top),
	}, nil)
}
