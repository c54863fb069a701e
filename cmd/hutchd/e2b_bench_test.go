//go:build linux

package main

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// These benchmarks send what the SDKs send, over connections that are kept alive.

// betweenTurns is long enough for hutchd to replace a spare machine, and to remove a killed one.
const betweenTurns = 200 * time.Millisecond

// e2bSandbox is the answer to a create. The zero value, with a daemon, speaks to the control plane.
type e2bSandbox struct {
	SandboxID, EnvdAccessToken string
	d                          *daemon
}

// open gives the body of a successful answer.
func (s e2bSandbox) open(route, contentType string, body []byte) io.ReadCloser {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(s.d.t.Context(), method, s.d.URL+path, bytes.NewReader(body))
	testenv.Check(s.d.t, err)
	request.Header.Set("Content-Type", contentType)
	if s.SandboxID == "" {
		request.Header.Set("X-API-Key", token)
	} else {
		request.Header.Set("E2b-Sandbox-Id", s.SandboxID)
		request.Header.Set("X-Access-Token", s.EnvdAccessToken)
	}
	response, err := http.DefaultClient.Do(request)
	testenv.Check(s.d.t, err)
	if response.StatusCode >= http.StatusMultipleChoices {
		s.d.t.Fatalf("%s: %s %s", route, response.Status, s.drain(response.Body))
	}
	return response.Body
}

func (s e2bSandbox) drain(body io.ReadCloser) []byte {
	data, err := io.ReadAll(body)
	testenv.Check(s.d.t, err, body.Close())
	return data
}

func (s e2bSandbox) call(route, body string) []byte {
	return s.drain(s.open(route, "application/json", []byte(body)))
}

func (d *daemon) callE2B(route, body string) []byte { return e2bSandbox{d: d}.call(route, body) }

func (d *daemon) createSandbox() e2bSandbox {
	s := e2bSandbox{d: d}
	testenv.Check(d.t, json.Unmarshal(d.callE2B("POST /v2/sandboxes", `{"templateID":"base","timeout":3600}`), &s))
	return s
}

func (s e2bSandbox) kill() { s.d.callE2B("DELETE /sandboxes/"+s.SandboxID, "") }

// start gives a process's stream of events.
func (s e2bSandbox) start(request string) io.ReadCloser {
	envelope := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(request))), request...)
	return s.open("POST /process.Process/Start", "application/connect+json", envelope)
}

type processEvent struct {
	Start struct{ PID int }
	Data  struct{ PTY []byte }
	End   *struct{ ExitCode int }
}

func (s e2bSandbox) nextEvent(stream io.Reader) processEvent {
	var header struct {
		Flags  byte
		Length uint32
	}
	testenv.Check(s.d.t, binary.Read(stream, binary.BigEndian, &header))
	text := make([]byte, header.Length)
	var message struct{ Event processEvent }
	_, err := io.ReadFull(stream, text)
	testenv.Check(s.d.t, err, json.Unmarshal(text, &message))
	if header.Flags != 0 {
		s.d.t.Fatalf("the stream has ended with %s", text)
	}
	return message.Event
}

func (s e2bSandbox) run(script string) error {
	stream := s.start(fmt.Sprintf(`{"process":{"cmd":"/bin/bash","args":["-l","-c",%q]},"stdin":false}`, script))
	defer s.drain(stream)
	for {
		if end := s.nextEvent(stream).End; end != nil && end.ExitCode != 0 {
			return fmt.Errorf("%s: status %d", script, end.ExitCode)
		} else if end != nil {
			return nil
		}
	}
}

func startForBenchmark(b *testing.B) *daemon {
	testenv.MinimalEnvironment(b, "hutchd", "bwrap")
	return newInstallation(b).start()
}

// BenchmarkSandboxCreate is from create to the end of a first command. The round that warms up has the spares made.
func BenchmarkSandboxCreate(b *testing.B) {
	d := startForBenchmark(b)
	testenv.CompareTurns(b, betweenTurns, func() (time.Duration, error) {
		start := time.Now()
		s := d.createSandbox()
		defer s.kill()
		err := s.run("true")
		return time.Since(start), err
	}, testenv.Timed(testenv.Bubblewrap(b, "/bin/true")))
}

// besideBubblewrap compares work in a sandbox that exists.
func besideBubblewrap(b *testing.B, work func() error) {
	testenv.Compare(b, 40*time.Millisecond, work, testenv.Bubblewrap(b, "/bin/true"))
}

