//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// inMachine runs a script in a machine that exists.
func inMachine(machine, id, script string) api.ExecRequest {
	return api.ExecRequest{ID: id, Machine: machine, Command: []string{script}}
}

// wholeWorkspace asks for a machine that may write all of the workspace root.
func wholeWorkspace(id string) api.MachineRequest {
	return api.MachineRequest{ID: id, MachineOptions: api.MachineOptions{Workspace: ".", Step: "."}}
}

func TestInputWithoutAnOffsetIsAppended(t *testing.T) {
	t.Parallel()
	d := newInstallation(t).start()
	d.submit(api.ExecRequest{ID: "cat", Command: []string{"cat"}, Stdin: "given\n", OpenStdin: true})
	const inOrder = "first\ntwo\n0123456789\n"
	for line := range strings.Lines(inOrder) {
		d.expect("POST /v1/execs/cat/stdin", line, 204, "")
	}
	var atOnce []string
	var writers sync.WaitGroup
	for n := range 20 {
		line := strings.Repeat(string(rune('a'+n)), 1<<n) + "\n" // up to more than a pipe takes
		atOnce = append(atOnce, line)
		writers.Go(func() { d.expect("POST /v1/execs/cat/stdin", line, 204, "") })
	}
	writers.Wait()
	d.expect("POST /v1/execs/cat/stdin?close=true", "", 204, "")
	rest, found := strings.CutPrefix(d.await("cat").stdout, "given\n"+inOrder)
	if !found || !slices.Equal(slices.Sorted(strings.Lines(rest)), atOnce) {
		t.Errorf("got %d bytes: %.200q", len(rest), rest)
	}
	d.expect("POST /v1/execs/cat/stdin", "late", 409, "not running")
}

func TestInputForAQueuedExecCanBeRepeatedAfterAStop(t *testing.T) {
	t.Parallel()
	i := newInstallation(t, "--max-machines=1")
	d := i.start()
	d.machine(api.MachineRequest{ID: "first"})
	d.submit(api.ExecRequest{ID: "cat", Command: []string{"cat"}, OpenStdin: true})
	conn := d.send("POST /v1/execs/cat/stdin", 4, "once")
	d.expect("GET /v1/execs/cat?wait=500ms", "", 200, `"state":"queued"`) // by when the write waits
	d.stop(syscall.SIGTERM)
	if answer, _ := io.ReadAll(conn); !bytes.HasPrefix(answer, []byte("HTTP/1.1 503")) {
		t.Errorf("got %s", answer)
	}
	d = i.start()
	d.expect("DELETE /v1/machines/first", "", 204, "")
	d.expect("POST /v1/execs/cat/stdin?close=true", "once", 204, "")
	if got := d.await("cat"); got.stdout != "once" {
		t.Errorf("got %q", got.stdout)
	}
}

func TestTextIsNeverChanged(t *testing.T) {
	t.Parallel()
	d := newInstallation(t).start()
	for _, text := range []string{"caf\xe9", `\ud83d`, "\xed\xa0\xbd"} {
		for _, body := range []string{`{"command":["echo %s"]}`, `{"command":["cat"],"stdin":"%s"}`, `{"command":["env"],"env":{"%s":""}}`} {
			d.expect("POST /v1/execs", fmt.Sprintf(body, text), 422, "UTF-8")
		}
		d.expect("POST /v1/machines", fmt.Sprintf(`{"workspace":"%s"}`, text), 422, "UTF-8")
		d.expect("POST /v1/scripts", fmt.Sprintf(`{"source":"return '%s'"}`, text), 422, "UTF-8")
	}
	d.expect("GET /v1/execs", "", 200, `{"items":[]}`)
	d.expect("POST /v1/execs?wait=1m", `{"command":["echo \ud83d\ude00 \ufffd é"]}`, 202, "\"stdout\":\"😀 \ufffd é\\n\"")
	d.expect("POST /v1/scripts", `{"source":"return context.charCodeAt(0)","context":"\ud83d"}`, 200, `"value":55357`)

	for lead := range 4 {
		request := api.ExecRequest{Command: []string{"cat"}, Stdin: strings.Repeat("a", lead) + strings.Repeat("😀", 20000)}
		got := d.run(request)
		if kept := got.Result.Stdout; got.stdout != request.Stdin || !strings.HasPrefix(request.Stdin, kept) || len(kept) < 64<<10-3 {
			t.Errorf("after %d letters, the result has %d bytes, and ends with %q", lead, len(kept), kept[max(0, len(kept)-8):])
		}
	}
	d.expect("POST /v1/scripts", `{"source":"console.log('a' + '€'.repeat(999))","policy":{"limits":{"output":1025}}}`, 200, `€"`)
}

