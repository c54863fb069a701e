package sandboxes

import (
	"context"
	"net/http"

	"github.com/hutch-sandbox/hutch/internal/agent/control"
	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/policy"
)

func isNarrowed(box store.Sandbox) bool {
	return box.Settings.Network.Allow != nil || len(box.Settings.Network.Deny) > 0
}

// narrowsLive says whether a new machine must be given the sandbox's rules.
func (s *Service) narrowsLive(box store.Sandbox) bool { return s.LiveNetwork && isNarrowed(box) }

// checkRules refuses rules that are not valid, or of which the ceiling would leave nothing.
func (s *Service) checkRules(tenant string, network store.Network) error {
	if err := (policy.Policy{Network: network.Rules()}).WithDefaults().Validate(); err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	return s.CheckAllowed(tenant, network.Allow)
}

// CheckAllowed refuses a rule of which the tenant's ceiling allows nothing.
func (s *Service) CheckAllowed(tenant string, rules []string) error {
	for _, rule := range rules {
		if left, _ := s.Ceilings[tenant].Policy.Narrow(policy.Policy{Network: policy.Network{Allow: []string{rule}}}); len(left.Network.Allow) == 0 {
			return refuse(http.StatusBadRequest, "%.300q is beyond what the server allows this tenant; its operator can add it with --allow-net, or in the tenant's policy", rule)
		}
	}
	return nil
}

// applyRules gives a machine its sandbox's rules, within the ceiling of now and that which the machine was made under.
func (s *Service) applyRules(ctx context.Context, box store.Sandbox) error {
	m, err := s.DB.Machine(ctx, box.Machine)
	if err != nil {
		return err
	}
	agent, err := s.Agent(ctx, box.Machine)
	if err != nil {
		return err
	}
	held, _ := s.Ceilings[box.Tenant].Policy.Narrow(policy.Policy{Network: box.Settings.Network.Rules()})
	held, _ = m.Spec.Policy.Narrow(policy.Policy{Network: policy.Network{Allow: append([]string{}, held.Network.Allow...), Deny: held.Network.Deny}})
	if _, err := control.Network.Call(ctx, agent, control.Rules{Allow: held.Network.Allow, Deny: held.Network.Deny}); err != nil {
		return err
	}
	m.Ref.Report.Requested.Network = held.Network
	return s.DB.Restate(ctx, *m.Ref)
}

// SetNetwork replaces a sandbox's rules. Those of a stored one hold from when it is resumed.
func (s *Service) SetNetwork(ctx context.Context, id string, network store.Network) error {
	_, err := s.change(ctx, id, func(ctx context.Context, box *store.Sandbox) error {
		if err := s.checkRules(box.Tenant, network); err != nil {
			return err
		}
		box.Settings.Network = network
		switch {
		case box.State == store.Stored:
			return s.DB.SaveSandbox(ctx, box)
		case !s.LiveNetwork:
			return refuse(http.StatusNotImplemented, "a container keeps the network rules that it was made with; give them to create, or use the local back end")
		}
		if err := s.applyRules(ctx, *box); err != nil {
			return err
		}
		return s.DB.SaveSandbox(ctx, box)
	})
	return err
}
