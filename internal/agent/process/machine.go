//go:build linux

package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/internal/sys/stopwatch"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// maxCommands bounds the arguments, directories and variables of all of a machine's processes, in bytes.
const maxCommands = 16 << 20

// A Machine runs interactive commands within its limits, and can be paused. Its fields are set before its first use.
type Machine struct {
	Spawn Spawner
	// Reapers lists the processes whose descendants are those of the machine's commands, its execs included.
	Reapers func() []int
	// UID and GID own the commands' pipes, so that they can reopen /dev/stdout.
	UID, GID int
	// Dir is where a command starts by default.
	Dir string
	// Time and Output limit each command together with what it leaves behind. 0 is no limit.
	Time   time.Duration
	Output int64

	gate  sync.RWMutex // is held for reading by each start, and for writing by a change of pause
	pause *pause       // nil unless the machine is paused

	mu           sync.Mutex
	commands     map[*running]struct{} // of which any process is alive
	terminals    int
	commandBytes int
}

// A Spawner is how one kind of machine starts a command. streams are its stdin, stdout and stderr, unless it has a
// terminal; the first may be nil. When ctx is done, every process of the command is killed. An error is a refusal.
type Spawner func(ctx context.Context, command Command, streams [3]*os.File) (Tree, error)

// Tree is a command that has been started, with all of its descendants.
type Tree struct {
	PID    int      // of its first process, as the machine's commands see it
	Master *os.File // of its terminal, or nil. The Machine closes it
	// Signal sends a signal to the first process's group.
	Signal func(syscall.Signal) error
	// Wait returns when every process is dead. Before that it has called ended once, at the end of the first. A kill by
	// the Spawner's ctx is no error there.
	Wait func(ended func(Exit))
}

// running is a [Running].
type running struct {
	Tree
	machine  *Machine
	terminal bool
	size     int // of its Command
	kill     context.CancelCauseFunc
	clock    *stopwatch.Watch
	output   *pump
	exit     Exit // may be read once output has been flushed
}

// overLimit is the cause of a kill by the Machine.
type overLimit wire.Problem

func (o *overLimit) Error() string { return o.Message }

// Start is a [Starter].
func (m *Machine) Start(ctx context.Context, command Command) (Running, error) {
	r, err := m.start(ctx, command)
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (m *Machine) start(ctx context.Context, command Command) (*running, error) {
	command.Dir = cmp.Or(command.Dir, m.Dir)
	if err := command.check(); err != nil {
		return nil, rpc.Refuse(http.StatusBadRequest, "%v", err)
	}
	started, err := m.Admit()
	if err != nil {
		return nil, err
	}
	defer started()
	r := &running{machine: m, terminal: command.Terminal != nil, size: command.size(), clock: stopwatch.Start()}
	if err := m.enter(r); err != nil {
		return nil, err
	}
	ctx, r.kill = context.WithCancelCause(ctx)
	if err := r.spawn(ctx, command); err != nil {
		r.kill(nil)
		m.leave(r)
		return nil, err
	}
	go r.supervise(ctx, command.Timeout)
	return r, nil
}

func (c Command) check() error {
	hasNUL := func(text string) bool { return strings.ContainsRune(text, 0) }
	switch {
	case len(c.Argv) == 0 || c.Argv[0] == "":
		return errors.New("the command has no name")
	case c.size() > MaxCommand:
		return fmt.Errorf("the arguments and variables come to more than %s; put them in a file", units.FormatSize(MaxCommand))
	case hasNUL(c.Dir) || hasNUL(strings.Join(c.Argv, "")):
		return errors.New("an argument or the directory holds a NUL byte")
	case !path.IsAbs(c.Dir):
		return fmt.Errorf("the directory %.100q is not absolute", c.Dir)
	}
	for name, value := range c.Env {
		if name == "" || strings.Contains(name, "=") || hasNUL(name) || hasNUL(value) {
			return fmt.Errorf("the variable %.100q has no name, an = in its name, or a NUL byte", name)
		}
	}
	if c.Terminal != nil {
		return c.Terminal.check()
	}
	return nil
}

func (s Size) check() error {
	if s.Cols == 0 || s.Rows == 0 {
		return errors.New("a terminal needs at least one column and one row")
	}
	return nil
}

// size counts what a Command holds, with a string's header for each part.
func (c Command) size() int {
	const header = 16
	size := len(c.Dir)
	for _, arg := range c.Argv {
		size += header + len(arg)
	}
	for name, value := range c.Env {
		size += 2*header + len(name) + len(value)
	}
	return size
}

// enter counts a command among the machine's, if there is room.
func (m *Machine) enter(r *running) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case len(m.commands) >= MaxRunning:
		return rpc.Refuse(http.StatusTooManyRequests, "%d commands are running or have left processes behind, which is the most; end some", MaxRunning)
	case r.terminal && m.terminals >= MaxTerminals:
		return rpc.Refuse(http.StatusTooManyRequests, "%d terminals are open, which is the most; close some", MaxTerminals)
	case m.commandBytes+r.size > maxCommands:
		return rpc.Refuse(http.StatusTooManyRequests, "the arguments and variables of the running commands come to %s, which is the most; end some", units.FormatSize(maxCommands))
	}
	if m.commands == nil {
		m.commands = map[*running]struct{}{}
	}
	m.commands[r] = struct{}{}
	m.commandBytes += r.size
	if r.terminal {
		m.terminals++
	}
	return nil
}

