//go:build linux

package agent_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

func TestCommands(t *testing.T) {
	t.Parallel()
	p := start(t, "INHERITED=yes")
	_ = os.Mkdir(p.dir+"/sub", 0o755)
	_ = os.WriteFile(p.dir+"/data", nil, 0o644)
	_ = os.WriteFile(p.dir+"/headless", []byte("true\n"), 0o755)
	for _, c := range []struct {
		request        wire.Request
		code           int
		stdout, stderr string
	}{
		{wire.Request{Command: []string{"echo", "$HOME; a b"}}, 0, "$HOME; a b\n", ""},
		{wire.Request{Command: []string{"echo $INHERITED $A; pwd"}, Env: map[string]string{"A": "b"}, Cwd: "sub"}, 0, "yes b\n" + p.dir + "/sub\n", ""},
		{wire.Request{Command: []string{"cat"}, Stdin: []byte("fed")}, 0, "fed", ""},
		{wire.Request{Command: []string{"cat; ls /proc/self/fd"}}, 0, "0\n1\n2\n3\n", ""},
		{wire.Request{Command: []string{"kill -TERM 0"}}, 143, "", ""},
		{wire.Request{Command: []string{"no-such-program", "x"}}, 127, "", "no-such-program: command not found\n"},
		{wire.Request{Command: []string{"data", "x"}, Env: map[string]string{"PATH": p.dir}}, 127, "", "data: command not found\n"},
		{wire.Request{Command: []string{"./data", "x"}}, 127, "", "./data: permission denied\n"},
		{wire.Request{Command: []string{"./data/x", "x"}}, 127, "", "./data/x: not a directory\n"},
		{wire.Request{Command: []string{"headless", "x"}, Env: map[string]string{"PATH": "/bin:"}}, 127, "", "headless: exec format error\n"},
		{wire.Request{Command: []string{"cat /proc/self/oom_score_adj; grep SigBlk /proc/self/status"}}, 0, "1000\nSigBlk:\t0000000000000000\n", ""},
		{wire.Request{Command: []string{"true"}, Cwd: "/nonexistent"}, 127, "", "cannot start in /nonexistent: no such file or directory\n"},
	} {
		if got := p.await(p.submit(c.request)); *got.ExitCode != c.code || got.Stdout != c.stdout || got.Stderr != c.stderr {
			t.Errorf("%q: got %d, %q, %q", c.request.Command, *got.ExitCode, got.Stdout, got.Stderr)
		}
	}
}

func TestCommandsGetTheLimitOnFilesThatTheAgentGot(t *testing.T) {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	_ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 200, Max: limit.Max})
	defer func() { _ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit) }()
	if got := start(t).run("ulimit -Sn").Stdout; got != "200\n" {
		t.Errorf("got %q", got)
	}
}

func TestTheWholeTreeIsKilled(t *testing.T) {
	t.Parallel()
	p := start(t)
	neighbour := p.submit(wire.Request{Command: []string{"(setsid sh -c 'until [ -e go ]; do sleep 0.05; done; echo alive >said' &); until [ -s said ]; do sleep 0.05; done"}})
	for i, c := range []struct {
		then    string
		timeout float64
		code    int
	}{{"sleep 60", 2, 124}, {"exit 5", 0, 5}, {"kill -KILL $PPID; sleep 60", 0, 137}, {"kill -STOP $PPID", 0, 0}} {
		escapee := fmt.Sprintf(`(setsid sh -c 'trap "" TERM HUP; echo $$ >%d.pid; exec sleep 60' &); until [ -s %[1]d.pid ]; do sleep 0.01; done; `, i)
		result := p.await(p.submit(wire.Request{Command: []string{escapee + c.then}, TimeoutSeconds: c.timeout}))
		text, _ := os.ReadFile(fmt.Sprintf("%s/%d.pid", p.dir, i))
		pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
		if *result.ExitCode != c.code || result.TimedOut != (c.code == 124) || err != nil || syscall.Kill(pid, 0) != syscall.ESRCH {
			t.Errorf("%s: exit %d, and process %d (%v) should be gone", c.then, *result.ExitCode, pid, err)
		}
	}
	_ = os.WriteFile(p.dir+"/go", nil, 0o644)
	if result := p.await(neighbour); *result.ExitCode != 0 {
		t.Errorf("another exec's orphan was killed: %+v", result)
	}
}

func TestCommandsDieWithTheAgent(t *testing.T) {
	t.Parallel()
	p := start(t)
	line, _ := p.Output(t.Context(), p.submit(wire.Request{Command: []string{"setsid sleep 60 & echo $!; wait"}}), wire.Stdout, 0, time.Minute)
	_ = p.cmd.Process.Kill()
	testenv.Eventually(t, "the command's end", func() bool { _, err := os.Stat("/proc/" + strings.TrimSpace(string(line))); return err != nil })
}

