//go:build linux

package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

func TestAnExistingClientsView(t *testing.T) {
	t.Parallel()
	p := start(t)
	const id = "workflow:run/1:step:fn-3"
	submit, path := `{"execId":"`+id+`","command":["echo x >>runs; until [ -e go ]; do sleep 0.01; done; echo hi; exit 3"]}`, "/exec/"+url.PathEscape(id)
	check := func(method, target, signAs, body string, status int, answer string, verdict error) {
		t.Helper()
		if gotStatus, got, gotVerdict := p.raw(method, target, signAs, body); gotStatus != status || !strings.Contains(got, answer) || gotVerdict != verdict {
			t.Errorf("%s %.60s: got %d %.200s (%v), want %d %s (%v)", method, target, gotStatus, got, gotVerdict, status, answer, verdict)
		}
	}
	check("GET", "/health", "", "", 200, `{"status":"ok"}`, wire.ErrMissing)
	check("POST", "/exec", "", submit, 401, `{"error":"missing"}`, wire.ErrMissing)
	check("POST", "/exec", "other", submit, 401, `{"error":"bad-signature"}`, wire.ErrMissing)
	check("POST", "/exec", id, `{`, 400, `invalid JSON`, wire.ErrMissing)
	check("POST", "/exec", " ", `{"execId":" ","command":["true"]}`, 400, `execId is required`, wire.ErrMissing)
	check("POST", "/exec", id, `{"execId":"`+id+`","command":[]}`, 400, `command is required`, wire.ErrMissing)
	check("POST", "/exec", id, strings.Repeat(" ", wire.MaxBody+1), 413, `16 MiB`, wire.ErrMissing)
	check("GET", path+"?since=0", id, "", 404, `"error"`, nil)
	check("POST", "/exec", id, submit, 202, `{"execId":"`+id+`","status":"running"}`, nil)
	check("POST", "/exec", id, submit, 202, `"running"`, nil)
	check("POST", "/exec", id, `{"execId":"`+id+`","command":["true"]}`, 409, `another command`, nil)
	check("GET", path, id, "", 200, `{"execId":"`+id+`","status":"running"}`, wire.ErrMissing)
	check("GET", path+"?since=99", id, "", 200, `{"status":"running","events":[],"cursor":`, nil)
	check("GET", path+"?since=-1", id, "", 400, `since`, nil)
	check("GET", path+"?since=0", "", "", 401, `missing`, wire.ErrMissing)
	_ = os.WriteFile(p.dir+"/go", nil, 0o644)
	p.await(id)
	check("GET", path, id, "", 200, `"exitCode":3,"stdout":"hi\n","stderr":""`, nil)
	check("GET", path+"?since=0", id, "", 200, `{"status":"failed","events":[{"seq":1,"payload":{"execId":"`+id+`","kind":"file-tree"`, nil)
	check("POST", "/exec", id, submit, 202, `"failed"`, nil)
	if runs, _ := os.ReadFile(p.dir + "/runs"); string(runs) != "x\n" {
		t.Errorf("the command ran as %q", runs)
	}

	// No choice of id makes a signature for a new route.
	target := "/cancel?exec=" + url.QueryEscape(id)
	check("POST", target, "POST "+target, "", 401, "bad-signature", wire.ErrMissing)
}

func TestNewRoutesSignMethodPathAndQuery(t *testing.T) {
	t.Parallel()
	p := start(t)
	p.await(p.submit(wire.Request{ExecID: "a", Command: []string{"echo secret"}}))
	signed, _ := http.NewRequest("GET", "http://"+p.address+"/output?exec=a&stream=stderr", nil)
	p.key.Routed().Sign(signed.Header, wire.RequestSubject(signed), nil, time.Now())
	for route, want := range map[string]int{
		"GET /output?exec=a&stream=stderr": 200, "GET /output?exec=a&stream=stdout": 401, "POST /release?exec=a&stream=stderr": 401,
	} {
		method, target, _ := strings.Cut(route, " ")
		request, _ := http.NewRequest(method, "http://"+p.address+target, nil)
		request.Header = signed.Header
		response, err := http.DefaultClient.Do(request)
		testenv.Check(t, err)
		_ = response.Body.Close()
		if response.StatusCode != want {
			t.Errorf("%s: got %d, want %d", route, response.StatusCode, want)
		}
	}
}

