//go:build linux

package jail

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// mapUser gives init's user namespace its one user and group. Root is not mapped, so even a guest that
// gained capabilities there would have none over root's files.
func (j *Jail) mapUser() error {
	b, shape, pid := j.builder, &j.shape, j.init.PID
	// Should the whole machine run short of memory, the sandbox goes first. Not every host allows it.
	_ = writeProc(pid, "oom_score_adj", "500")
	if !shape.Namespaces {
		return nil
	}
	var err error
	if !shape.Drop {
		err = writeProc(pid, "setgroups", "deny")
	}
	if err == nil {
		err = writeProc(pid, "uid_map", fmt.Sprintf("%d %d 1", shape.UID, shape.HostUID))
	}
	if err == nil {
		err = writeProc(pid, "gid_map", fmt.Sprintf("%d %d 1", shape.GID, shape.HostGID))
	}
	switch {
	case err == nil:
		return nil
	case shape.Drop:
		return b.lacks(&b.host.LacksDrop, err)
	}
	return b.lacksNamespaces(err)
}

func writeProc(pid int, file, text string) error {
	fd, err := unix.Open("/proc/"+strconv.Itoa(pid)+"/"+file, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		_, err = unix.Write(fd, []byte(text))
		fds.CloseAll(fd)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", file, err)
	}
	return nil
}

// cloneAsRoot makes a detached copy of m in the host process. It gives -1 and no error if this root may
// not mount, as in a container, and m needs no mapping.
func (j *Jail) cloneAsRoot(m plan.Mount, attributes uint64) (int, error) {
	b, shape := j.builder, &j.shape
	at, err := openExactly(m.Source())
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
		return -1, b.lacksIDMap(m.Name, fmt.Errorf("root lacks CAP_SYS_ADMIN: %w", err))
	case err != nil:
		return -1, fmt.Errorf("mount %s: %w", m.Name, err)
	}
	// A copy of a shared mount is shared too, and would carry the sandbox's mounts back to the host.
	err = unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes, Propagation: unix.MS_PRIVATE})
	if err != nil {
		err = fmt.Errorf("mount %s: %w", m.Name, err)
	} else if mapped {
		if err = b.mapOwner(tree, [4]int{m.UID, shape.HostUID, m.GID, shape.HostGID}); err != nil {
			err = b.lacksIDMap(m.Name, err)
		}
	}
	if err != nil {
		fds.CloseAll(tree)
		return -1, err
	}
	return tree, nil
}

// mapOwner swaps two users (ids[0] and ids[1]) and two groups in a detached mount.
func (b *Builder) mapOwner(tree int, ids [4]int) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	userns, ok := b.idmaps[ids]
	if !ok {
		var err error
		if userns, err = b.swapNamespace(ids); err != nil {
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
func (b *Builder) swapNamespace(ids [4]int) (int, error) {
	process, err := b.spawner.Fork(unix.CLONE_NEWUSER, -1)
	if err != nil {
		return -1, err
	}
	defer process.Release()
	for i, file := range []string{"uid_map", "gid_map"} {
		own, err := os.ReadFile("/proc/self/" + file)
		if err == nil {
			err = writeProc(process.PID, file, swapMap(string(own), int64(ids[2*i]), int64(ids[2*i+1])))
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
