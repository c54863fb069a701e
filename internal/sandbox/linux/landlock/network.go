//go:build linux

package landlock

import (
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/broker"
)

type network struct{}

func (p *planner) planNetwork() {
	if !p.Seccomp {
		p.lacking(plan.Network, "or seccomp, the workload shares the host's network")
	} else if !p.Embedded {
		p.Note(plan.Network, "%s there are no sockets, and so no loopback", noNamespaces)
	}
	if plan.WantsNetwork(p.Policy, p.Facts) {
		p.lacking(plan.Network, "there is no allow-list, and secrets do not apply")
	}
	for _, m := range p.Mounts {
		if m.Type == plan.Socket && (m.Kind == plan.Read || m.Kind == plan.Write) && !p.Embedded {
			p.lacking(plan.Network, "the guest has no sockets, so it cannot connect to %s", m.Name)
		}
	}
	if p.Seccomp {
		p.Use(plan.Network, "seccomp")
	}
}

func (s *Sandbox) networkOf(*linux.Process, sandbox.Command) broker.Network { return nil }

func (*network) close() {}
