//go:build linux

package sidecar

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

// startSidecar starts the real binary, on sockets as Node does or on pipes as Python does.
func startSidecar(t *testing.T, transport string, attributes *syscall.SysProcAttr) (*client, *exec.Cmd) {
	channel := func() (r, w *os.File) {
		r, w, err := os.Pipe()
		testenv.Check(t, err)
		return r, w
	}
	if transport == "sockets" {
		channel = func() (r, w *os.File) {
			ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC|syscall.SOCK_NONBLOCK, 0)
			testenv.Check(t, err)
			return os.NewFile(uintptr(ends[0]), "r"), os.NewFile(uintptr(ends[1]), "w")
		}
	}
	stdin, toServer := channel()
	fromServer, stdout := channel()
	cmd := exec.Command(testenv.Binary(t, "hutch"), "sidecar")
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = stdin, stdout, t.Output(), attributes
	testenv.Check(t, cmd.Start(), stdin.Close(), stdout.Close())
	t.Cleanup(func() { _ = cmd.Wait() })
	c := clientOn(t, pipes{fromServer, toServer})
	mustCall(c, protocol.Open, protocol.OpenParams{Protocol: protocol.Version, Pool: 1})
	return c, cmd
}

func TestTheProcessLeavesNothing(t *testing.T) {
	for ending, transport := range map[string]string{"end of file": "pipes", "SIGTERM": "sockets", "SIGKILL": "pipes"} {
		t.Run(ending, func(t *testing.T) {
			c, cmd := startSidecar(t, transport, nil)
			pid := cmd.Process.Pid
			if group, _ := syscall.Getpgid(pid); group != pid {
				t.Error("it is still in its parent's process group")
			}
			mustCall(c, protocol.OpenSession, protocol.SessionParams{})
			params, blocked := shell("sleep 600 & yes"), make(chan struct{})
			params.Stdout = sinkOf(c, func([]byte) error {
				close(blocked)
				<-c.conn.Done()
				return nil
			})
			go func() { _, _ = call(c, protocol.Run, params) }()
			<-blocked
			beneath := procfs.Descendants(pid)
			switch ending {
			case "end of file":
				c.conn.Close()
			case "SIGTERM":
				testenv.Check(t, cmd.Process.Signal(syscall.SIGTERM))
			case "SIGKILL":
				testenv.Check(t, cmd.Process.Kill())
			}
			if err := cmd.Wait(); err != nil && ending != "SIGKILL" {
				t.Error(err)
			}
			testenv.Eventually(t, "its processes to die", func() bool {
				return !slices.ContainsFunc(beneath, func(pid int) bool { return !testenv.Dead(pid) })
			})
			if left := testenv.CgroupsOf(pid); len(left) > 0 && ending != "SIGKILL" { // after which the next runner sweeps them
				t.Errorf("it left %v", left)
			}
		})
	}
}

func TestTheProcessKeepsToItsClient(t *testing.T) {
	c, cmd := startSidecar(t, "sockets", &syscall.SysProcAttr{Setpgid: true})
	testenv.Check(t, testenv.SignalGroup(cmd, syscall.SIGINT), testenv.SignalGroup(cmd, syscall.SIGHUP))
	params := shell("grep SigIgn /proc/self/status; yes")
	params.Narrow = &policy.Policy{Limits: policy.Limits{Output: 100}}
	res := mustCall(c, protocol.Run, params)
	wantEnding(t, res, hutch.OutputLimit, "limits.output")
	if !strings.HasPrefix(res.Stdout, "SigIgn:\t0000000000000000\n") {
		t.Errorf("the guest has %q", res.Stdout)
	}

	link := func(fd int) string {
		target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", cmd.Process.Pid, fd))
		return target
	}
	if link(0) != os.DevNull || link(1) != link(2) {
		t.Errorf("stdin is %s, stdout %s, and stderr %s", link(0), link(1), link(2))
	}
}
