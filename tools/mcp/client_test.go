package mcp_test

import (
	"bufio"
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
	"github.com/hutch-sandbox/hutch/tools/mcp"
)

func TestResults(t *testing.T) {
	t.Parallel()
	for name, server := range map[string]mcp.Server{
		"stdio":     self("server"),
		"events":    listen(t, handlerFor(newServer(), nil)),
		"stateless": listen(t, handlerFor(newServer(), &sdk.StreamableHTTPOptions{JSONResponse: true, Stateless: true})),
	} {
		t.Run(name, func(t *testing.T) {
			server.Exclude = []string{"die", "freeze"}
			client := connect(t, server)
			if tools := client.Tools(); len(tools) != 8 || tools[0].Namespace != "test" {
				t.Errorf("the pages gave %d tools, want 8", len(tools))
			}
			for name, want := range map[string]script.Effect{"pid": script.Read, "env": script.Write, "read": script.Destructive, "mixed": script.Destructive} {
				if got := find(client, name).Effect; got != want {
					t.Errorf("%s has the effect %s, want %s", name, got, want)
				}
			}
			for name, want := range map[string]string{"structured": `{"z":9007199254740993,"a":[]}`, "mixed": "one\ntwo\n[left out: audio/wav, 3 bytes]"} {
				if got := call(t, client, name, ""); got != want {
					t.Errorf("%s gave %q, want %q", name, got, want)
				}
			}
			dir := t.TempDir()
			fails(t, client, "read", filepath.Join(dir, "absent"), "tool_error", "no such file")
			fails(t, client, "refuse", "", "tool_error", "refused outright")

			var group sync.WaitGroup
			for _, word := range strings.Fields("each call gets its own answer back") {
				path := write(t, filepath.Join(dir, word), word)
				group.Go(func() {
					if got, err := try(t.Context(), client, "read", path); got != word {
						t.Errorf("got %v, %v; want %s", got, err, word)
					}
				})
			}
			group.Wait()
			_ = client.Close()
			fails(t, client, "pid", "", "server_unavailable", "closed")
		})
	}
}

func TestMessageLimit(t *testing.T) {
	t.Parallel()
	for _, server := range []mcp.Server{self("server"), listen(t, handlerFor(newServer(), &sdk.StreamableHTTPOptions{JSONResponse: true}))} {
		client := connect(t, server)
		fails(t, client, "huge", "", "server_unavailable", "more than 16MiB")
		call(t, client, "pid", "")
	}
}

func TestEnvironment(t *testing.T) {
	t.Setenv("CLOUD_KEY", "the host's")
	t.Setenv("TERM", "dumb")
	server := self("server")
	server.Dir, server.Env = t.TempDir(), map[string]string{"MODE": "test", "PATH": filepath.Dir(server.Command)}
	server.Command = filepath.Base(server.Command)
	mentions(t, call(t, connect(t, server), "env", ""), "MODE=test", "TERM=dumb", "!CLOUD_KEY", "in "+server.Dir)
}

func TestDeadServerIsRestarted(t *testing.T) {
	t.Parallel()
	client, marks := connect(t, self("server")), filepath.Join(t.TempDir(), "marks")
	pids := call(t, client, "spawn", "")
	fails(t, client, "die", marks, "server_unavailable", `server "test"`, "exit status 7", "out of cheese", "not repeated")
	gone(t, pids)
	if pid := call(t, client, "pid", ""); strings.HasPrefix(pids, pid+" ") {
		t.Errorf("the server is still process %s", pid)
	}
	if got := call(t, client, "read", marks); got != "x" {
		t.Errorf("the call ran %d times", len(got))
	}
}

func TestHungServerIsRestarted(t *testing.T) {
	t.Parallel()
	server, marks := self("server"), filepath.Join(t.TempDir(), "marks")
	server.Timeout = 3 * time.Second
	client := connect(t, server)
	pid := call(t, client, "pid", "")
	fails(t, client, "freeze", marks, "server_timeout", "within 3s", `"timeout"`, "waiting for a lock")
	gone(t, pid)
	if got := call(t, client, "read", marks); got != "x" {
		t.Errorf("the call ran %d times", len(got))
	}
}

