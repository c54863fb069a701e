package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/internal/sys/budget"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

func (s *Server) submitExec(ctx context.Context, in *struct {
	Waiting
	Body api.ExecRequest
},
) (*body[api.Exec], error) {
	x, err := s.newExec(ctx, in.Body)
	if err != nil {
		return nil, err
	}
	in.Body = api.ExecRequest{} // which may be large
	id, err := s.db.AddExec(ctx, x, s.config.Queued)
	if err != nil {
		return nil, err
	} else if id == x.Request.ExecID {
		s.begin(id, tenantOf(ctx), x.Own != nil)
	}
	budget.Of(ctx).Clear() // a long poll holds nothing
	return s.afterChange(ctx, id, in.wait)
}

// newExec checks a request, and gives its record.
func (s *Server) newExec(ctx context.Context, r api.ExecRequest) (x store.NewExec, err error) {
	tenant, id := tenantOf(ctx), "x-"+strings.ToLower(rand.Text()[:20])
	env, err := s.wake(ctx, r.Machine, r.Env)
	if err != nil {
		return x, err
	}
	x.Owner, x.Request = id, wire.Request{
		ExecID: id, Command: r.Command, Cwd: r.Cwd, Env: env, TimeoutSeconds: r.TimeoutSeconds, Stdin: append(r.StdinBase64, r.Stdin...), OpenStdin: r.OpenStdin,
	}
	if err := x.Request.Validate(); err != nil {
		return x, huma.Error422UnprocessableEntity(err.Error())
	} else if r.Stdin != "" && len(r.StdinBase64) > 0 {
		return x, huma.Error422UnprocessableEntity("give stdin or stdinBase64, and not both")
	} else if sizeAsJSON(x.Request) > wire.MaxBody-1024 {
		return x, huma.NewError(http.StatusRequestEntityTooLarge, "the command, its environment and its input come to more than 16 MiB once encoded; upload the input as a file")
	}
	if x.Name, err = name(tenant, r.ID, id, r); err != nil {
		return x, err
	}
	m, err := s.machineFor(ctx, &x, r)
	if err != nil {
		return x, err
	}
	// The machine's limits on time and output hold for each exec.
	asked := policy.Limits{Time: r.Policy.Limits.Time, Output: r.Policy.Limits.Output}
	if x.Own != nil {
		asked = policy.Limits{}
	}
	if r.TimeoutSeconds > 0 {
		asked.Time = max(time.Millisecond, time.Duration(r.TimeoutSeconds*float64(time.Second)))
	}
	held, clamped := m.Spec.Policy.Narrow(policy.Policy{Limits: asked})
	x.Request.TimeoutSeconds, x.Request.OutputLimit = max(0, held.Limits.Time.Seconds()), max(0, int64(held.Limits.Output))
	x.Clamped = append(x.Clamped, clamped...)
	if x.Request.Validate() != nil {
		return x, huma.Error422UnprocessableEntity("the limit on time is too long; use unlimited")
	}
	return x, nil
}

// machineFor gives the machine that r names, or one of the exec's own, and notes it in x.
func (s *Server) machineFor(ctx context.Context, x *store.NewExec, r api.ExecRequest) (store.Machine, error) {
	if r.Machine == "" {
		m, err := s.newMachine(tenantOf(ctx), r.MachineOptions)
		m.Name, m.Job, m.Spec.Owner = store.Name{Tenant: x.Tenant, Name: m.Spec.ID}, x.Owner, x.Owner
		x.Own, x.Clamped = &m, m.Clamped
		return m, err
	}
	r.Policy.Limits.Time, r.Policy.Limits.Output = 0, 0
	if !reflect.ValueOf(r.MachineOptions).IsZero() {
		return store.Machine{}, huma.Error422UnprocessableEntity("a machine keeps what it was made with; an exec in one can set only the limits on time and output")
	}
	m, err := lookUp(ctx, "machine", r.Machine, s.db.NamedMachine)
	x.Machine = m.Spec.ID
	if err == nil && m.Over() { // unless this is a repeat
		if _, err = s.db.NamedExec(ctx, x.Tenant, x.Name.Name); errors.Is(err, store.ErrNotFound) {
			err = huma.Error409Conflict(fmt.Sprintf("the machine %s is no more: %s", r.Machine, showMachine(m).Reason))
		}
	}
	return m, err
}

func (s *Server) awaitExec(ctx context.Context, id string, wait time.Duration) (*body[api.Exec], error) {
	x, err := await(ctx, s, wait, store.Progress(id), func() (store.Exec, error) { return s.db.ExecState(ctx, id) }, store.Exec.Over)
	if err != nil {
		return nil, err
	}
	out, err := s.describeExec(ctx, x)
	return &body[api.Exec]{out}, err
}

