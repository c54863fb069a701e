package machinetest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/control"
	"github.com/hutch-sandbox/hutch/internal/agent/guestfs"
	"github.com/hutch-sandbox/hutch/internal/agent/interpreter"
	"github.com/hutch-sandbox/hutch/internal/agent/port"
	"github.com/hutch-sandbox/hutch/internal/agent/process"
	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// interactive uses each ability of an interactive machine once. Their own packages go into the details.
func interactive(t *testing.T, b Backend) {
	spec := b.Spec(t)
	spec.Interactive = true
	m := b.Start(t, spec)
	for _, part := range []struct {
		name string
		test func(*testing.T, Backend, Machine)
	}{
		{"Account", account}, {"Terminal", terminal}, {"Files", homeFiles}, {"Port", guestPort}, {"Interpreter", cells}, {"Controls", controls},
	} {
		t.Run(part.name, func(t *testing.T) { part.test(t, b, m) })
	}
}

func account(t *testing.T, b Backend, m Machine) {
	if m.Dir != machine.HomeDir {
		t.Errorf("commands start in %s", m.Dir)
	}
	if !b.SharedRoot {
		m.Prints(t, `echo "$HOME"`, machine.HomeDir)
	}
	m.Prints(t, `echo $(whoami) $USER; test "$PWD" = "$HOME" -a -O .`, "user user")
	m.Prints(t, `mkdir -p .local/bin && printf '#!/bin/sh\necho mine' >.local/bin/mine && chmod +x .local/bin/mine && sh -l -c mine`, "mine")
	m.Prints(t, `case $(sh -l -c 'echo $PATH') in "$PATH"*) echo kept; esac`, "kept")
	m.Fails(t, `sh -l -c 'sudo true'`, "hutchd --image NAME --allow-as-root")
	request := wire.Request{Command: []string{"/bin/sh", "-l", "-c", "echo $PATH"}, Env: map[string]string{"PATH": "/mine:/bin"}}
	if got := m.Await(t, m.Send(t, request)).Stdout; !strings.HasPrefix(got, "/mine:/bin:") || !strings.Contains(got, "/.local/bin") {
		t.Errorf("a login shell has made %q of its caller's PATH", got)
	}
}

func terminal(t *testing.T, _ Backend, m Machine) {
	ctx := bounded(t)
	shell, err := process.Start(ctx, m.Agent, process.StartRequest{Argv: []string{"sh", "-i", "-l"}, Terminal: &process.Size{Cols: 80, Rows: 24}})
	must(t, err)
	which := process.Selector{PID: shell.PID}
	_, err = process.Resize.Call(ctx, m.Agent, process.ResizeRequest{Selector: which, Size: process.Size{Cols: 99, Rows: 33}})
	must(t, err, process.Write(ctx, m.Agent, which, []byte("stty size; exit 3\n")))
	var shown []byte
	event, err := shell.Next()
	for ; err == nil && event.Kind != process.Ended; event, err = shell.Next() {
		shown = append(shown, event.Data...)
	}
	if err != nil || event.Exit.Code != 3 || !bytes.Contains(shown, []byte("33 99")) {
		t.Errorf("the terminal showed %q, and ended with %+v (%v)", shown, event.Exit, err)
	}
}

func homeFiles(t *testing.T, _ Backend, m Machine) {
	const name = machine.HomeDir + "/notes/first"
	must(t, m.Agent.Upload(bounded(t), name, strings.NewReader("one"), false))
	m.Prints(t, "printf ' two' >>notes/first && cat notes/first", "one two")
	page, err := guestfs.List.Call(bounded(t), m.Agent, guestfs.ListRequest{Path: path.Dir(name)})
	if err != nil || len(page.Entries) != 1 || page.Entries[0].Path != name || page.Entries[0].Size != 7 || page.Entries[0].Owner != "user" {
		t.Errorf("listed %+v (%v)", page, err)
	}
}

