package browser

import (
	"context"
	"strings"
	"unicode/utf8"

	"github.com/chromedp/chromedp/kb"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// The protocol's bits for modifier keys.
const (
	alt = 1 << iota
	control
	meta
	shift
)

// stroke is a key with the modifiers that are held.
type stroke struct {
	key       kb.Key
	modifiers int
}

// parseStroke reads a key as the DOM names it, after any modifiers: "a", "Enter", "Shift+Tab".
func parseStroke(text string) (s stroke, err error) {
	name := text
	for {
		prefix, rest, _ := strings.Cut(name, "+")
		bit := map[string]int{"alt": alt, "control": control, "ctrl": control, "meta": meta, "shift": shift}[strings.ToLower(prefix)]
		if bit == 0 || rest == "" {
			break
		}
		s.modifiers, name = s.modifiers|bit, rest
	}
	if alias, ok := map[string]string{"space": " ", "esc": "Escape", "return": "Enter"}[strings.ToLower(name)]; ok {
		name = alias
	}
	if r, size := utf8.DecodeRuneInString(name); size > 0 && size == len(name) {
		s.key = kb.Key{Key: name, Text: name, Print: true}
		if key := kb.Keys[r]; key != nil {
			s.key = *key
		}
		return s, nil
	}
	for _, key := range kb.Keys {
		if strings.EqualFold(key.Key, name) {
			s.key = *key
			return s, nil
		}
	}
	return s, fail(codeArguments, "%q is not a key; give one character, or a name such as Enter, Tab, Escape, ArrowDown or Control+a", advice.Clip(text, 40))
}

// press sends no native key code, without which Chromium's own shortcuts ignore a key.
func (s *session) press(ctx context.Context, target string, k stroke) error {
	if k.key.Shift {
		k.modifiers |= shift
	}
	for _, kind := range []string{"keyDown", "keyUp"} {
		event := params{"type": kind, "key": k.key.Key, "code": k.key.Code, "windowsVirtualKeyCode": k.key.Windows, "modifiers": k.modifiers}
		if kind == "keyDown" && k.key.Print && k.modifiers&^shift == 0 {
			event["text"] = k.key.Text
		}
		if err := s.input(ctx, target, "Input.dispatchKeyEvent", event); err != nil {
			return err
		}
	}
	return nil
}
