//go:build linux

package processtest

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/agent/process"
	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

const killed = 137

// until is a script that waits for a file. Like every loop here, it ends with its machine.
func until(file string) string { return "until test -e " + file + "; do sleep 0.01; done" }

// holding is a script that leaves a process in a session of its own, with a FIFO open. lost succeeds if nobody has that.
const (
	holding = "mkfifo held; exec 3<>held; (setsid sleep 600 &); exec 3>&-; "
	lost    = "dd if=held iflag=nonblock status=none"
)

func commands(m Machine) {
	request := Script(`echo $$ $PWD $PYTHONPATH $LD_LIBRARY_PATH $NODE_OPTIONS; cat; echo oops >/dev/stderr; exit 3`)
	request.Dir, request.Env = "/usr", map[string]string{"PYTHONPATH": "/a", "LD_LIBRARY_PATH": "/b", "NODE_OPTIONS": "-c"}
	p := m.Start(request)
	p.Ends(3, "")
	if want := fmt.Sprint(p.Attachment.PID, " /usr /a /b -c\n"); p.Stdout != want || p.Stderr != "oops\n" {
		m.Errorf("got %q and %q, want %q", p.Stdout, p.Stderr, want)
	}

	for first, script := range map[process.Kind]string{process.Stdout: "echo 1; echo 2 >&2", process.Stderr: "echo 1 >&2; echo 2"} {
		if event, err := m.Start(Script(script)).Next(); err != nil || event.Kind != first {
			m.Errorf("%s: the first event is %+v (%v)", script, event, err)
		}
	}

	once := Script("echo ran >>count; " + until("done"))
	once.ID, once.Tag = rand.Text(), "counter"
	first, again := m.Start(once), m.Start(once)
	list, err := process.List.Call(m.ctx, m.Agent, rpc.None{})
	list = slices.DeleteFunc(list, func(info process.Info) bool { return info.Tag != once.Tag })
	if err != nil || len(list) != 1 || list[0].PID != first.Attachment.PID || !slices.Equal(list[0].Argv, once.Argv) {
		m.Errorf("the list is %+v (%v)", list, err)
	}
	m.Prints("touch done", "")
	first.Ends(0, "")
	again.Ends(0, "")
	m.Start(once).Ends(0, "")
	m.Prints("cat count", "ran")
	once.Argv = []string{"true"}
	_, err = process.Start(m.ctx, m.Agent, once)
	m.refused(err, http.StatusConflict, "another command")
}

func refusals(m Machine) {
	for text, request := range map[string]process.StartRequest{
		"no name":                          {},
		"no-such-thing: command not found": {Argv: []string{"no-such-thing"}},
		"cannot start in /nowhere: no ":    {Argv: []string{"true"}, Dir: "/nowhere"},
		"not absolute":                     {Argv: []string{"true"}, Dir: "here"},
		"NUL byte":                         {Argv: []string{"true", "a\x00"}},
		`variable "A=B"`:                   {Argv: []string{"true"}, Env: map[string]string{"A=B": ""}},
		"put them in a file":               {Argv: []string{"true", strings.Repeat("x", process.MaxCommand)}},
		"at most 256 bytes":                {Argv: []string{"true"}, Tag: strings.Repeat("x", process.MaxName+1)},
		"timeout":                          {Argv: []string{"true"}, TimeoutMs: -1},
		"one column":                       {Argv: []string{"true"}, Terminal: &process.Size{}},
		"missing: command not found":       {Argv: []string{"missing"}, Terminal: &process.Size{Cols: 80, Rows: 24}},
	} {
		_, err := process.Start(m.ctx, m.Agent, request)
		m.refused(err, http.StatusBadRequest, text)
	}
	_, err := process.Attach(m.ctx, m.Agent, process.Selector{Tag: "none"})
	m.refused(err, http.StatusNotFound, `tag "none" was not found`)
	_, err = process.Signal.Call(m.ctx, m.Agent, process.SignalRequest{Selector: process.Selector{PID: 1}, Signal: syscall.SIGCONT})
	m.refused(err, http.StatusNotFound, "pid 1 was not found")

	p := m.Start(Script("sleep 600"))
	m.refused(process.Write(m.ctx, m.Agent, p.Selector, []byte("x")), http.StatusConflict, "no stdin")
	_, err = process.Resize.Call(m.ctx, m.Agent, process.ResizeRequest{Selector: p.Selector, Size: process.Size{Cols: 1, Rows: 1}})
	m.refused(err, http.StatusConflict, "no terminal")
	for range process.MaxReaders - 1 {
		m.attach(p.Selector)
	}
	_, err = process.Attach(m.ctx, m.Agent, p.Selector)
	m.refused(err, http.StatusTooManyRequests, "readers")
}

