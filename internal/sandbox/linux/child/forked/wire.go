// Package forked holds the code that runs outside the host process: the spawner and the forked children.
//
// A forked child is a single-threaded copy of a small Go process that never returns to the Go
// runtime. It reads programs of system calls from a socket, runs them, and reaps its children. A
// sandbox's init is one, and so is each command until its last call, execve. The host makes all
// decisions (see package child), and no Go runtime has to start on the way to the workload.
//
// The spawner is the host's binary executed again. It forks children for hosts whose own memory is too
// large to fork, and too private. It is entered from this package's init. Since the package imports
// nothing above syscall, that happens before the initialiser of any package that depends on os.
//
// # Protocol
//
// The host sends a [Header], with descriptors attached, and then a body of Header.Size bytes: data,
// followed by Header.Ops values of [Op]. The child answers each program with one [Reply], then closes
// every descriptor from [FirstFree] up. It also sends a Reply when the child that it watches stops or
// ends. At end-of-file it kills all of its descendants and exits. Both sides are the same binary, so
// values have the machine's own layout.
package forked

import "github.com/hutch-sandbox/hutch/internal/reexec"

// Bounds of one program.
const (
	MaxBody  = 8 << 20
	MaxFiles = 250 // the kernel passes at most 253 descriptors in a message
)

// The descriptors of a child. Those below Control are reserved for a command to inherit, and until
// then hold close-on-exec placeholders, so that no received descriptor lands there.
const (
	Control   = 7
	childFD   = 8 // a signalfd for SIGCHLD
	FirstFree = 9
)

// Unconfined, among the clone flags of a request to the spawner, says that commands will run beside it
// with no sandbox between. From then on neither it nor its children can be traced, and they have the limit
// on open files that it was started with.
const Unconfined = 1 << 63

// Header starts a program.
type Header struct {
	Size uint32 // of the body
	Ops  uint32 // how many operations end the body
}

// Op is one system call, or one of the operations from [OpFork] on.
type Op struct {
	Args     [6]uint64
	Tolerate uint64 // a bit for each errno that does not fail the program
	Code     uint32
	Out      uint32 // if not 0, the offset in the body at which the result is stored as an int32
	Kinds    [6]Kind
	Skip     uint16 // how many operations to pass over after a tolerated error
}

// Kind says how an argument is read.
type Kind uint8

// The kinds of argument.
const (
	Value   Kind = iota // the number itself
	Address             // the address of that offset in the body
	Slot                // the int32 at that offset in the body
	File                // the descriptor received at that index
)

// Operations that are not system calls.
const (
	OpFork     = 1<<16 + iota // (socket, watch, aside): start a child that serves socket; gives its pid
	OpRelocate                // (address, count): turn count offsets into addresses
	OpCopy                    // (value): gives value, so that it can be stored
	OpGive                    // (descriptor): attach it to the reply
	OpClear                   // (address, length): zero memory
	OpSweep                   // (): kill and reap every descendant
	OpLinger                  // (): report [Deserted] when it comes to that
)

// Event says what a [Reply] reports.
type Event uint32

// The events.
const (
	Done     Event = iota + 1 // the program ran to its end; Value is its last result
	Failed                    // operation number Value failed with Errno
	Exited                    // the watched child ended; Value is its wait status
	Stopped                   // the watched child was stopped; Value is its wait status
	Deserted                  // no child is left but those that were forked aside
)

// Reply is every message from a child.
type Reply struct {
	Event     Event
	Value     int32
	Errno     uint32
	Alone     uint32 // 1 if the child has just seen that it has no descendant left
	Tolerated uint64 // a bit for each errno that was tolerated
	CPU       int64  // microseconds used by the descendants reaped so far
	MaxRSS    int64  // KiB held by the largest of them
}

// SpawnerEnv is the environment entry that makes the binary a spawner. The spawner's standard input is
// a SOCK_SEQPACKET socket. Each request on it is eight bytes of clone flags, with the new child's socket
// attached and, optionally, a cgroup v2 directory. The answer is a [Reply] whose Value is the pid, with a
// pidfd attached if the flags ask for one.
const SpawnerEnv = reexec.Variable + "=" + string(reexec.Spawner)

// ReplyMark is the fourth argument of a child's sendmsg and recvmsg, which take three. A filter must not hand those
// calls to a listener, since they are how the host gets one.
const ReplyMark = 0x68757463
