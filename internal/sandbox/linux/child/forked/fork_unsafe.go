//go:build linux

package forked

import (
	"syscall"
	"unsafe"
)

// Everything that a child executes is marked nosplit, norace and nocheckptr. It must not allocate,
// store a pointer, grow its stack or take a signal, since the runtime's other threads do not exist in
// the child.
//
// The linker allows a chain of nosplit calls 800 bytes, which is too little for a debugger's build. Calls
// through these variables cut a child's stack into three chains, each of which the linker still checks,
// and Fork makes room for all three.
var (
	serve = (*child).serve
	sys   = call
	try   = callBlindly
)

// stackRoom is more than three chains need, and no more than a page.
const stackRoom = 4096

// asideSignal announces the end of a child that was forked aside. Since it is not SIGCHLD, wait4 overlooks that child
// unless it is asked for all.
const asideSignal = syscall.SIGUSR1

// These numbers are the same on every architecture.
const (
	sysClone3     = 435
	sysCloseRange = 436

	cloneIntoCgroup = 1 << 33
	sigSetMask      = 2
	sigsetSize      = 8
	waitAll         = 0x40000000
	pollIn          = 1
	atCwd           = ^uintptr(99)
)

type rights struct {
	header syscall.Cmsghdr
	fds    [MaxFiles]int32
}

type pollFD struct {
	fd              int32
	events, revents int16
}

// message is a struct msghdr with its one iovec, in plain words: a pointer would need a write barrier.
type message struct {
	name, nameLen, iov, iovLen, control, controlLen, flags uintptr
	base, length                                           uintptr
}

// child is all of a child's state. The process that forks maps one and never writes to it, so each
// child starts with zeroes.
type child struct {
	watched uintptr // the child whose end is reported
	lingers bool    // see OpLinger
	given   uintptr // how many of out.fds are set
	status  int32
	args    [6]uintptr
	header  Header
	reply   Reply
	msg     message
	poll    [2]pollFD
	pause   syscall.Timespec
	usage   syscall.Rusage
	in, out rights
	buffer  [1024]byte
	body    [MaxBody / 8]uint64
}

// Forker forks children from this process.
type Forker struct {
	state *child
	// Lean says that children get none of this process's heap, arguments or environment.
	Lean bool
}

// NewForker maps the memory in which children work. It is never unmapped: make one for a process, and
// let that process fork in no other way, and from one goroutine at a time.
//
// ownBinary says that the program is hutch's own, whose use of C libraries is known.
func NewForker(ownBinary bool) (Forker, error) {
	memory, err := syscall.Mmap(-1, 0, int(unsafe.Sizeof(child{})), syscall.PROT_READ|syscall.PROT_WRITE,
		syscall.MAP_PRIVATE|syscall.MAP_ANON|syscall.MAP_NORESERVE)
	if err != nil {
		return Forker{}, err
	}
	_ = syscall.Madvise(memory, syscall.MADV_NOHUGEPAGE) // only saves zeroing a huge page in each child
	state := (*child)(unsafe.Pointer(&memory[0]))
	return Forker{state, (ownBinary || !hasCgo) && state.shed()}, nil
}

type cloneArgs struct {
	flags, pidfd, childTID, parentTID, exitSignal, stack, stackSize, tls, setTID, setTIDSize, cgroup uint64
}

// forkFrame holds what the kernel reads and writes during a fork.
type forkFrame struct {
	args               cloneArgs
	all, mask          uint64
	thread, threadSize uintptr // the C library's robust list
	pageSize           uintptr // 0 unless the Forker is lean
	pidfd              int32
}

// Fork starts a child that serves socket, with the given clone flags. If cgroup is not negative, the
// child is born in that cgroup v2 directory. Without CLONE_PIDFD, pidfd is -1.
func (f Forker) Fork(flags uint64, socket, cgroup int) (pid, pidfd int, err error) {
	frame := &forkFrame{all: ^uint64(0), args: cloneArgs{flags: flags}, pidfd: -1}
	if f.Lean {
		frame.pageSize = uintptr(syscall.Getpagesize())
	}
	if flags&syscall.CLONE_PARENT == 0 {
		frame.args.exitSignal = uint64(syscall.SIGCHLD)
	}
	if cgroup >= 0 {
		frame.args.flags |= cloneIntoCgroup
		frame.args.cgroup = uint64(cgroup)
	}
	growStack(0) // a stack shrinks only at a call that checks it, and none follows
	child, errno := f.state.fork(frame, uintptr(socket))
	if errno != 0 {
		return 0, -1, errno
	}
	return int(child), int(frame.pidfd), nil
}

//go:noinline
func growStack(i int) byte {
	var room [stackRoom]byte
	room[i] = 1
	return room[0]
}

