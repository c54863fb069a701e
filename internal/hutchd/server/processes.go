package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"syscall"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/agent/process"
	"github.com/hutch-sandbox/hutch/remote/client"
)

// defaultShell is a command for sh.
const defaultShell = "command -v bash >/dev/null && exec bash; exec sh"

func (s *Server) runProcess(ctx context.Context, in *struct {
	ByID
	Body api.ProcessRequest
},
) (*huma.StreamResponse, error) {
	r := in.Body
	in.Body = api.ProcessRequest{} // so that the stream holds none of it
	if !validName.MatchString(r.ID) {
		return nil, errBadName
	}
	env, err := s.wake(ctx, in.ID, r.Env)
	if err != nil {
		return nil, err
	}
	agent, err := s.agentOfAwake(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	start := process.StartRequest{
		ID: r.ID, Tag: r.ID, Argv: argvOf(r.Command), Dir: r.Cwd, Env: env, Stdin: r.Terminal == nil, Terminal: (*process.Size)(r.Terminal),
	}
	attachment, err := process.Start(ctx, agent, start)
	return s.relay(ctx, attachment), err
}

func argvOf(command []string) []string {
	switch len(command) {
	case 0:
		return []string{"sh", "-c", defaultShell}
	case 1:
		return []string{"sh", "-c", command[0]}
	}
	return command
}

// ByProcess is the part of an input that names a machine's process.
type ByProcess struct {
	ByID
	Process string `path:"process"`
}

// processOf gives the agent that a request is for, and its way to name the process. A pid would not do, since another
// process may get it while a client is away.
func (s *Server) processOf(ctx context.Context, in ByProcess) (*client.Client, process.Selector, error) {
	agent, err := s.agentOf(ctx, in.ID)
	if err == nil && !validName.MatchString(in.Process) {
		err = huma.Error404NotFound(fmt.Sprintf("there is no process with the id %.200q", in.Process))
	}
	return agent, process.Selector{Tag: in.Process}, err
}

func (s *Server) attachProcess(ctx context.Context, in *ByProcess) (*huma.StreamResponse, error) {
	agent, selector, err := s.processOf(ctx, *in)
	if err != nil {
		return nil, err
	}
	attachment, err := process.Attach(ctx, agent, selector)
	return s.relay(ctx, attachment), err
}

// inputCopies is about how many times input is copied on its way to the agent, as JSON.
const inputCopies = 4

type written struct {
	Taken int `json:"taken" doc:"Fewer than were sent if the process read no more within 25 seconds. Then send the rest, with a new key."`
}

func (s *Server) writeProcess(ctx context.Context, in *struct {
	ByProcess
	Raw
	Key   string `query:"key" maxLength:"200" doc:"Makes the write safe to repeat: one with the key of the write before writes nothing twice."`
	Close bool   `query:"close" doc:"End the input, if all of these bytes are taken. A terminal has no such end; write Ctrl-D."`
},
) (*body[written], error) {
	agent, selector, err := s.processOf(ctx, in.ByProcess)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.draining, func() { time.AfterFunc(inputGrace, cancel) })()
	data, err := readBody(ctx, in.body, process.MaxInput)
	if err == nil {
		err = take(ctx, int64(inputCopies*len(data)))
	}
	taken := 0
	if err == nil && (len(data) > 0 || !in.Close) {
		taken, err = process.WriteOnce(ctx, agent, process.InputRequest{Selector: selector, ID: cmp.Or(in.Key, rand.Text()), Data: data})
	}
	if err == nil && in.Close && taken == len(data) {
		_, err = process.CloseStdin.Call(ctx, agent, selector)
	}
	return &body[written]{written{taken}}, err
}

func (s *Server) resizeProcess(ctx context.Context, in *struct {
	ByProcess
	Body api.TerminalSize
},
) (*struct{}, error) {
	agent, selector, err := s.processOf(ctx, in.ByProcess)
	if err == nil {
		_, err = process.Resize.Call(ctx, agent, process.ResizeRequest{Selector: selector, Size: process.Size(in.Body)})
	}
	return nil, err
}

func (s *Server) signalProcess(ctx context.Context, in *struct {
	ByProcess
	Number int `query:"number" required:"true" minimum:"1" maximum:"64" doc:"As on Linux. 9 kills all of its descendants too."`
},
) (*struct{}, error) {
	agent, selector, err := s.processOf(ctx, in.ByProcess)
	if err == nil {
		_, err = process.Signal.Call(ctx, agent, process.SignalRequest{Selector: selector, Signal: syscall.Signal(in.Number)})
	}
	return nil, err
}
