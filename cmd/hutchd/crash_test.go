//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// TestMain can be a hutchd that kills itself at a stage. Being another build, it also stands for the release
// before an upgrade.
func TestMain(m *testing.M) {
	if stage := os.Getenv("DIE"); stage != "" {
		fmt.Fprintln(os.Stderr, rootCommand(func(b machine.Backend) machine.Backend { return doomed{b, stage} }).Execute())
		os.Exit(1)
	}
	os.Exit(m.Run())
}

type doomed struct {
	machine.Backend
	stage string
}

func (d doomed) at(stage string) {
	if stage == d.stage {
		_ = testenv.Signal(os.Getpid(), os.Kill)
		select {}
	}
}

func (d doomed) Create(ctx context.Context, spec machine.Spec) (machine.Ref, error) {
	d.at("before the spawn")
	defer d.at("after the spawn")
	return d.Backend.Create(ctx, spec)
}

func (d doomed) Remove(ctx context.Context, id string) error {
	d.at("before the teardown")
	return d.Backend.Remove(ctx, id)
}

func (d doomed) Dial(ctx context.Context, ref machine.Ref) (net.Conn, error) {
	conn, err := d.Backend.Dial(ctx, ref)
	return doomedConn{conn, d}, err
}

type doomedConn struct {
	net.Conn
	doomed
}

func (c doomedConn) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	for text, stage := range map[string]string{"202 Accepted": "after the submit", "\r\n\r\nsecond\n": "mid-run", `"result":`: "before the result"} {
		if bytes.Contains(data[:n], []byte(text)) {
			c.at(stage)
		}
	}
	return n, err
}

// Write takes a stage such as "at /processes/pause" for the request of that method.
func (c doomedConn) Write(data []byte) (int, error) {
	if path, ok := bytes.CutPrefix(data, []byte("POST ")); ok {
		c.at("at " + string(path[:max(0, bytes.IndexAny(path, " ?"))]))
	}
	return c.Conn.Write(data)
}

func (i *installation) startDoomed(stage string, settings ...string) *daemon {
	cmd := i.command(append(settings, "DIE="+stage)...)
	cmd.Path = "/proc/self/exe"
	return launch(i.t, cmd)
}

func TestKilledAtEachStage(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, database func(*testing.T) string) {
		for _, stage := range []string{"before the spawn", "after the spawn", "after the submit", "mid-run", "before the result", "before the teardown"} {
			t.Run(stage, func(t *testing.T) {
				t.Parallel()
				i := newInstallation(t, database(t))
				first := i.startDoomed(stage)
				request := job("j", "echo ran >>runs; echo first; "+untilGo+"echo second; "+strings.ReplaceAll(untilGo, "/go", "/on")+"seq 50000; echo warning >&2; exit 3")
				_, _ = first.Submit(t.Context(), request, 0) // it may die before it answers
				if stage == "mid-run" {
					first.awaitOutput("j")
				} else {
					i.touch("on")
				}
				i.touch("go")
				first.awaitEnd()
				if status := first.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGKILL {
					t.Fatalf("the first server ended with %v", status)
				}
				before := i.machines()
				i.touch("on")

				second := i.start()
				got, want := second.await("j"), "first\nsecond\n"+sequence(50000)
				if got.stdout != want || got.stderr != "warning\n" || *got.ExitCode != 3 || got.State != "failed" {
					t.Errorf("got %d bytes, %q, %+v", len(got.stdout), got.stderr, got.Exec)
				}
				if again := second.submit(request); again.Result == nil || i.read("j/runs") != "ran\n" {
					t.Errorf("the command ran as %q", i.read("j/runs"))
				}
				if stage == "before the spawn" && len(before) != 0 || stage != "before the spawn" && (len(before) != 1 || !strings.HasSuffix(before[0], got.Machine)) {
					t.Errorf("it ran in %s, and at the crash there were %v", got.Machine, before)
				}
				i.awaitNoMachines()
			})
		}
	})
}

func sequence(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintln(&text, i+1)
	}
	return text.String()
}

func TestAKilledMachineIsATypedFailure(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"poll": nil, "callback": {"--callback-listen=127.0.0.1:0"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			i := newInstallation(t, flags...)
			d := i.start()
			d.submit(job("j", "echo so far; sleep 200"))
			d.awaitOutput("j")
			killKeeper(t, i.machines()[0])
			if got := d.await("j"); got.stdout != "so far\n" || got.Result.SyntheticFailure.Reason != wire.SandboxDead || got.Result.ExitCode != nil {
				t.Errorf("got %q, %+v", got.stdout, got.Result)
			}
			i.awaitNoMachines()
		})
	}
}

func TestCallbacks(t *testing.T) {
	t.Parallel()
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	_ = listener.Close()
	i := newInstallation(t, "--callback-listen="+listener.Addr().String())
	d := i.start()
	d.submit(job("j", "echo ran >>runs; echo one; "+untilGo+"echo two"))
	d.awaitOutput("j")
	door := daemon{t: t, Client: api.Client{URL: "http://" + listener.Addr().String()}}
	door.expect("POST /sandbox/j/complete", `{"execId":"j","exitCode":0}`, 401, "missing")
	door.expect("GET /v1/execs", "", 404, "")
	d.stop(syscall.SIGKILL)
	i.touch("go")
	d = i.start()
	if got := d.await("j"); got.stdout != "one\ntwo\n" || got.State != "completed" || i.read("j/runs") != "ran\n" {
		t.Errorf("got %+v", got)
	}
}

func TestAGracefulStopLeavesJobsRunningAndTheCLIRidesItOut(t *testing.T) {
	t.Parallel()
	i := newInstallation(t)
	first := i.start("HUTCH_TOKEN=")
	first.Token = strings.TrimSpace(readFile(i.data + "/token"))
	var output bytes.Buffer
	cli := i.cli("exec", "--id=j", "--workspace=.", "--", "echo one; "+untilGo+"echo two; exit 7")
	cli.Stdout = &output
	testenv.Check(t, cli.Start())
	first.awaitOutput("j")
	first.stop(syscall.SIGTERM)
	if !first.cmd.ProcessState.Success() || !alive(i.machines()[0]) || strings.Contains(first.said(), "WARN") {
		t.Fatalf("it ended with %v", first.cmd.ProcessState)
	}
	i.touch("go")
	i.start("HUTCH_TOKEN=")
	_ = cli.Wait()
	if cli.ProcessState.ExitCode() != 7 || output.String() != "one\ntwo\n" {
		t.Errorf("got %v, %q", cli.ProcessState, output.String())
	}
}

func (i *installation) cli(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(i.t.Context(), testenv.Binary(i.t, "hutch"), args...)
	cmd.Env = append(cleanEnvironment(), "HUTCH_DATA="+i.data)
	return cmd
}
