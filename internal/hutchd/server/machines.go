package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/internal/sys/budget"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// maxUpload bounds one file.
const maxUpload = 64 << 30

// newMachine gives the record for a request, clamped to the tenant's ceiling, without a name or an owner.
func (s *Server) newMachine(tenant *Tenant, o api.MachineOptions) (m store.Machine, err error) {
	m.Spec, m.Clamped, err = tenant.Ceiling.Clamp(machine.Request{
		Policy: narrowing(o.Policy), CPUs: o.CPUs, GPUs: o.GPUs, Image: o.Image, AsRoot: o.AsRoot, Workspace: o.Workspace, Step: o.Step,
	})
	m.Spec.Identity, m.Spec.Callback = machine.NewIdentity(), s.config.Callback
	return m, err
}

func (s *Server) createMachine(ctx context.Context, in *struct {
	Waiting
	Body api.MachineRequest
},
) (*body[api.Machine], error) {
	tenant := tenantOf(ctx)
	m, err := s.newMachine(tenant, in.Body.MachineOptions)
	if err != nil {
		return nil, err
	}
	if m.Name, err = name(tenant, in.Body.ID, m.Spec.ID, in.Body); err != nil {
		return nil, err
	}
	if _, err := s.sandboxes.FindOwn(ctx, tenant.Name, m.Name.Name); err == nil { // which may have no machine just now
		return nil, store.ErrConflict
	}
	m.Spec.Owner = m.Spec.ID
	if in.Body.TTLSeconds > 0 {
		m.Expires = time.Now().Add(time.Duration(in.Body.TTLSeconds) * time.Second)
	}
	id, err := s.db.AddMachine(ctx, m, s.config.Queued)
	if err != nil {
		return nil, err
	} else if id == m.Spec.ID {
		s.begin(id, tenant, true)
	} else if m, err = s.db.Machine(ctx, id); err == nil && m.Over() {
		return nil, huma.Error409Conflict(fmt.Sprintf("the machine %s is no more: %s; its id is kept for the retention, so choose a new one", m.Name.Name, showMachine(m).Reason))
	}
	in.Body = api.MachineRequest{} // so that a long poll holds nothing
	budget.Of(ctx).Clear()
	out, err := s.awaitMachine(ctx, id, in.wait)
	if errors.Is(err, errNoRoom) { // it has been accepted, and must not seem refused
		m, err = s.db.Machine(ctx, id)
		m.Ref = nil
		out = &body[api.Machine]{showMachine(m)}
	}
	return out, err
}

// begin starts the workflow of a request that has been accepted. If it cannot, the sweep will.
func (s *Server) begin(id string, tenant *Tenant, makesMachine bool) {
	if err := s.start(id, tenant.Name, makesMachine); err != nil {
		s.log.Warn("cannot start a workflow yet", "id", id, "error", err)
	}
}

func (s *Server) awaitMachine(ctx context.Context, id string, wait time.Duration) (*body[api.Machine], error) {
	if _, err := await(ctx, s, wait, store.Life(id), func() (store.Machine, error) { return s.db.Machine(ctx, id) }, store.Machine.Settled); err != nil {
		return nil, err
	}
	out, err := counted(ctx, s, func() (api.Machine, error) {
		m, err := s.db.Machine(ctx, id)
		return showMachine(m), err
	}, asAnswer)
	switch out.State {
	case store.Pending:
		out.Reason = s.pendingReason(ctx, id)
	case store.Running:
		out.Denials = s.denials(ctx, id, "")
	}
	return &body[api.Machine]{out}, err
}

// denials asks a machine for those so far, of one exec or of all. The answer does not wait for a slow agent.
func (s *Server) denials(ctx context.Context, machineID, execID string) []string {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	agent, err := s.durable.Agent(ctx, machineID)
	if err != nil {
		return nil
	}
	denials, _ := agent.Denials(ctx, execID)
	if !budget.Of(ctx).Try(asAnswer(denials)) {
		return nil
	}
	return denials
}

func (s *Server) pendingReason(ctx context.Context, id string) string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if life, err := s.config.Backend.Liveness(ctx, id); err == nil && life.State == machine.Pending {
		return life.Reason
	}
	return ""
}