func TestOutputIsKeptByteForByte(t *testing.T) {
	t.Parallel()
	p := start(t)
	want := make([]byte, wire.MaxInline+3)
	_, _ = rand.Read(want[:1<<20]) // then one very long line
	_ = os.WriteFile(p.dir+"/data", want, 0o644)
	var got [2]bytes.Buffer
	result, err := p.Await(t.Context(), &client.Watch{
		ExecID: p.submit(wire.Request{Command: []string{"cat data; printf 'a\\r\\n\\377' >&2"}}), Cursor: client.Cursor{Output: new(wire.Sizes)},
		Sink: func(_ context.Context, batch client.Batch) error {
			got[0].Write(batch.Stdout)
			got[1].Write(batch.Stderr)
			return nil
		},
	})
	if err != nil || !bytes.Equal(got[0].Bytes(), want) || got[1].String() != "a\r\n\xff" {
		t.Fatalf("got %d bytes and %q, %v", got[0].Len(), got[1].String(), err)
	}
	if !result.InlineTruncated || len(result.Stdout)+len(result.Stderr) > wire.MaxInline || !utf8.ValidString(result.Stdout) || result.Stderr != "a\r\n\uFFFD" || result.Dropped != nil {
		t.Errorf("inline: %d bytes, %q, cut %v", len(result.Stdout), result.Stderr, result.InlineTruncated)
	}
}

func TestTheCapOnOutputIsReported(t *testing.T) {
	t.Parallel()
	result := start(t, "--output=1KiB").run("head -c 5000 /dev/zero; exit 7")
	if d := result.Dropped; *result.ExitCode != 7 || len(result.Stdout) != 1024 || d == nil || d.Bytes != 5000-1024 || d.Limit != 1024 {
		t.Errorf("got %d bytes, dropped %+v", len(result.Stdout), d)
	}
}

func TestLiveInputAndOutput(t *testing.T) {
	t.Parallel()
	p := start(t)
	ctx, id := t.Context(), p.submit(wire.Request{Command: []string{"cat"}, Stdin: []byte("0"), OpenStdin: true})
	expect := func(offset int64, want string) {
		t.Helper()
		if got, err := p.Output(ctx, id, wire.Stdout, offset, time.Minute); string(got) != want {
			t.Fatalf("at %d: got %q, %v", offset, got, err)
		}
	}
	expect(0, "0")
	for range 2 { // the second is a retry
		testenv.Check(t, p.Stdin(ctx, id, 0, []byte("abc"), false))
	}
	expect(1, "abc")
	if err := p.Stdin(ctx, id, 9, []byte("x"), false); err == nil {
		t.Error("a hole in the input was taken")
	}
	testenv.Check(t, p.Stdin(ctx, id, 2, []byte("cd"), true))
	if result := p.await(id); result.Stdout != "0abcd" {
		t.Errorf("got %q", result.Stdout)
	}
}

func TestACommandCannotReachTheAgent(t *testing.T) {
	t.Parallel()
	p := start(t)
	control := exec.Command("sleep", "60")
	control.Env = []string{"S=" + p.secret}
	testenv.Check(t, control.Start())
	defer func() { _, _ = control.Process.Kill(), control.Wait() }()
	probe := func(pid int) string {
		return fmt.Sprintf(`env; cat /proc/$PPID/environ /proc/%d/environ; (: </proc/%[1]d/mem) && echo memory-open; (: </proc/%[1]d/fd/0) && echo files-open`, pid)
	}
	var out []byte
	testenv.Eventually(t, "the control's environment", func() bool {
		out, _ = exec.Command("sh", "-c", probe(control.Process.Pid)).Output()
		return bytes.Contains(out, []byte(p.secret))
	})
	if !bytes.Contains(out, []byte("files-open")) {
		t.Fatalf("the probe cannot open an ordinary process's files: %q", out)
	}
	if got := p.run(probe(p.cmd.Process.Pid)).Stdout; strings.Contains(got, p.secret) || strings.Contains(got, "-open") || !strings.Contains(got, "PATH=") {
		t.Errorf("the command saw %q", got)
	}
	p.submit(wire.Request{Command: []string{"touch started; sleep 60"}})
	p.run("until [ -e started ]; do sleep 0.01; done")
	var helpers []int // the spawner, and that command's subreaper
	testenv.Eventually(t, "the end of other subreapers", func() bool {
		helpers = procfs.Children(p.cmd.Process.Pid)
		return len(helpers) == 2
	})
	for _, pid := range helpers {
		if got := p.run(probe(pid)).Stdout; strings.Contains(got, p.secret) || strings.Contains(got, "-open") {
			t.Errorf("of process %d, the command saw %q", pid, got)
		}
	}
}
