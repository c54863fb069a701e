//go:build unix

package mcp

import (
	"fmt"
	"os/exec"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/sys/watchdog"
)

// inherited are the variables that the official SDKs, and so most editors, hand to a server.
const inherited = "HOME LOGNAME PATH SHELL TERM USER"

// group is a server's processes, in a process group that dies with the host.
type group struct {
	id     int
	leader *watchdog.Watchdog
}

func (g *group) open() (err error) {
	if g.leader, g.id, err = watchdog.StartLeader(grace); err != nil {
		return fmt.Errorf(`cannot start /bin/sh, which watches a server that has no "policy": %w`, err)
	}
	return nil
}

func (g *group) start(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.id}
	return cmd.Start()
}

func (g *group) signal(signal syscall.Signal) { _ = syscall.Kill(-g.id, signal) }

func (g *group) close() { g.leader.Dismiss() }
