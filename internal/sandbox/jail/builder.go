//go:build linux

package jail

import (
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
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// Builder builds sandboxes, and learns what the host can do by trying. It is safe for concurrent use.
type Builder struct {
	spawner child.Spawner
	cgroups *cgroup.Home
	begun   atomic.Pointer[Jail] // by [HeadStart]
	built   atomic.Bool          // a sandbox has had namespaces
	swept   sync.WaitGroup

	mu      sync.Mutex
	host    plan.Host
	idmaps  map[[4]int]int // user namespaces for idmapped mounts
	filters map[seccomp.Options][]byte
}

func newBuilder() *Builder {
	b := &Builder{idmaps: map[[4]int]int{}, filters: map[seccomp.Options][]byte{}}
	b.host = plan.Host{UID: os.Geteuid(), GID: os.Getegid()}
	if abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION); errno == 0 {
		b.host.Landlock = int(abi)
	}
	var err error
	if b.cgroups, err = cgroup.Acquire(); err != nil {
		b.host.LacksCgroup = err.Error()
		return b
	}
	b.host.Cgroup = b.cgroups.Version
	b.swept.Go(b.cgroups.Sweep)
	return b
}

// Host gives what is known so far.
func (b *Builder) Host() plan.Host {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.host
}

// Close releases the Builder, after every sandbox has been closed.
func (b *Builder) Close() {
	if j := b.begun.Swap(nil); j != nil {
		j.Close()
	}
	b.spawner.Close()
	b.swept.Wait()
	for _, fd := range b.idmaps {
		fds.CloseAll(fd)
	}
	if b.cgroups != nil {
		b.cgroups.Release()
	}
}

// lasting says whether err would be the same on another try. Running out of something is not a reason
// to degrade every later run.
func lasting(err error) bool {
	for _, errno := range []unix.Errno{unix.EPERM, unix.EACCES, unix.EINVAL, unix.ENOSYS, unix.EROFS, unix.EOPNOTSUPP, unix.EPROTONOSUPPORT} {
		if errors.Is(err, errno) {
			return true
		}
	}
	return false
}

// lacks records err as the cause in one of the host's Lacks fields, if it is a lasting one.
func (b *Builder) lacks(field *string, err error) error {
	if !lasting(err) {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	*field = err.Error()
	return ErrReplan
}

// LacksFilter takes note of why the allow-list could not be set up. It gives [ErrReplan] if that will last.
func (b *Builder) LacksFilter(err error) error {
	if errors.Is(err, unix.ENOENT) { // nftables says so of a missing module
		err = fmt.Errorf("%w: %w", unix.EOPNOTSUPP, err)
	}
	return b.lacks(&b.host.LacksFilter, err)
}

func (b *Builder) lacksIDMap(name string, err error) error {
	if !lasting(err) {
		return fmt.Errorf("map the owner of %s: %w", name, err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	known := map[string]string{name: err.Error()} // a copy, since plans in the making hold the old one
	maps.Copy(known, b.host.LacksIDMap)
	b.host.LacksIDMap = known
	return ErrReplan
}

// lacksNamespaces is lacks, with the likely cause and its cure in place of err.
func (b *Builder) lacksNamespaces(err error) error {
	cause := obstacle(err, !b.built.Load(), readSetting)
	switch {
	case cause == "" && errors.Is(err, unix.ENOSPC):
		return fmt.Errorf("%w: the host has run out of namespaces; raise the sysctls user.max_*_namespaces", err)
	case cause == "":
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.host.LacksNamespaces, b.host.Overrides = cause, b.host.UID == 0 && permitted()&overrides != 0
	if err := unix.Access("/proc/thread-self/children", unix.F_OK); err != nil {
		b.host.LacksChildren = "/proc/thread-self/children: " + err.Error()
	}
	return ErrReplan
}

// classify sorts a failure in a puppet. Only steps that no policy has a say in count as lacks of the host.
func (b *Builder) classify(err error) error {
	var failed *child.Error
	if !errors.As(err, &failed) {
		return err
	}
	switch failed.Verb {
	case stepNamespaces:
		return b.lacksNamespaces(err)
	case stepDrop:
		return b.lacks(&b.host.LacksDrop, err)
	case stepFilter:
		return b.LacksFilter(err)
	case stepSeccomp:
		return b.lacks(&b.host.LacksSeccomp, err)
	}
	return err
}

const (
	stepNamespaces = "set up"
	stepDrop       = "change user"
	stepFilter     = "open the sockets of the allow-list"
	stepSeccomp    = "install the seccomp filter"
)

// UseHelper names the binary that plays the roles.
func (b *Builder) UseHelper(path string) { b.spawner.Binary = path }
