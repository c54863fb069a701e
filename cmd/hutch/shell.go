package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/hutchd/client"
)

const (
	// leaveGrace is how long a process has to end after its signal, before it is killed.
	leaveGrace = 2 * time.Second
	// leavePatience is how long a server that is away is waited for to do that, while somebody may be waiting for us.
	leavePatience = 5 * time.Second
)

func shellCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "shell [flags] MACHINE [-- COMMAND [ARG...]]",
		Short: "Open a shell in a machine or sandbox of hutchd's",
		Long: `Run a command in a machine, and exit with its status. The default is bash, or else sh, and a command of one
word goes to sh -c. It gets a terminal if standard input and output are one, and otherwise pipes.

It goes on through a restart of hutchd, and ends when this command does. Nothing is stored; for a job whose output
must arrive whatever happens, use hutch exec --machine.` + serverHelp,
		Example: `  hutch shell box
  hutch shell box -- top
  tar -c src | hutch shell box -- tar -x`,
		DisableFlagsInUseLine: true,
	}
	request := api.ProcessRequest{Env: map[string]string{}}
	cmd.Flags().StringVar(&request.Cwd, "cwd", "", "start in `DIR` of the machine, an absolute path")
	variables := cmd.Flags().StringArrayP("env", "e", nil, "set `NAME=VALUE`, or pass on NAME")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if dash := cmd.ArgsLenAtDash(); len(args) == 0 || args[0] == "" || dash != 1 && len(args) > 1 {
			return errors.New("name a machine, and put any command after --, as in: hutch shell box -- ls -l; `hutch machines` lists them")
		}
		request.Command = args[1:]
		screen := ownScreen()
		if screen != nil {
			request.Terminal, request.Env["TERM"] = &screen.first, cmp.Or(os.Getenv("TERM"), "xterm")
		}
		for _, variable := range *variables {
			if name, value, ok := strings.Cut(variable, "="); ok {
				request.Env[name] = value
			} else if value, ok := os.LookupEnv(name); ok {
				request.Env[name] = value
			}
		}
		s := &shell{screen: screen, attached: make(chan struct{}), ended: make(chan shellEnd, 1), broken: make(chan error, 1)}
		server := newServer()
		server.Say = s.sayAway
		s.process = server.NewProcess(args[0], request)
		return s.run(cmd.Context())
	}
	return cmd
}

// A shell joins this process's streams to those of one in a machine.
type shell struct {
	process  *client.Process
	screen   *screen       // nil without a terminal
	attached chan struct{} // closed once the process has started
	ended    chan shellEnd
	broken   chan error  // has the first failure of one of our own streams
	lost     atomic.Bool // some output
}

type shellEnd struct {
	exit api.ProcessExit
	err  error
}

func (s *shell) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	signals := make(chan os.Signal, 1)
	for _, stopper := range []os.Signal{syscall.SIGHUP, os.Interrupt, syscall.SIGQUIT, syscall.SIGTERM} {
		if !signal.Ignored(stopper) { // as one is under nohup
			signal.Notify(signals, stopper)
		}
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // so that a write fails, and we live to end the process
	defer s.screen.close()

	go func() {
		exit, err := s.process.Run(ctx, api.ProcessStream{
			Stdout: outlet{s, os.Stdout}, Stderr: outlet{s, os.Stderr}, Lost: s.onLost, Attached: func(int) { s.onAttached(ctx) },
		})
		s.ended <- shellEnd{exit, err}
	}()
	select {
	case received := <-signals:
		return s.leave(ctx, received.(syscall.Signal))
	case err := <-s.broken:
		return s.leaveBroken(ctx, err)
	case end := <-s.ended:
		if len(s.broken) == 0 {
			return s.conclude(ctx, end)
		}
		s.ended <- end
		return s.leaveBroken(ctx, <-s.broken)
	}
}

// An outlet reports a failure to its shell and not to the stream, which must go on to tell of the process's end.
type outlet struct {
	shell *shell
	to    io.Writer
}

