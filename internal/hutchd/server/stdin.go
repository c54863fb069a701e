package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

const (
	// inputPatience is how long a write waits for the exec to start, and then for the command to read it.
	inputPatience = time.Minute
	// inputGrace is how long it goes on once the server drains. It must then still have time to answer.
	inputGrace = 2 * time.Second
)

type stdinInput struct {
	ByID
	Raw
	Offset int64 `query:"offset" minimum:"0" doc:"How many bytes earlier calls wrote. A repeated call then writes nothing twice. Without it, the bytes go at the end."`
	Close  bool  `query:"close"`

	appends bool
}

// Resolve implements huma.Resolver.
func (in *stdinInput) Resolve(ctx huma.Context) []error {
	in.appends = ctx.Query("offset") == ""
	return in.Raw.Resolve(ctx)
}

func (s *Server) writeStdin(ctx context.Context, in *stdinInput) (*struct{}, error) {
	x, err := lookUp(ctx, "exec", in.ID, s.db.NamedExec)
	if err == nil {
		x, err = await(ctx, s, inputPatience, store.Progress(x.ID), func() (store.Exec, error) { return s.db.ExecState(ctx, x.ID) },
			func(x store.Exec) bool { return x.State != store.Queued })
	}
	switch {
	case err != nil:
		return nil, err
	case x.State == store.Queued:
		return nil, notYet("the exec has not started yet, and none of this input was taken; try again")
	case x.State != store.Running:
		return nil, huma.Error409Conflict("the exec is not running any more")
	}
	data, err := readBody(ctx, in.body, wire.MaxBody)
	if err != nil {
		return nil, err
	}
	agent, err := s.durable.Agent(ctx, x.Machine)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, inputPatience)
	defer cancel()
	defer context.AfterFunc(s.draining, func() { time.AfterFunc(inputGrace, cancel) })()
	if in.appends {
		return nil, appendStdin(ctx, agent, x.ID, data, in.Close)
	}
	if err = agent.Stdin(ctx, x.ID, in.Offset, data, in.Close); err != nil && ctx.Err() != nil {
		err = notYet("the command has not read all of this input yet; repeat the request")
	}
	return nil, err
}

// appendStdin asks for a repeat only if nothing was taken, since that would write those bytes twice.
func appendStdin(ctx context.Context, agent *client.Client, id string, data []byte, last bool) error {
	at, taken, err := agent.AppendStdin(ctx, id, data, last)
	refusal, refused := errors.AsType[*client.Error](err)
	switch {
	case err == nil, refused && refusal.Signed && (taken == 0 || refusal.Status == http.StatusGone):
		return err
	case taken == 0 && ctx.Err() != nil:
		return notYet("the command does not read its input, and none of this was taken; try again")
	case taken == 0:
		return err
	}
	return huma.Error409Conflict(fmt.Sprintf("the command has taken only the first %d bytes of this input; repeat the request with offset=%d", taken, at))
}
