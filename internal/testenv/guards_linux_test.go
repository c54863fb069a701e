package testenv

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// These tests send only signal 0, and try changes only within throwaway namespaces, so they do no harm if a
// guard fails.

func TestSignalReachesOnlyTheTestsOwn(t *testing.T) {
	const none = syscall.Signal(0)
	// The shell leaves an orphan, and both last until their input ends.
	argv := []string{"sh", "-c", "read -r _", rand.Text()}
	shell := exec.Command("sh", append([]string{"-c", `exec 3<&0; ("$@" <&3 & echo $!); read -r _`, "sh"}, argv...)...)
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, _ := shell.StdinPipe()
	output, _ := shell.StdoutPipe()
	Check(t, shell.Start())
	line, _ := bufio.NewReader(output).ReadString('\n')
	orphan, _ := strconv.Atoi(strings.TrimSpace(line))
	Eventually(t, "the orphan", func() bool { return Runs(orphan, argv...) && !isOwn(orphan) })

	for _, err := range []error{Signal(os.Getpid(), none), Signal(shell.Process.Pid, none), SignalGroup(shell, none), SignalOrphan(orphan, none, argv...)} {
		if err != nil {
			t.Error(err)
		}
	}
	for _, pid := range []int{0, -1, -shell.Process.Pid, orphan} {
		if Signal(pid, none) == nil || SignalOrphan(pid, none, "sh", "another") == nil || SignalOrphan(pid, none) == nil {
			t.Errorf("%d was signalled", pid)
		}
	}
	_, _ = input.Close(), shell.Wait()
	if Signal(shell.Process.Pid, none) == nil || SignalGroup(shell, none) == nil {
		t.Error("a number was used after its process was reaped")
	}
}

// changes tries one of each kind, and names those that it was allowed.
func changes(dir string) (allowed []string) {
	if Sysctl("user/max_uts_namespaces", "7") == nil {
		allowed = append(allowed, "user")
	}
	if Mount("test", dir, "tmpfs", 0, "") == nil && Unmount(dir) == nil {
		allowed = append(allowed, "mnt")
	}
	if Sysctl("net/ipv4/ip_unprivileged_port_start", "7") == nil {
		allowed = append(allowed, "net")
	}
	return allowed
}

// The test's child plays the host, and its children claim to have namespaces of their own.
func TestOnlyOwnNamespacesCanBeChanged(t *testing.T) {
	throwaway := SoleUser(0)
	throwaway.Cloneflags |= unix.CLONE_NEWNS | unix.CLONE_NEWNET
	if !InChild(t, throwaway) {
		return
	}
	if err := OwnNamespace("net"); err != nil && os.Getenv("CLAIMANT") == "" {
		t.Fatal(err)
	}
	if os.Getenv("CLAIMANT") != "" {
		fmt.Println(changes(t.TempDir()))
		return
	}
	for want, attributes := range map[string]*syscall.SysProcAttr{
		"[]": nil, "[mnt]": {Cloneflags: unix.CLONE_NEWNS}, "[net]": {Cloneflags: unix.CLONE_NEWNET}, "[user]": SoleUser(5, unix.CAP_SYS_RESOURCE),
	} {
		claimant := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$")
		claimant.Env, claimant.SysProcAttr = append(os.Environ(), "CLAIMANT=1"), attributes
		if output, err := claimant.CombinedOutput(); !strings.HasPrefix(string(output), want+"\n") {
			t.Errorf("want %s, got %s (%v)", want, output, err)
		}
	}
	if err := Sysctl("net/../kernel/no-such-setting", ""); err == nil || !strings.Contains(err.Error(), "the host's") {
		t.Errorf("a setting of the whole host: %v", err)
	}
}
