//go:build linux

package landlock

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/egress/tunnel"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/broker"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/sockets"
	"github.com/hutch-sandbox/hutch/internal/sandbox/scratch"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// The embedded runtime has no broker and no directory, so it gets these descriptors after its bridge.
const (
	tunnelFD = 4 + iota
	bundleFD
)

type network struct {
	*sockets.Network          // nil if the guest has no network
	bundle           *os.File // the embedded runtime's certificates, if it has secrets
}

func (p *planner) planNetwork() {
	wanted := plan.WantsNetwork(p.Policy, p.Facts)
	switch {
	case !p.Seccomp:
		p.lacking(plan.Network, "or seccomp, the workload shares the host's network")
		return
	case p.Embedded:
		p.Use(plan.Network, "seccomp")
	case p.brokered():
		p.Use(plan.Network, "seccomp, a broker for sockets")
	default:
		p.Use(plan.Network, "seccomp")
		p.planWithoutSockets(wanted)
		return
	}
	if p.Filtered = wanted; wanted {
		p.Use(plan.Network, "allow-list on the host")
	}
}

func (p *planner) planWithoutSockets(wanted bool) {
	cause := p.noBroker
	if cause == nil {
		cause = errors.New("there is no Landlock")
	}
	p.Note(plan.Network, "%s or a broker (%w) there are no sockets, and so no loopback", noNamespaces, cause)
	if wanted {
		p.lacking(plan.Network, "or a broker (%w) there is no allow-list, and secrets do not apply", cause)
	}
	for _, socket := range grantedSockets(p.Mounts) {
		p.lacking(plan.Network, "or a broker (%w) the guest has no sockets, so it cannot connect to %s", cause, socket.Name)
	}
}

func grantedSockets(mounts []plan.Mount) (granted []plan.Path) {
	for _, m := range mounts {
		if m.Type == plan.Socket && (m.Kind == plan.Read || m.Kind == plan.Write) {
			granted = append(granted, m.Path)
		}
	}
	return granted
}

func (s *Sandbox) makeNetwork() {
	if s.brokered || s.Shape.Embedded && s.Seccomp {
		s.network.Network = sockets.New(sockets.Config{Filtered: s.Shape.Filtered, Open: s.openSockets, At: s.socketAt})
	}
}

// openSockets is [sockets.Config.Open].
func (s *Sandbox) openSockets() map[uint64]string {
	open := map[uint64]string{}
	s.asOwner(func() {
		census := s.Census()
		add := func(dir string) (found bool) {
			for link, target := range census.Proc.OpenFiles(dir) {
				open[sockets.InodeOf(target)], found = link, true
			}
			return found
		}
		for _, pid := range census.PIDs {
			dir := strconv.Itoa(pid)
			if add(dir) {
				continue
			}
			for _, thread := range census.Proc.List(dir + "/task") { // the main one has ended
				if add(dir + "/task/" + strconv.Itoa(thread)) {
					break
				}
			}
		}
	})
	return open
}

// socketAt is [sockets.Config.At].
func (s *Sandbox) socketAt(link string) uint64 {
	var target string
	s.asOwner(func() { target, _ = os.Readlink(link) })
	return sockets.InodeOf(target)
}

func (s *Sandbox) networkOf(command sandbox.Command) *broker.Network {
	if !s.brokered {
		return nil
	}
	return &broker.Network{Network: s.network.Network, Command: command.ID, Granted: grantedSockets(s.Shape.Mounts), Temp: s.scratch.Temp()}
}

// Start implements [sandbox.Sandbox]. It gives the embedded runtime its way to the filter.
func (s *Sandbox) Start(life context.Context, command sandbox.Command) (*sandbox.Started, error) {
	if !s.Shape.Embedded || !command.Bridge || s.network.Network == nil {
		return s.Sandbox.Start(life, command)
	}
	theirs, err := s.network.Tunnel(command.ID)
	if err != nil {
		return nil, fmt.Errorf("make a way to the network: %w", err)
	}
	defer fds.CloseAll(theirs)
	command.Files, command.Env = []int{theirs}, append(slices.Clip(command.Env), tunnel.Variable+"="+strconv.Itoa(tunnelFD))
	if s.network.bundle != nil {
		command.Files = append(command.Files, int(s.network.bundle.Fd()))
	}
	return s.Sandbox.Start(life, command)
}

// Connect implements [sandbox.Network].
func (s *Sandbox) Connect(filter *egress.Filter) (env []string, err error) {
	if s.network.Network == nil {
		return nil, errors.ErrUnsupported
	}
	s.network.Serve(filter)
	if env, err = s.writeBundle(filter); err != nil {
		return nil, fmt.Errorf("give the sandbox its certificates: %w", err)
	}
	return env, nil
}

func (s *Sandbox) writeBundle(filter *egress.Filter) (env []string, err error) {
	name := s.Layout().Files + "/certificates.pem"
	if s.Shape.Embedded {
		name = "/proc/self/fd/" + strconv.Itoa(bundleFD)
	}
	certificates, env, err := filter.Guest(name)
	if certificates == nil {
		return nil, err
	}
	if !s.Shape.Embedded {
		return env, scratch.WriteFiles(s.Layout().Files, []plan.Text{{Name: name, Content: string(certificates)}})
	}
	fd, err := unix.MemfdCreate("certificates", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, err
	}
	s.network.bundle = os.NewFile(uintptr(fd), name)
	if _, err = s.network.bundle.Write(certificates); err == nil { // the guest could otherwise fill memory that nobody counts
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_WRITE|unix.F_SEAL_GROW|unix.F_SEAL_SHRINK)
	}
	return env, err
}

// Flush implements [sandbox.Network].
func (s *Sandbox) Flush() { s.network.Flush() }

// Dial implements [sandbox.Network]. It never waits for long.
func (s *Sandbox) Dial(_ context.Context, to netip.AddrPort) (net.Conn, error) {
	return s.network.Dial(to)
}

func (n *network) close() {
	if n.Network != nil {
		n.Close()
	}
	if n.bundle != nil {
		_ = n.bundle.Close()
	}
}
