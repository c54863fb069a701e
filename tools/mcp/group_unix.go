//go:build unix

package mcp

import (
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

// inherited are the variables that the official SDKs, and so most editors, hand to a server.
const inherited = "HOME LOGNAME PATH SHELL TERM USER"

// watchdog leads a server's process group, and kills it when the host's end of a pipe closes, as it does
// even after kill -9. While it is unreaped, the group's number cannot pass to a stranger.
const watchdog = `trap '' HUP INT TERM; read _; kill -s TERM 0; sleep 1; kill -s KILL 0`

// group is a server's processes.
type group struct {
	leader   *exec.Cmd
	lifeline io.Closer
}

func (g *group) open() (err error) {
	g.leader = exec.Command("/bin/sh", "-c", watchdog)
	g.leader.Env, g.leader.Dir = []string{"PATH=/usr/bin:/bin"}, "/"
	g.leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if g.lifeline, err = g.leader.StdinPipe(); err == nil {
		err = g.leader.Start()
	}
	if err != nil {
		return fmt.Errorf(`cannot start /bin/sh, which watches a server that has no "policy": %w`, err)
	}
	return nil
}

func (g *group) start(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.leader.Process.Pid}
	return cmd.Start()
}

func (g *group) signal(signal syscall.Signal) { _ = syscall.Kill(-g.leader.Process.Pid, signal) }

func (g *group) close() {
	_ = g.leader.Wait()
	_ = g.lifeline.Close()
}
