//go:build linux

package interpreter

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/process"
	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

func TestAnInterruptKeepsTheState(t *testing.T) {
	t.Parallel()
	const collect = "require('v8').setFlagsFromString('--expose-gc'); require('vm').runInNewContext('gc')();" // what the last cell left
	for _, c := range []struct {
		language, set, get, failure string
		endless                     []string
	}{
		{"python", "x = 7", "print(x)", "KeyboardInterrupt", []string{
			"print('on')\nwhile True: pass",
			"import time\nprint('on')\ntime.sleep(60)",
			"import asyncio\nawait asyncio.sleep(0)\nprint('on')\nawait asyncio.sleep(60)",
		}},
		{"javascript", "let x = 7", collect + "await new Promise(r => setTimeout(r, 1)); console.log(x)", "Interrupted", []string{
			"console.log('on'); for (;;);",
			"console.log('on'); await new Promise(() => {})",
			"await new Promise(r => setTimeout(r, 1)); console.log('on'); for (;;);",
			"console.log('on'); for (;;) await 1",
			"await new Promise(() => setTimeout(() => { console.log('on'); for (;;); }))",
			"for (;;) console.log('on')",
		}},
		{"bash", "x=7", "echo $x", "Interrupted", []string{
			"echo on; while :; do :; done; x=0",
			"sh -c 'echo on; exec sleep 60'; x=0",
			"f() { echo on; while :; do :; done; x=0; }; g() { while :; do f; done; }; while :; do g; done",
			"set -e; sh -c 'echo on; exec sleep 60' | cat; x=0",
		}},
	} {
		t.Run(c.language, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, Config{}).withoutIPython()
			r.cells(c.language, c.set, "")
			for _, code := range c.endless {
				r.send(in(c.language, code)).printed().interrupt().gives("…<" + c.failure + ": …>")
				r.cells(c.language, c.get, "7\n")
			}
		})
	}
}

func TestVariablesLastForOneCell(t *testing.T) {
	t.Parallel()
	for language, code := range map[string]string{
		"python":     "import os\nos.system('echo \"$OWN,$NEW\"');",
		"javascript": `void require('child_process').execSync('echo "$OWN,$NEW"', {stdio: 'inherit'})`,
		"bash":       `sh -c 'echo "$OWN,$NEW"'`,
	} {
		r := newRig(t, Config{}).withoutIPython()
		r.env["OWN"] = "the sandbox's"
		cell := in(language, code)
		cell.Env = map[string]string{"OWN": "the cell's", "NEW": "$(a)\n\"é"}
		r.send(cell).gives("the cell's,$(a)\n\"é\n")
		r.cells(language, code, "the sandbox's,\n")
	}
}

func TestContexts(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	dir := t.TempDir()
	made, err := call(r, Create, Settings{Language: "Bash", Dir: dir})
	testenv.Check(t, err)
	inMade := func(code string) *stream { return r.send(Cell{Context: made.ID, Code: code}) }
	count := func(s *stream) int { events := s.rest(); return events[len(events)-1].Count }

	r.cells("bash", "x=default", "")
	inMade("echo $x; x=made; pwd").gives("\n" + dir + "\n")
	if got := count(inMade("")); got != 2 {
		t.Errorf("the second cell's count is %d", got)
	}
	all, _ := call(r, List, rpc.None{})
	if want := []Context{{made.ID, "bash", dir}, {"default-bash", "bash", r.home}}; !slices.Equal(all, want) {
		t.Errorf("got %v, want %v", all, want)
	}

	running, waiting := inMade("echo $x; while :; do :; done").printed(), inMade("echo \"[$x]\"")
	_, err = call(r, Restart, Selector{made.ID})
	testenv.Check(t, err)
	running.gives("<ContextRestarted: …>")
	waiting.gives("[]\n")
	if got := count(inMade("")); got != 2 {
		t.Errorf("the second count after a restart is %d", got)
	}

	running, waiting = inMade("echo on; while :; do :; done").printed(), inMade("echo never")
	_, err = call(r, Remove, Selector{made.ID})
	testenv.Check(t, err)
	running.gives("<ContextRemoved: …>")
	waiting.gives("<ContextRemoved: …>")
	_, err = r.open(Cell{Context: made.ID})
	refused(t, err, http.StatusNotFound, "not found")
	r.cells("bash", "echo $x", "default\n")
}

