//go:build linux

package seccomp

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

var allowedHere = [...]uint32{
	unix.SYS_STAT, unix.SYS_LSTAT, unix.SYS_ACCESS, unix.SYS_GETDENTS, unix.SYS_MKDIR, unix.SYS_RMDIR,
	unix.SYS_UNLINK, unix.SYS_RENAME, unix.SYS_LINK, unix.SYS_SYMLINK, unix.SYS_READLINK, unix.SYS_CHOWN,
	unix.SYS_LCHOWN, unix.SYS_UTIME, unix.SYS_UTIMES, unix.SYS_FUTIMESAT, unix.SYS_DUP2, unix.SYS_PIPE,
	unix.SYS_POLL, unix.SYS_SELECT, unix.SYS_EPOLL_CREATE, unix.SYS_EPOLL_WAIT, unix.SYS_EVENTFD, unix.SYS_SIGNALFD,
	unix.SYS_INOTIFY_INIT, unix.SYS_FORK, unix.SYS_VFORK, unix.SYS_GETPGRP, unix.SYS_PAUSE, unix.SYS_ALARM,
	unix.SYS_TIME, unix.SYS_ARCH_PRCTL,
	unix.SYS_URETPROBE, unix.SYS_UPROBE, // the kernel's own code calls them in a process that the host traces, which a refusal crashes
}

// withheldHere are obsolete, were never written, or serve only 32-bit code.
var withheldHere = [...]uint32{
	unix.SYS_USELIB, unix.SYS_USTAT, unix.SYS_SYSFS, unix.SYS__SYSCTL, unix.SYS_CREATE_MODULE, unix.SYS_GET_KERNEL_SYMS,
	unix.SYS_QUERY_MODULE, unix.SYS_GETPMSG, unix.SYS_PUTPMSG, unix.SYS_AFS_SYSCALL, unix.SYS_TUXCALL, unix.SYS_SECURITY,
	unix.SYS_VSERVER, unix.SYS_EPOLL_CTL_OLD, unix.SYS_EPOLL_WAIT_OLD, unix.SYS_SET_THREAD_AREA, unix.SYS_GET_THREAD_AREA,
}

var forksHere = [...]uint32{unix.SYS_FORK, unix.SYS_VFORK}

var changesHere = [...]uint32{unix.SYS_CHMOD, unix.SYS_CHOWN, unix.SYS_LCHOWN}

// opensHere are the older forms of openat, with the index of their flags. creat has none.
var opensHere = [...]modeCall{{number: unix.SYS_OPEN, flags: 1}, {number: unix.SYS_CREAT}}

// These are the older forms of the calls that change a directory: see [Command.fileRules].
var (
	namesHere   = [...]uint32{unix.SYS_UNLINK, unix.SYS_LINK}
	guardedHere = [...]uint32{unix.SYS_MKDIR, unix.SYS_RMDIR, unix.SYS_SYMLINK, unix.SYS_RENAME}
	nodesHere   = [...]modeCall{{number: unix.SYS_MKNOD, mode: 1}}
)

// movesHere are the older forms of renameat and linkat.
var movesHere = [...]uint32{unix.SYS_RENAME, unix.SYS_LINK}

// oldTimesHere are the calls that C libraries have given up for utimensat.
var oldTimesHere = [...]uint32{unix.SYS_UTIME, unix.SYS_UTIMES, unix.SYS_FUTIMESAT}

var forbiddenHere = [...]uint32{unix.SYS_IOPL, unix.SYS_IOPERM, unix.SYS_MODIFY_LDT}

var takesModeHere = [...]modeCall{
	{unix.SYS_CHMOD, 1, 0}, {unix.SYS_CREAT, 1, 0}, {unix.SYS_MKNOD, 1, 0}, {unix.SYS_OPEN, 2, 1},
}
