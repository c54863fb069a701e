package server

import (
	"context"
	"crypto/sha256"
	"errors"
	"maps"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/hutchd/e2b"
	"github.com/hutch-sandbox/hutch/internal/hutchd/sandboxes"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/remote/client"
)

func (s *Server) openSandboxes() *sandboxes.Service {
	ceilings := map[string]machine.Ceiling{}
	for name, tenant := range s.tenants {
		ceilings[name] = tenant.Ceiling
	}
	return sandboxes.New(sandboxes.Config{
		DB: s.db, Backend: s.config.Backend, Ceilings: ceilings, Agent: s.durable.Agent,
		Begin:   func(id, tenant string) { s.begin(id, s.tenants[tenant], false) }, // it has its place, so it skips the queue
		Options: s.config.Sandboxes, Machines: s.config.Machines, TenantMachines: s.config.TenantMachines, Log: s.log,
	})
}

// wake resumes the caller's machine of that name, if it is a sandbox's. It gives a command's own variables, laid over
// those of that sandbox.
func (s *Server) wake(ctx context.Context, name string, own map[string]string) (map[string]string, error) {
	box, err := s.sandboxes.FindOwn(ctx, tenantOf(ctx).Name, name)
	if sandboxes.IsNotFound(err) {
		return own, nil
	} else if err == nil {
		_, err = s.sandboxes.Reach(ctx, &box)
	}
	env := sandboxes.Variables(box)
	maps.Copy(env, own)
	return env, err
}

// changeFiles has change act on the caller's machine. If that is a sandbox's, it succeeds only if the sandbox keeps the change.
func (s *Server) changeFiles(ctx context.Context, name string, change func(*client.Client) error) error {
	var agent *client.Client
	box, err := s.sandboxes.FindOwn(ctx, tenantOf(ctx).Name, name)
	isSandbox := err == nil
	if isSandbox {
		agent, err = s.sandboxes.Reach(ctx, &box)
	} else if sandboxes.IsNotFound(err) {
		agent, err = s.agentOfAwake(ctx, name)
	}
	if err == nil {
		err = change(agent)
	}
	if err == nil && isSandbox {
		err = s.sandboxes.Confirm(ctx, box)
	}
	return err
}

// host holds the routes for E2B's SDKs to the tenants, limits and budgets of the jobs API.
type host struct{ *Server }

func (h host) Tenant(token string) string {
	if tenant := h.tokens[sha256.Sum256([]byte(token))]; tenant != nil {
		return tenant.Name
	}
	return ""
}

func (h host) Admit(r *http.Request, name string, stay e2b.Stay) (*http.Request, func(), error) {
	*r.Context().Value(callerKey{}).(*string) = name
	ctx := context.WithValue(r.Context(), tenantKey{}, h.tenants[name])
	leave, err := h.takePlace(ctx, stay)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	stop := func() bool { return false }
	if stay != e2b.Brief {
		stop = context.AfterFunc(h.draining, func() { cancel(e2b.ErrDraining) })
	}
	r, account := withAccount(r.WithContext(ctx), h.usage[name].memory)
	return r, func() {
		stop()
		cancel(nil)
		account.Close()
		leave()
	}, nil
}

func (host) ReadJSON(r *http.Request, limit int64) ([]byte, error) { return readJSON(r, limit) }
func (host) Take(ctx context.Context, bytes int64) error           { return take(ctx, bytes) }
func (h host) Streaming(ctx context.Context) context.Context       { return h.streaming(ctx) }

func (h host) Explain(ctx context.Context, err error) *api.Error {
	status, _ := errors.AsType[huma.StatusError](h.explain(ctx, err))
	return &api.Error{Status: status.GetStatus(), Message: status.Error()}
}
