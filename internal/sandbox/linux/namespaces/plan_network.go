//go:build linux

package namespaces

import (
	"slices"

	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux"
)

const (
	// bundle is the guest's file of trusted certificates, in a sandbox with secrets.
	bundle = plan.OwnDir + "/certificates.pem"
	// covers is a directory of the guest's. Each file in it is mounted over the host's of the same name.
	covers = plan.OwnDir + "/covers"
	// deadResolver is the name server of a sandbox without a network.
	deadResolver = "127.0.0.53"
)

func (p *planner) planNetwork() {
	p.Filtered = plan.WantsNetwork(p.Policy, p.Facts)
	if cause := p.Host.Lacks[allowList]; p.Filtered && cause != nil {
		p.Filtered = false
		p.Downgrade(plan.Network, "no allow-list, so the sandbox has no network (%w)", cause)
	}
}

func (p *planner) resolvConf() string {
	if p.Filtered {
		return egress.ResolvConf
	}
	return "nameserver " + deadResolver + "\nsearch .\n"
}

func (p *planner) coverNames() {
	if !p.Filtered {
		return
	}
	p.cover(plan.Text{Name: "/etc/resolv.conf", Content: p.resolvConf()})
	if p.At("/etc/hosts").Name != "/etc/hosts" { // granted by name, it is wanted as it is
		p.cover(plan.Text{Name: "/etc/hosts", Content: linux.Hosts(plan.Hostname)})
	}
}

// cover gives the guest its own file where a grant would show the host's. The host's name servers are out
// of reach, and an address from the host's files would not tell the filter which name was meant.
func (p *planner) cover(file plan.Text) {
	if p.Shows(file.Name) {
		p.Files = append(p.Files, plan.Text{Name: covers + file.Name, Content: file.Content})
		p.Note(plan.Network, "%s is the sandbox's own, since the allow-list answers for names", file.Name)
	} else if i := slices.IndexFunc(p.Links, func(l plan.Link) bool { return l.Name == file.Name }); i >= 0 {
		p.Links, p.Files = slices.Delete(p.Links, i, i+1), append(p.Files, file)
	}
}
