//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// connect sends the head of a request with a body of length bytes. The connection takes little of an answer
// that is not read.
func (d *daemon) connect(route string, length int) net.Conn {
	dialer := net.Dialer{Control: func(_, _ string, raw syscall.RawConn) error {
		return raw.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 8<<10) })
	}}
	conn, err := dialer.Dial("tcp", strings.TrimPrefix(d.URL, "http://"))
	testenv.Check(d.t, err)
	d.t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(3 * time.Minute))
	_, _ = fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n", route, d.Token, length)
	return conn
}

// send is connect with all of the body, or its start.
func (d *daemon) send(route string, length int, body string) net.Conn {
	conn := d.connect(route, length)
	_, err := io.WriteString(conn, body)
	testenv.Check(d.t, err)
	return conn
}

// withTenant starts a server that has the tenant other too, and gives a client of each.
func (i *installation) withTenant(settings string) (own, other *daemon) {
	const otherToken = "other-token-0123456789"
	name := i.t.TempDir() + "/tenants.yaml"
	testenv.Check(i.t, os.WriteFile(name, fmt.Appendf(nil, "tenants:\n  other:\n    tokens: [%s]\n    %s\n", otherToken, settings), 0o600))
	i.flags = append(i.flags, "--tenants="+name)
	own = i.start()
	return own, &daemon{t: i.t, Client: api.Client{URL: own.URL, Token: otherToken}}
}

// numberAfter gives the number that follows a label in a text.
func numberAfter(t testing.TB, text, label string) int {
	_, rest, _ := strings.Cut(text, label)
	n, err := strconv.Atoi(append(strings.Fields(rest), "")[0])
	testenv.Check(t, err)
	return n
}

func (d *daemon) buffered() int {
	return numberAfter(d.t, d.expect("GET /metrics", "", 200, ""), "\nhutchd_buffered_bytes ")
}

func (d *daemon) peakMiB() int {
	return numberAfter(d.t, readFile(procOf(d.cmd.Process.Pid, "status")), "VmHWM:") >> 10
}

// The kinds take turns, and each ends as soon as the bound fails, so that the test stays small.
func TestStalledClientsAreBounded(t *testing.T) {
	t.Parallel()
	const clients = 200
	large := strings.Repeat("a", 15<<20)
	for name, c := range map[string]struct {
		prepare     api.ExecRequest
		route, body string
		unsent      int
	}{
		"scripts' output": {route: "POST /v1/scripts", body: `{"source":"for (let i = 0; i < 500; i++) console.log('\\x01'.repeat(10000))"}`},
		"scripts' values": {route: "POST /v1/scripts", body: `{"source":"return 'v'.repeat(5e6)"}`},
		"events":          {prepare: inMachine("m", "x", "yes | head -c 30M"), route: "GET /v1/execs/x/events"},
		"output":          {prepare: inMachine("m", "x", "yes | head -c 30M"), route: "GET /v1/execs/x/stdout"},
		"downloads":       {prepare: inMachine("m", "x", "yes | head -c 30M >f"), route: "GET /v1/machines/m/files?path=f"},
		"uploads":         {route: "PUT /v1/machines/m/files?path=f", body: large[:2<<20], unsent: 1},
		"input":           {prepare: api.ExecRequest{ID: "x", Machine: "m", Command: []string{"sleep 300"}, OpenStdin: true}, route: "POST /v1/execs/x/stdin", body: large},
		"unsent bodies":   {route: "POST /v1/execs", body: large, unsent: 1},
		"whole bodies":    {route: "POST /v1/execs?wait=1m", body: `{"machine":"m","command":["sleep 300"],"stdin":"` + large[:11<<20] + `"}`},
	} {
		t.Run(name, func(t *testing.T) {
			d, other := newInstallation(t, "--max-queued=8").withTenant("")
			d.machine(api.MachineRequest{ID: "m"})
			if c.prepare.OpenStdin {
				d.submit(c.prepare)
			} else if c.prepare.ID != "" {
				d.run(c.prepare)
			}
			bounded := func() bool {
				if peak := d.peakMiB(); peak >= 256 {
					t.Fatalf("hutchd has held %d MiB", peak)
				}
				return true
			}
			var stalled []net.Conn
			for len(stalled) < clients && bounded() {
				conn := d.connect(c.route, len(c.body)+c.unsent)
				stalled = append(stalled, conn)
				go func() { _, _ = io.Copy(conn, struct{ io.Reader }{strings.NewReader(c.body)}) }()
			}
			testenv.Eventually(t, "a budget that is in use", func() bool { return bounded() && d.buffered() > 2<<20 })

			if got := other.run(api.ExecRequest{Command: []string{"cat"}, Stdin: large[:2<<20]}); got.stdout != large[:2<<20] {
				t.Errorf("the other tenant got %+v", got.Exec)
			}
			other.expect("POST /v1/scripts", `{"source":"return 6 * 7"}`, 200, `"value":42`)
			if d.buffered() == 0 || strings.Contains(d.said(), `"path":"/v1/scripts","status":200,"tenant":"default"`) {
				t.Error("the other tenant was served only once stalled clients had been cut off")
			}
			d.expect("GET /v1/machines/m", "", 200, `"state":"running"`)
			for n := 0; n < 30 && bounded(); n++ { // for whatever would still grow
				time.Sleep(100 * time.Millisecond)
			}
			t.Logf("the peak is %d MiB", d.peakMiB())

			for _, conn := range stalled {
				_ = conn.Close()
			}
			d.expect("DELETE /v1/machines/m", "", 204, "")
			testenv.Eventually(t, "an empty budget", func() bool { return d.buffered() == 0 })
		})
	}
}