func guestPort(t *testing.T, b Backend, m Machine) {
	ctx, argv := bounded(t), []string{"httpd", "-f", "-p", "127.0.0.1:8000"}
	if b.Image == "" {
		argv = []string{"python3", "-m", "http.server", "--bind", "127.0.0.1", "8000"}
	}
	m.Prints(t, "printf served >page", "")
	server, err := process.Start(ctx, m.Agent, process.StartRequest{Argv: argv})
	must(t, err, server.Close())
	conn, err := port.Dial.Open(ctx, m.Agent, port.Request{Port: 8000})
	for ; err != nil && ctx.Err() == nil; conn, err = port.Dial.Open(ctx, m.Agent, port.Request{Port: 8000}) {
		time.Sleep(20 * time.Millisecond)
	}
	must(t, err)
	_, err = io.WriteString(conn, "GET /page HTTP/1.0\r\n\r\n")
	if answer, _ := io.ReadAll(conn); err != nil || !bytes.HasSuffix(answer, []byte("served")) {
		t.Errorf("the server answered %q (%v)", answer, err)
	}
}

func cells(t *testing.T, _ Backend, m Machine) {
	if _, found := m.Try(t, "command -v bash"); !found {
		lendBash(t, m)
	}
	var events []byte
	for _, code := range []string{"kept=21", "echo $((2 * kept)) is it"} {
		cell := interpreter.Cell{Code: code, Default: interpreter.Settings{Language: "bash", Dir: machine.HomeDir}}
		conn, err := interpreter.Execute.Open(bounded(t), m.Agent, cell)
		must(t, err)
		events, err = io.ReadAll(conn)
		must(t, err)
	}
	if !bytes.Contains(events, []byte("42 is it")) {
		t.Errorf("the second cell gave %s", events)
	}
}

// lendBash puts the host's bash, with its libraries, in the home of a machine that has none.
func lendBash(t *testing.T, m Machine) {
	const dir = machine.HomeDir + "/lent"
	bash, loader := testenv.Program(t, "bash"), ""
	for _, name := range append(strings.Fields(testenv.Output(t, exec.Command(testenv.Program(t, "ldd"), bash))), bash) {
		if !path.IsAbs(name) {
			continue
		}
		content, err := os.ReadFile(name)
		must(t, err, m.Agent.Upload(bounded(t), dir+"/"+path.Base(name), bytes.NewReader(content), false))
		if strings.HasPrefix(path.Base(name), "ld-") {
			loader = path.Base(name)
		}
	}
	script := fmt.Sprintf("#!/bin/sh\nexec %s/%s --library-path %[1]s %[1]s/bash \"$@\"\n", dir, loader)
	must(t, m.Agent.Upload(bounded(t), machine.HomeDir+"/.local/bin/bash", strings.NewReader(script), false))
	m.Prints(t, "chmod +x lent/* .local/bin/bash", "")
}

func controls(t *testing.T, b Backend, m Machine) {
	const size = 8 << 20
	m.Prints(t, fmt.Sprintf("head -c %d /dev/urandom >large", size), "")
	samples, err := control.Metrics.Call(bounded(t), m.Agent, rpc.None{})
	must(t, err)
	s := samples[len(samples)-1]
	t.Logf("the last sample is %+v", s)
	if s.CPUCount < 1 || s.MemoryUsed <= 0 || s.MemoryTotal != int64(m.Report.Requested.Limits.Memory) || s.DiskUsed < size || s.DiskTotal < s.DiskUsed {
		t.Error("that is not what the machine has")
	}
	if !slices.ContainsFunc(samples, func(s control.Sample) bool { return s.CPUPercent > 0 }) {
		t.Errorf("no processor time was used: %+v", samples)
	}

	_, err = control.Network.Call(bounded(t), m.Agent, control.Rules{Allow: []string{"beyond.test"}})
	want := http.StatusForbidden
	if b.Image != "" { // a container
		want = http.StatusNotImplemented
	}
	if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Status != want {
		t.Errorf("a change of the network gave %v, want the status %d", err, want)
	}
}
