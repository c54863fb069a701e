//go:build linux

package namespaces

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
)

// stage holds the parts of overlays, which the kernel takes only by name and from the mounter's own namespace. It is a
// tmpfs in init's copy of the host's tree, at a name that every host has and no grant can, and it goes with that tree.
const stage = "/proc/fs"

// stepOverlay is the verb of the step that mounts an overlay.
const stepOverlay = "lay an overlay over"

// explainOverlay gives the likely cause of a failure to mount an overlay, with its cure.
func explainOverlay(failed *child.Error) error {
	switch failed.Errno {
	case unix.ENODEV:
		return fmt.Errorf("%w: the kernel has no overlayfs; run modprobe overlay", failed)
	case unix.EPERM, unix.EACCES:
		return fmt.Errorf("%w: the kernel or a security module allows no overlay in a user namespace; see the audit log", failed)
	case unix.EINVAL:
		return fmt.Errorf("%w: the kernel refuses its file system or the store's, and dmesg says why; keep both on ext4, xfs or btrfs, and as root use Linux 5.19 or later", failed)
	}
	return failed
}

// onStage gives a new name on the stage.
func (s *setup) onStage() string {
	if s.staged == 0 {
		s.Call(unix.SYS_MOUNT, "stage", stage, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=700")
	}
	s.staged++
	return stage + "/" + strconv.Itoa(s.staged)
}

// stageTree attaches a detached directory out of the guest's sight, closes it, and gives its name.
func (s *setup) stageTree(tree child.Arg) string {
	name := s.onStage()
	s.Call(unix.SYS_MKDIRAT, unix.AT_FDCWD, name, 0o700)
	s.Call(unix.SYS_MOVE_MOUNT, tree, "", unix.AT_FDCWD, name, unix.MOVE_MOUNT_F_EMPTY_PATH)
	s.Call(unix.SYS_CLOSE, tree)
	return name
}

// reach gives a name by which init has a directory of the store as its owner would. Under root that is an idmapped
// mount, so an overlay's upper and work directories must come from one call.
func (s *setup) reach(dir string) (string, error) {
	if !s.box.Shape.Drop {
		return dir, nil
	}
	tree, err := s.cloneStored(dir, harmless)
	if err != nil {
		return "", err
	}
	return s.stageTree(tree), nil
}

// cloneStored gives a detached copy of a file or directory of the store's, which the workload's user owns.
func (s *setup) cloneStored(name string, attributes uint64) (child.Arg, error) {
	if s.box.Shape.Drop {
		fd, err := s.cloneStoredAsRoot(name, attributes)
		if errors.Is(err, plan.ErrReplan) { // no other plan does without
			const text = "root needs an idmapped mount of %s, and cannot have one (%v); keep the store on ext4, xfs or btrfs, or run hutch as an ordinary user"
			err = fmt.Errorf(text, name, s.box.Host.Capabilities().Lacks[IDMap(name)])
		}
		if fd >= 0 || err != nil {
			return s.Send(fd), err
		}
	}
	tree := s.Call(unix.SYS_OPEN_TREE, unix.AT_FDCWD, name, cloneTree|unix.AT_SYMLINK_NOFOLLOW)
	s.restrict(tree, "", attributes)
	return tree, nil
}

func (s *setup) cloneStoredAsRoot(name string, attributes uint64) (int, error) {
	info, err := os.Lstat(name)
	if err != nil {
		return -1, err
	}
	owner := info.Sys().(*syscall.Stat_t)
	return s.box.cloneAsRoot(s.ctx, plan.Mount{Path: plan.Path{Name: name, UID: int(owner.Uid), GID: int(owner.Gid)}, IDMap: true}, attributes)
}

// overlay mounts lowers, the topmost first, beneath upper, and gives the mount for [setup.attach]. Without an upper it
// is read-only, and needs two lowers. A name is init's: the host's, one from [setup.reach] or [setup.stageTree], or
// one from [inRoot]. A failure names subject.
func (s *setup) overlay(subject string, lowers []string, upper, work string) child.Arg {
	return s.open(s.stageOverlay(subject, lowers, upper, work), unix.O_PATH)
}

// stageOverlay is [setup.overlay], but gives the mount's name on the stage.
func (s *setup) stageOverlay(subject string, lowers []string, upper, work string) string {
	s.Step(stepOverlay, subject)
	// Short names need no escaping, and some 300 of them fit in the page that the options may take.
	short := func(dir string) string {
		if !path.IsAbs(dir) {
			dir = "/proc/self/cwd/" + dir
		}
		name := s.onStage()
		s.Call(unix.SYS_SYMLINKAT, dir, unix.AT_FDCWD, name)
		return name
	}
	names := make([]string, len(lowers))
	for i, dir := range lowers {
		names[i] = short(dir)
	}
	// With xino, all files have one device number although the layers lie on several, as find -xdev and du -x expect.
	options := "userxattr,index=off,xino=on,lowerdir=" + strings.Join(names, ":")
	if upper != "" { // without volatile, unmounting would sync the store's whole file system
		options += ",volatile,upperdir=" + short(upper) + ",workdir=" + short(work)
	}
	at := s.onStage()
	s.Call(unix.SYS_MKDIRAT, unix.AT_FDCWD, at, 0o700)
	s.Call(unix.SYS_MOUNT, "overlay", at, "overlay", unix.MS_NOSUID|unix.MS_NODEV, options)
	return at
}
