//go:build linux

// Package seccomp builds the system call allow-list as a classic BPF program.
//
// A call that is not listed fails with ENOSYS, as on an older kernel, so that libraries fall back. A call
// that is known and forbidden fails with EPERM. A call through another ABI (i386, x32, arm32) kills the
// process.
package seccomp

import (
	"encoding/binary"
	"slices"

	"golang.org/x/sys/unix"
)

// Options are the parts of the filter that depend on the sandbox.
type Options struct {
	// NoSetgid forbids the set-gid bit as well as the set-uid bit. Shared directories need it, so it is
	// forbidden only where a file would belong to a group that the workload does not have on the host.
	NoSetgid bool
	// NoNamespaces forbids what would then reach the host: the options that redirect a socket, System V IPC,
	// message queues, and the ways to change a file that Landlock does not check.
	NoNamespaces bool
	// Openat2 leaves that call to [Command.Filter], which every command must then have.
	Openat2 bool
	// AsRoot leaves the set-uid and set-gid bits to it too, for a command that seems to be root. It needs Openat2.
	AsRoot bool
}

// setID gives the bits of a mode that no call may set.
func (o Options) setID() uint32 {
	if o.NoSetgid {
		return unix.S_ISUID | unix.S_ISGID
	}
	return unix.S_ISUID
}

// CheckOpen is the filter's verdict on openat, for a call whose flags and mode the filter cannot see.
func (o Options) CheckOpen(flags, mode uint64) error {
	switch {
	case o.NoNamespaces && slices.Contains(uncheckedOpens[:], uint32(flags)&accessFlags):
		return unix.EACCES
	case uint32(mode)&o.setID() != 0: // whatever the flags, since a later kernel may have more that make a file
		return unix.EPERM
	}
	return nil
}

// InstructionSize is the length of one instruction of a program.
const InstructionSize = 8

type code []unix.SockFilter

// Offsets in struct seccomp_data. Arguments are read by their low half, which is all that the kernel
// looks at in each argument checked here.
const (
	numberAt = 0
	archAt   = 4
	argsAt   = 16

	x32Bit = 0x40000000
)

// The owner of a btrfs subvolume may snapshot it, and the copy would have no mounts over its hidden files.
const (
	btrfsSnapshot   = 0x50009401
	btrfsSnapshotV2 = 0x50009417
)

// Build gives the filter in the kernel's layout.
func Build(options Options) []byte {
	program := code{
		load(archAt),
		jump(unix.BPF_JEQ, auditArch, 1, 0),
		give(unix.SECCOMP_RET_KILL_PROCESS),
		load(numberAt),
		jump(unix.BPF_JEQ, 0xffffffff, 2, 0), // -1 is how a debugger cancels a call
		jump(unix.BPF_JGE, x32Bit, 0, 1),
		give(unix.SECCOMP_RET_KILL_PROCESS),
	}
	return encode(append(program, search(spans(options))...))
}

func encode(program code) []byte {
	out := make([]byte, 0, len(program)*InstructionSize)
	for _, in := range program {
		out = append(binary.NativeEndian.AppendUint16(out, in.Code), in.Jt, in.Jf)
		out = binary.NativeEndian.AppendUint32(out, in.K)
	}
	return out
}

// span is the verdict for the calls from number first up to the next span.
type span struct {
	first   uint32
	verdict code
}

func spans(options Options) []span {
	var verdicts [512]code
	yes, no, unknown := code{allow()}, code{refuse(unix.EPERM)}, code{refuse(unix.ENOSYS)}
	for _, number := range slices.Concat(allowed[:], allowedHere[:], attributes[:], namedIPC[:]) {
		verdicts[number] = yes
	}
	for _, number := range slices.Concat(forbidden[:], forbiddenHere[:]) {
		verdicts[number] = no
	}
	for _, number := range slices.Concat(withheld[:], withheldHere[:]) {
		verdicts[number] = unknown
	}
	checkArguments(options, verdicts[:])
	var list []span
	for number, verdict := range verdicts {
		if verdict == nil {
			verdict = unknown
		}
		if len(list) == 0 || !slices.Equal(list[len(list)-1].verdict, verdict) {
			list = append(list, span{uint32(number), verdict})
		}
	}
	return list
}

// search is a binary search over spans. The kernel runs the filter for every call number as it is
// installed, so a shallow one starts faster.
func search(list []span) code {
	if len(list) == 1 {
		return list[0].verdict
	}
	low, high := search(list[:len(list)/2]), search(list[len(list)/2:])
	pivot := list[len(list)/2].first
	if len(low) <= 255 {
		return slices.Concat(code{jump(unix.BPF_JGE, pivot, uint8(len(low)), 0)}, low, high)
	}
	far := unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JA, K: uint32(len(low))}
	return slices.Concat(code{jump(unix.BPF_JGE, pivot, 0, 1), far}, low, high)
}

