//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// A restart sends every workflow through the queue again. Which tenant then gets a place is chance, so a
// lower limit stands for losing one.
func TestAJobThatLosesItsPlaceIsStillFollowedAndCounted(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, database func(*testing.T) string) {
		i := newInstallation(t, database(t))
		d := i.start("--max-machines=3")
		d.machine(api.MachineRequest{ID: "kept"})
		for _, id := range []string{"ends", "lasts"} {
			d.submit(job(id, "echo up; "+untilGo+"[ $PWD = /workspace/ends ] || sleep 200"))
			d.awaitOutput(id)
		}
		d.submit(job("waits", "true"))
		d.stop(syscall.SIGKILL)
		i.touch("go")

		d = i.start("--max-machines=1")
		d.expect("GET /v1/execs/ends?wait=1m", "", 200, `"state":"completed"`)
		d.expect("DELETE /v1/machines/kept", "", 204, "")
		d.expect("GET /v1/execs/waits?wait=1s", "", 200, `"state":"queued"`)
		d.expect("POST /v1/execs/lasts/cancel?wait=1m", "", 200, `"canceled":true`)
		d.expect("GET /v1/execs/waits?wait=1m", "", 200, `"state":"completed"`)
		i.awaitNoMachines()
	})
}

func TestWhatWaitsForAMachineCanBeCanceledOrExpire(t *testing.T) {
	t.Parallel()
	d := newInstallation(t, "--max-machines=1").start()
	d.machine(api.MachineRequest{})
	d.expect("POST /v1/machines", `{"id":"never"}`, 201, "queued")
	d.submit(api.ExecRequest{ID: "j", Machine: "never", Command: []string{"true"}})
	d.expect("POST /v1/execs/j/cancel", "", 200, `"canceled":true`)
	testenv.Eventually(t, "the end of its workflow", func() bool { return strings.Contains(d.said(), `"exec":"j","outcome":"canceled"`) })
	d.expect("POST /v1/machines?wait=1m", `{"ttlSeconds":1}`, 201, "ttlSeconds had passed")
}

// begin sends a request's head.
func (d *daemon) begin(token string, length int) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(d.URL, "http://"))
	testenv.Check(d.t, err)
	d.t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	_, _ = fmt.Fprintf(conn, "POST /v1/execs HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n", token, length)
	return conn
}

func TestBodiesAreBounded(t *testing.T) {
	t.Parallel()
	d := newInstallation(t).start()
	unknown := `{"command":["true"]`
	for n := range 1000 {
		unknown += fmt.Sprintf(`,"k%d":0`, n)
	}
	if got := d.expect("POST /v1/execs", unknown+"}", 422, "unexpected property"); len(got) > 2000 {
		t.Errorf("the answer has %d bytes", len(got))
	}
	d.expect("POST /v1/execs", `{"command":[`+strings.Repeat("0,", 100000)+`0]}`, 413, "JSON values")
	d.expect("POST /v1/execs", `{"command":["true"],"machine":"none","stdin":"`+strings.Repeat(`\",`, 200001)+`"}`, 404, "no machine")
	d.expect("POST /v1/machines", strings.Repeat(" ", 1<<20), 413, "1 MiB")
	if answer, err := io.ReadAll(d.begin("wrong", 1)); err != nil || !strings.Contains(string(answer), "401") {
		t.Errorf("a stranger who stalls got %q, %v", answer, err)
	}

	large := `{"command":["true"],"machine":"none"}` + strings.Repeat(" ", 228<<16) // so that the bound is passed near the end of the last
	var stalled []net.Conn
	answers := make(chan string, 9)
	for range cap(answers) { // one more than fit
		conn := d.begin(token, len(large)+1)
		stalled = append(stalled, conn)
		go func() { _, _ = io.WriteString(conn, large) }()
		go func() {
			line, _ := bufio.NewReader(conn).ReadString('\n')
			answers <- line
		}()
	}
	if first := <-answers; !strings.Contains(first, "429") {
		t.Errorf("the first answer is %q", first)
	}
	d.expect("POST /v1/execs", `{"command":["true"],"machine":"none"}`, 404, "no machine")
	for _, conn := range stalled {
		_ = conn.Close()
	}
	testenv.Eventually(t, "room again", func() bool {
		_, err := d.Submit(t.Context(), api.ExecRequest{Command: []string{"true"}, Machine: "none", Stdin: strings.Repeat("a", 10<<20)}, 0)
		return statusOf(err) == 404
	})
}

func TestATenantsShareOfScripts(t *testing.T) {
	t.Parallel()
	i := newInstallation(t, "--max-tenant-scripts=1")
	d := i.start()
	statuses := make(chan int, 2)
	for range 2 {
		go func() {
			_, err := d.RunScript(t.Context(), api.ScriptRequest{Source: "await new Promise(r => setTimeout(r, 50000))"})
			statuses <- statusOf(err)
		}()
	}
	if status := <-statuses; status != 429 {
		t.Errorf("got %d", status)
	}
}
