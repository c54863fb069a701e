package docker

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/hutch-sandbox/hutch/internal/agent/entrypoint"
	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/egress/netrule"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/internal/engine"
)

const (
	gateSuffix = ".gate" // no machine's id has a dot
	gateMemory = 512 << 20
	gateUser   = 65533
	resolvFile = "resolv.conf"
)

// gate is the container that carries the machine's connections. It is on the host's network, so that a
// rule means what it does for `hutch run`. Its capabilities let it open sockets in the machine's network
// namespace, and it drops them before the agent starts. Without it, the machine has no network at all.
func (p blueprint) gate() client.ContainerCreateOptions {
	c := p.base(p.name+gateSuffix, []string{p.own("hutch"), "engine", "gate"})
	c.Config.User = "0:0"
	c.Config.Env = []string{engine.GPUVariable + "=void"}
	host := c.HostConfig
	host.NetworkMode, host.PidMode = "host", container.PidMode("container:"+p.name)
	host.CapAdd = []string{"SYS_PTRACE", "SYS_ADMIN", "NET_ADMIN", "NET_BIND_SERVICE", "SETUID", "SETGID"}
	host.Memory, host.MemorySwap = gateMemory, gateMemory
	host.Mounts = append(host.Mounts, bind(p.folder(p.name).path(gateDir), p.own(gateDir), true))
	p.coverVolumes(host)
	return c
}

// gateInput gives the gate's standard input, which is the only place that the secrets' values go.
func (p blueprint) gateInput(ctx context.Context) ([]byte, error) {
	rules := p.spec.Policy.Network
	g := entrypoint.Gate{Allow: slices.Clone(rules.Allow), Env: map[string]string{}, Dir: p.own(gateDir), User: gateUser}
	if len(rules.Allow) > 0 {
		g.Deny = rules.Deny
	}
	if p.spec.Policy.User.UID == g.User {
		g.User--
	}
	for _, name := range []string{"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"} {
		g.Env[name], g.Env[strings.ToLower(name)] = os.Getenv(name), os.Getenv(strings.ToLower(name))
	}
	for _, s := range p.spec.Policy.Secrets {
		value, ok := p.spec.Secrets[s.Name]
		if !ok {
			return nil, engine.Errorf(machine.Invalid, "the secret %s has no value", s.Name)
		}
		g.Secrets = append(g.Secrets, entrypoint.Secret{Name: s.Name, Value: value, Hosts: s.Hosts, Query: s.Query, Form: s.Form, JSON: s.JSON})
	}
	callback, err := engine.ResolveCallback(ctx, p.spec.Callback)
	if err != nil {
		return nil, err
	}
	denied, _ := netrule.ParseList(g.Deny) // the policy is valid
	for _, addr := range callback.Addrs {
		to := netip.AddrPortFrom(addr, callback.Port)
		if denied.MatchAddr(to) || denied.MatchName(callback.Host, callback.Port) {
			return nil, engine.Errorf(machine.Invalid, "network.deny covers the callback at %s; narrow it, or use the poll transport", to)
		}
		g.Allow = append(g.Allow, to.String(), net.JoinHostPort(callback.Host, strconv.Itoa(int(callback.Port))))
	}
	return json.Marshal(g)
}

// writeGateFiles gives the machine its name server, and the gate the certificates that this host trusts.
func (f folder) writeGateFiles() error {
	var roots []byte
	for _, name := range []string{os.Getenv("SSL_CERT_FILE"), systemRoots()} {
		text, _ := os.ReadFile(name)
		for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == "CERTIFICATE" { // the file may hold a key too
				roots = append(roots, pem.EncodeToMemory(block)...)
			}
		}
	}
	return errors.Join(f.write(f.path(gateDir, entrypoint.RootsFile), roots), f.write(f.path(resolvFile), []byte(egress.ResolvConf)))
}

func systemRoots() string {
	for _, name := range []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"} {
		if _, err := os.Stat(name); err == nil {
			return name
		}
	}
	return "/etc/ssl/cert.pem"
}
