//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/island"
)

// onIsland says whether the test is in a network with no uplink. If it is not, it has been run in one.
func onIsland(t *testing.T, programs ...string) bool {
	for _, program := range programs {
		testenv.Program(t, program)
	}
	if island.Inside() {
		t.Setenv("PATH", searchPath())
		return true
	}
	var output bytes.Buffer
	err := island.Run([]string{"-test.run=^" + t.Name() + "$"}, func(cmd *exec.Cmd) { cmd.Stdout, cmd.Stderr = &output, &output })
	if errors.Is(err, island.ErrUnavailable) {
		testenv.Lacks(t, "%v %s", err, &output)
	} else if err != nil {
		t.Fatalf("%v\n%s", err, &output)
	}
	return false
}

// hutchRun prepares `hutch run` with flags, which are separated by spaces, and a shell script.
func hutchRun(t *testing.T, flags, script string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return exec.CommandContext(ctx, "hutch", append(strings.Fields("run "+flags), "--", "sh", "-c", script)...)
}

func TestNetworkFlags(t *testing.T) {
	if !onIsland(t, "curl") {
		return
	}
	value := strings.ToLower("THE-REAL-VALUE")
	t.Setenv("TOKEN", value)
	listener, err := net.Listen("tcp", ":80")
	must(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintln(w, "friend:", r.Header.Get("Key") == value, r.Header.Get("Key"))
	})}}
	server.Start()
	defer server.Close()

	const fetch = `curl -s -H "Key: $TOKEN" http://listed.test http://listed.test`
	for _, c := range []struct {
		flags, script  string
		status         int
		stdout, stderr string // the start of the first, and all of the second, or its start before "..."
	}{
		{"--allow-net listed.test", fetch, 0, "friend: false", ""},
		{"", fetch, 6, "", "refused listed.test:80: no rule allows it; add --allow-net listed.test:80"},
		{"--allow-net listed.test:443", fetch, 7, "", "refused listed.test:80: no rule allows it; add --allow-net listed.test:80"},
		{"--allow-net * --deny-net *.test", fetch, 6, "", "refused listed.test: a deny rule matches it"},
		{"--allow-net localhost:80", "curl -s localhost", 0, "friend: false", ""},
		{"--allow-net listed.test --read /", fetch, 0, "friend: false", ""},
		{"--allow-net listed.test:http", "true", 125, "", `network.allow[0]: network rule "listed.test:http": a port is a number from 1 to 65535; write HOST...`},

		{"--allow-net listed.test --secret TOKEN@listed.test:80", fetch + "; cat /proc/[0-9]*/environ 2>/dev/null; true", 0, "friend: true hutch_", ""},
		{"--allow-net listed.test --secret TOKEN@listed.test:80 --json", fetch, 0, "{\n  \"ok\": true", ""},
		{"--allow-net listed.test --secret TOKEN@listed.test", fetch, 0, "friend: false hutch_",
			"refused listed.test:80: the secret TOKEN is not sent over plain HTTP; add --secret TOKEN@listed.test:80"},
		{"--secret TOKEN@listed.test", "echo $TOKEN", 0, "hutch_",
			"refused listed.test: the secret TOKEN is for it, but no rule allows it; add --allow-net listed.test"},
		{"--secret UNSET@listed.test", "true", 125, "", "resolve the secret UNSET: it is not set in the environment; export it first"},
		{"--secret TOKEN=" + value + "@listed.test", "true", 125, "", "--secret takes NAME@HOST..."},

		{"--publish 0", "true", 125, "", "--publish 0: give PORT or HOSTPORT:GUESTPORT, each from 1 to 65535"},
		{"--publish 80", "true", 125, "", "--publish 80: listen tcp 127.0.0.1:80: bind: address already in use; choose another port..."},
	} {
		var stdout, stderr strings.Builder
		cmd := hutchRun(t, c.flags, c.script)
		cmd.Stdout, cmd.Stderr = &stdout, &stderr
		err := cmd.Run()
		said := strings.TrimSpace(strings.TrimPrefix(stderr.String(), "hutch: "))
		want, open := strings.CutSuffix(c.stderr, "...")
		if cmd.ProcessState.ExitCode() != c.status || !strings.HasPrefix(stdout.String(), c.stdout) ||
			!strings.HasPrefix(said, want) || !open && said != want || strings.Contains(stdout.String()+said, value) {
			t.Errorf("%+v: %v\nstdout: %s\nstderr: %s", c, err, &stdout, said)
		}
	}
}

// The guest answers one connection at length, and ends at once.
func TestPublish(t *testing.T) {
	if !onIsland(t, "python3") {
		return
	}
	const size = 30_000_000
	script := fmt.Sprintf(`exec python3 -uc 'import socket
server = socket.create_server(("127.0.0.1", 8000)); print("ready")
client = server.accept()[0]; client.sendall(client.makefile("rb").read() * %d)'`, size)
	for flags, address := range map[string]string{
		"--publish 8000":                       "127.0.0.1:8000",
		"--publish 9000:8000":                  "127.0.0.1:9000",
		"--publish 8000 --allow-net localhost": "127.0.0.1:8000",
	} {
		cmd := hutchRun(t, flags, script)
		cmd.Stderr = os.Stderr
		stdout, err := cmd.StdoutPipe()
		must(t, err, cmd.Start())
		if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
			t.Fatalf("%s: %v", flags, err)
		}
		if _, err := net.Dial("tcp", strings.Replace(address, "127.0.0.1", island.IPv4, 1)); err == nil {
			t.Errorf("%s: the port is open beyond the loopback", flags)
		}
		conn, err := net.Dial("tcp", address)
		if err != nil {
			t.Fatalf("%s: %v", flags, err)
		}
		_, errSend := io.WriteString(conn, "x")
		errEnd := conn.(*net.TCPConn).CloseWrite()
		got, errHear := io.Copy(io.Discard, conn)
		if err := errors.Join(errSend, errEnd, errHear, conn.Close(), cmd.Wait()); err != nil || got != size {
			t.Errorf("%s: %d of %d bytes: %v", flags, got, size, err)
		}
	}
}
