package plan

import (
	"slices"

	"github.com/hutch-sandbox/hutch/policy"
)

// Bundle is the guest's file of trusted certificates, in a sandbox with secrets.
const Bundle = OwnDir + "/certificates.pem"

// Covers is a directory of the guest's. Each file in it is mounted over the host's of the same name.
const Covers = OwnDir + "/covers"

const guestHosts = "127.0.0.1 localhost\n127.0.0.1 " + Hostname + "\n::1 localhost ip6-localhost\n"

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
		p.lacking(Network, "there is no allow-list, and secrets do not apply")
	case host.LacksFilter != "":
		p.downgrade(Network, "no allow-list, so the sandbox has no network (%s)", host.LacksFilter)
	default:
		p.Filtered, p.Secrets = true, len(pol.Secrets) > 0
	}
	server := DeadResolver
	if p.Filtered {
		server = Resolver
	}
	resolvConf := "nameserver " + server + "\nsearch .\n"
	if i := slices.IndexFunc(p.Files, func(file Text) bool { return file.Name == "/etc/resolv.conf" }); i >= 0 {
		p.Files[i].Content = resolvConf
	}
	if p.Filtered {
		p.cover(Text{"/etc/resolv.conf", resolvConf})
		if p.At("/etc/hosts").Name != "/etc/hosts" { // granted by name, it is wanted as it is
			p.cover(Text{"/etc/hosts", guestHosts})
		}
	}
}

// cover gives the guest its own file where a grant would show the host's. The host's name servers are out
// of reach, and an address from the host's files would not tell the filter which name was meant.
func (p *Plan) cover(file Text) {
	if p.Shows(file.Name) {
		p.Files = append(p.Files, Text{Covers + file.Name, file.Content})
		p.note(Network, "%s is the sandbox's own, since the allow-list answers for names", file.Name)
	} else if i := slices.IndexFunc(p.Links, func(l Link) bool { return l.Name == file.Name }); i >= 0 {
		p.Links, p.Files = slices.Delete(p.Links, i, i+1), append(p.Files, file)
	}
}
