//go:build linux

package local

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"os"
	"os/signal"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/agent"
	"github.com/hutch-sandbox/hutch/internal/agent/control"
	"github.com/hutch-sandbox/hutch/internal/agent/process"
	"github.com/hutch-sandbox/hutch/internal/layer/images"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/reexec"
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/cgroup"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// A keeper gets its order on standard input, the machine's lock as descriptor 3, and a pipe for its state as
// descriptor 4.
func init() {
	reexec.Keeper.Enter(func() int {
		status := make(chan int) // initialisers are tied to one thread
		go func() { status <- keep() }()
		return <-status
	})
}

// keeper holds one machine.
type keeper struct {
	order
	runner   *hutch.Runner
	session  *hutch.Session
	view     *view
	controls launch.Controls
	agent    atomic.Pointer[agent.Agent] // set before any command runs
	end      context.CancelCauseFunc

	processes process.Machine
}

// death is why a keeper ends by itself.
type death machine.Liveness

func (d death) Error() string { return d.Reason }

const lockFD, answerFD = 3, 4

func keep() int {
	shedDescriptors()
	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), mostProcessors))
	cgroup.ExpectSurvivors() // if its maker has just died, it may be alone in the maker's cgroup
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	k := new(keeper)
	ctx, k.end = context.WithCancelCause(ctx)
	if json.NewDecoder(os.Stdin).Decode(&k.order) != nil { // its maker has died, and a recovery starts anew
		return 1
	}
	defer func() {
		if k.runner != nil {
			_ = k.runner.Close()
		}
	}()
	var s state
	server, listener, err := k.start(&s)
	if err == nil || errors.As(err, &s.Failed) {
		err = k.Folder.write(stateFile, s)
	}
	if err != nil {
		s = state{Transient: err.Error()}
	}
	answer := os.NewFile(answerFD, "answer")
	_ = json.NewEncoder(answer).Encode(s) // nobody may be listening any more
	_ = answer.Close()
	if s.Ref == nil {
		return 1
	}
	go k.watch(ctx)
	if err := server.Serve(ctx, listener); err != nil {
		k.end(death{State: machine.Dead, Reason: err.Error()})
	}
	if ended, ok := errors.AsType[death](context.Cause(ctx)); ok {
		s.Ended = (*machine.Liveness)(&ended)
		_ = k.Folder.write(stateFile, s)
	}
	return 0
}

// shedDescriptors closes what the keeper's maker had inherited in turn, such as a pipe whose reader waits
// for its end.
func shedDescriptors() {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd := 0
		_, _ = fmt.Sscan(entry.Name(), &fd)
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > answerFD && err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
	syscall.CloseOnExec(lockFD)
	syscall.CloseOnExec(answerFD)
}

// start opens the sandbox, and sets s.Ref.
func (k *keeper) start(s *state) (server *agent.Agent, listener net.Listener, err error) {
	if err := k.Folder.write(pidFile, self()); err != nil {
		return nil, nil, err
	}
	report, err := k.open()
	if err != nil {
		return nil, nil, err
	}
	key, _ := wire.ParseKey(k.Spec.Secret) // Create has checked it
	config := agent.Config{
		Key: key, Run: k.run, Dir: cmp.Or(k.Paths.Step, k.view.Home), View: k.view, Spool: string(k.Folder), Callback: k.Spec.Callback,
		Methods: k.methods(), Interactive: k.Spec.Interactive,
		OutputLimit: math.MaxInt64, Log: slog.New(slog.DiscardHandler), // failed callbacks would fill the disk
	}
	if k.Spec.Interactive {
		config.Dir = machine.HomeDir
	}
	if limit := k.Spec.Policy.WithDefaults().Limits.Output; limit != policy.Unlimited {
		config.OutputLimit = int64(limit)
	}
	if shared := k.view.Shared; shared != nil {
		s.Scratch = shared.Scratch
		if k.Paths.Step == "" || k.Spec.Interactive {
			config.Room = shared.Room
		}
	}
	for _, place := range k.Places {
		config.Stores = append(config.Stores, place.To)
	}
	if server, err = agent.New(config); err != nil {
		return nil, nil, final(machine.StartFailed, "%v", err)
	}
	k.agent.Store(server)
	_ = os.Remove(k.Folder.path(socketFile))
	err = k.Folder.socket(func(name string) error {
		socket, err := net.ListenUnix("unix", &net.UnixAddr{Name: name})
		if err == nil {
			socket.SetUnlinkOnClose(false) // by then the name means something else
			listener, s.Ref = socket, &machine.Ref{ID: k.Spec.ID, Address: k.Folder.path(socketFile), Dir: config.Dir, Paths: k.view.paths, Report: report}
		}
		return err
	})
	return server, listener, err
}

