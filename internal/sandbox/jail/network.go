//go:build linux

package jail

import (
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

type socketKind struct{ domain, kind, proto int }

// filterSockets are those of the allow-list's sockets that init can no longer make once it is confined.
var filterSockets = [...]socketKind{
	{unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_ROUTE},
	{unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_NETFILTER},
	{unix.AF_INET, unix.SOCK_DGRAM, 0},
}

// openSockets has init make the sockets through which the host will serve the sandbox's network. Init
// keeps no copy.
func (s *setup) openSockets() {
	shape := &s.jail.shape
	socket := func(k socketKind) child.Arg {
		return s.Call(unix.SYS_SOCKET, k.domain, k.kind|unix.SOCK_CLOEXEC, k.proto)
	}
	if !shape.Filtered {
		s.Step("open", "the name server")
		fd := socket(socketKind{unix.AF_INET, unix.SOCK_DGRAM, 0})
		address := []byte{unix.AF_INET, 0, 0, 53, 127, 0, 0, 53, 0, 0, 0, 0, 0, 0, 0, 0} // plan.DeadResolver
		s.Call(unix.SYS_BIND, fd, s.Bytes(address), len(address))
		s.hold(heldResolver, fd)
		return
	}
	s.Step(stepFilter, "")
	for i, kind := range filterSockets {
		s.hold(heldSockets+i, socket(kind))
	}
	if shape.Secrets { // through a writable copy of the root's mount, which the guest never sees
		s.Step("make", plan.Bundle)
		root := s.Call(unix.SYS_OPEN_TREE, unix.AT_FDCWD, ".", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
		s.hold(heldBundle, s.Call(unix.SYS_OPENAT, root, inRoot(plan.Bundle), unix.O_WRONLY|unix.O_CREAT|unix.O_CLOEXEC, 0o644))
	}
}

// coverNames mounts the files of [plan.Covers] over the host's, which may be symbolic links.
func (s *setup) coverNames() {
	for _, file := range s.jail.shape.Files {
		if name, ok := strings.CutPrefix(file.Name, plan.Covers); ok {
			s.Step("cover", name)
			at := s.openExactly(inRoot(name), unix.O_NOFOLLOW)
			s.Optional(func() {
				tree := s.Call(unix.SYS_OPEN_TREE, unix.AT_FDCWD, inRoot(file.Name), cloneTree)
				s.restrict(tree, "", readOnly)
				s.attach(tree, at)
			}, unix.ENOENT)
		}
	}
}

// FilterSocket hands over a socket of a filtered sandbox's, for the allow-list.
func (j *Jail) FilterSocket(domain, kind, proto int) (int, error) {
	if i := slices.Index(filterSockets[:], socketKind{domain, kind, proto}); i >= 0 && j.held[heldSockets+i] >= 0 {
		return j.take(heldSockets + i), nil
	}
	return j.Socket(domain, kind) // the listener, whose family depends on the kernel
}

// TakeResolver hands over the UDP socket to which a sandbox without a network sends its DNS queries, or -1.
func (j *Jail) TakeResolver() int { return j.take(heldResolver) }

func (j *Jail) take(which int) int {
	fd := j.held[which]
	j.held[which] = -1
	return fd
}

// WriteBundle fills the file [plan.Bundle], before the guest starts.
func (j *Jail) WriteBundle(certificates []byte) error {
	fd := j.take(heldBundle)
	defer fds.CloseAll(fd)
	for len(certificates) > 0 {
		n, err := unix.Write(fd, certificates)
		if err != nil {
			return err
		}
		certificates = certificates[n:]
	}
	return nil
}

// Socket makes a socket in the sandbox's network namespace. In a sandbox for one command, it may only be
// called before that command is forked.
func (j *Jail) Socket(domain, kind int) (int, error) {
	p := new(child.Program)
	p.Step("make a socket in", "the sandbox")
	p.Give(p.Call(unix.SYS_SOCKET, domain, kind|unix.SOCK_CLOEXEC, 0))
	j.mu.Lock()
	defer j.mu.Unlock()
	j.init.SetDeadline(time.Now().Add(buildTimeout))
	defer j.init.SetDeadline(time.Time{})
	reply, err := j.init.Run(p)
	if err != nil {
		return -1, err
	}
	return reply.Files[0], nil
}
