package egress

import (
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"github.com/hutch-sandbox/hutch/internal/egress/netrule"
	"github.com/hutch-sandbox/hutch/internal/egress/secret"
)

// What follows is inferred from a policy or a command line, for cases in which traffic tells too little.

// Stranded gives a denial for each host of a secret that no rule allows. A secret opens no way by itself.
func Stranded(secrets []secret.Secret, allow netrule.List) (denials []Entry) {
	for _, s := range secrets {
		for _, host := range s.Hosts {
			if !slices.ContainsFunc(allow, host.Overlaps) && len(denials) < MaxReported {
				denials = append(denials, Entry{
					Target: host.String(), Reason: "the secret " + s.Name + " is for it, but no rule allows it",
					Hint: flag("--allow-net", host.String()), Count: 1,
				})
			}
		}
	}
	return denials
}

// WithPort adds a port to the denial of a DNS query, which has none of its own, if the URLs among a
// command's arguments name that host with just one.
func (e Entry) WithPort(args []string) Entry {
	if e.Hint != flag("--allow-net", e.Target) {
		return e
	}
	found := slices.DeleteFunc(sitesIn(args), func(r netrule.Rule) bool { return r.Kind() != netrule.Name || !r.MatchName(e.Target) })
	if len(found) == 1 {
		e.Target, e.Hint = found[0].String(), flag("--allow-net", found[0].String())
	}
	return e
}

// Unrouted gives a denial for each address that a failed command has in a URL among its arguments, and
// names in its output. In a sandbox without a network the kernel refuses those, and tells nobody.
func Unrouted(args []string, output string) (denials []Entry) {
	for _, site := range sitesIn(args) {
		if site.Kind() != netrule.Address {
			continue
		}
		port, _ := site.Ports()
		to := netip.AddrPortFrom(site.Prefixes()[0].Addr(), port)
		if !to.Addr().IsLoopback() && strings.Contains(output, to.Addr().String()) {
			refusal := Rules{}.CheckAddr(to)
			denials = append(denials, Entry{Target: to.String(), Reason: refusal.Reason, Hint: flag("--allow-net", refusal.Rule), Count: 1})
		}
	}
	return denials
}

// sitesIn gives the distinct hosts and ports of the URLs in a command's arguments.
func sitesIn(args []string) (sites netrule.List) {
	boundary := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"'`()<>=,;|&", r) }
	for _, arg := range args {
		for word := range strings.FieldsFuncSeq(arg, boundary) {
			if !strings.Contains(word, "://") || len(sites) == MaxReported {
				continue
			}
			if site, err := netrule.Parse(word); err == nil && !slices.Contains(sites, site) {
				sites = append(sites, site)
			}
		}
	}
	return sites
}
