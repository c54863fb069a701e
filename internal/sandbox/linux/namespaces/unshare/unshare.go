//go:build linux

// Package unshare makes a sandbox's namespaces. It is apart from package namespaces for the sake of package
// headstart, which cannot wait for that one's imports.
package unshare

import (
	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/host"
)

// Step is the verb of the steps that fail only on a host without namespaces.
const Step = "set up"

// Init is an init in namespaces of its own, with the loopback up.
var Init = &host.InitKind{Flags: unix.CLONE_NEWUSER | unix.CLONE_NEWPID, Setup: setup}

func setup(p *child.Program) {
	p.Step(Step, "namespaces")
	p.Call(unix.SYS_UNSHARE, unix.CLONE_NEWNS|unix.CLONE_NEWNET|unix.CLONE_NEWIPC|unix.CLONE_NEWUTS)
	p.Call(unix.SYS_MOUNT, 0, "/", 0, unix.MS_REC|unix.MS_PRIVATE, 0)
	p.Call(unix.SYS_SETHOSTNAME, plan.Hostname, len(plan.Hostname))
	p.Call(unix.SYS_SETDOMAINNAME, "(none)", len("(none)"))
	p.Step(Step, "loopback")
	request := make([]byte, 40) // struct ifreq: a name, then flags
	copy(request, "lo")
	request[unix.IFNAMSIZ] = unix.IFF_UP
	p.Call(unix.SYS_IOCTL, p.Call(unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_DGRAM), unix.SIOCSIFFLAGS, p.Bytes(request))
}