func BenchmarkSandboxCommand(b *testing.B) {
	s := startForBenchmark(b).createSandbox()
	besideBubblewrap(b, func() error { return s.run("true") })
}

// BenchmarkSandboxKeystroke is from sending a key to bash's echo of it.
func BenchmarkSandboxKeystroke(b *testing.B) {
	s := startForBenchmark(b).createSandbox()
	stream := s.start(`{"process":{"cmd":"/bin/bash","args":["-i","-l"],"envs":{"TERM":"xterm-256color"}},"pty":{"size":{"cols":1000,"rows":24}}}`)
	defer func() { _ = stream.Close() }()
	pid := s.nextEvent(stream).Start.PID
	press := func(keys, echo string) {
		s.call("POST /process.Process/SendInput", fmt.Sprintf(`{"process":{"pid":%d},"input":{"pty":%q}}`, pid, base64.StdEncoding.EncodeToString([]byte(keys))))
		for screen := ""; !strings.Contains(screen, echo); {
			screen += string(s.nextEvent(stream).Data.PTY)
		}
	}
	press("PS1=$((6 * 7))'>'\n", "42>")
	besideBubblewrap(b, func() error {
		press("x", "x")
		return nil
	})
}

func BenchmarkSandboxCell(b *testing.B) {
	s := startForBenchmark(b).createSandbox()
	besideBubblewrap(b, func() error {
		if answer := s.call("POST /execute", `{"code":"6 * 7"}`); !bytes.Contains(answer, []byte(`"text":"42"`)) {
			return fmt.Errorf("got %s", answer)
		}
		return nil
	})
}

// BenchmarkSandboxFork copies a project of 5,000 files and 100 MiB. The peer copies the same, on the disk of hutchd's data.
func BenchmarkSandboxFork(b *testing.B) {
	const fill = `for d in $(seq 100); do mkdir -p project/$d; head -c 500K /dev/urandom | split -b 10K - project/$d/; done
		head -c 51M /dev/urandom >project/large`
	d, dir := startForBenchmark(b), b.TempDir()
	s := d.createSandbox()
	testenv.Check(b, s.run(fill), testenv.Command(b, dir, "sh", "-c", fill)())
	copyProject := testenv.Timed(testenv.Command(b, dir, "cp", "-a", "project", "copy"))
	testenv.CompareTurns(b, time.Second, func() (time.Duration, error) {
		start := time.Now()
		answer := d.callE2B("POST /sandboxes/"+s.SandboxID+"/fork", "{}")
		took := time.Since(start)
		var forks [1]struct{ Sandbox e2bSandbox }
		if err := json.Unmarshal(answer, &forks); err != nil || forks[0].Sandbox.SandboxID == "" {
			return 0, fmt.Errorf("got %s", answer)
		}
		fork := forks[0].Sandbox
		fork.d = d
		defer fork.kill()
		return took, fork.run("[ $(find project -type f | wc -l) = 5001 ]")
	}, func() (time.Duration, error) {
		defer func() { _ = os.RemoveAll(dir + "/copy") }()
		return copyProject()
	})
}

// BenchmarkSandboxIdleMemory has 200 sandboxes that have each run a command. It counts their keepers with all beneath
// them, the spares, and hutchd.
func BenchmarkSandboxIdleMemory(b *testing.B) {
	const sandboxes = 200
	testenv.MinimalEnvironment(b, "hutchd")
	for b.Loop() {
		i := newInstallation(b)
		d := i.start()
		for range sandboxes {
			testenv.Check(b, d.createSandbox().run("true"))
		}
		time.Sleep(5 * time.Second)
		var pids []int
		for _, dir := range i.machines() {
			pids = append(pids, withDescendants(keeperOf(dir))...)
		}
		server := testenv.ProportionalMiB([]int{d.cmd.Process.Pid})
		b.ReportMetric((testenv.ProportionalMiB(pids)+server)/sandboxes, "MiB-each")
		b.ReportMetric(server, "MiB-in-hutchd")
		b.ReportMetric(float64(len(pids))/sandboxes, "processes-each")
	}
	b.ReportMetric(0, "ns/op")
}

func withDescendants(pid int) []int {
	pids := []int{pid}
	lists, _ := filepath.Glob(procOf(pid, "task/*/children"))
	for _, list := range lists {
		for word := range strings.FieldsSeq(readFile(list)) {
			child, _ := strconv.Atoi(word)
			pids = append(pids, withDescendants(child)...)
		}
	}
	return pids
}
