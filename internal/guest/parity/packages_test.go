//go:build unix

package parity

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

// differing says why a package gives another value than on Node. docs/javascript.md counts them.
var differing = map[string]string{"iconv-lite.js": "its browser build gives a Uint8Array, and no Buffer"}

// TestPackages does one real thing with each of the packages of .ci/packages, which must give the value that it gives on Node.
func TestPackages(t *testing.T) {
	if testing.Short() {
		t.Skip("it bundles every package")
	}
	requirePeer(t, script.Node)
	packages := testenv.Packages(t)
	server := httptest.NewServer(http.HandlerFunc(echo))
	t.Cleanup(server.Close)
	address, err := url.Parse(server.URL)
	testenv.Check(t, err)
	host := "localhost:" + address.Port()
	runner, err := hutch.New(policy.Policy{Network: policy.Network{Allow: []string{host}}})
	testenv.Check(t, err)
	t.Cleanup(func() { _ = runner.Close() })

	files, err := filepath.Glob("testdata/packages/*.js")
	testenv.Check(t, err)
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".js"), func(t *testing.T) {
			t.Parallel()
			s, err := script.Load(file)
			testenv.Check(t, err)
			s.Packages, s.Context, s.Env = packages, map[string]string{"url": "http://" + host}, []string{"TZ=UTC", "LANG=en_US.UTF-8"}
			value := func(runtime script.Runtime) json.RawMessage {
				s.Runtime = runtime
				res, err := script.Run(t.Context(), runner, s)
				if err != nil {
					t.Fatalf("on %s: %v\n%s\n%.2000s", runtime, err, res.Error.Stack, res.Stderr)
				}
				return res.Value
			}
			want, got := value(script.Node), value(script.Embedded)
			if why := differing[filepath.Base(file)]; bytes.Equal(got, want) != (why == "") || string(want) == "null" {
				t.Errorf("got %s\nand on node %s\nknown difference: %q", got, want, why)
			}
		})
	}
}

// echo stands for every API. It describes the request, in the wrapping that its client expects.
func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	seen, _ := json.Marshal(map[string]string{
		"method": r.Method, "path": r.URL.RequestURI(), "body": string(body), "authorization": r.Header.Get("Authorization"),
	})
	kind, format := "application/json", "%s"
	switch r.URL.Path {
	case "/graphql":
		format = `{"data":%s}`
	case "/chat/completions":
		kind, format = "text/event-stream", "data: %s\n\ndata: %[1]s\n\ndata: [DONE]\n\n"
	}
	w.Header().Set("Content-Type", kind)
	_, _ = fmt.Fprintf(w, format, seen)
}
