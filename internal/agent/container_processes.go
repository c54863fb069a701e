//go:build linux

package agent

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/agent/process"
	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/stdio"
)

func (c *Container) serveProcesses(table rpc.Table, config Config) {
	m := &c.processes
	m.Spawn, m.Reapers, m.UID, m.GID = c.spawn, c.parent.reapers, os.Geteuid(), os.Getegid()
	m.Dir, m.Time, m.Output = config.Dir, max(config.ProcessTime, 0), cmp.Or(config.OutputLimit, DefaultOutput)
	m.Serve(table)
}

// spawn is a [process.Spawner].
func (c *Container) spawn(ctx context.Context, command process.Command, streams [3]*os.File) (_ process.Tree, err error) {
	exec := c.describe(command.Argv, command.Dir, command.Env)
	var master, slave *os.File
	if size := command.Terminal; size != nil {
		if master, slave, err = stdio.OpenTerminal(size.Cols, size.Rows); err != nil {
			return process.Tree{}, rpc.Refuse(http.StatusServiceUnavailable, "%v", err)
		}
		streams, exec.Prepare = [3]*os.File{slave, slave, slave}, prepareForTerminal
	}
	for _, file := range streams {
		exec.Files = append(exec.Files, int(file.Fd())) // -1 for nil
	}
	account := c.kills.open()
	tree, err := c.parent.start(ctx, exec)
	if err != nil {
		c.kills.close(account, 0)
		_, _ = master.Close(), slave.Close()
		status := http.StatusBadRequest
		if errors.Is(err, unix.EAGAIN) {
			status = http.StatusTooManyRequests
		}
		return process.Tree{}, rpc.Refuse(status, "%s", spawnFailure(err, command.Dir))
	}
	var over atomic.Bool // the first process has ended, so its pid may be another's
	signal := func(signal syscall.Signal) error {
		if over.Load() {
			return os.ErrProcessDone
		}
		return tree.Signal(signal, true)
	}
	wait := func(ended func(process.Exit)) {
		defer func() { _ = slave.Close() }() // while it is open the master sees no hang-up, whatever the command closes
		tell := func(status syscall.WaitStatus) {
			if !over.Swap(true) {
				exit := c.conclude(ctx, account, status)
				ended(process.Exit{Code: exit.Code, Error: exit.Error})
			}
		}
		tell(tree.linger(func(status syscall.WaitStatus) {
			if ctx.Err() == nil { // or else all are about to die, and the end is told after that
				tell(status)
			}
		}))
	}
	return process.Tree{PID: tree.PID, Master: master, Signal: signal, Wait: wait}, nil
}

// prepareForTerminal is prepare for a command whose stdin is to control its session.
func prepareForTerminal(p *child.Program) {
	prepare(p)
	p.Step("take", "the terminal")
	p.Call(unix.SYS_IOCTL, unix.Stdin, unix.TIOCSCTTY, 0)
}
