//go:build linux

package network_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/policy"
)

func TestAMovedSocketStaysClosedWithoutNetlink(t *testing.T) {
	t.Parallel()
	needsBroker(t)
	dir := publicDir(t)
	forbidden, reached := counting(t, "unix", dir+"/host")
	argv := append(sh(`cd "$0" && exec "$@"`), dir, self, "client", "race", "impostor", "own", forbidden)
	if output := outside(t, append(goClient("host without netlink", dir), argv...)...); !strings.Contains(output, "true") || reached() {
		t.Errorf("want harmless calls to succeed, and none to reach the server; got %q", output)
	}
}

// hostWithoutNetlink runs a sandbox that may write to dir, as a service under RestrictAddressFamilies would.
func hostWithoutNetlink(dir string, argv []string) error {
	const load, equals, give, firstArgument = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_RET, 16
	filter := []unix.SockFilter{
		{Code: load}, {Code: equals, K: unix.SYS_SOCKET, Jf: 3},
		{Code: load, K: firstArgument}, {Code: equals, K: unix.AF_NETLINK, Jf: 1},
		{Code: give, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EAFNOSUPPORT)}, {Code: give, K: unix.SECCOMP_RET_ALLOW},
	}
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(program))); errno != 0 {
		return errno
	}
	p := policy.Roomy()
	p.Files.Read, p.Files.Write = []string{self}, []string{dir}
	r, err := hutch.New(p)
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	result, err := r.Command(context.Background(), argv[0], argv[1:]...).Run()
	if err == nil {
		fmt.Print(result.Stdout, result.Stderr)
	}
	return err
}
