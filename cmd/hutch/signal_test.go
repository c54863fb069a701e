//go:build linux

package main

import (
	"bufio"
	"context"
	"io"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// start runs a command line in a process group of its own, and gives its output.
func start(t *testing.T, args ...string) (*exec.Cmd, *bufio.Reader) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	return cmd, bufio.NewReader(out)
}

func readLine(t *testing.T, out *bufio.Reader, want string) {
	t.Helper()
	if line, err := out.ReadString('\n'); line != want+"\n" {
		t.Fatalf("read %q (%v), want %q", line, err, want)
	}
}

// shellStatus waits for cmd, and gives what a shell would have in $?.
func shellStatus(cmd *exec.Cmd) int {
	_ = cmd.Wait() // the status says it all
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return cmd.ProcessState.ExitCode()
}

func TestSignalsAreForwarded(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{
		"INT": syscall.SIGINT, "TERM": syscall.SIGTERM, "HUP": syscall.SIGHUP, "QUIT": syscall.SIGQUIT,
		"USR1": syscall.SIGUSR1, "USR2": syscall.SIGUSR2,
	} {
		t.Run(name, func(t *testing.T) {
			// A test that runs in the background inherits ignored signals, which env sets right.
			cmd, out := start(t, "env", "--default-signal", "hutch", "run", "--", "sh", "-c", "trap 'echo caught; exit 7' "+name+"; sleep 100 & echo ready; wait")
			readLine(t, out, "ready")
			must(t, cmd.Process.Signal(signal))
			readLine(t, out, "caught")
			if status := shellStatus(cmd); status != 7 {
				t.Errorf("status %d, want 7", status)
			}
		})
	}
}

func TestSignalDuringStartIsNotLost(t *testing.T) {
	t.Parallel()
	for delay := time.Duration(0); delay < 80*time.Millisecond; delay += 2 * time.Millisecond {
		cmd, out := start(t, "hutch", "run", "--", "sleep", "100")
		time.Sleep(delay)
		must(t, cmd.Process.Signal(syscall.SIGTERM))
		_, err := io.ReadAll(out)
		if status := shellStatus(cmd); status != 143 || err != nil {
			t.Fatalf("SIGTERM after %v: status %d (%v), want 143", delay, status, err)
		}
	}
}

func TestNohup(t *testing.T) {
	t.Parallel()
	cmd, out := start(t, "nohup", "hutch", "run", "--", "sh", "-c", "trap 'sleep 0.2; exit 7' USR1; sleep 100 & echo ready; wait")
	readLine(t, out, "ready")
	must(t, testenv.SignalGroup(cmd, syscall.SIGHUP))
	must(t, cmd.Process.Signal(syscall.SIGUSR1))
	if status := shellStatus(cmd); status != 7 {
		t.Errorf("status %d, want 7", status)
	}
}
