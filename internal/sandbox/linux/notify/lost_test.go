//go:build linux

package notify

import (
	"runtime"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// interrupted makes one call from a thread whose filter is as before Linux 5.19. A signal takes the caller away from
// the first try. It gives the call's result, which is the number of the try whose answer it got.
func interrupted(t *testing.T, subjects [2]string) uintptr {
	var tries atomic.Int32
	handle := func(c *Call) {
		try := int(tries.Add(1))
		if c.Repeated(subjects[min(try, 2)-1]) {
			return
		}
		for try == 1 && c.Waiting() {
			_ = unix.Tgkill(unix.Getpid(), c.Thread, unix.SIGURG) // harmless: the thread is the test's, and Go restarts its call
			time.Sleep(time.Millisecond)
		}
		c.Return(try)
	}
	listeners, results := make(chan int, 1), make(chan uintptr, 1)
	go func() {
		runtime.LockOSThread() // for good, so that the filter ends with it
		program := []unix.SockFilter{
			{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
			{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.SYS_GETSID, Jf: 1},
			{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF},
			{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
		}
		_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		filter := &unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
		fd, _, _ := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(filter)))
		listeners <- int(fd)
		result, _, _ := unix.Syscall6(unix.SYS_GETSID, 0, 0, 0, 0, 0, 0)
		results <- result
	}()
	fd := <-listeners
	if fd < 0 {
		testenv.Lacks(t, "a seccomp listener")
	}
	defer Serve(fd, false, handle).Close()
	return <-results
}

func TestARestartGetsTheAnswerThatItMissed(t *testing.T) {
	if got := interrupted(t, [2]string{"a", "a"}); got != 1 {
		t.Errorf("it got the answer of try %d, want the first", got)
	}
}

func TestAnotherNameGetsNoLostAnswer(t *testing.T) {
	if got := interrupted(t, [2]string{"a", "b"}); got == 1 {
		t.Error("it got the answer for the first name")
	}
}