func input(m Machine) {
	request := Script("read line; echo got $line; wc -c </dev/stdin")
	request.Stdin = true
	p := m.Start(request)
	m.write(p, "this\n")
	p.Await("got this\n")
	m.write(p, strings.Repeat("x", process.MaxInput+5))
	_, err := process.CloseStdin.Call(m.ctx, m.Agent, p.Selector)
	testenv.Check(m.T, err)
	p.Await(fmt.Sprint(process.MaxInput+5)).Ends(0, "")
	m.refused(process.Write(m.ctx, m.Agent, p.Selector, []byte("x")), http.StatusNotFound, "has ended")
}

func (m Machine) signal(p *Process, signal syscall.Signal) {
	m.Helper()
	_, err := process.Signal.Call(m.ctx, m.Agent, process.SignalRequest{Selector: p.Selector, Signal: signal})
	testenv.Check(m.T, err)
}

func (s Subject) signals(m Machine) {
	p := m.Start(Script(`trap 'exit 7' TERM; bash -c 'echo ready; exec sleep 600'`)).Await("ready")
	m.signal(p, syscall.SIGTERM) // the trap runs only once the child has ended too
	p.Ends(7, "")

	p = m.Start(Script(holding + "echo ready; sleep 600")).Await("ready")
	if m.Start(Script(lost)).Wait().Exit.Code == 0 {
		m.Error("the probe does not see a process that lives")
	}
	m.signal(p, syscall.SIGKILL)
	p.Ends(killed, "")
	m.Prints(lost, "")

	if !s.Apart {
		p = m.Start(Script("sleep 600"))
		m.Prints(fmt.Sprint("kill ", p.Attachment.PID), "")
		p.Ends(128+int(syscall.SIGTERM), "")
	}
}

func leftovers(m Machine) {
	later := until("go") + "; head -c 1000000 /dev/zero && echo oops >&2 && touch "
	p := m.Start(Script("(" + later + "child) & setsid bash -c '" + later + "daemon' & echo bye; exit 4"))
	if p.Ends(4, ""); p.Stdout != "bye\n" {
		m.Errorf("got %q", p.Stdout)
	}
	m.Prints("touch go; "+until("child")+"; "+until("daemon"), "")

	m.Start(Script("yes & echo started")).Wait() // the end is told, though the output has none
}

func timeout(m Machine) {
	request := Script("(" + until("go") + "; touch survived) &")
	request.TimeoutMs = 1000
	early := m.Start(request).Wait()

	request.Argv = Script(holding + "sleep 600").Argv
	m.Start(request).Ends(killed, process.TimeLimit)
	m.Prints("test ! -e held || "+lost, "")
	if early.Exit.Code == 0 { // unless the host was too busy even for that
		m.Prints("touch go; "+until("survived"), "")
	}
}

func outputLimit(m Machine) {
	p := m.Start(Script("cat /dev/zero"))
	size := 0
	for p.Exit == nil {
		p.next()
		size, p.Stdout = size+len(p.Stdout), ""
	}
	if p.Ends(killed, process.OutputLimit); size != mostOutput {
		m.Errorf("it printed %d bytes", size)
	}
	m.Start(Script(holding+"{ "+until("go")+"; cat /dev/zero; } &")).Ends(0, "") // the limit holds for what it leaves, too
	m.Prints("touch go; until "+lost+" 2>/dev/null; do sleep 0.01; done", "")
}

func reconnecting(m Machine) {
	request := Script("echo before; " + until("go") + "; seq 200000; touch printed; exit 5")
	request.Tag = "job"
	p := m.Start(request).Await("before\n")
	testenv.Check(m.T, p.Close())
	m.Prints("touch go; "+until("printed"), "") // with no reader it runs on
	p = m.attach(process.Selector{Tag: "job"})
	p.Ends(5, "")
	if !p.Skipped || len(p.Stdout) < 100<<10 || len(p.Stdout) > 512<<10 || !strings.HasSuffix(p.Stdout, "\n199999\n200000\n") {
		m.Errorf("got %d bytes, skipped: %t", len(p.Stdout), p.Skipped)
	}
	if late := m.attach(p.Selector).Wait(); late.Exit.Code != 5 || late.Stdout != "" {
		m.Errorf("a later reader got %d bytes and %+v", len(late.Stdout), late.Exit)
	}
}

func backPressure(m Machine) {
	const lines = 400000
	var want strings.Builder
	for i := range lines {
		fmt.Fprintln(&want, i+1)
	}
	first := m.Start(Script(fmt.Sprint(until("go"), "; seq ", lines)))
	second := m.attach(first.Selector)
	m.Prints("touch go; sleep 0.1", "") // time in which the output would be dropped
	for first.Exit == nil || second.Exit == nil {
		if first.Exit != nil || second.Exit == nil && len(second.Stdout) < len(first.Stdout) {
			second.next()
		} else {
			first.next()
		}
	}
	for _, p := range []*Process{first, second} {
		if p.Stdout != want.String() || p.Skipped {
			m.Errorf("a reader got %d bytes of %d", len(p.Stdout), want.Len())
		}
	}
}