func TestACellOutlivesItsCallerAndOthersWaitForIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	first := r.send(in("bash", "echo on; until [ -e go ]; do sleep 0.01; done; seq 100000; x=finished")).printed()
	testenv.Check(t, first.Close())
	r.send(in("bash", "y=withdrawn")).interrupt().gives("<Interrupted: …before its turn…>")
	last := r.send(in("bash", "echo $x $y"))
	r.write("go", "")
	last.gives("finished\n")
}

func TestAKernelsDeathIsReported(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{grace: 100 * time.Millisecond})
	r.cells("bash",
		"x=1; echo bye; exit 3", "bye\n<KernelDied: the kernel exited with code 3; the context has lost its state…>",
		"echo \"[$x]\"; x=2", "[]\n",
	)
	r.send(in("bash", "trap '' INT; echo on; while :; do :; done")).printed().interrupt().gives("<KernelKilled: …after an interrupt…>")
	r.cells("bash", "echo \"[$x]\"", "[]\n")

	testenv.Check(t, r.last.Signal(syscall.SIGKILL))
	<-r.last.waited
	r.cells("bash", "echo never", "<KernelDied: …signal 9…>", "echo again", "again\n")
}

func TestAPauseIsNotTakenForAnIgnoredInterrupt(t *testing.T) {
	t.Parallel()
	var paused atomic.Bool
	var asked atomic.Int32
	r := newRig(t, Config{grace: time.Second, Admit: func() (func(), error) {
		asked.Add(1)
		if paused.Load() {
			return nil, errors.New("paused")
		}
		return func() {}, nil
	}})
	running := r.send(in("bash", "x=kept; echo on; while :; do :; done")).printed()
	paused.Store(true)
	testenv.Check(t, r.last.Signal(syscall.SIGSTOP))
	running.interrupt()
	for deadline := time.Now().Add(10 * time.Second); asked.Load() < 25 && time.Now().Before(deadline); { // the grace has 20 steps
		time.Sleep(10 * time.Millisecond)
	}
	testenv.Check(t, r.last.Signal(syscall.SIGCONT))
	paused.Store(false)
	running.gives("<Interrupted: …>")
	r.cells("bash", "echo $x", "kept\n")
}

func TestWhatCannotRunIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	r.cells("bash", "", "")
	r.bin = filepath.Join(r.home, "bin")
	withVariable := func(name, value string) Cell {
		return Cell{Context: "default-bash", Env: map[string]string{name: value}}
	}
	for _, c := range []struct {
		cell   Cell
		status int
		part   string
	}{
		{in("java", ""), 404, "choose python, javascript, typescript or bash"},
		{in("python", ""), 404, "need python3 (3.8 or later) on the sandbox's PATH"},
		{in("ts", ""), 404, "need node"},
		{in("bash", strings.Repeat("#", MaxCode+1)), 413, "1 MiB"},
		{in("bash", "a\x00b"), 400, "NUL"},
		{withVariable("A", strings.Repeat("a", MaxCode)), 413, "1 MiB"},
		{withVariable("A", "\x00"), 400, "NUL"},
		{withVariable("a;b", ""), 400, "not a name"},
		{withVariable("a-b", ""), 400, "not a name"},
	} {
		_, err := r.open(c.cell)
		refused(t, err, c.status, c.part)
	}
	r.write("bin/python3", "#!/bin/sh\necho too old >&2; exit 1")
	r.cells("python", "1", "…<KernelDied: the kernel, which needs python3 (3.8 or later), exited with code 1 before its first cell: too old|…>")
}

