//go:build linux

package processtest

import (
	"crypto/rand"
	"net/http"
	"strings"
	"syscall"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/process"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// SetPaused pauses or resumes the machine.
func (m Machine) SetPaused(paused bool) {
	m.Helper()
	_, err := process.Pause.Call(m.ctx, m.Agent, process.PauseRequest{Paused: paused})
	testenv.Check(m.T, err)
}

// exec submits a script by the exec protocol, and gives a function that waits for its result.
func (m Machine) exec(script string) (await func() *wire.Result) {
	m.Helper()
	id := rand.Text()
	testenv.Check(m.T, m.Agent.Submit(m.ctx, wire.Request{ExecID: id, Command: []string{script}}))
	return func() *wire.Result {
		result, err := m.Agent.Await(m.ctx, &client.Watch{ExecID: id})
		testenv.Check(m.T, err)
		return result
	}
}

// Size gives that of a file in the directory where commands start, without running one.
func (m Machine) Size(name string) int64 {
	m.Helper()
	stat, err := m.Agent.Stat(m.ctx, name, "")
	testenv.Check(m.T, err)
	return stat.Size
}

func pause(m Machine) {
	ticking := func(name string) string {
		return "until test -e done; do echo >>ticks; touch " + name + "; sleep 0.01; done"
	}
	m.Prints("setsid bash -c '"+ticking("leftover")+"' & "+until("leftover"), "")
	awaitExec := m.exec(ticking("exec"))
	m.Prints(until("exec"), "")
	stopped := m.Start(Script(`bash -c 'kill -STOP $$; touch woke' & until grep -q ') T' /proc/$!/stat; do sleep 0.01; done; echo ready; wait`))
	stopped.Await("ready")
	victim := m.Start(Script("sleep 600"))
	limited := Script(ticking("limited"))
	limited.TimeoutMs = 1500
	began := time.Now()
	p := m.Start(limited)

	m.SetPaused(true)
	spent := time.Since(began)
	m.SetPaused(true)
	before := m.Size("ticks")
	_, err := process.Start(m.ctx, m.Agent, Script("true"))
	m.refused(err, http.StatusConflict, "paused")
	if result := m.exec("true")(); result.Error == nil || !strings.Contains(result.Error.Message, "paused") {
		m.Errorf("an exec gave %+v", result)
	}
	_, err = process.Signal.Call(m.ctx, m.Agent, process.SignalRequest{Selector: victim.Selector, Signal: syscall.SIGCONT})
	m.refused(err, http.StatusConflict, "paused")
	m.signal(victim, syscall.SIGKILL)
	victim.Ends(killed, "")
	time.Sleep(time.Duration(limited.TimeoutMs) * time.Millisecond)
	if after := m.Size("ticks"); after != before {
		m.Errorf("the paused machine's file grew from %d to %d bytes", before, after)
	}

	began = time.Now()
	m.SetPaused(false)
	m.SetPaused(false)
	m.Prints("rm leftover exec; "+until("leftover")+"; "+until("exec")+"; touch done; test ! -e woke", "")
	p.Wait()
	if spent += time.Since(began); spent.Milliseconds() < limited.TimeoutMs { // or else the host was too busy to tell
		p.Ends(0, "")
	}
	if result := awaitExec(); *result.ExitCode != 0 {
		m.Errorf("the exec gave %+v", result)
	}
	m.signal(stopped, syscall.SIGCONT)
	stopped.Ends(0, "")
}

func pauseOfATerminal(m Machine) {
	p := m.shell()
	m.write(p, job)
	p.Await("job 2")
	for range 10 {
		m.SetPaused(true)
		m.SetPaused(false)
	}
	m.write(p, "still here\n\x04exit\n")
	if p.Wait(); !strings.Contains(p.Stdout, "STILL HERE") || strings.Contains(p.Stdout, "Stopped") {
		m.Errorf("the job lost the terminal: %q", p.Stdout)
	}
}

// waker has a timer send it SIGCONT (18) once, and says when that has come.
const waker = `import ctypes, os, signal, struct, time
libc, timer = ctypes.CDLL("librt.so.1"), ctypes.c_void_p()
signal.signal(signal.SIGCONT, lambda *_: os.write(1, b"woke"))
assert libc.timer_create(1, struct.pack("qii48x", 0, 18, 0), ctypes.byref(timer)) == 0
assert libc.timer_settime(timer, 0, struct.pack("4q", 0, 0, 0, 500000000), None) == 0
with open("ticks", "wb", 0) as ticks:
    os.write(1, b"ready")
    for _ in range(600000):
        ticks.write(b".")
        time.sleep(0.002)
`

func pauseOfAWaker(m Machine) {
	testenv.Program(m.T, "python3")
	p := m.Start(process.StartRequest{Argv: []string{"python3", "-c", waker}}).Await("ready")
	m.SetPaused(true)
	p.Await("woke")
	for before := int64(-1); before != m.Size("ticks"); time.Sleep(250 * time.Millisecond) { // until m.ctx ends
		before = m.Size("ticks")
	}
}
