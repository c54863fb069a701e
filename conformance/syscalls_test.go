//go:build linux

package conformance_test

import (
	"fmt"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/policy"
)

// bad is no descriptor, no address and no valid set of flags.
const bad = ^uintptr(0)

// refusedCalls have arguments that the kernel rejects before it looks at privileges, so without the filter
// each fails harmlessly, with another errno than want.
var refusedCalls = map[string]struct {
	want unix.Errno
	call [6]uintptr
}{
	"unshare user":     {unix.EPERM, [6]uintptr{unix.SYS_UNSHARE, unix.CLONE_NEWUSER | 1}},
	"unshare mount":    {unix.EPERM, [6]uintptr{unix.SYS_UNSHARE, unix.CLONE_NEWNS | 1}},
	"clone user":       {unix.EPERM, [6]uintptr{unix.SYS_CLONE, unix.CLONE_NEWUSER | unix.CLONE_FS}},
	"clone3":           {unix.ENOSYS, [6]uintptr{unix.SYS_CLONE3}},
	"setns":            {unix.EPERM, [6]uintptr{unix.SYS_SETNS, bad}},
	"mount":            {unix.EPERM, [6]uintptr{unix.SYS_MOUNT}},
	"umount2":          {unix.EPERM, [6]uintptr{unix.SYS_UMOUNT2, 0, bad}},
	"open_tree":        {unix.EPERM, [6]uintptr{unix.SYS_OPEN_TREE, bad, 0, 1 << 30}},
	"mount_setattr":    {unix.EPERM, [6]uintptr{unix.SYS_MOUNT_SETATTR, bad, 0, bad}},
	"chroot":           {unix.EPERM, [6]uintptr{unix.SYS_CHROOT}},
	"bpf":              {unix.EPERM, [6]uintptr{unix.SYS_BPF, bad, 0, 1 << 20}},
	"perf_event_open":  {unix.EPERM, [6]uintptr{unix.SYS_PERF_EVENT_OPEN, 0, 0, 0, 0, bad}},
	"userfaultfd":      {unix.EPERM, [6]uintptr{unix.SYS_USERFAULTFD, bad}},
	"io_uring_setup":   {unix.EPERM, [6]uintptr{unix.SYS_IO_URING_SETUP}},
	"io_uring_enter":   {unix.EPERM, [6]uintptr{unix.SYS_IO_URING_ENTER, bad}},
	"add_key":          {unix.EPERM, [6]uintptr{unix.SYS_ADD_KEY}},
	"request_key":      {unix.EPERM, [6]uintptr{unix.SYS_REQUEST_KEY}},
	"keyctl":           {unix.EPERM, [6]uintptr{unix.SYS_KEYCTL, bad}},
	"pidfd_getfd":      {unix.EPERM, [6]uintptr{unix.SYS_PIDFD_GETFD, bad}},
	"TIOCSTI":          {unix.EPERM, [6]uintptr{unix.SYS_IOCTL, bad, unix.TIOCSTI}},
	"TIOCSTI high":     {unix.EPERM, [6]uintptr{unix.SYS_IOCTL, bad, 1<<32 | unix.TIOCSTI}},
	"TIOCLINUX":        {unix.EPERM, [6]uintptr{unix.SYS_IOCTL, bad, unix.TIOCLINUX}},
	"btrfs snapshot":   {unix.EPERM, [6]uintptr{unix.SYS_IOCTL, bad, 0x50009417}},
	"fchmod set-uid":   {unix.EPERM, [6]uintptr{unix.SYS_FCHMOD, bad, 0o4755}},
	"fchmodat set-uid": {unix.EPERM, [6]uintptr{unix.SYS_FCHMODAT, bad, 0, 0o4755}},
	"openat set-uid":   {unix.EPERM, [6]uintptr{unix.SYS_OPENAT, bad, 0, unix.O_CREAT, 0o4755}},
	"mknodat set-uid":  {unix.EPERM, [6]uintptr{unix.SYS_MKNODAT, bad, 0, unix.S_IFREG | 0o4755}},
	"own listener":     {unix.EBUSY, [6]uintptr{unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER}},
	"vsock":            {unix.EAFNOSUPPORT, [6]uintptr{unix.SYS_SOCKET, unix.AF_VSOCK, bad}},
	"packet socket":    {unix.EAFNOSUPPORT, [6]uintptr{unix.SYS_SOCKET, unix.AF_PACKET, bad}},
	"sctp by number":   {unix.EPROTONOSUPPORT, [6]uintptr{unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_STREAM | 1<<30, unix.IPPROTO_SCTP}},
	"sctp by type":     {unix.ESOCKTNOSUPPORT, [6]uintptr{unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_SEQPACKET | 1<<30}},
}

func trySyscalls([]string) error {
	for name, c := range refusedCalls {
		_, _, errno := unix.Syscall6(c.call[0], c.call[1], c.call[2], c.call[3], c.call[4], c.call[5], 0)
		fmt.Printf("%s: %s\n", name, unix.ErrnoName(errno))
	}
	return nil
}

func TestForbiddenSystemCalls(t *testing.T) {
	t.Parallel()
	control, guest := outside(t, probe("syscalls")...), succeeds(t, newRunner(t, policy.Default()), probe("syscalls")...)
	for name, c := range refusedCalls {
		t.Run(name, func(t *testing.T) {
			want := unix.ErrnoName(c.want)
			if bare && name == "btrfs snapshot" {
				want = "ENOTTY"
			}
			wantEqual(t, "errno", field(guest, name), want)
			if field(control, name) == want {
				lacks(t, "a control") // the call fails in that way without a sandbox too
			}
		})
	}
}

// callX32 asks for its pid by the number that the call has in the x32 ABI. Any answer will do.
func callX32([]string) error {
	_, _, _ = unix.RawSyscall(0x40000000|unix.SYS_GETPID, 0, 0, 0)
	return nil
}

func TestForeignABIKillsTheProcess(t *testing.T) {
	t.Parallel()
	outside(t, probe("x32")...)
	res := run(t, command(t, newRunner(t, policy.Default()), probe("x32")...))
	if res.ExitCode != 128+int(unix.SIGSYS) || len(res.Denials) == 0 {
		t.Errorf("want SIGSYS with a denial, got %s", describe(res))
	}
}