func (k *keeper) open() (report hutch.Report, err error) {
	asked := k.Spec.Policy.WithDefaults()
	var downgrades []hutch.Downgrade
	if k.Spec.CPUs > 0 || k.Spec.GPUs > 0 {
		const reason = "a local machine has no share of processors and no GPUs of its own; use limits.cpu, or the docker back end"
		downgrades = append(downgrades, hutch.Downgrade{Layer: plan.Resources, Reason: reason})
		if asked.OnUnavailable != policy.Degrade {
			return report, final(machine.Unenforceable, "%w", advice.Remarkf(plan.Resources, "cannot enforce resources: %s", reason).With(advice.AcceptLess))
		}
	}
	held := asked
	held.Limits.Time, held.Limits.Output = policy.Unlimited, policy.Unlimited // these are each exec's, and the agent's to hold
	if k.runner, err = hutch.New(held); err != nil {
		return report, final(machine.Invalid, "%w", err)
	}
	opened := launch.Machine{Interactive: k.Spec.Interactive, Places: k.Places, Denied: k.denied}
	ctx := launch.WithMachine(context.Background(), &opened)
	options := hutch.SessionOptions{Secrets: k.Secrets, KillOffenderOnly: true, Image: k.Spec.Image, AsRoot: k.Spec.AsRoot}
	if k.session, err = k.runner.OpenWith(ctx, options); errors.Is(err, images.ErrMissing) {
		return report, imageMissing(k.Spec.Image)
	} else if err != nil {
		if refusal, ok := errors.AsType[*hutch.Error](err); ok && refusal.Code == hutch.SandboxUnavailable {
			return report, final(machine.Unenforceable, "%w", err)
		}
		return report, final(machine.Invalid, "%w", err)
	}
	if k.view, err = newView(opened, k.Paths, k.Spec.AsRoot); err != nil {
		return report, err
	}
	k.controls, report = opened.Controls, k.session.Report()
	result.AddNotes(&report, k.view.notes()...)
	report.Requested.Limits, report.Downgrades = asked.Limits, append(report.Downgrades, downgrades...)
	report.Enforced.Resources = report.Enforced.Resources && len(downgrades) == 0
	return report, nil
}

// watch ends the keeper when its sandbox has died, or its directory is gone, since then nobody can reach it.
func (k *keeper) watch(ctx context.Context) {
	var heap heapTrimmer
	for ctx.Err() == nil {
		if heap.look() && k.Spec.Interactive { // there may be hundreds, and each wake-up costs
			time.Sleep(control.Interval)
		} else {
			time.Sleep(time.Second)
		}
		var lock unix.Stat_t
		if k.view.Dead() {
			k.end(death{State: machine.Dead, Reason: "its sandbox was killed"})
		} else if unix.Fstat(lockFD, &lock) == nil && lock.Nlink == 0 {
			k.end(nil)
		}
	}
}

// denied records a denial that is no exec's.
func (k *keeper) denied(reason string) {
	if server := k.agent.Load(); server != nil {
		server.Deny(reason)
	}
}