func TestADownloadIsOneVersion(t *testing.T) {
	t.Parallel()
	i := newInstallation(t)
	d := i.start()
	d.machine(wholeWorkspace("m"))
	old := bytes.Repeat([]byte("o"), 48<<20)
	for change, survives := range map[string]bool{
		"tr o n <f >new; mv new f": true, "echo more >>f": true, "rm f": true,
		"tr o n <f >new; cat new >f": false, "printf n | dd of=f bs=1M seek=47 conv=notrunc": false, "truncate -s 40M f": false,
	} {
		testenv.Check(t, os.WriteFile(i.workspace+"/f", old, 0o644))
		reader, writer := io.Pipe()
		go func() { writer.CloseWithError(d.Download(t.Context(), "m", "f", writer)) }()
		_, _ = reader.Read(make([]byte, 1))
		d.run(inMachine("m", "", change))
		rest, err := io.ReadAll(reader)
		if whole := bytes.Equal(rest, old[1:]); err == nil && !whole || err != nil && survives {
			t.Errorf("%s: got %d bytes, %v", change, len(rest), err)
		}
	}
}

func TestAnUploadKeepsTheModeAndLeavesNothing(t *testing.T) {
	t.Parallel()
	i := newInstallation(t)
	d := i.start()
	d.machine(wholeWorkspace("m"))
	name := filepath.Join(i.workspace, "f")
	i.touch("f")
	for _, mode := range []os.FileMode{0o600, 0o755, 0o640} {
		testenv.Check(t, os.Chmod(name, mode), d.Upload(t.Context(), "m", "f", strings.NewReader("whole")))
		if info, _ := os.Stat(name); info.Mode() != mode {
			t.Errorf("%v has become %v", mode, info.Mode())
		}
	}
	d.send("PUT /v1/machines/m/files?path=f", 64<<20, strings.Repeat("p", 32<<20)) // which is more than buffers take
	killKeeper(t, i.machines()[0])
	d.stop(syscall.SIGKILL)
	if entries, _ := os.ReadDir(i.workspace); len(entries) != 1 || i.read("f") != "whole" {
		t.Errorf("there are %v, and f has %.20q", entries, i.read("f"))
	}
}

func TestNothingRunsOnASpentBudget(t *testing.T) {
	t.Parallel()
	i := newInstallation(t, "--cpu=300ms", "--time=1m")
	d := i.start()
	d.machine(wholeWorkspace("m"))
	for _, script := range []string{"while :; do :; done", "echo paid >>ledger"} {
		if got := d.run(inMachine("m", "", script)); got.Result.Error == nil || got.Result.Error.Code != "cpu_limit" {
			t.Errorf("%s: got %+v", script, got.Result)
		}
	}
	if i.read("ledger") != "" {
		t.Error("the command has run")
	}
}

func TestOnlyTheOffenderRunsOutOfMemory(t *testing.T) {
	t.Parallel()
	i := newInstallation(t, "--memory=128MiB")
	d := i.start()
	d.machine(wholeWorkspace("m"))
	d.submit(inMachine("m", "kernel", "echo up; "+untilGo+"echo still"))
	d.awaitOutput("kernel")
	if got := d.run(inMachine("m", "", "head -c 500M /dev/zero | (tail; sleep 20)")); got.Result.Error == nil || got.Result.Error.Code != "memory_limit" {
		t.Errorf("got %+v", got.Result.Error)
	}
	i.touch("go")
	if got := d.await("kernel"); got.State != "completed" || got.stdout != "up\nstill\n" {
		t.Errorf("got %+v", got.Result)
	}
}

func TestTheIDOfAMachineThatIsOverMakesNone(t *testing.T) {
	t.Parallel()
	d := newInstallation(t).start()
	d.expect("POST /v1/machines?wait=1m", `{"id":"m"}`, 201, `"state":"running"`)
	d.expect("POST /v1/machines", `{"id":"m"}`, 201, `"state":"running"`)
	d.expect("DELETE /v1/machines/m", "", 204, "")
	d.expect("POST /v1/machines", `{"id":"m"}`, 409, "was deleted")
	d.expect("POST /v1/machines?wait=1m", `{"id":"brief","ttlSeconds":1}`, 201, "")
	testenv.Eventually(t, "its expiry", func() bool {
		m, _ := d.Machine(t.Context(), "brief", 0)
		return m.State == "removed"
	})
	d.expect("POST /v1/machines", `{"id":"brief","ttlSeconds":1}`, 409, "ttlSeconds had passed")
}

func TestADenialBelongsToTheExecThatCausedIt(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "getent")
	const address = "denied.test" // a name that no rule allows is not looked up
	i := newInstallation(t)
	d := i.start()
	d.machine(wholeWorkspace("m"))
	d.submit(inMachine("m", "cause", "getent hosts "+address+"; echo tried; "+untilGo))
	d.awaitOutput("cause")
	if got := d.run(inMachine("m", "bystander", "true")); len(got.Result.Denials) > 0 {
		t.Errorf("a bystander has %q", got.Result.Denials)
	}
	testenv.Eventually(t, "the denial of a running exec", func() bool {
		x, _ := d.Exec(t.Context(), "cause", 0)
		return x.State == "running" && strings.Contains(fmt.Sprint(x.Denials), address)
	})
	d.expect("GET /v1/machines/m", "", 200, `"denials":["`)
	i.touch("go")
	if got := d.await("cause"); !strings.Contains(fmt.Sprint(got.Result.Denials), address) {
		t.Errorf("the result has %q", got.Result.Denials)
	}
}
