package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

// site is a web server on loopback that remembers who came.
type site struct {
	*httptest.Server
	mux *http.ServeMux

	mu       sync.Mutex
	conns    int
	pages    int
	requests []string // "METHOD /path?query body"
}

func newSite(t *testing.T) *site {
	s := &site{mux: http.NewServeMux()}
	s.mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { html(w, "<title>Plain</title><p>Nothing here") })
	s.mux.HandleFunc("/redirect", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.FormValue("to"), http.StatusFound) })
	s.mux.HandleFunc("/js", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/javascript")
		_, _ = io.WriteString(w, r.FormValue("source"))
	})
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm()
		s.mu.Lock()
		s.requests = append(s.requests, strings.TrimSpace(r.Method+" "+r.RequestURI+" "+r.PostForm.Encode()))
		s.mu.Unlock()
		s.mux.ServeHTTP(w, r)
	}))
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if state == http.StateNew {
			s.conns++
		}
	}
	s.Start()
	t.Cleanup(s.Close)
	return s
}

func html(w http.ResponseWriter, body string) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = io.WriteString(w, "<!doctype html>"+body)
}

// page serves a page, and gives its URL.
func (s *site) page(body string) string {
	s.pages++
	path := fmt.Sprint("/page", s.pages)
	s.mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { html(w, body) })
	return s.URL + path
}

func (s *site) got(prefix string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.requests, func(r string) bool { return strings.HasPrefix(r, prefix) })
}

func (s *site) connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.conns
}

// named spells a loopback URL with a name that only newBrowser's resolver knows.
func named(url string) string { return strings.Replace(url, "127.0.0.1", "friend.test", 1) }

func newBrowser(t *testing.T, origins ...string) *Browser {
	b, err := New(Config{Origins: origins, Chromium: testenv.Program(t, "chromium")})
	testenv.Check(t, err)
	b.network.Getenv = func(string) string { return "" }
	b.network.Resolve = func(_ context.Context, name string) ([]netip.Addr, error) {
		if name != "friend.test" {
			t.Errorf("%s was looked up", name)
			return nil, errors.New("no such host")
		}
		return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
	}
	t.Cleanup(func() { testenv.Check(t, b.Close()) })
	return b
}

// driver calls a browser's tools directly.
type driver struct {
	*testing.T
	b *Browser
}

func (d driver) try(name string, args params) (result screen, err error) {
	tools := d.b.Tools()
	data, _ := json.Marshal(args)
	value, err := tools[slices.IndexFunc(tools, func(t script.Tool) bool { return t.Name == name })].Call(d.Context(), data)
	if err == nil {
		data, _ = json.Marshal(value)
		err = json.Unmarshal(data, &result)
	}
	return result, err
}

func (d driver) call(name string, args params) screen {
	d.Helper()
	result, err := d.try(name, args)
	if err != nil {
		d.Fatalf("%s(%v): %v", name, args, err)
	}
	return result
}

func (d driver) refused(name string, args params, code, words string) {
	d.Helper()
	_, err := d.try(name, args)
	if codeOf(err) != code || !strings.Contains(err.Error(), words) {
		d.Errorf("%s(%.200v): got %s: %v; want %s with %q", name, args, codeOf(err), err, code, words)
	}
}

func codeOf(err error) string {
	if e, ok := errors.AsType[*script.ToolError](err); ok {
		return e.Code
	}
	return ""
}

func navigate(url string) params { return params{"kind": "navigate", "url": url} }

func (d driver) open(url string) screen {
	d.Helper()
	return d.call("act", navigate(url))
}

func (d driver) ref(name string) string {
	d.Helper()
	page := d.call("getScreenTree", nil)
	i := slices.IndexFunc(page.Nodes, func(n node) bool { return n.Name == name })
	if i < 0 {
		d.Fatalf("no %q in\n%s", name, page.Tree)
	}
	return page.Nodes[i].Ref
}

func (d driver) click(name string) params {
	d.Helper()
	return params{"kind": "click", "ref": d.ref(name)}
}

func (d driver) sees(text string) screen {
	d.Helper()
	result, err := d.try("wait", params{"text": text, "timeoutMs": 15000})
	if err != nil {
		d.Fatalf("%v\n%s", err, d.call("getScreenTree", nil).Tree)
	}
	return result
}

func newRunner(t *testing.T) *hutch.Runner {
	runner, err := hutch.New(policy.Default())
	testenv.Check(t, err)
	t.Cleanup(func() { _ = runner.Close() })
	return runner
}
