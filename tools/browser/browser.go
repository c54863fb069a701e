// Package browser lets a script drive a real Chromium, through tools in the namespace "browser":
// currentTarget, getScreenTree, screenshot, act and wait.
//
// Chromium runs on the host, in its own sandbox rather than hutch's, with a fresh profile. The script gets
// plain values, and never a handle on a page or on the debugging protocol. All of the browser's traffic
// passes a proxy that holds it to a list of origins. docs/browser.md describes the tools and their limits.
package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/egress/netrule"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/script"
)

// Config describes a [Browser].
type Config struct {
	// Origins are the only places that pages may reach: origins such as "https://example.com", which stand
	// for their host and port, or the rules of a network policy, such as "*.example.org:443". A name leads
	// to a private or loopback address only if that address is listed too. There are at most 4096.
	Origins []string

	// Deny lists exceptions to Origins, in the same forms.
	Deny []string

	// Chromium is the browser's program. By default Chromium or Chrome is looked up on PATH.
	Chromium string
}

// A Browser is one Chromium, with one set of cookies and tabs. It is safe for concurrent use, and serves
// one call at a time. Runs that share it see each other's pages, so give each user a Browser of their own.
type Browser struct {
	program string
	network egress.Config
	timeout time.Duration // of one call
	refs    refs

	closed context.Context
	close  context.CancelFunc
	turn   chan struct{} // held by the call that is being served; it guards live
	live   *session
}

// The codes of the exceptions that the tools throw.
const (
	codeOrigin      = "origin_refused"
	codeDownload    = "download_refused"
	codeReadOnly    = "effect_denied"
	codeArguments   = "invalid_arguments"
	codeStale       = "stale_ref"
	codeElement     = "not_actionable"
	codeNavigation  = "navigation_failed"
	codeTimeout     = "timeout"
	codeUnavailable = "browser_unavailable"
)

func fail(code, format string, args ...any) error {
	return &script.ToolError{Code: code, Message: fmt.Sprintf(format, args...)}
}

// New checks cfg and finds Chromium, which the first call of a tool starts.
func New(cfg Config) (*Browser, error) {
	allow, err := netrule.ParseList(cfg.Origins)
	if err != nil {
		return nil, fmt.Errorf("the browser's origins: %w", err)
	}
	deny, err := netrule.ParseList(cfg.Deny)
	if err != nil {
		return nil, fmt.Errorf("the browser's denied origins: %w", err)
	}
	b := &Browser{
		network: egress.Config{Rules: egress.Rules{Allow: allow, Deny: deny}, Resolve: resolve},
		timeout: 30 * time.Second, turn: make(chan struct{}, 1),
	}
	if b.program, err = find(cfg.Chromium); err != nil {
		return nil, err
	}
	b.closed, b.close = context.WithCancel(context.Background())
	return b, nil
}

// Close fails the calls in flight, ends Chromium and removes its profile. It may be called again.
func (b *Browser) Close() error {
	b.close()
	b.turn <- struct{}{}
	defer func() { <-b.turn }()
	return b.stop()
}

func (b *Browser) stop() error {
	s := b.live
	if s == nil {
		return nil
	}
	b.live = nil
	return s.stop()
}

func find(program string) (string, error) {
	if program != "" {
		path, err := exec.LookPath(program)
		if err != nil {
			return "", fmt.Errorf("cannot run %s as the browser: %w", program, errors.Unwrap(err))
		}
		return filepath.Abs(path)
	}
	for _, name := range []string{
		"chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome",
		"/Applications/Chromium.app/Contents/MacOS/Chromium", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
	} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("no chromium or google-chrome is on PATH; install one (apt install chromium), or name it with %v", advice.Chromium.To("PATH"))
}

// resolve looks a name up as browsers do, which keep the names under localhost from the name server.
func resolve(ctx context.Context, name string) ([]netip.Addr, error) {
	if strings.HasSuffix("."+strings.TrimSuffix(name, "."), ".localhost") {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
}

// use waits for its turn, starts Chromium if need be, and gives the current tab to work.
func use[T any](ctx context.Context, b *Browser, work func(context.Context, *session, *tab) (T, error)) (result T, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(b.closed, cancel)()
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
	}
	if b.closed.Err() != nil {
		return result, fail(codeUnavailable, "the host has closed the browser")
	}
	if ctx.Err() != nil {
		return result, ctx.Err()
	}
	if b.live == nil {
		if b.live, err = start(ctx, b); err != nil {
			return result, cmp.Or(ctx.Err(), fail(codeUnavailable, "%v", err))
		}
	}
	s := b.live
	s.proxy.setReadOnly(script.Ceiling(ctx) == script.Read)
	limited, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	t, err := s.current(limited)
	if err == nil {
		result, err = work(limited, s, t)
	}
	switch {
	case err == nil:
	case s.conn.failure() != nil:
		err = fail(codeUnavailable, "Chromium ended (%v); navigate again, which starts a fresh one", s.conn.failure())
		_ = b.stop()
	case ctx.Err() != nil:
		err = ctx.Err()
	case limited.Err() != nil && t != nil && s.revive(ctx, t):
		err = fail(codeTimeout, "the page did not answer within %v, and its loading was stopped; try again, or navigate elsewhere", b.timeout)
	case limited.Err() != nil:
		err = fail(codeTimeout, "the page hung for %v, and the browser was closed; navigate again, which starts a fresh one", b.timeout)
		_ = b.stop()
	case errors.Is(err, errDetached):
		err = fail(codeStale, "the page closed or crashed during the call; see browser.currentTarget()")
	}
	return result, err
}