func checkArguments(options Options, verdicts []code) {
	const namespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
		unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
	verdicts[unix.SYS_CLONE] = without(0, namespaces)
	verdicts[unix.SYS_UNSHARE] = without(0, namespaces|unix.CLONE_NEWTIME)

	if options.Openat2 {
		verdicts[unix.SYS_OPENAT2] = code{allow()}
	}
	for _, call := range slices.Concat(takesMode[:], takesModeHere[:]) {
		verdicts[call.number] = without(call.mode, options.setID())
		if options.AsRoot && options.Openat2 {
			verdicts[call.number] = code{allow()}
		} else if call.flags != 0 { // open reads its mode only when it makes a file
			verdicts[call.number] = append(code{argument(call.flags), jump(unix.BPF_JSET, creates, 0, 3)}, verdicts[call.number]...)
		}
	}

	verdicts[unix.SYS_IOCTL] = among(1, code{refuse(unix.EPERM)}, code{allow()},
		unix.TIOCSTI, unix.TIOCLINUX, unix.TIOCSETD, btrfsSnapshot, btrfsSnapshotV2)
	// setarch, linux32, debuggers and sanitizers change what uname says, and where memory lies. The other flags
	// make data executable, or map the page at 0.
	const query, linux32, uname26, noRandomize, compatLayout = 0xffffffff, 0x8, 0x20000, 0x40000, 0x200000
	verdicts[unix.SYS_PERSONALITY] = among(0, code{allow()}, without(0, query&^(linux32|uname26|noRandomize|compatLayout)), query)
	// This is glibc's adjtimex. A device's clock can be set without a capability.
	verdicts[unix.SYS_CLOCK_ADJTIME] = among(0, code{allow()}, code{refuse(unix.EPERM)}, unix.CLOCK_REALTIME)
	// Databases and virtual machines place their own pages, and ask where those are.
	ownProcess := among(0, code{allow()}, code{refuse(unix.EPERM)}, 0)
	verdicts[unix.SYS_MOVE_PAGES], verdicts[unix.SYS_MIGRATE_PAGES] = ownProcess, ownProcess

	// Other families are rarely audited kernel code, and AF_VSOCK passes through a network namespace.
	unsupported := code{refuse(unix.EAFNOSUPPORT)}
	noProtocol := code{refuse(unix.EPROTONOSUPPORT)}
	internet := among(2, code{allow()}, noProtocol, 0, unix.IPPROTO_TCP, unix.IPPROTO_UDP, unix.IPPROTO_ICMP, unix.IPPROTO_ICMPV6)
	internet = ofType(internet, unix.SOCK_STREAM, unix.SOCK_DGRAM, unix.SOCK_RAW) // the default protocols of others are SCTP and DCCP
	// libudev's monitor is part of the start of browsers and libusb. The kernel sends a sandbox none of the host's events.
	netlink := among(2, code{allow()}, noProtocol, unix.NETLINK_ROUTE, unix.NETLINK_SOCK_DIAG, unix.NETLINK_KOBJECT_UEVENT)
	local := among(0, code{allow()}, unsupported, unix.AF_UNIX)
	verdicts[unix.SYS_SOCKET] = among(0, internet, among(0, netlink, local, unix.AF_NETLINK), unix.AF_INET, unix.AF_INET6)
	verdicts[unix.SYS_SOCKETPAIR] = local
	if options.NoNamespaces {
		shareHost(verdicts)
	}
}

// without allows a call unless an argument has any of bits.
func without(index, bits uint32) code {
	return code{argument(index), jump(unix.BPF_JSET, bits, 0, 1), refuse(unix.EPERM), allow()}
}

// among runs then if an argument is one of values, and otherwise if not.
func among(index uint32, then, otherwise code, values ...uint32) code {
	return choose(code{argument(index)}, then, otherwise, values)
}

// ofType runs then if a new socket has one of the types, whatever its flags.
func ofType(then code, types ...uint32) code {
	const typeMask = 0xf
	return choose(masked(1, typeMask), then, code{refuse(unix.ESOCKTNOSUPPORT)}, types)
}

// masked loads some bits of an argument.
func masked(index, bits uint32) code {
	return code{argument(index), {Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: bits}}
}

// choose branches on the value that test leaves.
func choose(test, then, otherwise code, values []uint32) code {
	for i, value := range values {
		test = append(test, jump(unix.BPF_JEQ, value, uint8(len(values)-1-i+len(otherwise)), 0))
	}
	return slices.Concat(test, otherwise, then)
}

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func jump(test uint16, value uint32, yes, no uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: yes, Jf: no}
}

func give(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

func argument(index uint32) unix.SockFilter   { return load(argsAt + 8*index) }
func allow() unix.SockFilter                  { return give(unix.SECCOMP_RET_ALLOW) }
func refuse(errno unix.Errno) unix.SockFilter { return give(unix.SECCOMP_RET_ERRNO | uint32(errno)) }
