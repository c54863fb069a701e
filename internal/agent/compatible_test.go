//go:build linux

package agent_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

func TestWatchedDirectoriesAreObservedAndNotServed(t *testing.T) {
	t.Parallel()
	data, late := t.TempDir(), t.TempDir()+"/late"
	testenv.Check(t, os.WriteFile(data+"/in", nil, 0o644))
	p := start(t, fmt.Sprintf("PROVENANCE_WATCH_DIRS=%s, %s/,", late, data))
	if got := p.run("cat", data+"/in").Provenance; fmt.Sprint(p.names(got.Reads)) != "["+data+"/in]" || got.Incomplete != nil {
		t.Errorf("got %+v", got)
	}
	testenv.Check(t, os.Mkdir(late, 0o755))
	if got := p.run("touch", late+"/out").Provenance; fmt.Sprint(p.names(got.Writes)) != "["+late+"/out]" {
		t.Errorf("got %+v", got)
	}
	if err := p.Download(t.Context(), data+"/in", io.Discard); err == nil || !strings.Contains(err.Error(), "403") {
		t.Errorf("a download gives %v", err)
	}
}

func TestIDsInCallbacks(t *testing.T) {
	t.Parallel()
	const secret = "s"
	targets, delivered := make(chan string, 1), make(chan string, 1)
	door := client.Door{
		Secret: func(context.Context, string) (string, error) { return secret, nil },
		Deliver: func(_ context.Context, id string, _ *wire.Result) error {
			delivered <- id
			return nil
		},
	}
	router := http.NewServeMux() // which redirects a path that is not clean
	router.Handle("/base/sandbox/", door)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		router.ServeHTTP(w, r)
		targets <- r.RequestURI
	}))
	defer receiver.Close()
	p := start(t, "--callback="+receiver.URL+"/base", "SANDBOX_CALLBACK_SECRET="+secret)
	p.secret = secret
	p.Client = p.clientOf(p.address)
	for id, want := range map[string]string{
		"w:r-0:s.1:fn_3": "w:r-0:s.1:fn_3", "a:b/c d": "a:b/c%20d", "a,b;c=(d)[0]@!*'": "a,b;c=(d)[0]@!*'",
		"?#%2F\\\n\x00é": "%3F%23%252F%5C%0A%00%C3%A9", "a/sandbox/b": "a/sandbox/b",
		"..": "%2E%2E", "../../x": "%2E%2E%2F%2E%2E%2Fx", "..;/x": "%2E%2E;%2Fx", "//x/": "%2F%2Fx%2F", "x/event": "x%2Fevent",
	} {
		p.submit(wire.Request{ExecID: id, Command: []string{"true"}})
		if got := <-targets; got != "/base/sandbox/"+want+"/complete" {
			t.Errorf("%q went to %s", id, got)
		}
		if len(delivered) == 0 || <-delivered != id {
			t.Errorf("%q was not delivered", id)
		}
	}
}
