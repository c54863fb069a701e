package mcp_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hutch-sandbox/hutch/tools/mcp"
)

// intercept gives each request for a method to handle, and leaves it to next if that returns false.
func intercept(next http.Handler, method string, handle func(w http.ResponseWriter, id json.RawMessage) bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var request struct {
			ID     json.RawMessage
			Method string
		}
		w.Header().Set("Content-Type", "application/json")
		if json.Unmarshal(body, &request) != nil || request.Method != method || !handle(w, request.ID) {
			r.Body = io.NopCloser(bytes.NewReader(body))
			next.ServeHTTP(w, r)
		}
	})
}

func TestHeaders(t *testing.T) {
	t.Parallel()
	next := handlerFor(newServer(), nil)
	server := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer hunter2-good":
			http.Error(w, "bad: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
		case r.Header.Get("Mcp-Session-Id") != "" && r.Header.Get("Mcp-Protocol-Version") == "":
			http.Error(w, "no version", http.StatusBadRequest)
		case r.URL.Path == "/mcp":
			http.Redirect(w, r, "/mcp/", http.StatusTemporaryRedirect)
		default:
			next.ServeHTTP(w, r)
		}
	}))
	server.Headers = map[string]string{"authorization": "Bearer hunter2-good"}
	mentions(t, call(t, connect(t, server), "mixed", ""), "one")
	server.Headers = map[string]string{"Authorization": "Bearer hunter2-bad"}
	mentions(t, connectError(t, server), "401", `"headers"`, "!hunter2")
}

func TestHeadersStayAtTheirOrigin(t *testing.T) {
	t.Parallel()
	other := listen(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	mentions(t, connectError(t, listen(t, http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))), "another origin")
}

func TestUnreachableEndpoint(t *testing.T) {
	t.Parallel()
	web := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer web.Close()
	address := strings.Replace(web.URL, "//", "//me:hunter2@", 1) + "/hunter2/mcp?key=hunter2"
	mentions(t, connectError(t, mcp.Server{Name: "test", URL: address}), web.Listener.Addr().String(), "!hunter2")
	mentions(t, connectError(t, listen(t, http.NotFoundHandler())), "404", `"url"`)
}

func TestFailedRequestIsNotRepeated(t *testing.T) {
	t.Parallel()
	var calls, sessions atomic.Int32
	counted := intercept(handlerFor(newServer(), nil), "initialize", func(http.ResponseWriter, json.RawMessage) bool {
		sessions.Add(1)
		return false
	})
	client := connect(t, listen(t, intercept(counted, "tools/call", func(w http.ResponseWriter, _ json.RawMessage) bool {
		switch calls.Add(1) {
		case 1:
			w.WriteHeader(http.StatusTooManyRequests)
		case 2:
			panic(http.ErrAbortHandler)
		case 3:
			w.WriteHeader(http.StatusNotFound)
		default:
			return false
		}
		return true
	})))
	fails(t, client, "pid", "", "server_unavailable", "429", "not repeated")
	fails(t, client, "pid", "", "server_unavailable", "may have taken effect")
	fails(t, client, "pid", "", "server_unavailable", "no longer knows the session")
	call(t, client, "pid", "")
	if calls.Load() != 4 || sessions.Load() != 3 {
		t.Errorf("the server saw %d calls in %d sessions, want 4 in 3", calls.Load(), sessions.Load())
	}
}

func TestServersConnectInParallel(t *testing.T) {
	t.Parallel()
	var arrived sync.WaitGroup
	arrived.Add(2)
	first := listen(t, intercept(handlerFor(newServer(), nil), "initialize", func(http.ResponseWriter, json.RawMessage) bool {
		arrived.Done()
		arrived.Wait()
		return false
	}))
	second := first
	second.Name = "other"
	if tools := connect(t, first, second).Tools(); tools[0].Namespace != "test" || tools[len(tools)-1].Namespace != "other" {
		t.Error("the tools are not in the servers' order")
	}
}

func TestLists(t *testing.T) {
	t.Parallel()
	lister := func(page func(id string) string) mcp.Server {
		return listen(t, intercept(handlerFor(newServer(), nil), "tools/list", func(w http.ResponseWriter, id json.RawMessage) bool {
			_, _ = fmt.Fprintf(w, `{"jsonrpc": "2.0", "id": %s, "result": %s}`, id, page(string(id)))
			return true
		}))
	}
	const tool = `{"name": "a", "inputSchema": {"type":"object","properties":{"z":{},"a":{}}}}`
	mentions(t, connectError(t, lister(func(string) string { return `{"tools": [], "nextCursor": "again"}` })), "in a circle")
	mentions(t, connectError(t, lister(func(id string) string {
		return `{"tools": [` + strings.Repeat(tool+",", 500) + tool + `], "nextCursor": "` + id + `"}`
	})), "more than 2000 tools")

	client := connect(t, lister(func(string) string {
		return `{"tools": [` + tool + "," + tool + `, {"name": "b\n", "inputSchema": {}}]}`
	}))
	if tools, warnings := client.Tools(), client.Warnings(); len(tools) != 1 || len(warnings) != 2 {
		t.Fatalf("got %d tools, and the warnings %q", len(tools), warnings)
	}
	mentions(t, string(client.Tools()[0].Input), `{"z":{},"a":{}}`)
}

func TestServerWithoutHandshake(t *testing.T) {
	t.Parallel()
	next := handlerFor(newServer(), &sdk.StreamableHTTPOptions{Stateless: true})
	client := connect(t, listen(t, intercept(next, "initialize", func(w http.ResponseWriter, id json.RawMessage) bool {
		_, _ = fmt.Fprintf(w, `{"jsonrpc": "2.0", "id": %s, "error": {"code": -32601, "message": "no such method"}}`, id)
		return true
	})))
	mentions(t, call(t, client, "mixed", ""), "one")
}
