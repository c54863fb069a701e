//go:build linux

package seccomp

import (
	"slices"

	"golang.org/x/sys/unix"
)

// KeyArgument is the argument of execve and execveat that carries the key of [SingleProcess]. Neither call uses it.
const KeyArgument = 5

// SingleProcess gives a second filter, for a process that must stay the one program that it is about to become.
// It may start threads, but no process, and may not make a file in memory to load code from.
//
// A filter outlives execve, so it has to let the first one through. That call carries key, which should be
// random. The program cannot learn it: the kernel clears the registers, and a filter cannot be read.
func SingleProcess(key uint64) []byte {
	no := code{refuse(unix.EPERM)}
	lowHalf := among(KeyArgument, code{allow()}, no, uint32(key))
	keyed := choose(code{load(argsAt + 8*KeyArgument + 4)}, lowHalf, no, []uint32{uint32(key >> 32)})
	threadsOnly := code{argument(0), jump(unix.BPF_JSET, unix.CLONE_THREAD, 1, 0), refuse(unix.EPERM), allow()}
	return overlay([]rule{
		{keyed, []uint32{unix.SYS_EXECVE, unix.SYS_EXECVEAT}},
		{threadsOnly, []uint32{unix.SYS_CLONE}},
		{no, slices.Concat(forksHere[:], []uint32{unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV})},
		{code{refuse(unix.ENOSYS)}, []uint32{unix.SYS_MEMFD_CREATE}},
	})
}