// A fake is a kernel that is played by a function, which gets a way to send frames on stdout.
type fake struct {
	exit chan process.Exit
}

func (fake) Signal(syscall.Signal) error { return nil }

func (f fake) Wait() process.Exit { return <-f.exit }

func faked(t *testing.T, play func(ctx context.Context, out io.Writer, frame func(kind byte, payload string) string) process.Exit) *rig {
	return newRig(t, Config{Start: func(ctx context.Context, command process.Command) (process.Running, error) {
		f := fake{make(chan process.Exit, 1)}
		ctx, cancel := context.WithCancel(ctx)
		t.Cleanup(cancel)
		go func() {
			fields := bufio.NewReader(command.Stdin)
			_, _ = fields.ReadString(0)
			token, _ := fields.ReadString(0)
			_, _ = fields.ReadString(0) // the first cell has come
			f.exit <- play(ctx, command.Stdout, func(kind byte, payload string) string {
				return fmt.Sprintf("\xff%s%c%04x%s", strings.TrimSuffix(token, "\x00"), kind, len(payload), payload)
			})
		}()
		return f, nil
	}})
}

func TestAHostileKernelIsBounded(t *testing.T) {
	t.Parallel()
	faked(t, func(_ context.Context, out io.Writer, frame func(byte, string) string) process.Exit {
		bytewise := frame('b', "1") + "é\xff" + frame('m', `{"type":"result","is_main_result":true,`) + "x" + frame('c', `"text":"a","name":"b"}`+"\n")
		for i := range len(bytewise) {
			_, _ = out.Write([]byte{bytewise[i]})
		}
		for _, forged := range []string{`{"type":"end_of_execution"}`, `{"type":"result"}`, `{`, `{"type":"error","name":"` + "\xff" + `"}`} {
			_, _ = io.WriteString(out, frame('m', forged+"\n"))
		}
		_, _ = io.WriteString(out, frame('z', "2")+frame('z', "-1")+frame('?', "")+frame('m', "endless"))
		for range 2 * MaxResult / maxPayload {
			_, _ = io.WriteString(out, frame('c', strings.Repeat("a", maxPayload)))
		}
		return process.Exit{Code: 137, Error: &wire.Problem{Code: "memory_limit", Message: "it passed 1 MiB"}}
	}).cells("bash", "", "é\uFFFDx<main a>"+strings.Repeat("<KernelError: the kernel sent a malformed result…>", 4)+
		"<ResultTooLarge: …><OutOfMemory: the kernel ran out of memory (it passed 1 MiB); the context has lost its state…>")
}

func TestContextsAndCellsAreCounted(t *testing.T) {
	t.Parallel()
	r := faked(t, func(ctx context.Context, _ io.Writer, _ func(byte, string) string) process.Exit {
		<-ctx.Done()
		return process.Exit{}
	})
	settings := Settings{Language: "bash", Dir: "/"}
	var made Context
	for range MaxContexts {
		var err error
		made, err = call(r, Create, settings)
		testenv.Check(t, err)
	}
	_, err := call(r, Create, settings)
	refused(t, err, http.StatusTooManyRequests, "remove one")
	for range MaxCells {
		r.send(Cell{Context: made.ID})
	}
	_, err = r.open(in("bash", ""))
	refused(t, err, http.StatusTooManyRequests, "64 cells")
}

// Nothing is queued for a caller, so the kernel waits for it. That must not keep the context from being restarted.
func TestACallerThatDoesNotReadHoldsUpOnlyItsCell(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	r.send(in("bash", "for i in {1..200}; do printf %9999s; done; : >finished")).printed()
	_, err := call(r, Restart, Selector{"default-bash"})
	testenv.Check(t, err)
	r.cells("bash", "echo free", "free\n")
	if _, err := os.Stat(filepath.Join(r.home, "finished")); err == nil {
		t.Error("the cell printed 2 MB that nobody read")
	}
}