func (o outlet) Write(data []byte) (int, error) {
	if _, err := o.to.Write(data); err != nil {
		o.shell.onBroken(err)
	}
	return len(data), nil
}

func (s *shell) onBroken(err error) {
	select {
	case s.broken <- err:
	default:
	}
}

func (s *shell) hasStarted() bool {
	select {
	case <-s.attached:
		return true
	default:
		return false
	}
}

func (s *shell) onAttached(ctx context.Context) {
	s.screen.makeRaw()
	if s.hasStarted() {
		if s.screen == nil {
			say("connected again; any output that was on its way when the connection broke is lost")
		}
		return
	}
	close(s.attached)
	go s.feed(ctx)
	if s.screen != nil {
		go s.screen.followSize(ctx, func(size api.TerminalSize) { _ = s.process.Resize(ctx, size) }) // Run tells of a failure
	}
}

func (s *shell) feed(ctx context.Context) {
	var input io.Reader = os.Stdin
	if s.screen != nil {
		input = s.screen
	}
	if err := s.process.Feed(ctx, input); err != nil {
		s.onBroken(fmt.Errorf("cannot pass on the input: %w", err))
	}
}

func (s *shell) onLost() {
	s.lost.Store(true)
	s.screen.restore()
	defer s.screen.makeRaw()
	say("some output is missing here, since it was not read in time")
}

// sayAway gives the terminal back until the process is reached again, so that Ctrl-C ends the wait.
func (s *shell) sayAway(format string, args ...any) {
	s.screen.restore()
	say(format, args...)
}

// conclude gives the status once the stream has ended.
func (s *shell) conclude(ctx context.Context, end shellEnd) error {
	s.screen.close()
	if end.err != nil {
		if s.hasStarted() && !errors.As(end.err, new(client.UnreachableError)) {
			s.signal(ctx, syscall.SIGKILL, leavePatience)
		}
		return end.err
	}
	if end.exit.Error != nil {
		say("%s", end.exit.Error.Message)
	}
	if s.lost.Load() && s.screen == nil && end.exit.Code == 0 { // a program must not take a part for the whole
		return errors.New("the command succeeded, but its output is incomplete; use hutch exec --machine, which stores it")
	}
	return exitStatus(end.exit.Code)
}

// leaveBroken ends the process because one of our streams has failed.
func (s *shell) leaveBroken(ctx context.Context, err error) error {
	switch {
	case errors.Is(err, syscall.EPIPE):
		return s.leave(ctx, syscall.SIGPIPE)
	case s.screen != nil && errors.Is(err, syscall.EIO): // the signal may come later, or never
		return s.leave(ctx, syscall.SIGHUP)
	}
	_ = s.leave(ctx, syscall.SIGTERM)
	return err
}

// leave ends the process because of a signal, and gives the status for that. The signals that it is called with
// have the same numbers on every system.
func (s *shell) leave(ctx context.Context, cause syscall.Signal) error {
	status, patience := exitStatus(128+cause), leavePatience
	if cause == syscall.SIGHUP { // nobody is waiting
		patience = time.Minute
	}
	if s.screen != nil { // an interactive shell ignores the others, and passes this one on to its jobs
		cause = syscall.SIGHUP
	}
	select {
	case <-s.attached:
	case <-time.After(leaveGrace): // the answer to its start may be all that is missing
	}
	if !s.signal(ctx, cause, patience) {
		return status
	}
	select {
	case end := <-s.ended:
		if end.err == nil {
			return status
		}
	case <-time.After(leaveGrace):
	}
	s.signal(ctx, syscall.SIGKILL, patience)
	return status
}

// signal says whether the signal has been sent, or the process had ended.
func (s *shell) signal(ctx context.Context, number syscall.Signal, patience time.Duration) bool {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errors.New("the server does not answer"))
	defer cancel()
	err := s.process.Signal(ctx, int(number))
	if err != nil && s.hasStarted() {
		s.screen.close()
		say("the command may still be running in the machine: %v", err)
	}
	return err == nil
}
