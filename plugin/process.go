package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/guest/interpreter"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
	"github.com/hutch-sandbox/hutch/policy"
)

// maxRequests bounds the API calls that one process has waiting, over all of its hook calls.
const maxRequests = 4096

// A process is one sandbox that runs one version. It has a bridge and a table of calls of its own, so
// nothing that it says can reach another's. It implements launch.Sealed.
type process struct {
	plugin  *Plugin
	version *version
	limits  Limits
	life    context.Context // its cause is why the host ended it
	stop    context.CancelCauseFunc
	console *console

	// The plugin's lock guards these, and verdict is fixed once done is closed.
	users   int
	verdict *Error

	ready chan struct{} // closed once it has loaded, after guest and meter are set
	done  chan struct{} // closed once it is gone
	guest *guest.Guest
	meter *bridge.Meter

	// These are the goroutine's that runs it, and its driver's.
	interpreter string
	loadTimer   *time.Timer
	broken      error // why the bridge, or the load, failed
	exitCode    int
	tail        string

	lastWords atomic.Pointer[guest.Error]
	probing   atomic.Bool

	mu       sync.Mutex
	calls    map[int64]*call
	lastCall int64
	watchdog *time.Timer // nil unless it is set
}

// start starts a process in the background. The caller holds the lock, and the plugin is not unloaded.
func (p *Plugin) start(v *version) *process {
	proc := &process{
		plugin: p, version: v, limits: p.options.Limits, console: newConsole(p.logger, p.options.Limits.Logs),
		ready: make(chan struct{}), done: make(chan struct{}), calls: map[int64]*call{},
	}
	proc.console.divert = p.link.Line
	proc.life, proc.stop = context.WithCancelCause(p.life)
	p.live[proc] = true
	p.processes.Go(func() {
		verdict, blame := proc.judge(proc.run())
		proc.stop(verdict)
		proc.stopWatchdog()
		p.ended(proc, verdict, blame)
		close(proc.done)
	})
	return proc
}

// run runs the sandbox to its end, and gives the Runner's error.
func (proc *process) run() (err error) {
	proc.loadTimer = time.AfterFunc(proc.limits.Load, func() {
		proc.stop(failure(Timeout, "it did not load within %s; do slow work in a hook, or raise %v", units.FormatDuration(proc.limits.Load), advice.PluginLoad))
	})
	defer proc.loadTimer.Stop()
	if err := guest.Supported(guest.Runtime(proc.version.manifest.Runtime)); err != nil {
		return err
	}
	runner := proc.plugin.host.runner
	if runtime := proc.version.manifest.Runtime; runtime != executable && runtime != string(guest.Embedded) {
		if proc.interpreter, err = interpreter.Find(proc.life, runner, runtime); err != nil {
			return err
		}
		if proc.interpreter, err = exec.LookPath(proc.interpreter); err != nil { // the guest has not the host's PATH
			return fmt.Errorf("its runtime is not installed: %w", err)
		}
	}
	cmd := runner.Command(launch.WithDriver(proc.life, proc), "plugin")
	stdout, stderr := proc.console.stream("stdout"), proc.console.stream("stderr")
	cmd.Stdout, cmd.Stderr = stdout, stderr
	if !proc.plugin.options.AllowDowngrades {
		cmd.Narrow = &policy.Policy{OnUnavailable: policy.Fail}
	}
	_, err = cmd.Run()
	stdout.flush()
	stderr.flush()
	return err
}

func (proc *process) Seal(limits *policy.Limits) bool {
	*limits = policy.Default().Limits
	limits.Time, limits.CPU, limits.Output, limits.Memory = policy.Unlimited, policy.Unlimited, policy.Unlimited, proc.limits.Memory
	return true
}

func (proc *process) Describe(memory int64) (program launch.Program, err error) {
	v := proc.version
	program.Argv = []string{v.load.File}
	if v.manifest.Runtime != executable {
		if program, err = guest.Describe(guest.Runtime(v.manifest.Runtime), launch.Dir, memory); err != nil {
			return program, err
		}
		program.SingleProcess = true
		if !program.Self {
			program.Argv[0] = proc.interpreter
		}
	}
	program.Untrusted = v.manifest.Runtime == executable
	program.Code, program.EmptyEnv, program.Unpooled = v.load.Roots, true, true
	return program, nil
}

