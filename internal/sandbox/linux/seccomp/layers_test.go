//go:build linux

package seccomp

import (
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

// The sandbox's filter leaves the set-id bits to the command's, with or without a broker.
func TestNoSetIDBitOfSeemingRootsReachesTheKernel(t *testing.T) {
	random := rand.New(rand.NewPCG(11, 12))
	for kind := range 4 {
		command := Command{Brokered: kind&1 != 0, Layers: Layers{Overlaid: true, Drafted: kind&2 != 0, AsRoot: true}}
		filter, want := interpret(t, command.Filter()), failsWith(unix.EPERM)
		if command.Brokered {
			want = unix.SECCOMP_RET_USER_NOTIF
		}
		for _, call := range slices.Concat(takesMode[:], takesModeHere[:]) {
			for range 200 {
				args := []uint64{random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64()}
				args[call.mode] |= []uint64{unix.S_ISUID, unix.S_ISGID}[random.IntN(2)]
				if call.flags != 0 {
					args[call.flags] |= []uint64{unix.O_CREAT, unix.O_TMPFILE}[random.IntN(2)]
				}
				if got := filter(auditArch, call.number, args...); got != want {
					t.Fatalf("%+v: call %d with %#x gives %#x, want %#x", command, call.number, args, got, want)
				}
			}
		}
	}
}

func TestDraftLeavesReadingAndNewFilesToTheKernel(t *testing.T) {
	filter := interpret(t, Command{Brokered: true, Layers: Layers{Overlaid: true, Drafted: true}}.Filter())
	for flags, want := range map[uint64]uint32{
		unix.O_RDONLY | unix.O_CLOEXEC:             allows,
		unix.O_WRONLY | unix.O_CREAT | unix.O_EXCL: allows,
		unix.O_RDWR | unix.O_TMPFILE:               allows,
		unix.O_RDWR:                                unix.SECCOMP_RET_USER_NOTIF,
		unix.O_RDONLY | unix.O_TRUNC:               unix.SECCOMP_RET_USER_NOTIF,
	} {
		if got := filter(auditArch, unix.SYS_OPENAT, 0, 0, flags, 0o644); got != want {
			t.Errorf("flags %#x give %#x, want %#x", flags, got, want)
		}
	}
}
