//go:build linux

package namespaces

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/host"
)

// readSetting gives the text of a file in /proc, or "".
func readSetting(name string) string {
	text, _ := os.ReadFile("/proc/" + name)
	return strings.TrimSpace(string(text))
}

// diagnose says why making namespaces failed with err, with the narrowest cure. It gives
// nil if another try may succeed. never says that none has so far, and read is [readSetting].
func diagnose(err error, never bool, read func(name string) string) *advice.Obstacle {
	because := func(cause error, cure string) *advice.Obstacle {
		return &advice.Obstacle{Lacks: "namespaces", Cause: cause, Cure: cure}
	}
	if errors.Is(err, unix.ENOSPC) {
		for kind := range strings.FieldsSeq("user pid mnt net ipc uts cgroup") {
			if name := "max_" + kind + "_namespaces"; read("sys/user/"+name) == "0" {
				return because(fmt.Errorf("the sysctl user.%s is 0", name), "run sysctl user."+name+"=10000")
			}
		}
		if ids := strings.Fields(read("self/uid_map")); never && len(ids) >= 3 && ids[2] != "4294967295" {
			return because(errors.New("an enclosing user namespace allows no further ones"), "raise user.max_user_namespaces in the sandbox or container that hutch runs in")
		}
	}
	if !host.Lasting(err) {
		return nil
	}
	step := new(child.Error)
	errors.As(err, &step)
	status := "\n" + read("self/status")
	root, filtered := strings.Contains(status, "\nUid:\t0\t"), strings.Contains(status, "\nSeccomp:\t2")
	label := read("self/attr/apparmor/current")
	profile, _, confined := strings.Cut(label, " (enforce)")
	exempt := label == "hutch-packaged (unconfined)" || label == "hutch (unconfined)" // by the package, or as doctor advises
	const calls = "clone and unshare with namespace flags, mount, umount2, pivot_root, sethostname, setdomainname, setns, " +
		"fsopen, fsconfig, fsmount, open_tree, move_mount and mount_setattr"
	cloning := step.Verb == "clone"
	switch {
	case cloning && step.Errno == unix.EINVAL:
		return because(errors.New("the kernel has no user or pid namespaces"), "use one with CONFIG_USER_NS and CONFIG_PID_NS")
	case cloning && !root && read("sys/kernel/unprivileged_userns_clone") == "0":
		return because(errors.New("the sysctl kernel.unprivileged_userns_clone is 0"), "run sysctl kernel.unprivileged_userns_clone=1")
	case step.Subject == "/proc" && coversProc(read("self/mountinfo")):
		return because(errors.New("parts of /proc are masked, and so the kernel mounts no new one"), "use docker run --security-opt systempaths=unconfined, or procMount: Unmasked in Kubernetes")
	case step.Subject == "pivot_root" && step.Errno == unix.EINVAL:
		return because(errors.New("the root directory is an initramfs, which pivot_root cannot leave"), "switch_root to a real file system first")
	case filtered && cloning:
		return because(errors.New("a seccomp filter, such as a container's profile or systemd's RestrictNamespaces=, forbids them"), "allow "+calls)
	case confined:
		return because(fmt.Errorf("the AppArmor profile %s forbids them", profile), "add the rules `userns,`, `mount,`, `umount,` and `pivot_root,` to it")
	case !root && !exempt && read("sys/kernel/apparmor_restrict_unprivileged_userns") == "1":
		return because(advice.ErrAppArmor, "install hutch's .deb, or give this one binary a profile with the rule `userns,`, which `hutch doctor` prints")
	case filtered:
		return because(fmt.Errorf("%w, probably from a seccomp filter such as a container's profile", err), "allow "+calls)
	case errors.Is(err, unix.ENOSYS):
		return because(err, "hutch needs Linux 5.14 or later")
	case cloning:
		return because(fmt.Errorf("%w, as in a chroot or under a security module", err), "run hutch outside the chroot, or see the audit log")
	}
	return because(err, "the audit log may name a security module that refused it")
}

// coversProc says whether a mount table has something mounted over a part of /proc.
func coversProc(table string) bool {
	for line := range strings.Lines(table) {
		if fields := strings.Fields(line); len(fields) > 4 && strings.HasPrefix(fields[4], "/proc/") && fields[4] != "/proc/sys/fs/binfmt_misc" {
			return true
		}
	}
	return false
}
