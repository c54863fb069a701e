//go:build linux

package agent_test

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// process is a real `hutch agent`.
type process struct {
	*client.Client
	t                    *testing.T
	cmd                  *exec.Cmd
	secret, address, dir string
	key                  wire.Key
}

// start takes NAME=VALUE for the environment, and anything else as a flag.
func start(t *testing.T, settings ...string) *process {
	t.Helper()
	p := &process{t: t, secret: rand.Text(), dir: t.TempDir()}
	p.cmd = exec.Command(testenv.Binary(t, "hutch"), "agent", "--listen=127.0.0.1:0", "--dir="+p.dir, "--store="+p.dir, "--spool="+t.TempDir())
	p.cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "SANDBOX_CALLBACK_SECRET=" + p.secret}
	for _, setting := range settings {
		if strings.HasPrefix(setting, "-") {
			p.cmd.Args = append(p.cmd.Args, setting)
		} else {
			p.cmd.Env = append(p.cmd.Env, setting)
		}
	}
	log, _ := p.cmd.StderrPipe()
	testenv.Check(t, p.cmd.Start())
	t.Cleanup(func() {
		_ = p.cmd.Process.Signal(syscall.SIGTERM)
		_ = p.cmd.Wait()
	})
	line, _ := bufio.NewReader(log).ReadString('\n')
	if _, p.address, _ = strings.Cut(strings.TrimSpace(line), "address="); p.address == "" {
		t.Fatalf("the agent said %q", line)
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	p.key, _ = wire.ParseKey(p.secret)
	p.Client = p.clientOf(p.address)
	return p
}

// embed serves an agent in this process, as a keeper does.
func embed(t *testing.T, config agent.Config) (*process, *agent.Agent) {
	t.Helper()
	p := &process{t: t, secret: rand.Text(), dir: cmp.Or(config.Dir, t.TempDir())}
	p.key, _ = wire.ParseKey(p.secret)
	config.Key, config.Dir, config.Spool = p.key, p.dir, t.TempDir()
	server, err := agent.New(config)
	testenv.Check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Check(t, err)
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(t.Context(), listener) })
	t.Cleanup(serving.Wait)
	p.address = listener.Addr().String()
	p.Client = p.clientOf(p.address)
	return p, server
}

func (p *process) clientOf(address string) *client.Client {
	c, _ := client.New(p.secret, func(ctx context.Context) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "tcp", address) })
	return c
}

// asReleased gives a client that sees only the routes of the first release.
func (p *process) asReleased() *client.Client {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: p.address})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if slices.Contains([]string{"/denials", "/stdin/append", "/files/download"}, r.URL.Path) {
			http.Error(w, `{"error":"no such route"}`, http.StatusNotFound)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	p.t.Cleanup(front.Close)
	return p.clientOf(front.Listener.Addr().String())
}

func (p *process) submit(request wire.Request) string {
	p.t.Helper()
	if request.ExecID == "" {
		request.ExecID = rand.Text()
	}
	testenv.Check(p.t, p.Submit(p.t.Context(), request))
	return request.ExecID
}

func (p *process) await(id string) *wire.Result {
	p.t.Helper()
	result, err := p.Await(p.t.Context(), &client.Watch{ExecID: id, Deadline: time.Now().Add(2 * time.Minute)})
	testenv.Check(p.t, err)
	return result
}

func (p *process) run(command ...string) *wire.Result {
	p.t.Helper()
	return p.await(p.submit(wire.Request{Command: command}))
}

// routed sends a request that is signed by its route, and expects that status.
func (p *process) routed(method, target, body string, status int) (answer string) {
	p.t.Helper()
	request, _ := http.NewRequest(method, "http://"+p.address+target, strings.NewReader(body))
	p.key.Routed().Sign(request.Header, wire.RequestSubject(request), []byte(body), time.Now())
	response, data := p.send(request)
	if response.StatusCode != status {
		p.t.Fatalf("%s %s: got %d %s, want %d", method, target, response.StatusCode, data, status)
	}
	return string(data)
}

func (p *process) send(request *http.Request) (*http.Response, []byte) {
	p.t.Helper()
	response, err := http.DefaultClient.Do(request)
	testenv.Check(p.t, err)
	defer func() { _ = response.Body.Close() }()
	data, _ := io.ReadAll(response.Body)
	return response, data
}

// raw sends a request as an existing client does, signed with id unless that is empty.
func (p *process) raw(method, target, id, body string) (status int, answer string, verdict error) {
	p.t.Helper()
	request, _ := http.NewRequest(method, "http://"+p.address+target, strings.NewReader(body))
	if id != "" {
		p.key.Sign(request.Header, id, []byte(body), time.Now())
	}
	response, data := p.send(request)
	return response.StatusCode, string(data), p.key.Verify(response.Header, id, data, time.Now())
}