func TestOddAndLongIDs(t *testing.T) {
	t.Parallel()
	p := start(t)
	for _, id := range []string{"..", "a//b/../c", "ü ?#%2F&=+", strings.Repeat("é", wire.MaxID/2)} {
		result := p.await(p.submit(wire.Request{ExecID: id, Command: []string{"echo", "ok"}}))
		if data, err := p.Output(t.Context(), id, wire.Stdout, 0, 0); result.ExecID != id || string(data) != "ok\n" {
			t.Errorf("%.20s: got %q, %v", id, data, err)
		}
	}
}

func TestRefusesToStart(t *testing.T) {
	t.Parallel()
	for want, env := range map[string][]string{
		"needs a secret":   {"A=b"},
		"is not base64":    {"SANDBOX_CALLBACK_SECRET=base64:%"},
		"needs a base URL": {"SANDBOX_CALLBACK_SECRET=s", "SANDBOX_TRANSPORT=callback"},
		"poll or callback": {"SANDBOX_CALLBACK_SECRET=s", "SANDBOX_TRANSPORT=pigeon"},
	} {
		cmd := exec.CommandContext(t.Context(), testenv.Binary(t, "hutch"), "agent", "--listen=127.0.0.1:0")
		cmd.Env = env
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%v: got %q, %v", env, out, err)
		}
	}
}

func TestListensOnLoopbackByDefault(t *testing.T) {
	t.Parallel()
	if p := start(t, "--listen=", "SANDBOX_SERVER_PORT=0"); !strings.HasPrefix(p.address, "127.0.0.1:") {
		t.Errorf("it listens on %s", p.address)
	}
}

func TestConcurrentExecsAreCapped(t *testing.T) {
	t.Parallel()
	p := start(t, "--max-execs=1")
	first, second := p.submit(wire.Request{Command: []string{"sleep", "60"}}), wire.Request{ExecID: "second", Command: []string{"true"}}
	var refusal *client.Error
	if err := p.Submit(t.Context(), second); !errors.As(err, &refusal) || refusal.Status != http.StatusTooManyRequests {
		t.Fatalf("got %v", err)
	}
	_ = p.Cancel(t.Context(), first)
	if result := p.await(first); !result.Canceled || *result.ExitCode != 137 {
		t.Errorf("got %+v", result)
	}
	if result := p.await(p.submit(second)); *result.ExitCode != 0 {
		t.Errorf("got %+v", result)
	}
}

func TestCallbacksAreRetriedAndSlowEventsDoNotDelayTheResult(t *testing.T) {
	t.Parallel()
	var p atomic.Pointer[process]
	var attempts atomic.Int32
	results, events, resultSeen := make(chan *wire.Result, 4), make(chan wire.TreeEvent, 4), make(chan struct{})
	door := client.Door{
		Secret: func(context.Context, string) (string, error) { return p.Load().secret, nil },
		Deliver: func(_ context.Context, _ string, result *wire.Result) error {
			if attempts.Add(1) < 3 {
				return errors.New("not yet")
			}
			results <- result
			return nil
		},
	}
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/base/sandbox/a:b/event" {
			door.ServeHTTP(w, r)
			return
		}
		var event wire.TreeEvent
		body, _ := io.ReadAll(r.Body)
		if p.Load().key.Verify(r.Header, "a:b", body, time.Now()) == nil && json.Unmarshal(body, &event) == nil {
			<-resultSeen
			events <- event
		}
	}))
	defer receiver.Close()
	p.Store(start(t, "SANDBOX_TRANSPORT=callback", "CORTEX_BASE_URL="+receiver.URL+"/base/"))
	p.Load().submit(wire.Request{ExecID: "a:b", Command: []string{"echo hi >f; echo done"}})
	result := <-results
	close(resultSeen)
	if event := <-events; result.Stdout != "done\n" || attempts.Load() != 3 || event.Tree.Added[0] != "f" {
		t.Errorf("got %+v and %+v after %d attempts", result, event, attempts.Load())
	}
}
