//go:build unix

package watchdog

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

func TestWatchdog(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	sleeper := func(group int) *exec.Cmd {
		cmd := exec.Command("sleep", "60")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
		check(cmd.Start())
		return cmd
	}
	endsBy := func(cmd *exec.Cmd, want syscall.Signal) {
		t.Helper()
		if err := cmd.Wait(); cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != want {
			t.Errorf("got %v, want %v", err, want)
		}
	}

	dir := t.TempDir()
	dismissed, err := Start(dir)
	check(err)
	spared := sleeper(0)
	check(dismissed.Watch(spared.Process.Pid))
	dismissed.Dismiss()
	check(spared.Process.Signal(syscall.SIGALRM))
	endsBy(spared, syscall.SIGALRM)
	_, err = os.Stat(dir)
	check(err)

	triggered, err := Start(dir)
	check(err)
	killed := sleeper(0)
	check(triggered.Watch(killed.Process.Pid))
	triggered.Trigger()
	triggered.Wait()
	endsBy(killed, syscall.SIGKILL)
	if _, err := os.Stat(dir); !os.IsNotExist(err) {
		t.Errorf("the directory: %v", err)
	}

	leader, group, err := StartLeader(time.Second)
	check(err)
	member := sleeper(group)
	leader.Trigger()
	endsBy(member, syscall.SIGTERM)
	leader.Dismiss()
}
