//go:build linux

package namespaces

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/namespaces/unshare"
)

func TestObstacle(t *testing.T) {
	type files = map[string]string
	const (
		restricts = "sys/kernel/apparmor_restrict_unprivileged_userns"
		filtered  = "Uid:\t1000\t1000\nSeccomp:\t2"
		masked    = "1 2 0:3 /null /proc/kcore rw - tmpfs tmpfs rw"
	)
	clone := func(errno unix.Errno) error { return &child.Error{Verb: "clone", Errno: errno} }
	step := func(subject string, errno unix.Errno) error {
		return &child.Error{Verb: unshare.Step, Subject: subject, Errno: errno}
	}
	for name, c := range map[string]struct {
		err   error
		files files
		want  string // in the cause; "" if the failure may pass
	}{
		"switched off":        {clone(unix.ENOSPC), files{"sys/user/max_user_namespaces": "0"}, "user.max_user_namespaces"},
		"one kind is off":     {step("namespaces", unix.ENOSPC), files{"sys/user/max_net_namespaces": "0"}, "user.max_net_namespaces"},
		"off further out":     {clone(unix.ENOSPC), files{"self/uid_map": "1000 0 1"}, "enclosing"},
		"used up":             {clone(unix.ENOSPC), files{"self/uid_map": "0 0 4294967295"}, ""},
		"out of memory":       {clone(unix.ENOMEM), files{"self/status": filtered}, ""},
		"not in the kernel":   {clone(unix.EINVAL), nil, "kernel has no"},
		"Debian's switch":     {clone(unix.EPERM), files{"sys/kernel/unprivileged_userns_clone": "0"}, "unprivileged_userns_clone"},
		"Ubuntu":              {unix.EPERM, files{restricts: "1", "self/attr/apparmor/current": "unconfined"}, advice.ErrAppArmor.Error()},
		"a service on Ubuntu": {step("namespaces", unix.EPERM), files{restricts: "1", "self/status": filtered}, advice.ErrAppArmor.Error()},
		"Ubuntu, cured":       {clone(unix.EPERM), files{restricts: "1", "self/attr/apparmor/current": "hutch-packaged (unconfined)"}, "chroot"},
		"Docker on Ubuntu":    {clone(unix.EPERM), files{restricts: "1", "self/status": filtered, "self/mountinfo": masked}, "seccomp"},
		"Docker's AppArmor":   {step("namespaces", unix.EACCES), files{restricts: "1", "self/attr/apparmor/current": "docker-default (enforce)"}, "profile docker-default"},
		"masked":              {step("/proc", unix.EPERM), files{"self/mountinfo": masked}, "masked"},
		"root in a chroot":    {clone(unix.EPERM), files{restricts: "1", "self/status": "Uid:\t0\t0"}, "chroot"},
		"initramfs":           {step("pivot_root", unix.EINVAL), nil, "initramfs"},
	} {
		got := diagnose(c.err, true, func(name string) string { return c.files[name] })
		if (got == nil) != (c.want == "") || got != nil && (!strings.Contains(got.Cause.Error(), c.want) || got.Cure == "") {
			t.Errorf("%s: got %v, want a cause with %q, and a cure", name, got, c.want)
		}
	}
	if got := diagnose(clone(unix.ENOSPC), false, func(string) string { return "1000 0 1" }); got != nil {
		t.Errorf("a host that has made namespaces was given up on: %s", got)
	}
}