func TestAnUnreadAnswerKeepsItsPlaceUntilItIsCutOff(t *testing.T) {
	t.Parallel()
	d := newInstallation(t, "--max-tenant-scripts=1").start()
	const body = `{"source":"for (let i = 0; i < 500; i++) console.log('\\x01'.repeat(10000))"}`
	answer := bufio.NewReader(d.send("POST /v1/scripts", len(body), body))
	if status, _ := answer.ReadString('\n'); !strings.Contains(status, "200") {
		t.Fatalf("got %q", status)
	}
	d.expect("POST /v1/scripts", `{"source":"1"}`, 429, "--max-tenant-scripts")
	testenv.Eventually(t, "the deadline", func() bool { return d.buffered() == 0 })
	d.expect("POST /v1/scripts", `{"source":"1"}`, 200, `"ok":true`)
}

// Together these hold far more than the budget, and none ends before all have begun.
func TestHeavyWorkOfOneTenantDoesNotWaitForItself(t *testing.T) {
	t.Parallel()
	const each = 8
	var arrived sync.WaitGroup
	arrived.Add(each)
	release := make(chan struct{})
	meeting := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		arrived.Done()
		select {
		case <-release:
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(meeting.Close)
	d := newInstallation(t, "--max-tenant-buffers=4MiB", "--allow-net="+meeting.Listener.Addr().String()).start()
	d.machine(api.MachineRequest{ID: "m"})
	script := fmt.Sprintf(`{"source":"console.log(context); await fetch('%s'); return 7","context":"%s"}`, meeting.URL, strings.Repeat("€", 1<<20))
	var work sync.WaitGroup
	var uploads []net.Conn
	for n := range each {
		work.Go(func() { d.expect("POST /v1/scripts", script, 200, `"stdout":"`+strings.Repeat("€", 1<<20)+`\n"`) })
		uploads = append(uploads, d.send(fmt.Sprint("PUT /v1/machines/m/files?path=f", n), 2<<20+1, strings.Repeat("u", 2<<20)))
	}
	go func() {
		arrived.Wait()
		if got, err := d.Submit(t.Context(), inMachine("m", "", "seq 200000 #"+strings.Repeat("a", 50000)), time.Minute); got.State != "completed" {
			t.Errorf("a job beside them got %+v, %v", got.Result, err)
		}
		close(release)
	}()
	work.Wait()
	for _, conn := range uploads {
		_, _ = conn.Write([]byte("u"))
		if status, _ := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(status, "204") {
			t.Errorf("an upload got %q", status)
		}
	}
	if got := d.run(inMachine("m", "", "cat f? | wc -c")); got.stdout != fmt.Sprintln(each*(2<<20+1)) {
		t.Errorf("the uploads have %q bytes", got.stdout)
	}
}

func TestAScriptIsNotBlamedForAWait(t *testing.T) {
	t.Parallel()
	d := newInstallation(t, "--max-tenant-buffers=1MiB").start()
	d.send("POST /v1/execs", 4<<20, strings.Repeat(" ", 2<<20))
	testenv.Eventually(t, "a budget that is spent", func() bool { return d.buffered() > 1<<20 })
	d.expect("POST /v1/scripts", `{"source":"return 'v'.repeat(1e6)","policy":{"limits":{"time":"3s"}}}`, 200, `"code":"overloaded"`)
}

// At this pace a socket's buffer takes longer to drain than the deadline of a write.
func TestASlowReaderIsNotCutOff(t *testing.T) {
	t.Parallel()
	d := newInstallation(t).start()
	d.run(api.ExecRequest{ID: "x", Command: []string{"yes | head -c 20M"}})
	answer, err := http.ReadResponse(bufio.NewReader(d.connect("GET /v1/execs/x/stdout", 0)), nil)
	testenv.Check(t, err)
	defer func() { _ = answer.Body.Close() }()
	for range 45 {
		_, err := io.CopyN(io.Discard, answer.Body, 16<<10)
		testenv.Check(t, err)
		time.Sleep(time.Second)
	}
	_, err = io.Copy(io.Discard, answer.Body)
	testenv.Check(t, err)
}

func TestOpenStreamsAreCapped(t *testing.T) {
	t.Parallel()
	d, other := newInstallation(t, "--max-tenant-streams=3").withTenant("")
	d.submit(api.ExecRequest{ID: "x", Command: []string{"echo up; sleep 200"}})
	d.awaitOutput("x")
	for range 3 {
		if status, _ := bufio.NewReader(d.connect("GET /v1/execs/x/events", 0)).ReadString('\n'); !strings.Contains(status, "200") {
			t.Fatalf("got %q", status)
		}
	}
	for _, route := range []string{"GET /v1/execs/x/events", "GET /v1/execs/x/stdout", "GET /v1/execs/x?wait=1m", "POST /v1/execs/x/stdin"} {
		d.expect(route, "", 429, "--max-tenant-streams")
	}
	other.expect("POST /v1/execs?wait=1m", `{"command":["true"]}`, 202, `"state":"completed"`)
	d.expect("POST /v1/execs/x/cancel", "", 200, "")
	testenv.Eventually(t, "a place", func() bool {
		x, _ := d.Exec(t.Context(), "x", time.Minute)
		return x.Result != nil
	})
}
