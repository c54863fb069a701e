package sidecar

import (
	"bytes"
	"context"
	"errors"
	"os"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
	"github.com/hutch-sandbox/hutch/internal/sys/sig"
)

func (s *server) run(ctx context.Context, params protocol.RunParams) (*hutch.Result, error) {
	switch {
	case len(params.Args) == 0:
		return nil, invalid(`args: name a command, as in ["echo", "hi"]`)
	case params.Input != nil && params.Stdin != 0:
		return nil, invalid("give input or stdin, and not both")
	}
	ctx, streams := s.newStreams(withTenant(ctx, params.Tenant.Tenant))
	defer streams.close()
	cmd, events, err := s.command(ctx, params)
	if err != nil {
		return nil, err
	}
	if cmd.Env, err = environment(params.Env); err != nil {
		return nil, err
	}
	if cmd.SecretEnv, err = environment(params.SecretEnv); err != nil {
		return nil, err
	}
	cmd.Dir = params.Dir
	cmd.Stdin, cmd.Stdout, cmd.Stderr = streams.reader(params.Stdin), streams.writer(params.Stdout), streams.writer(params.Stderr)
	if params.Input != nil {
		cmd.Stdin = bytes.NewReader(params.Input)
	}

	if cmd.Start() == nil && params.Started != 0 {
		handle := s.handles.add(cmd, nil)
		defer s.handles.close(handle)
		post(events, params.Started, protocol.Held{Handle: handle})
	}
	res, _ := cmd.Wait() // the error is in the result
	events.flushInto(&res.Sandbox)
	return res, nil
}

// command prepares a command in the sandbox that params ask for, and gives that sandbox's outbox.
func (s *server) command(ctx context.Context, params protocol.RunParams) (*hutch.Cmd, *outbox, error) {
	if params.Session == 0 {
		cmd, events := s.runner.Load().Command(ctx, params.Args[0], params.Args[1:]...), s.newOutbox()
		cmd.SessionOptions = s.sessionOptions(params.SandboxOptions, events)
		return cmd, events, nil
	}
	if name := firstOption(params.SandboxOptions); name != "" {
		return nil, nil, invalid("%s: a command in a session cannot have that of its own; give it when the session is opened", name)
	}
	held, err := lookUp[*session](&s.handles, params.Session, "session")
	if err != nil {
		return nil, nil, err
	}
	return held.Command(ctx, params.Args[0], params.Args[1:]...), held.events, nil
}

// firstOption names an option that is set, or gives "".
func firstOption(options protocol.SandboxOptions) string {
	switch {
	case options.Tenant.Tenant != "":
		return "tenant"
	case options.Narrow != nil:
		return "narrow"
	case options.Secrets != nil:
		return "secrets"
	case options.Ask != 0:
		return "ask"
	case options.Observe != 0:
		return "observe"
	case options.Draft != "":
		return "draft"
	case options.DraftSize != 0:
		return "draftSize"
	case options.Image != "":
		return "image"
	case options.AsRoot:
		return "asRoot"
	}
	return ""
}

func (s *server) signal(_ context.Context, params protocol.SignalParams) (bool, error) {
	number := sig.Named(params.Signal)
	if number == 0 {
		return false, invalid("signal: %.40q is not the name of a signal, such as SIGTERM", params.Signal)
	}
	cmd, err := lookUp[*hutch.Cmd](&s.handles, params.Handle, "command")
	if err == nil {
		err = cmd.Signal(number)
	}
	if errors.Is(err, os.ErrProcessDone) || hasCode(err, protocol.Closed) {
		return false, nil
	}
	return err == nil, err
}
