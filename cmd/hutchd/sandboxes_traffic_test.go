//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// enter sends a request to a route within the sandbox.
func (d *daemon) enter(l lodging, path, kind, body string) (status int, answer string) {
	request, _ := http.NewRequest(http.MethodPost, d.URL+path, strings.NewReader(body))
	request.Header = http.Header{"E2b-Sandbox-Id": {l.SandboxID}, "X-Access-Token": {l.EnvdAccessToken}, "Content-Type": {kind}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

// shell runs a script of under 200 bytes as the SDKs do, and gives all of the stream.
func (d *daemon) shell(l lodging, script string) string {
	message := fmt.Sprintf(`{"process":{"cmd":"/bin/sh","args":["-c",%q]}}`, script)
	_, stream := d.enter(l, "/process.Process/Start", "application/connect+json", string([]byte{0, 0, 0, 0, byte(len(message))})+message)
	return stream
}

// amid calls change while four callers repeat traffic.
func amid(t *testing.T, traffic func(), change func()) {
	var count atomic.Int64
	var over atomic.Bool
	var callers sync.WaitGroup
	defer callers.Wait()
	defer over.Store(true)
	for range 4 {
		callers.Go(func() {
			for !over.Load() && count.Add(1) < 5000 {
				traffic()
			}
		})
	}
	testenv.Eventually(t, "traffic", func() bool { return count.Load() > 8 })
	change()
}

func TestACommandThatMeetsAPauseResumesTheSandbox(t *testing.T) {
	t.Parallel()
	d := newInstallation(t, "--spare-sandboxes=0").start()
	l := d.lodge("")
	amid(t, func() {
		if stream := d.shell(l, "true"); !strings.Contains(stream, `"exitCode":0`) {
			t.Errorf("got %q", stream)
		}
	}, func() {
		for range 20 {
			d.keyed("POST "+l.path()+"/snapshots", `{"name":"s"}`, 201, "")
		}
	})
}

func TestAPauseToDiskLosesNoWriteThatWasAnswered(t *testing.T) {
	t.Parallel()
	i := newInstallation(t, "--spare-sandboxes=0")
	d := i.start()
	l := d.lodge("")
	d.within(l, "head -c 30000000 /dev/urandom > ~/large")
	// This upload has begun before the pause, and ends while the files are being saved.
	conn, err := net.Dial("tcp", strings.TrimPrefix(d.URL, "http://"))
	testenv.Check(t, err)
	defer func() { _ = conn.Close() }()
	_, _ = fmt.Fprintf(conn, "POST /files?path=late HTTP/1.1\r\nHost: localhost\r\nE2b-Sandbox-Id: %s\r\nX-Access-Token: %s\r\n"+
		"Content-Type: application/octet-stream\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n", l.SandboxID, l.EnvdAccessToken)
	answers := bufio.NewReader(conn)
	_, err = http.ReadResponse(answers, nil)
	testenv.Check(t, err)
	var paused atomic.Bool
	go func() {
		defer paused.Store(true)
		d.keyed("POST "+l.path()+"/pause", `{"memory":false}`, 204, "")
	}()
	for !paused.Load() && (len(i.snapshots()) == 0 || readFile(i.snapshots()[0]) == "") {
		time.Sleep(time.Millisecond)
	}
	_, _ = io.WriteString(conn, "kept")
	response, err := http.ReadResponse(answers, nil)
	testenv.Check(t, err)
	testenv.Eventually(t, "the pause", paused.Load)
	if got := d.within(l, "cat ~/late"); response.StatusCode == http.StatusOK && got != "kept" {
		t.Errorf("the upload succeeded, and then: %s", got)
	}
}

func TestACommandIsToldThatAPauseToDiskEndedIt(t *testing.T) {
	t.Parallel()
	d := newInstallation(t, "--spare-sandboxes=0").start()
	l, stream := d.lodge(""), make(chan string, 1)
	go func() { stream <- d.shell(l, "touch begun; sleep 200") }()
	testenv.Eventually(t, "the command", func() bool { return d.within(l, "ls ~") == "begun\n" })
	d.keyed("POST "+l.path()+"/pause", `{"memory":false}`, 204, "")
	if got := <-stream; !strings.Contains(got, "paused to disk") {
		t.Errorf("got %q", got)
	}
}

func TestAPreviewAnswersWhileItsRequestGoesOn(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "node")
	d := newInstallation(t, "--spare-sandboxes=0").start()
	l := d.lodge(`"network":{"allowPublicTraffic":true}`)
	const echo = `require('http').createServer((q, a) => { a.flushHeaders(); q.pipe(a) }).listen(0, '127.0.0.1', function () {
		require('fs').writeFileSync('port', String(this.address().port)) })`
	d.enter(l, "/files?path=echo.js", "application/octet-stream", echo)
	d.shell(l, "node echo.js >/dev/null 2>&1 & for i in $(seq 600); do [ -s port ] && break; sleep 0.05; done")
	conn, err := net.Dial("tcp", strings.TrimPrefix(d.URL, "http://"))
	testenv.Check(t, err)
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	_, _ = fmt.Fprintf(conn, "POST / HTTP/1.1\r\nHost: %s-%s.localhost\r\nExpect: 100-continue\r\nContent-Length: 6\r\n\r\none", d.within(l, "cat ~/port"), l.SandboxID)
	answers := bufio.NewReader(conn)
	response, err := http.ReadResponse(answers, nil)
	if err == nil && response.StatusCode == http.StatusContinue { // once
		response, err = http.ReadResponse(answers, nil)
	}
	testenv.Check(t, err)
	time.Sleep(1200 * time.Millisecond) // longer than other routes wait for the rest of a body
	_, _ = io.WriteString(conn, "two")
	if got, err := io.ReadAll(response.Body); string(got) != "onetwo" {
		t.Errorf("got %s, %q, %v", response.Status, got, err)
	}
}
