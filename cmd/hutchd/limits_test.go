//go:build linux

package main

import (
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"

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
			d.submit(job(id, "echo up; "+untilGo+"[ $PWD = $HUTCH_WORKSPACE/ends ] || sleep 200"))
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

// A canceled job that stayed in the queue would take a turn, and its workflow would end only then.
func TestCanceledJobsLeaveTheQueue(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, database func(*testing.T) string) {
		const jobs = 30
		d := newInstallation(t, database(t), "--max-machines=1").start()
		d.machine(api.MachineRequest{ID: "first"})
		for n := range jobs {
			d.submit(job(fmt.Sprint("j", n), "true"))
			d.expect(fmt.Sprintf("POST /v1/execs/j%d/cancel", n), "", 200, `"canceled":true`)
		}
		testenv.Eventually(t, "the end of their workflows", func() bool { return strings.Count(d.said(), `"outcome":"canceled"`) == jobs })
		d.submit(job("next", "true"))
		d.expect("GET /v1/execs/next?wait=500ms", "", 200, `"state":"queued"`)
		d.expect("DELETE /v1/machines/first", "", 204, "")
		d.expect("GET /v1/execs/next?wait=1m", "", 200, `"state":"completed"`)
	})
}

func TestAStoppedKeeperHoldsUpNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		seconds     float64
		route, want string
	}{
		"cancel":     {0, "POST /v1/execs/j/cancel", `"canceled":true`},
		"time limit": {2, "GET /v1/execs/j", `"timedOut":true`},
		"removal":    {0, "DELETE /v1/machines/m", `"sandbox-dead"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			i := newInstallation(t)
			d := i.start()
			d.machine(api.MachineRequest{ID: "m"})
			d.submit(api.ExecRequest{ID: "j", Machine: "m", Command: []string{"echo up; sleep 200"}, TimeoutSeconds: c.seconds})
			d.awaitOutput("j")
			testenv.Check(t, signalKeeper(i.machines()[0], syscall.SIGSTOP))
			if name == "removal" {
				d.expect(c.route, "", 204, "")
			} else {
				d.expect(c.route, "", 200, "")
			}
			d.await("j")
			d.expect("GET /v1/execs/j", "", 200, c.want)
			d.expect("DELETE /v1/machines/m", "", 204, "")
			i.awaitNoMachines()
		})
	}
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
	stranger := &daemon{t: t, Client: api.Client{URL: d.URL, Token: "wrong"}}
	if answer, err := io.ReadAll(stranger.connect("POST /v1/execs", 1)); err != nil || !strings.Contains(string(answer), "401") {
		t.Errorf("a stranger who stalls got %q, %v", answer, err)
	}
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
