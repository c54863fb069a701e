//go:build linux

package broker

import (
	"os"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// User is a workload's user.
type User struct {
	UID, GID int
	// Powerful keeps root's capabilities in [User.Do].
	Powerful bool
}

var dumpable = sync.OnceValue(func() bool {
	value, err := unix.PrctlRetInt(unix.PR_GET_DUMPABLE, 0, 0, 0, 0)
	return err == nil && value == 1
})

// Act runs f on a thread that has no right over files that the workload lacks, apart from Landlock's rules.
func (u User) Act(f func()) {
	header, held := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	_ = unix.Capget(&header, &held[0])
	if held[0].Effective|held[1].Effective == 0 {
		f()
		return
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if groups, _ := unix.Getgroups(); u.UID != os.Geteuid() && len(groups) > 0 {
		_ = unix.Setgroups(nil) // of this thread alone, unlike package syscall's
		defer func() { _ = unix.Setgroups(groups) }()
	}
	u.Do(func() {
		few := held
		few[0].Effective, few[1].Effective = 0, 0
		if u.Powerful {
			few[0].Effective = held[0].Effective & (1 << unix.CAP_DAC_OVERRIDE)
		}
		_ = unix.Capset(&header, &few[0]) // a thread may always have fewer, and then again those that it is permitted
		defer func() { _ = unix.Capset(&header, &held[0]) }()
		f()
	})
}

// Do runs f on a thread that the file system takes for the user. A container's root has no CAP_SYS_PTRACE,
// and this is its only way into the /proc directory of a workload that has left root.
func (u User) Do(f func()) {
	uid, gid := os.Geteuid(), os.Getegid()
	if u.UID == uid {
		f()
		return
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	header, capabilities := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	known, wasDumpable := unix.Capget(&header, &capabilities[0]) == nil, dumpable()
	onParentDeath := parentDeathSignal()
	// These calls report no failure. They cannot fail for a root that has made a process this user's.
	become := func(uid, gid int, powerful bool) {
		_, _ = unix.Setfsgid(gid), unix.Setfsuid(uid)
		if powerful && known {
			_ = unix.Capset(&header, &capabilities[0])
		}
	}
	become(u.UID, u.GID, u.Powerful)
	defer func() {
		become(uid, gid, true)
		// A change of user clears both of these.
		_ = unix.Prctl(unix.PR_SET_PDEATHSIG, onParentDeath, 0, 0, 0)
		if wasDumpable {
			_ = unix.Prctl(unix.PR_SET_DUMPABLE, 1, 0, 0, 0)
		}
	}()
	f()
}
