//go:build linux

package child

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child/forked"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

var check = testenv.Check

func start(t *testing.T) *Process {
	t.Helper()
	var spawner Spawner
	defer spawner.Close() // children outlive it
	process, err := spawner.Fork(t.Context(), 0, -1)
	check(t, err)
	process.SetDeadline(time.Now().Add(30 * time.Second))
	t.Cleanup(func() {
		if !process.Release() {
			t.Error("the child did not exit")
		}
	})
	return process
}

func run(t *testing.T, conn *Conn, p *Program) Reply {
	t.Helper()
	reply, err := conn.Run(p)
	check(t, err)
	return reply
}

// spawn has parent fork a watched child, which executes argv with out as its standard output.
func spawn(t *testing.T, parent *Conn, out int, argv ...string) {
	t.Helper()
	conn, theirs, err := Pair()
	check(t, err)
	defer conn.Close()
	var fork, exec Program
	fork.Call(forked.OpFork, fork.File(theirs), 1)
	run(t, parent, &fork)
	fds.CloseAll(theirs)
	exec.Call(unix.SYS_DUP3, exec.File(out), 1, 0)
	exec.Call(unix.SYS_EXECVE, argv[0], exec.Strings(argv), exec.Strings([]string{"PATH=/usr/bin:/bin"}))
	if _, err := conn.Run(&exec); !errors.Is(err, ErrGone) {
		t.Fatalf("execute: %v", err)
	}
}

func pipe(t *testing.T) (from *os.File, to int) {
	var ends [2]int
	check(t, unix.Pipe2(ends[:], unix.O_CLOEXEC))
	from = fds.Pollable(ends[0], "pipe")
	t.Cleanup(func() { _ = from.Close() })
	check(t, from.SetReadDeadline(time.Now().Add(30*time.Second)))
	return from, ends[1]
}

func TestProgramsCarryDataAndDescriptors(t *testing.T) {
	child, random := start(t), rand.NewChaCha8([32]byte{9})
	sizes := rand.New(random)
	for range 50 {
		var p Program
		var want []byte
		file := p.Call(unix.SYS_MEMFD_CREATE, "data", 0)
		for range sizes.IntN(20) {
			data := make([]byte, sizes.IntN(1<<sizes.IntN(19))) // the larger ones overflow the socket's buffer
			_, _ = random.Read(data)
			p.Call(unix.SYS_WRITE, file, p.Bytes(data), len(data))
			want = append(want, data...)
		}
		p.Give(file)
		p.Call(unix.SYS_LSEEK, file, 0, io.SeekStart)
		given := os.NewFile(uintptr(run(t, child.Conn, &p).Files[0]), "data")
		got, err := io.ReadAll(given)
		check(t, errors.Join(err, given.Close()))
		if !bytes.Equal(got, want) {
			t.Fatalf("sent %d bytes, and got %d others", len(want), len(got))
		}
	}
	run(t, child.Conn, new(Program))
	if open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", child.PID)); len(open) != forked.FirstFree {
		t.Errorf("the child holds %d descriptors (%v)", len(open), err)
	}
}

func TestDescriptorsAreClosedWithoutCloseRange(t *testing.T) {
	parent := start(t)
	conn, theirs, err := Pair()
	check(t, err)
	defer conn.Close()
	defer fds.CloseAll(theirs)
	filter, err := binary.Append(nil, binary.NativeEndian, []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_CLOSE_RANGE, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	})
	check(t, err)
	var p Program
	p.Call(unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1)
	p.Call(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, p.Sized(4, p.Bytes(filter)))
	for range 200 { // more than one read of the directory gives
		p.File(2)
	}
	p.Call(forked.OpFork, p.File(theirs), 0)
	for pid, conn := range map[int]*Conn{int(run(t, parent.Conn, &p).Value): conn, parent.PID: parent.Conn} {
		run(t, conn, new(Program))
		testenv.Eventually(t, "the closing of descriptors", func() bool {
			open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
			return len(open) == forked.FirstFree
		})
	}
}

