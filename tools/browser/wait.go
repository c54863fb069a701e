package browser

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

const (
	maxWait     = 30 * time.Second
	defaultWait = 10 * time.Second
)

type waitArgs struct {
	Text, TextGone, URL string
	Ms, TimeoutMs       whole
}

// wait gives up its turn between looks, so that another call can bring about what it waits for.
func (b *Browser) wait(ctx context.Context, args waitArgs) (status, error) {
	delay, timeout := time.Duration(args.Ms)*time.Millisecond, cmp.Or(time.Duration(args.TimeoutMs)*time.Millisecond, defaultWait)
	if max(delay, timeout) > maxWait {
		return status{}, fail(codeArguments, "ms and timeoutMs are at most %d", maxWait.Milliseconds())
	}
	var deadline time.Time
	for {
		if err := pause(ctx, delay); err != nil {
			return status{}, err
		}
		missing := ""
		st, err := use(ctx, b, func(ctx context.Context, s *session, _ *tab) (st status, err error) {
			if missing, err = s.awaited(ctx, args); err != nil || missing != "" {
				return st, err
			}
			return s.status(ctx)
		})
		if err != nil || missing == "" {
			return st, err
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(timeout)
		}
		if delay = min(100*time.Millisecond, time.Until(deadline)); delay <= 0 {
			return st, fail(codeTimeout, "after %v %s; look at browser.getScreenTree(), or raise timeoutMs", timeout, missing)
		}
	}
}

// awaited says what is still missing, or "".
func (s *session) awaited(ctx context.Context, args waitArgs) (string, error) {
	st, t, err := s.locate(ctx)
	if err != nil {
		return "", err
	}
	if !strings.Contains(st.URL, args.URL) {
		return fmt.Sprintf("the URL is %s, without %q", advice.Clip(st.URL, maxText), advice.Clip(args.URL, maxText)), nil
	}
	if args.Text == "" && args.TextGone == "" {
		s.mu.Lock()
		defer s.mu.Unlock()
		if t.loading[t.id] && args.Ms == 0 {
			return "the page is still loading", nil
		}
		return "", nil
	}
	items, err := s.read(ctx, t)
	if rejected(err) {
		return "the page is still changing", nil
	}
	var page strings.Builder
	visit(items, 0, func(it *item, _ int) bool {
		page.WriteString(it.name + " " + it.value + " ")
		return true
	})
	switch text := squeeze(page.String()); {
	case !strings.Contains(text, squeeze(args.Text)):
		return fmt.Sprintf("the page does not say %q", advice.Clip(args.Text, maxText)), err
	case args.TextGone != "" && strings.Contains(text, squeeze(args.TextGone)):
		return fmt.Sprintf("the page still says %q", advice.Clip(args.TextGone, maxText)), err
	}
	return "", err
}
