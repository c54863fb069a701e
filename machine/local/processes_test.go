//go:build linux

package local_test

import (
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/process"
	"github.com/hutch-sandbox/hutch/internal/agent/process/processtest"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/testimage"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/remote/client"
)

func TestProcesses(t *testing.T) { runProcesses(t, newWorld(t)) }

func TestLandlockProcesses(t *testing.T) {
	if withoutNamespaces(t) {
		runProcesses(t, makeWorld(t))
	}
}

func runProcesses(t *testing.T, w world) {
	processtest.Run(t, processtest.Subject{Apart: bare, New: func(t *testing.T, output int64) *client.Client {
		spec := w.Spec(t)
		spec.Policy.Limits.Output = policy.Size(output)
		return w.Start(t, spec).Agent
	}})
}

func TestAProcessThatPassesALimitEndsAlone(t *testing.T) {
	w := newWorld(t)
	spec := w.Spec(t)
	spec.Policy.Limits.Processes = 32
	m := processtest.Use(t, w.Start(t, spec).Agent)
	m.Prints("mkfifo go never; { read <go; touch survived; } &", "")
	m.Start(processtest.Script("{ head -c 200m /dev/zero; sleep 20; } | tail -c 200m; true")).Ends(137, "memory_limit")
	m.Start(processtest.Script("for i in {1..64}; do read <never & done; wait")).Ends(137, "process_limit")
	m.Prints("echo >go; until test -e survived; do sleep 0.01; done", "")
}

func TestTheMachinesTimeLimitHoldsForWhatAProcessLeaves(t *testing.T) {
	w := newWorld(t)
	spec := w.Spec(t)
	spec.Policy.Limits.Time = 500 * time.Millisecond
	started := w.Start(t, spec)
	m := processtest.Use(t, started.Agent)
	request := processtest.Script("sleep 600")
	request.TimeoutMs = time.Hour.Milliseconds()
	p := m.Start(request)
	m.Start(processtest.Script("mkfifo held; exec 3<>held; setsid sleep 600 &")).Wait()
	started.Prints(t, "while test -e held && ! dd if=held iflag=nonblock 2>/dev/null; do sleep 0.05; done", "")
	if p.Ends(137, process.TimeLimit); !strings.Contains(p.Exit.Error.Message, "machine's limit") {
		t.Errorf("got %+v", p.Exit.Error)
	}
}

// The opener that makes a command's openat2 is its subreaper's child, and must not pass for something that it has left.
func TestAnOpenerDoesNotOutliveItsProcess(t *testing.T) {
	if bare {
		t.Skip("a command sees only its own processes")
	}
	testenv.Program(t, "python3")
	w := newWorld(t)
	m := processtest.Use(t, w.Start(t, w.Spec(t)).Agent)
	const openers = "cat /proc/[0-9]*/comm 2>/dev/null | grep -c hutch-opener"
	m.Prints(`python3 -c "import ctypes; ctypes.CDLL(None).syscall(437, -100, b'/dev/null', bytes(24), 24)"; `+openers, "1")
	m.Prints("while "+openers+" >/dev/null; do sleep 0.01; done", "")
}

func TestATerminalInAnImage(t *testing.T) {
	if bare {
		t.Skip("images need namespaces")
	}
	testimage.Store(t)
	testimage.Busybox(t).Add(t, "base")
	w := makeWorld(t)
	spec := w.interactiveSpec(t)
	spec.Image, spec.AsRoot = "base", true
	m := processtest.Use(t, w.Start(t, spec).Agent)
	request := process.StartRequest{Argv: []string{"sh", "-c", "pwd; stty size </dev/tty"}, Terminal: &process.Size{Cols: 90, Rows: 20}}
	p := m.Start(request)
	if p.Ends(0, ""); p.Stdout != "/home/user\r\n20 90\r\n" {
		t.Errorf("got %q", p.Stdout)
	}
}
