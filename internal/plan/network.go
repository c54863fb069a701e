package plan

import (
	"slices"

	"github.com/hutch-sandbox/hutch/policy"
)

// Bundle is the guest's file of trusted certificates, in a sandbox with secrets.
const Bundle = OwnDir + "/certificates.pem"

// The name servers of a sandbox with an allow-list, and of one without a network.
const (
	Resolver     = "192.0.0.53"
	DeadResolver = "127.0.0.53"
)

func (p *Plan) planNetwork(pol policy.Policy, facts Facts, host Host) {
	wanted := len(pol.Network.Allow) > 0 || len(pol.Secrets) > 0 || facts.Asks
	switch {
	case !wanted:
	case !p.Namespaces:
		p.downgrade(Network, "%s, so the allow-list and secrets do not apply", noNamespaces)
	case host.LacksFilter != "":
		p.downgrade(Network, "no allow-list, so the sandbox has no network (%s)", host.LacksFilter)
	default:
		p.Filtered, p.Secrets = true, len(pol.Secrets) > 0
	}
	server := DeadResolver
	if p.Filtered {
		server = Resolver
	}
	if i := slices.IndexFunc(p.Files, func(file Text) bool { return file.Name == "/etc/resolv.conf" }); i >= 0 {
		p.Files[i].Content = "nameserver " + server + "\nsearch .\n"
	} else if p.Filtered && p.Shows("/etc/resolv.conf") {
		p.note(Network, "the host's /etc/resolv.conf is granted, so names resolve only if it names %s", Resolver)
	}
}