func TestHangIsNoticedAfterTheRunEnds(t *testing.T) {
	t.Parallel()
	client, marks := connect(t, self("server")), filepath.Join(t.TempDir(), "marks")
	pid := call(t, client, "pid", "")
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { _, err := try(ctx, client, "freeze", marks); ended <- err }()
	testenv.Eventually(t, "the server to freeze", func() bool {
		stat, _ := procfs.StatOf(number(t, pid))
		return stat.State == 'T'
	})
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want a cancel", err)
	}
	if call(t, client, "pid", "") == pid {
		t.Error("the server was not replaced")
	}
}

func TestCloseLeavesNoProcess(t *testing.T) {
	t.Parallel()
	client := connect(t, self("server"))
	pids := call(t, client, "spawn", "")
	_ = client.Close()
	gone(t, pids)
}

func TestKilledHostLeavesNoProcess(t *testing.T) {
	t.Parallel()
	role := self("host")
	host := exec.Command(role.Command, role.Args...)
	out, err := host.StdoutPipe()
	testenv.Check(t, err, host.Start())
	pids, err := bufio.NewReader(out).ReadString('\n')
	_, _ = host.Process.Kill(), host.Wait()
	if err != nil || len(strings.Fields(pids)) != 2 {
		t.Fatalf("the host printed %q, %v", pids, err)
	}
	gone(t, pids)
}

func TestFailuresToStart(t *testing.T) {
	t.Parallel()
	broken, mute, lost := self("broken", "--api-key", "hunter2-arg", "db://me:hunter2-url@db"), self("mute"), self("server")
	broken.Env = map[string]string{"TOKEN": "hunter2-env"}
	mute.StartTimeout = 100 * time.Millisecond
	lost.Dir = filepath.Join(t.TempDir(), "absent")
	for _, test := range []struct {
		server mcp.Server
		want   []string
	}{
		{broken, []string{"exit status 3", "bad token [redacted]", "!hunter2", "!" + strings.Repeat("noise\n", 400)}},
		{mute, []string{"not ready within 100ms", `"startTimeout"`}},
		{lost, []string{`"cwd"`, "absent"}},
		{mcp.Server{Name: "test", Command: "no-such-server"}, []string{"no-such-server is not on PATH"}},
		{mcp.Server{Name: "test", Command: "server --key hunter2"}, []string{`"args"`, "!hunter2"}},
		{mcp.Server{Name: "test", Command: write(t, filepath.Join(t.TempDir(), "plain"), "")}, []string{"permission denied"}},
		{mcp.Server{Name: "test"}, []string{`needs a "command"`}},
	} {
		mentions(t, connectError(t, test.server), append(test.want, `server "test"`)...)
	}
}

func TestOthersSurviveAFailure(t *testing.T) {
	t.Parallel()
	broken := self("broken")
	broken.Name = "bad"
	client, err := mcp.Connect(t.Context(), broken, self("server"), self("server"))
	defer func() { _ = client.Close() }()
	mentions(t, err, `server "bad"`, `two servers are named "test"`)
	mentions(t, call(t, client, "mixed", ""), "one")
}

func TestSandboxedServer(t *testing.T) {
	t.Setenv("CLOUD_KEY", "the host's")
	granted := write(t, filepath.Join(t.TempDir(), "granted"), "yes")
	private := write(t, filepath.Join(t.TempDir(), "private"), "no")
	confined := policy.Roomy()
	confined.Files.Read = []string{granted}
	confined.Network.Allow = []string{"api.example.com"}
	confined.Secrets = []policy.Secret{{Name: "TOKEN", Hosts: []string{"api.example.com"}}}
	server := self("server")
	server.Policy, server.Env = &confined, map[string]string{"NODE_OPTIONS": "--no-warnings", "TOKEN": "hunter2-env"}
	client := connect(t, server)
	mentions(t, call(t, client, "env", ""), "NODE_OPTIONS=--no-warnings", "TOKEN=", "!hunter2", "!CLOUD_KEY")
	fails(t, client, "die", "/tmp/marks", "server_unavailable", "exit status 7", "out of cheese")
	fails(t, client, "read", private, "tool_error", "no such file")
	if got := call(t, client, "read", granted); got != "yes" {
		t.Errorf("read %q", got)
	}
	mentions(t, connectError(t, mcp.Server{Name: "test", Command: "server --key hunter2", Policy: new(policy.Roomy())}), "server ...", "!hunter2")
}