// afterChange is [Server.awaitExec] for a request that has had its effect, and so must not be refused. Without
// room for the whole answer it gives what a list would.
func (s *Server) afterChange(ctx context.Context, id string, wait time.Duration) (*body[api.Exec], error) {
	out, err := s.awaitExec(ctx, id, wait)
	if errors.Is(err, errNoRoom) {
		x, err := s.db.ExecState(ctx, id)
		return &body[api.Exec]{showExec(x)}, err
	}
	return out, err
}

func showExec(x store.Exec) api.Exec {
	return api.Exec{
		ID: x.Name.Name, Machine: x.MachineName, Command: x.Command, State: x.State, ExitCode: x.ExitCode, Clamped: x.Clamped, Sizes: x.Sizes,
		CreatedAt: x.Created, StartedAt: x.Started, FinishedAt: x.Finished,
	}
}

// describeExec adds what lists leave out.
func (s *Server) describeExec(ctx context.Context, x store.Exec) (api.Exec, error) {
	pending := false
	out, err := counted(ctx, s, func() (out api.Exec, err error) {
		out = showExec(x)
		m, err := s.db.Machine(ctx, x.Machine)
		out.Sandbox, pending = showMachine(m).Sandbox, m.State == store.Pending
		if err != nil || !x.Over() {
			return out, err
		}
		whole, err := s.db.Exec(ctx, x.ID)
		if err != nil {
			return out, err
		}
		if out.Result, err = s.db.Inline(ctx, whole); err == nil {
			out.Result.ExecID, out.Denials = out.ID, out.Result.Denials
		}
		return out, err
	}, asAnswer)
	switch {
	case err != nil:
	case pending:
		out.Reason = s.pendingReason(ctx, x.Machine)
	case x.State == store.Running:
		out.Denials = s.denials(ctx, x.Machine, x.ID)
		if s.db.HoldsUp(x) {
			out.Reason = "the server's disk is nearly full, so any more of its output waits; deleting finished execs makes room"
		}
	}
	return out, err
}

func (s *Server) getExec(ctx context.Context, in *idAndWait) (*body[api.Exec], error) {
	x, err := lookUp(ctx, "exec", in.ID, s.db.NamedExec)
	if err != nil {
		return nil, err
	}
	return s.awaitExec(ctx, x.ID, in.wait)
}

func (s *Server) cancelExec(ctx context.Context, in *idAndWait) (*body[api.Exec], error) {
	x, err := lookUp(ctx, "exec", in.ID, s.db.NamedExec)
	if err == nil {
		err = s.durable.Cancel(ctx, x.ID)
	}
	if err != nil {
		return nil, err
	}
	if x.State == store.Queued {
		s.dequeue(ctx, x.ID)
	}
	return s.afterChange(ctx, x.ID, in.wait)
}

func (s *Server) deleteExec(ctx context.Context, in *ByID) (*struct{}, error) {
	x, err := lookUp(ctx, "exec", in.ID, s.db.NamedExec)
	if err != nil {
		return nil, err
	} else if !x.Over() {
		return nil, huma.Error409Conflict("the exec has not finished; cancel it first")
	}
	return nil, s.db.DeleteExec(ctx, x.ID)
}

func (s *Server) listExecs(ctx context.Context, in *struct {
	Paging
	State   string `query:"state" enum:"queued,running,completed,failed"`
	Machine string `query:"machine" doc:"List only the execs of the machine that has this id."`
},
) (*body[api.Page[api.Exec]], error) {
	read := s.db.Execs
	if in.Machine != "" {
		m, err := lookUp(ctx, "machine", in.Machine, s.db.NamedMachine)
		if err != nil {
			return nil, err
		}
		read = func(ctx context.Context, page store.Page) ([]store.Exec, error) {
			return s.db.ExecsIn(ctx, m.Spec.ID, page)
		}
	}
	return page(ctx, s, in.Paging, in.State, read, func(x store.Exec) (time.Time, string) { return x.Created, x.ID }, showExec)
}

type fromOffset struct {
	ByID
	Offset int64 `query:"offset" minimum:"0"`
}

func (s *Server) rawOutput(stream wire.Stream) func(context.Context, *fromOffset) (*huma.StreamResponse, error) {
	return func(ctx context.Context, in *fromOffset) (*huma.StreamResponse, error) {
		x, err := lookUp(ctx, "exec", in.ID, s.db.NamedExec)
		return s.sendBytes(ctx, *x.Of(stream)-in.Offset, func(w io.Writer) error {
			_, err := s.durable.Output(ctx, w, x.ID, stream, in.Offset)
			return err
		}), err
	}
}
