//go:build linux

package local

import (
	"context"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/policy"
)

// heirOfRoot gives the owner of a new directory whose parent is root's. Only a mount lets root's workload write in
// what root owns, so on a host without them that is the workload's user. It is nil otherwise.
func (b *Backend) heirOfRoot(ctx context.Context, spec machine.Spec) (*policy.User, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.mounts == nil {
		mounts, err := canMount(ctx)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if err != nil {
			return nil, final(machine.Unenforceable, "%w", err)
		}
		b.mounts = &mounts
	}
	if *b.mounts {
		return nil, nil
	}
	return new(spec.Policy.WithDefaults().User), nil
}

// canMount builds an empty sandbox, since nothing else shows which tier a host gets.
func canMount(ctx context.Context) (bool, error) {
	pol := machine.DefaultPolicy()
	pol.OnUnavailable = policy.Degrade
	runner, err := hutch.New(pol)
	if err != nil {
		return false, err
	}
	defer func() { _ = runner.Close() }()
	var opened launch.Machine
	if _, err := runner.Open(launch.WithMachine(ctx, &opened)); err != nil {
		return false, err
	}
	_ = opened.View.Root.Close()
	return opened.View.Shared == nil, nil
}

// makeBeneath makes a directory and those above it, and follows no symbolic link. Under root, each gets
// its parent's owner, or heir in place of root if that is not nil.
func makeBeneath(root, name string, heir *policy.User) error {
	const flags = unix.O_PATH | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	dir, err := unix.Open(root, flags, 0)
	for part := range strings.SplitSeq(name, "/") {
		if err != nil {
			return err
		}
		parent, stat := dir, unix.Stat_t{}
		if err = unix.Mkdirat(parent, part, 0o755); err == nil && os.Geteuid() == 0 && unix.Fstat(parent, &stat) == nil {
			owner := policy.User{UID: int(stat.Uid), GID: int(stat.Gid)}
			if owner.UID == 0 && heir != nil {
				owner = *heir
			}
			err = unix.Fchownat(parent, part, owner.UID, owner.GID, unix.AT_SYMLINK_NOFOLLOW)
		}
		if err == nil || err == unix.EEXIST {
			dir, err = unix.Openat(parent, part, flags, 0)
		}
		_ = unix.Close(parent)
	}
	if err == nil {
		_ = unix.Close(dir)
	}
	return err
}
