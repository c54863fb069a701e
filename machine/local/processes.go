//go:build linux

package local

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/agent/process"
	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/policy"
)

func (k *keeper) serveProcesses(table rpc.Table) {
	m := &k.processes
	m.Spawn, m.Reapers, m.UID, m.GID = k.spawn, subreapers, k.view.UID, k.view.GID
	m.Dir = cmp.Or(k.Paths.Step, k.view.Home)
	if k.Spec.Interactive {
		m.Dir = machine.HomeDir
	}
	limits := k.Spec.Policy.WithDefaults().Limits
	if limits.Time != policy.Unlimited {
		m.Time = limits.Time
	}
	if limits.Output != policy.Unlimited {
		m.Output = int64(limits.Output)
	}
	m.Serve(table)
}

// subreapers lists the keeper's grandchildren. Of its children only the sandbox's init has any.
func subreapers() (pids []int) {
	for _, child := range procfs.ListedChildren(os.Getpid()) {
		pids = append(pids, procfs.ListedChildren(child)...)
	}
	return pids
}

// spawn is a [process.Spawner].
func (k *keeper) spawn(ctx context.Context, command process.Command, streams [3]*os.File) (process.Tree, error) {
	if err := k.view.Check(); err != nil {
		return process.Tree{}, rpc.Refuse(http.StatusConflict, "%v", err)
	}
	exits := make(chan process.Exit, 1)
	direct := &launch.Direct{Streams: streams, Terminal: (*launch.TerminalSize)(command.Terminal)}
	direct.Ended = func(code int, verdict *hutch.Error) {
		exit := process.Exit{Code: code}
		if verdict != nil && verdict.Code != hutch.Canceled {
			exit.Error = problem(verdict)
		}
		exits <- exit
	}
	cmd := k.command(launch.WithDenied(launch.WithDirect(ctx, direct), k.denied), command.Argv, command.Dir, command.Env)
	if err := cmd.Start(); err != nil {
		_ = direct.Master.Close()
		return process.Tree{}, refuseStart(err)
	}
	wait := func(ended func(process.Exit)) {
		ended(<-exits)
		_, _ = cmd.Wait()
	}
	return process.Tree{PID: direct.PID, Master: direct.Master, Signal: direct.Signal, Wait: wait}, nil
}

// refuseStart gives the status for a command that did not start.
func refuseStart(err error) error {
	failure, _ := errors.AsType[*hutch.Error](err)
	switch {
	case failure == nil:
		return err
	case failure.Code == hutch.SpawnFailed:
		if parts := advice.PartsOf(failure); parts != nil { // its cure is a grant, which no command can ask for
			return rpc.Refuse(http.StatusBadRequest, "%s", parts.Matter)
		}
		return rpc.Refuse(http.StatusBadRequest, "%s", failure.Message)
	case failure.Code == hutch.SandboxUnavailable, failure.Code == hutch.Canceled:
		return rpc.Refuse(http.StatusServiceUnavailable, "%s", failure.Message)
	}
	return rpc.Refuse(http.StatusTooManyRequests, "the command %s", failure.Message) // a limit of the machine's is spent
}
