//go:build linux

// Package host is what the Linux back ends of one Runner share: the spawner, the cgroups, and what has been
// learnt of the kernel by trying. Package headstart imports it, so it must not import net/http.
package host

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/cgroup"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/seccomp"
)

// Capabilities are what this machine can do. They start out hopeful.
type Capabilities struct {
	UID, GID  int  // the caller's
	Landlock  int  // the ABI version, or 0
	Cgroup    int  // the version, or 0
	Overrides bool // the caller is root, and has CAP_DAC_OVERRIDE
	// Lacks holds the cause of each attempt that failed for good. It is replaced, and never changed.
	Lacks map[Feature]error
}

// A Feature is something that a host may lack. A back end can name more of its own.
type Feature string

// The features that more than one package knows of.
const (
	Namespaces Feature = "namespaces"
	Cgroup     Feature = "cgroup"
	Seccomp    Feature = "seccomp"
	Drop       Feature = "drop"     // root can become the policy's user
	Children   Feature = "children" // /proc lists a process's children
)

// Host is safe for concurrent use.
type Host struct {
	Spawner child.Spawner

	cgroups *cgroup.Home
	begun   atomic.Pointer[begun]
	swept   sync.WaitGroup
	closing sync.Once

	mu      sync.Mutex
	known   Capabilities
	filters map[seccomp.Options][]byte
}

// Assume gives a Host that is taken to have some capabilities. It has no cgroup to build in.
func Assume(known Capabilities) *Host {
	return &Host{known: known, filters: map[seccomp.Options][]byte{}}
}

// New gives the Host of [HeadStart], or else a new one. helper is the spawner's binary, if not this one.
func New(helper string) *Host {
	h := takeAhead()
	if h == nil {
		h = discover()
	}
	h.Spawner.Binary = helper
	return h
}

// discover finds what can be known without a sandbox, and starts removing what killed hosts have left.
func discover() *Host {
	h := Assume(Capabilities{UID: os.Geteuid(), GID: os.Getegid(), Lacks: map[Feature]error{}})
	known := &h.known
	known.Overrides = known.UID == 0 && Permitted()&(1<<unix.CAP_DAC_OVERRIDE) != 0
	if abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION); errno == 0 {
		known.Landlock = int(abi)
	}
	if err := unix.Access("/proc/thread-self/children", unix.F_OK); err != nil {
		known.Lacks[Children] = fmt.Errorf("/proc/thread-self/children: %w", err)
	}
	cgroups, err := cgroup.Acquire()
	if err != nil {
		known.Lacks[Cgroup] = err
		return h
	}
	h.cgroups, known.Cgroup = cgroups, cgroups.Version
	h.swept.Go(cgroups.Sweep)
	return h
}

// Permitted gives the first 32 of the process's capabilities, as a set.
func Permitted() uint64 {
	var data [2]unix.CapUserData
	_ = unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &data[0])
	return uint64(data[0].Permitted)
}

// Capabilities gives what is known so far.
func (h *Host) Capabilities() Capabilities {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.known
}

// Lasting says whether err would be the same on another try. Running out of something is not a reason
// to degrade every later run.
func Lasting(err error) bool {
	for _, errno := range []unix.Errno{unix.EPERM, unix.EACCES, unix.EINVAL, unix.ENOSYS, unix.EROFS, unix.EOPNOTSUPP, unix.EPROTONOSUPPORT} {
		if errors.Is(err, errno) {
			return true
		}
	}
	return false
}

// Failed is [Host.Lacks] if err is a lasting one, and otherwise gives err.
func (h *Host) Failed(feature Feature, err error) error {
	if !Lasting(err) {
		return err
	}
	return h.Lacks(feature, err)
}

// Lacks records why the host lacks a feature, and gives [plan.ErrReplan].
func (h *Host) Lacks(feature Feature, cause error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	lacks := map[Feature]error{feature: cause} // a copy, since plans in the making hold the old one
	maps.Copy(lacks, h.known.Lacks)
	h.known.Lacks = lacks
	return plan.ErrReplan
}

// Filter gives a seccomp filter, which is built once.
func (h *Host) Filter(options seccomp.Options) []byte {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.filters[options] == nil {
		h.filters[options] = seccomp.Build(options)
	}
	return h.filters[options]
}

// Built is told of each sandbox that is complete. An interactive machine is its host's only one, and is never extended,
// so the spawner would only take memory.
func (h *Host) Built(shape *plan.Shape) {
	if shape.Interactive {
		h.Spawner.Retire()
	}
}

// OpenSelf opens the binary that plays the roles, even if it is this one and has been replaced on disk.
func (h *Host) OpenSelf() (int, error) {
	fd, err := unix.Open(cmp.Or(h.Spawner.Binary, "/proc/self/exe"), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, fmt.Errorf("open this program's own binary: %w", err)
	}
	return fd, nil
}

// Close releases the Host, after every sandbox has been closed. Each back end may call it.
func (h *Host) Close() {
	h.closing.Do(func() {
		h.begun.Swap(nil).discard()
		h.Spawner.Close()
		h.swept.Wait()
		if h.cgroups != nil {
			h.cgroups.Release()
		}
	})
}
