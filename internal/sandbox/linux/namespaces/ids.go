//go:build linux

package namespaces

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/host"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// mapUser gives init's user namespace its one user and group. Root is not mapped, so even a guest that
// gained capabilities there would have none over root's files.
func (s *Sandbox) mapUser() (err error) {
	shape, pid := &s.Shape, s.Init.PID
	if !shape.Drop {
		err = host.WriteProc(pid, "setgroups", "deny")
	}
	if err == nil {
		err = host.WriteProc(pid, "uid_map", fmt.Sprintf("%d %d 1", shape.UID, shape.HostUID))
	}
	if err == nil {
		err = host.WriteProc(pid, "gid_map", fmt.Sprintf("%d %d 1", shape.GID, shape.HostGID))
	}
	switch {
	case err == nil:
		return nil
	case shape.Drop:
		return s.Host.Failed(host.Drop, err)
	}
	return s.backend.lacksNamespaces(err)
}

// cloneAsRoot makes a detached copy of m in the host process. It gives -1 and no error if this root may
// not mount, as in a container, and m needs no mapping.
func (s *Sandbox) cloneAsRoot(ctx context.Context, m plan.Mount, attributes uint64) (int, error) {
	b, shape := s.backend, &s.Shape
	at, err := linux.OpenExactly(m.Source())
	if err != nil {
		return -1, err
	}
	defer fds.CloseAll(at)
	mapped := m.IDMap && (m.UID != shape.HostUID || m.GID != shape.HostGID)
	tree, err := unix.OpenTree(at, "", cloneTree|unix.AT_EMPTY_PATH)
	switch {
	case errors.Is(err, unix.EPERM) && !mapped:
		return -1, nil
	case errors.Is(err, unix.EPERM):
		return -1, b.lacksIDMap(m.Source(), fmt.Errorf("root lacks CAP_SYS_ADMIN: %w", err))
	case err != nil:
		return -1, fmt.Errorf("mount %s: %w", m.Name, err)
	}
	// A copy of a shared mount is shared too, and would carry the sandbox's mounts back to the host.
	err = unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes, Propagation: unix.MS_PRIVATE})
	if err != nil {
		err = fmt.Errorf("mount %s: %w", m.Name, err)
	} else if mapped {
		if err = b.mapOwner(ctx, tree, [4]int{m.UID, shape.HostUID, m.GID, shape.HostGID}); err != nil {
			err = b.lacksIDMap(m.Source(), err)
		}
	}
	if err != nil {
		fds.CloseAll(tree)
		return -1, err
	}
	return tree, nil
}

// mapOwner swaps two users (ids[0] and ids[1]) and two groups in a detached mount.
func (b *Backend) mapOwner(ctx context.Context, tree int, ids [4]int) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	userns, ok := b.idmaps[ids]
	if !ok {
		var err error
		if userns, err = b.swapNamespace(ctx, ids); err != nil {
			return err
		}
		const most = 64
		if len(b.idmaps) < most {
			b.idmaps[ids] = userns
		} else {
			defer fds.CloseAll(userns)
		}
	}
	return unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(userns)})
}

// swapNamespace makes a user namespace that serves only as a table of ids.
func (b *Backend) swapNamespace(ctx context.Context, ids [4]int) (int, error) {
	process, err := b.host.Spawner.Fork(ctx, unix.CLONE_NEWUSER, -1)
	if err != nil {
		return -1, err
	}
	defer process.Release()
	for i, file := range []string{"uid_map", "gid_map"} {
		own, err := os.ReadFile("/proc/self/" + file)
		if err == nil {
			err = host.WriteProc(process.PID, file, swapMap(string(own), int64(ids[2*i]), int64(ids[2*i+1])))
		}
		if err != nil {
			return -1, err
		}
	}
	return unix.Open(fmt.Sprintf("/proc/%d/ns/user", process.PID), unix.O_CLOEXEC, 0)
}

// swapMap gives an id map in which a and b change places, and every other id of the map own is itself.
func swapMap(own string, a, b int64) string {
	out := fmt.Sprintf("%d %d 1\n", a, b)
	if a != b {
		out += fmt.Sprintf("%d %d 1\n", b, a)
	}
	for line := range strings.Lines(own) {
		var first, outer, count int64
		if _, err := fmt.Sscan(line, &first, &outer, &count); err != nil {
			continue
		}
		end := first + count
		for _, gap := range []int64{min(a, b), max(a, b), end} {
			if first < gap && gap <= end {
				out += fmt.Sprintf("%d %d %d\n", first, first, gap-first)
			}
			if first <= gap && gap <= end {
				first = gap + 1
			}
		}
	}
	return out
}