func (proc *process) Drive(ctx context.Context, started launch.Process) {
	// Chunks may double a message.
	proc.meter = bridge.NewMeter(started.Bridge, 2*int64(proc.limits.message()), func() {
		proc.stop(failure(Limit, "it flooded the bridge"))
	})
	config := guest.Config{Handler: proc.serve, Limits: bridge.Limits{Message: proc.limits.message(), Requests: maxRequests}}
	if started.Join != nil {
		config.StartCompiler = func(ctx context.Context) (io.ReadWriteCloser, error) {
			program, err := guest.Describe(guest.Embedded, launch.Dir, int64(proc.limits.Memory))
			if err != nil {
				return nil, err
			}
			program.SingleProcess, program.EmptyEnv = true, true
			return started.Join(ctx, program)
		}
	}
	if proc.guest, proc.broken = guest.Connect(ctx, proc.meter, config); proc.broken != nil {
		return
	}
	defer proc.guest.Close()
	if proc.broken = proc.load(ctx); proc.broken != nil {
		return
	}
	proc.plugin.started(proc, started.Downgrades)
	close(proc.ready)
	select {
	case <-proc.guest.Done():
		proc.broken = proc.guest.Err()
	case <-ctx.Done():
	}
}

func (proc *process) load(ctx context.Context) error {
	v := proc.version
	answer, err := proc.guest.Call(ctx, wire.MethodLoad, v.load)
	if refusal, ok := errors.AsType[*bridge.Error](err); ok {
		return proc.thrown(guest.Reported(refusal))
	} else if err != nil {
		return err
	}
	if v.hooks == nil {
		if err := v.learn(answer); err != nil {
			return err
		}
	}
	if !proc.loadTimer.Stop() {
		<-ctx.Done()
	}
	return context.Cause(ctx)
}

func (proc *process) Conclude(exitCode int, tail string) launch.Outcome {
	proc.exitCode, proc.tail = exitCode, tail
	return launch.Outcome{}
}

// await waits until the process has loaded.
func (proc *process) await(ctx context.Context) *Error {
	if isClosed(proc.ready) {
		return nil
	}
	select {
	case <-proc.ready:
		return nil
	case <-proc.done:
		return proc.verdict
	case <-ctx.Done():
		return canceled(ctx)
	}
}

// dying says whether the process can serve no further call.
func (proc *process) dying() bool {
	return proc.life.Err() != nil || isClosed(proc.ready) && isClosed(proc.guest.Done())
}

// judge says why the process has ended, given the Runner's error, and whether the plugin is to blame.
func (proc *process) judge(err error) (verdict *Error, blame bool) {
	if cause := context.Cause(proc.life); cause != nil {
		switch verdict, ok := errors.AsType[*Error](cause); {
		case !ok:
			return failure(Unloaded, "%w", cause), false
		case verdict.Code == Timeout && proc.meter == nil:
			return failure(Timeout, "it did not load within %s: it got no sandbox in that time; if the Runner is full, raise %v, or free places with %v",
				units.FormatDuration(proc.limits.Load), advice.Capacity, advice.PluginRest), false
		default:
			return verdict, verdict.Code != Unloaded && verdict.Code != Stopped && proc.meter != nil
		}
	}
	if err == nil {
		return proc.death(), true
	}
	refusal, _ := errors.AsType[*hutch.Error](err)
	switch {
	case refusal == nil:
	case refusal.Code == hutch.MemoryLimit:
		return proc.outOfMemory(), true
	case refusal.Code == hutch.ProcessLimit:
		return failure(Limit, "it needed more than %d processes and threads", policy.Default().Limits.Processes), true
	case refusal.Code == hutch.Canceled:
		return failure(Unloaded, "%w", err), false
	}
	return unstartable(err), false
}