func showMachine(m store.Machine) api.Machine {
	out := api.Machine{ID: m.Name.Name, State: m.State, Clamped: m.Clamped, CreatedAt: m.Created, ExpiresAt: m.Expires, FinishedAt: m.Finished}
	if m.Paused {
		out.State = store.Paused
	}
	if m.Ref != nil {
		out.Dir, out.Paths, out.Sandbox = m.Ref.Dir, api.Paths(m.Ref.Paths), &m.Ref.Report
	}
	if e := m.Ending.Error; e != nil {
		out.Code, out.Reason = string(e.Code), e.Message
	} else if f := m.Ending.Failure; f != nil {
		out.Code, out.Reason = f.Reason, f.Detail
	}
	return out
}

func (s *Server) getMachine(ctx context.Context, in *idAndWait) (*body[api.Machine], error) {
	m, err := lookUp(ctx, "machine", in.ID, s.db.NamedMachine)
	if err != nil {
		return nil, err
	}
	return s.awaitMachine(ctx, m.Spec.ID, in.wait)
}

func (s *Server) listMachines(ctx context.Context, in *struct {
	Paging
	State string `query:"state" enum:"queued,pending,running,paused,failed,dead,removed"`
},
) (*body[api.Page[api.Machine]], error) {
	return page(ctx, s, in.Paging, in.State, s.db.Machines, func(m store.Machine) (time.Time, string) { return m.Created, m.Spec.ID }, showMachine)
}

func (s *Server) deleteMachine(ctx context.Context, in *ByID) (*struct{}, error) {
	m, err := lookUp(ctx, "machine", in.ID, s.db.NamedMachine)
	if err == nil {
		err = s.db.EndMachine(ctx, m.Spec.ID, store.Removed, store.Ending{Failure: &wire.Failure{Reason: wire.SandboxDead, Detail: "the machine was deleted"}})
	}
	if err == nil && m.State == store.Queued {
		s.dequeue(ctx, m.Spec.Owner)
	}
	if err == nil && m.Ref != nil { // its workflow does this too, but the caller wants it gone on return
		err = s.config.Backend.Remove(ctx, m.Spec.ID)
	}
	return nil, err
}

// ByPath is the part of an input that names a machine's file.
type ByPath struct {
	ByID
	Path string `query:"path" required:"true" maxLength:"4096" doc:"Relative to the machine's directory, or absolute in its workspace or stores."`
}

func (s *Server) agentOf(ctx context.Context, name string) (*client.Client, error) {
	if _, err := s.wake(ctx, name, nil); err != nil {
		return nil, err
	}
	return s.agentOfAwake(ctx, name)
}

// agentOfAwake is agentOf for a machine that has been woken, or is no sandbox's.
func (s *Server) agentOfAwake(ctx context.Context, name string) (*client.Client, error) {
	m, err := lookUp(ctx, "machine", name, s.db.NamedMachine)
	if err != nil {
		return nil, err
	}
	return s.durable.Agent(ctx, m.Spec.ID)
}

func (s *Server) stat(ctx context.Context, in *struct {
	ByPath
	After string `query:"after" maxLength:"255" doc:"List the entries whose names follow this one."`
},
) (*body[wire.File], error) {
	agent, err := s.agentOf(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	file, err := agent.Stat(ctx, in.Path, in.After)
	if err == nil {
		err = take(ctx, asAnswer(file))
	}
	return &body[wire.File]{file}, err
}

func (s *Server) upload(ctx context.Context, in *struct {
	ByPath
	Raw
	Executable bool `query:"executable"`
},
) (*struct{}, error) {
	return nil, s.changeFiles(ctx, in.ID, func(agent *client.Client) error {
		return agent.Upload(s.streaming(ctx), in.Path, http.MaxBytesReader(nil, io.NopCloser(in.body), maxUpload), in.Executable)
	})
}

func (s *Server) download(ctx context.Context, in *ByPath) (*huma.StreamResponse, error) {
	agent, err := s.agentOf(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	file, err := agent.Stat(ctx, in.Path, "")
	if err != nil {
		return nil, err
	} else if file.Type != "file" {
		return nil, huma.Error400BadRequest(strconv.Quote(in.Path) + " is not a regular file")
	}
	return s.sendBytes(ctx, file.Size, func(w io.Writer) error { return agent.Download(ctx, in.Path, w) }), nil
}