func (m *Machine) leave(r *running) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.commands, r)
	m.commandBytes -= r.size
	if r.terminal {
		m.terminals--
	}
}

// own gives a pipe to the commands' user.
func (m *Machine) own(pipe *os.File) {
	if m.UID != os.Geteuid() {
		_ = pipe.Chown(m.UID, m.GID) // without it, only reopening fails
	}
}

// spawn starts the command, with a pump for its output.
func (r *running) spawn(ctx context.Context, command Command) (err error) {
	m := r.machine
	if r.output, err = newPump(m.Output, r.overflow); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			r.output.close()
		}
	}()
	var streams [3]*os.File
	if !r.terminal {
		defer func() { _, _ = streams[1].Close(), streams[2].Close() }()
		streams[0] = command.Stdin
		if streams[1], err = r.output.pipe(command.Stdout); err != nil {
			return err
		}
		if streams[2], err = r.output.pipe(command.Stderr); err != nil {
			return err
		}
		for _, pipe := range streams {
			m.own(pipe)
		}
	}
	if r.Tree, err = m.Spawn(ctx, command, streams); err != nil || !r.terminal {
		return err
	}
	if err := r.output.terminal(r.Master, command.Stdout); err != nil {
		r.kill(nil)
		r.Tree.Wait(func(Exit) {})
		_ = r.Master.Close()
		return err
	}
	return nil
}

// supervise returns when every process of the command is dead.
func (r *running) supervise(ctx context.Context, timeout time.Duration) {
	var pumping sync.WaitGroup
	pumping.Go(r.output.run)
	r.limitTime(timeout)
	r.Tree.Wait(func(exit Exit) {
		r.limitTime(0)
		r.exit = exit
		r.output.flush(func() { r.blame(context.Cause(ctx)) })
	})
	r.clock.Alarm(0, nil)
	r.output.stop()
	pumping.Wait()
	r.kill(nil)
	r.machine.leave(r)
	r.output.close()
	_ = r.Master.Close()
}

// limitTime sets the clock's alarm to the machine's limit, or to a timeout that is shorter and not 0.
func (r *running) limitTime(timeout time.Duration) {
	limit, text := r.machine.Time, "ran longer than %s, which is the machine's limit for a command"
	if timeout > 0 && (limit == 0 || timeout < limit) {
		limit, text = timeout, "ran longer than its timeout of %s"
	}
	if limit == 0 {
		r.clock.Alarm(0, nil)
		return
	}
	r.clock.Alarm(limit, func() { r.kill(&overLimit{Code: TimeLimit, Message: fmt.Sprintf(text, units.FormatDuration(limit))}) })
}

func (r *running) overflow() {
	const text = "printed more than %s, which is the machine's limit for a command; write to a file"
	r.kill(&overLimit{Code: OutputLimit, Message: fmt.Sprintf(text, units.FormatSize(r.machine.Output))})
}

// blame names in the exit the limit that cause stands for, if any. A command that ended by itself just before its time was
// up is not blamed, but one whose output was cut is.
func (r *running) blame(cause error) {
	passed, ok := errors.AsType[*overLimit](cause)
	if ok && r.exit.Error == nil && (passed.Code == OutputLimit || r.exit.Code == killed) {
		r.exit.Error = (*wire.Problem)(passed)
	}
	if r.exit.Error != nil && r.exit.Code == 0 { // or clients would take it for a success
		r.exit.Code = killed
	}
}

// killed is the exit code after SIGKILL.
const killed = 128 + int(syscall.SIGKILL)

// Signal implements [Running].
func (r *running) Signal(signal syscall.Signal) error {
	switch {
	case signal == syscall.SIGKILL:
		r.kill(nil)
		return nil
	case signal == syscall.SIGCONT && r.machine.paused():
		return errPaused
	}
	return r.Tree.Signal(signal)
}

// Wait implements [Running].
func (r *running) Wait() Exit {
	<-r.output.flushed
	return r.exit
}