func TestFailureNamesItsStep(t *testing.T) {
	child, dir := start(t), t.TempDir()
	var p Program
	p.Step("make", "one")
	p.Call(unix.SYS_MKDIRAT, unix.AT_FDCWD, dir, 0o700)
	p.Optional(func() { p.Call(unix.SYS_MKDIRAT, unix.AT_FDCWD, dir+"/skipped", 0o700) }, unix.EEXIST)
	p.Call(unix.SYS_MKDIRAT, unix.AT_FDCWD, dir+"/made", 0o700)
	p.Step("make", "two")
	p.Call(unix.SYS_MKDIRAT, unix.AT_FDCWD, dir+"/no/such", 0o700)
	p.Tolerate(unix.EEXIST)
	p.Step("make", "three")
	p.Call(unix.SYS_MKDIRAT, unix.AT_FDCWD, dir+"/unreached", 0o700)
	reply, err := child.Run(&p)
	if !errors.Is(err, unix.ENOENT) || err.Error() != "make two: no such file or directory" || reply.Tolerated != 1<<unix.EEXIST {
		t.Errorf("got %+v, %v", reply, err)
	}
	if made, _ := os.ReadDir(dir); len(made) != 1 || made[0].Name() != "made" {
		t.Errorf("the program made %v", made)
	}
}

func TestOversizedProgramIsNotSent(t *testing.T) {
	child := start(t)
	var large, crowded, fitting Program
	large.Bytes(make([]byte, forked.MaxBody))
	for range forked.MaxFiles {
		crowded.File(2)
		fitting.File(2)
	}
	crowded.File(2)
	for _, p := range []*Program{&large, &crowded} {
		if _, err := child.Run(p); !errors.Is(err, unix.E2BIG) {
			t.Errorf("got %v", err)
		}
	}
	fitting.Bytes(make([]byte, forked.MaxBody-1024))
	fitting.Call(unix.SYS_GETPID)
	if pid := run(t, child.Conn, &fitting).Value; int(pid) != child.PID {
		t.Errorf("the pid is %d, want %d", pid, child.PID)
	}
}

func TestWatchedChildIsReported(t *testing.T) {
	child := start(t)
	from, to := pipe(t)
	args := []string{"", "two words", "\xff\n", strings.Repeat("x", 5000)}
	spawn(t, child.Conn, to, slices.Concat([]string{"/bin/sh", "-c", `printf '%s|' "$@"; exit 7`, "sh"}, args)...)
	fds.CloseAll(to)
	if out, err := io.ReadAll(from); string(out) != strings.Join(args, "|")+"|" {
		t.Errorf("the arguments were %.100q (%v)", out, err)
	}
	reply, err := child.Next()
	if err != nil || reply.Event != forked.Exited || unix.WaitStatus(reply.Value).ExitStatus() != 7 || reply.Alone != 1 {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestReleaseKillsEveryDescendant(t *testing.T) {
	child := start(t)
	var p Program
	p.Call(unix.SYS_PRCTL, unix.PR_SET_CHILD_SUBREAPER, 1)
	run(t, child.Conn, &p)
	from, to := pipe(t)
	spawn(t, child.Conn, to, "/bin/sh", "-c", `(setsid sh -c 'sleep 45 & sleep 45' &); echo; sleep 45`)
	fds.CloseAll(to)
	_, err := from.Read(make([]byte, 1))
	check(t, err)
	child.Release()
	if _, err := io.ReadAll(from); err != nil {
		t.Errorf("something still holds the pipe: %v", err)
	}
}

func TestKilledChildIsGone(t *testing.T) {
	child := start(t)
	if !child.Quiet() {
		t.Error("a new child is not quiet")
	}
	child.Kill()
	if _, err := child.Next(); !errors.Is(err, ErrGone) || child.Quiet() || !errors.Is(child.Send(new(Program)), ErrGone) {
		t.Errorf("got %v", err)
	}
}

func TestWithinEndsAWait(t *testing.T) {
	child := start(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for ctx, limit := range map[context.Context]time.Duration{ctx: time.Hour, t.Context(): time.Millisecond} {
		done := child.Within(ctx, limit)
		if _, err := child.Next(); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		done()
		run(t, child.Conn, new(Program))
	}
	for range 200 { // an interruption must not outlast done
		child.Within(ctx, time.Hour)()
		run(t, child.Conn, new(Program))
	}
}