//go:nosplit
//go:norace
//go:nocheckptr
func (p *child) fork(frame *forkFrame, socket uintptr) (pid uintptr, errno syscall.Errno) {
	try(syscall.SYS_RT_SIGPROCMASK, sigSetMask, uintptr(unsafe.Pointer(&frame.all)), uintptr(unsafe.Pointer(&frame.mask)), sigsetSize)
	keepStack(frame, syscall.MADV_DOFORK)
	pidfd := uintptr(unsafe.Pointer(&frame.pidfd))
	if frame.args.flags&cloneIntoCgroup != 0 {
		frame.args.pidfd = uint64(pidfd)
		pid, errno = sys(sysClone3, uintptr(unsafe.Pointer(&frame.args)), unsafe.Sizeof(frame.args), 0, 0)
	} else { // containers often forbid clone3
		pid, errno = sys(syscall.SYS_CLONE, uintptr(frame.args.flags|frame.args.exitSignal), 0, pidfd, 0)
	}
	if errno == 0 && pid == 0 {
		serve(p, socket)
	}
	keepStack(frame, syscall.MADV_DONTFORK)
	try(syscall.SYS_RT_SIGPROCMASK, sigSetMask, uintptr(unsafe.Pointer(&frame.mask)), 0, sigsetSize)
	return pid, errno
}

// serve is the life of a child. It does not return.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (p *child) serve(socket uintptr) {
	p.resetSignals()
	p.adopt(socket)
	for p.receive() {
		p.run()
	}
	_ = p.sweep() // nobody is left to tell
	try(syscall.SYS_EXIT_GROUP, 0, 0, 0, 0)
}

// resetSignals drops the Go runtime's handlers and any ignored signal. All signals stay blocked.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (p *child) resetSignals() {
	for signal := uintptr(1); signal <= 64; signal++ {
		try(syscall.SYS_RT_SIGACTION, signal, uintptr(unsafe.Pointer(&p.buffer)), 0, sigsetSize)
	}
}

// adopt makes a new child serve socket, and closes everything else that it inherited.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (p *child) adopt(socket uintptr) {
	p.watched, p.given, p.lingers = 0, 0, false
	for fd := uintptr(0); fd <= Control; fd++ {
		try(syscall.SYS_DUP3, socket, fd, syscall.O_CLOEXEC, 0) // fails only if fd is socket
	}
	p.closeFrom(childFD)
	p.args[0] = 1<<(syscall.SIGCHLD-1) | 1<<(asideSignal-1)
	fd, _ := sys(syscall.SYS_SIGNALFD4, ^uintptr(0), uintptr(unsafe.Pointer(&p.args)), sigsetSize, syscall.O_CLOEXEC|syscall.O_NONBLOCK)
	if fd != childFD {
		try(syscall.SYS_EXIT_GROUP, 1, 0, 0, 0)
	}
}

// closeFrom closes every descriptor from first up, or exits. An agent's container may have a kernel or a
// seccomp profile that is older than close_range.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (p *child) closeFrom(first uintptr) {
	if _, errno := sys(sysCloseRange, first, 1<<32-1, 0, 0); errno == 0 {
		return
	}
	const path = "/proc/self/fd\x00"
	dir, _ := sys(syscall.SYS_OPENAT, atCwd, uintptr(unsafe.Pointer(unsafe.StringData(path))), syscall.O_CLOEXEC, 0)
	for {
		n, errno := sys(syscall.SYS_GETDENTS64, dir, uintptr(unsafe.Pointer(&p.buffer)), unsafe.Sizeof(p.buffer), 0)
		if errno != 0 {
			try(syscall.SYS_EXIT_GROUP, 1, 0, 0, 0)
		}
		if n == 0 {
			break
		}
		for at := uintptr(0); at < n; {
			entry, fd := (*syscall.Dirent)(unsafe.Add(unsafe.Pointer(&p.buffer), at)), uintptr(0)
			for digit := unsafe.Pointer(&entry.Name); *(*byte)(digit) >= '0'; digit = unsafe.Add(digit, 1) { // "." and ".." give 0
				fd = fd*10 + uintptr(*(*byte)(digit)-'0')
			}
			if fd >= first && fd != dir {
				try(syscall.SYS_CLOSE, fd, 0, 0, 0)
			}
			at += uintptr(entry.Reclen)
		}
	}
	try(syscall.SYS_CLOSE, dir, 0, 0, 0)
}

//go:nosplit
//go:norace
func call(number, a, b, c, d uintptr) (uintptr, syscall.Errno) {
	result, _, errno := syscall.RawSyscall6(number, a, b, c, d, 0, 0)
	return result, errno
}

// callBlindly is for calls that cannot fail, or whose failure shows at a later step.
//
//go:nosplit
//go:norace
func callBlindly(number, a, b, c, d uintptr) {
	_, _, _ = syscall.RawSyscall6(number, a, b, c, d, 0, 0)
}

// Bytes gives the memory of a wire value.
func Bytes[T Header | Reply | Op | uint64](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}
