//go:build linux

package seccomp

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

const (
	allows = unix.SECCOMP_RET_ALLOW
	kills  = unix.SECCOMP_RET_KILL_PROCESS
)

func failsWith(errno unix.Errno) uint32 { return unix.SECCOMP_RET_ERRNO | uint32(errno) }

// interpret gives a function that runs the filter on one call.
func interpret(t *testing.T, filter []byte) func(arch, number uint32, args ...uint64) uint32 {
	var program []bpf.Instruction
	for in := range slices.Chunk(filter, InstructionSize) {
		raw := bpf.RawInstruction{Op: binary.NativeEndian.Uint16(in), Jt: in[2], Jf: in[3], K: binary.NativeEndian.Uint32(in[4:])}
		program = append(program, raw.Disassemble())
	}
	vm, err := bpf.NewVM(program)
	if err != nil || len(program) > unix.BPF_MAXINSNS {
		t.Fatalf("a program of %d instructions: %v", len(program), err)
	}
	return func(arch, number uint32, args ...uint64) uint32 {
		words := [16]uint32{number, arch}
		for i, arg := range args {
			words[4+2*i], words[5+2*i] = uint32(arg), uint32(arg>>32)
		}
		data, _ := binary.Append(nil, binary.BigEndian, words) // the VM loads words in network order
		verdict, err := vm.Run(data)
		if err != nil {
			t.Fatal(err)
		}
		return uint32(verdict)
	}
}

func TestEveryNumberGetsTheVerdictOfItsList(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, options := range []Options{{}, {NoSetgid: true}, {NoNamespaces: true}, {NoSetgid: true, NoNamespaces: true, Openat2: true}} {
		want, checked := map[uint32]uint32{}, make([]code, 512)
		checkArguments(options, checked)
		for verdict, numbers := range map[uint32][]uint32{
			allows:                 slices.Concat(allowed[:], allowedHere[:], attributes[:], namedIPC[:]),
			failsWith(unix.EPERM):  slices.Concat(forbidden[:], forbiddenHere[:]),
			failsWith(unix.ENOSYS): slices.Concat(withheld[:], withheldHere[:]),
		} {
			for _, number := range numbers {
				if _, twice := want[number]; twice {
					t.Errorf("call %d is listed twice", number)
				}
				want[number] = verdict
			}
		}
		filter := interpret(t, Build(options))
		for i := range uint32(3000) {
			number := i
			if i >= 2000 {
				number = 512 + random.Uint32N(x32Bit-512)
			}
			verdict, listed := want[number]
			if !listed {
				verdict = failsWith(unix.ENOSYS)
			}
			got := filter(auditArch, number, random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64())
			if got != verdict && (number >= 512 || checked[number] == nil) {
				t.Errorf("%+v: call %d gives %#x, want %#x", options, number, got, verdict)
			}
		}
	}
}

func TestForeignABIsAreKilled(t *testing.T) {
	filter := interpret(t, Build(Options{}))
	for number := range uint32(600) {
		if filter(unix.AUDIT_ARCH_I386, number) != kills || filter(unix.AUDIT_ARCH_ARM, number) != kills || filter(auditArch, number|x32Bit) != kills {
			t.Errorf("call %d survives in another ABI", number)
		}
	}
	if got := filter(auditArch, 0xffffffff); got != failsWith(unix.ENOSYS) {
		t.Errorf("a call that a debugger has cancelled gives %#x", got)
	}
}

func TestArguments(t *testing.T) {
	type args = [4]uint64
	const thread = unix.CLONE_VM | unix.CLONE_FS | unix.CLONE_FILES | unix.CLONE_SIGHAND | unix.CLONE_THREAD
	plain, bare, forbids := Options{}, Options{NoNamespaces: true}, failsWith(unix.EPERM)
	random := rand.New(rand.NewPCG(7, 8))
	for name, c := range map[string]struct {
		options Options
		number  uint32
		args    args
		want    uint32
	}{
		"thread":               {plain, unix.SYS_CLONE, args{thread}, allows},
		"user namespace":       {plain, unix.SYS_CLONE, args{unix.CLONE_NEWUSER}, forbids},
		"unshare files":        {plain, unix.SYS_UNSHARE, args{unix.CLONE_FILES}, allows},
		"time namespace":       {plain, unix.SYS_UNSHARE, args{unix.CLONE_NEWTIME}, forbids},
		"sticky":               {plain, unix.SYS_FCHMOD, args{3, 0o1777}, allows},
		"set-uid":              {plain, unix.SYS_FCHMODAT2, args{3, 0, 0o4755}, forbids},
		"set-gid":              {plain, unix.SYS_FCHMOD, args{3, 0o2755}, allows},
		"root's set-gid":       {Options{NoSetgid: true}, unix.SYS_FCHMOD, args{3, 0o2755}, forbids},
		"unused mode":          {plain, unix.SYS_OPENAT, args{3, 0, unix.O_DIRECTORY, 0o7777}, allows},
		"create":               {plain, unix.SYS_OPENAT, args{3, 0, unix.O_CREAT, 0o666}, allows},
		"set-uid O_TMPFILE":    {plain, unix.SYS_OPENAT, args{3, 0, unix.O_TMPFILE, 0o4755}, forbids},
		"window size":          {plain, unix.SYS_IOCTL, args{0, unix.TIOCGWINSZ}, allows},
		"TIOCSTI":              {plain, unix.SYS_IOCTL, args{0, unix.TIOCSTI}, forbids},
		"line discipline":      {plain, unix.SYS_IOCTL, args{0, unix.TIOCSETD}, forbids},
		"snapshot":             {plain, unix.SYS_IOCTL, args{0, btrfsSnapshot}, forbids},
		"no randomising":       {plain, unix.SYS_PERSONALITY, args{0x40000}, allows},
		"read implies exec":    {plain, unix.SYS_PERSONALITY, args{0x400000}, forbids},
		"linux32 -R":           {plain, unix.SYS_PERSONALITY, args{0x40008}, allows},
		"which personality":    {plain, unix.SYS_PERSONALITY, args{0xffffffff}, allows},
		"page zero":            {plain, unix.SYS_PERSONALITY, args{0x140000}, forbids},
		"the clock's state":    {plain, unix.SYS_CLOCK_ADJTIME, args{unix.CLOCK_REALTIME}, allows},
		"a device's clock":     {plain, unix.SYS_CLOCK_ADJTIME, args{0xffffffe3}, forbids},
		"own pages":            {plain, unix.SYS_MOVE_PAGES, args{0}, allows},
		"another's pages":      {plain, unix.SYS_MIGRATE_PAGES, args{7}, forbids},
		"openat2":              {plain, unix.SYS_OPENAT2, args{}, failsWith(unix.ENOSYS)},
		"udev":                 {plain, unix.SYS_SOCKET, args{unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_KOBJECT_UEVENT}, allows},
		"bare attributes at":   {bare, unix.SYS_SETXATTRAT, args{}, failsWith(unix.EOPNOTSUPP)},
		"bare flags at":        {bare, unix.SYS_FILE_SETATTR, args{}, failsWith(unix.EOPNOTSUPP)},
		"tcp":                  {plain, unix.SYS_SOCKET, args{unix.AF_INET6, unix.SOCK_STREAM | unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK}, allows},
		"udp":                  {plain, unix.SYS_SOCKET, args{unix.AF_INET, unix.SOCK_DGRAM, unix.IPPROTO_UDP}, allows},
		"mptcp":                {plain, unix.SYS_SOCKET, args{unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_MPTCP}, failsWith(unix.EPROTONOSUPPORT)},
		"dccp":                 {plain, unix.SYS_SOCKET, args{unix.AF_INET, unix.SOCK_DCCP}, failsWith(unix.ESOCKTNOSUPPORT)},
		"routes":               {plain, unix.SYS_SOCKET, args{unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_ROUTE}, allows},
		"netfilter":            {plain, unix.SYS_SOCKET, args{unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_NETFILTER}, failsWith(unix.EPROTONOSUPPORT)},
		"unix":                 {plain, unix.SYS_SOCKET, args{unix.AF_UNIX, unix.SOCK_SEQPACKET}, allows},
		"crypto":               {plain, unix.SYS_SOCKET, args{unix.AF_ALG, unix.SOCK_SEQPACKET}, failsWith(unix.EAFNOSUPPORT)},
		"tipc pair":            {plain, unix.SYS_SOCKETPAIR, args{unix.AF_TIPC, unix.SOCK_STREAM}, failsWith(unix.EAFNOSUPPORT)},
		"datagram pair":        {plain, unix.SYS_SOCKETPAIR, args{unix.AF_UNIX, unix.SOCK_DGRAM}, allows},
		"bare stream pair":     {bare, unix.SYS_SOCKETPAIR, args{unix.AF_UNIX, unix.SOCK_STREAM | unix.SOCK_CLOEXEC}, allows},
		"bare datagram pair":   {bare, unix.SYS_SOCKETPAIR, args{unix.AF_UNIX, unix.SOCK_DGRAM}, failsWith(unix.ESOCKTNOSUPPORT)},
		"bare terminal":        {bare, unix.SYS_IOCTL, args{0, unix.TCGETS2}, allows},
		"bare TIOCSTI":         {bare, unix.SYS_IOCTL, args{0, unix.TIOCSTI}, forbids},
		"bare file flags":      {bare, unix.SYS_IOCTL, args{0, unix.FS_IOC_SETFLAGS}, failsWith(unix.ENOTTY)},
		"bare overwrite":       {bare, unix.SYS_OPENAT, args{3, 0, unix.O_WRONLY | unix.O_TRUNC}, allows},
		"bare truncating read": {bare, unix.SYS_OPENAT, args{3, 0, unix.O_TRUNC | unix.O_CLOEXEC}, failsWith(unix.EACCES)},
		"bare set-uid":         {bare, unix.SYS_OPENAT, args{3, 0, unix.O_WRONLY | unix.O_CREAT, 0o4755}, forbids},
		"bare attributes":      {bare, unix.SYS_FSETXATTR, args{}, failsWith(unix.EOPNOTSUPP)},
		"bare System V":        {bare, unix.SYS_SHMAT, args{}, forbids},
	} {
		filter := interpret(t, Build(c.options))
		for range 20 { // the kernel ignores the high halves, so they must not sway the filter
			if got := filter(auditArch, c.number, c.args[:]...); got != c.want {
				t.Fatalf("%s: %#x gives %#x, want %#x", name, c.args, got, c.want)
			}
			c.args[random.IntN(4)] ^= random.Uint64() << 32
		}
	}
}

func TestCommandFilter(t *testing.T) {
	const self, reaper, other, asks = 100, 99, 7, unix.SECCOMP_RET_USER_NOTIF
	forbids := failsWith(unix.EPERM)
	for name, c := range map[string]struct {
		number      uint32
		args        []uint64
		old, scoped uint32 // the verdicts with Landlock ABI 2 and 6
	}{
		"read":                 {unix.SYS_READ, nil, allows, allows},
		"chmod":                {unix.SYS_FCHMODAT, nil, asks, asks},
		"truncate":             {unix.SYS_TRUNCATE, nil, forbids, allows},
		"System V":             {unix.SYS_SHMGET, nil, asks, asks},
		"own thread":           {unix.SYS_TGKILL, []uint64{self}, allows, allows},
		"own group":            {unix.SYS_KILL, []uint64{0}, allows, allows},
		"another process":      {unix.SYS_KILL, []uint64{self<<32 | other}, asks, allows},
		"pidfd":                {unix.SYS_PIDFD_SEND_SIGNAL, nil, failsWith(unix.ENOSYS), allows},
		"the reaper's group":   {unix.SYS_SETPGID, []uint64{0, reaper}, forbids, allows},
		"own limit":            {unix.SYS_PRLIMIT64, []uint64{0}, allows, allows},
		"another's limit":      {unix.SYS_PRLIMIT64, []uint64{other}, asks, asks},
		"another's priority":   {unix.SYS_SETPRIORITY, []uint64{unix.PRIO_PROCESS, other}, asks, asks},
		"the user's priority":  {unix.SYS_SETPRIORITY, []uint64{unix.PRIO_USER, 0}, forbids, forbids},
		"the user's I/O class": {unix.SYS_IOPRIO_SET, []uint64{3, 0}, forbids, forbids},
	} {
		for abi, want := range map[int]uint32{2: c.old, 6: c.scoped} {
			for _, brokered := range []bool{true, false} {
				if !brokered && want == asks {
					want = forbids
				}
				if got := interpret(t, Command{Brokered: brokered, NoNamespaces: true, PID: self, Reaper: reaper, Landlock: abi}.Filter())(auditArch, c.number, c.args...); got != want {
					t.Errorf("%s with ABI %d, brokered %v: got %#x, want %#x", name, abi, brokered, got, want)
				}
			}
		}
	}
}

func TestCommandFilterNeverLetsOpenat2Through(t *testing.T) {
	listen := []uint64{unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_LOG}
	for _, c := range []Command{{}, {Brokered: true}, {NoNamespaces: true}, {Brokered: true, NoNamespaces: true}} {
		filter, want := interpret(t, c.Filter()), [...]uint32{failsWith(unix.ENOSYS), allows, allows, allows}
		if c.Brokered {
			want = [...]uint32{unix.SECCOMP_RET_USER_NOTIF, unix.SECCOMP_RET_USER_NOTIF, failsWith(unix.EBUSY), allows}
		}
		got := [...]uint32{
			filter(auditArch, unix.SYS_OPENAT2), filter(auditArch, unix.SYS_LANDLOCK_RESTRICT_SELF),
			filter(auditArch, unix.SYS_SECCOMP, listen...), filter(auditArch, unix.SYS_SECCOMP, listen[0], unix.SECCOMP_FILTER_FLAG_TSYNC),
		}
		if got != want {
			t.Errorf("%+v: got %#x, want %#x", c, got, want)
		}
	}
}

func TestCheckOpenRefusesWhatTheFilterDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for _, options := range []Options{{}, {NoSetgid: true}, {NoNamespaces: true}, {NoSetgid: true, NoNamespaces: true, Openat2: true}} {
		filter := interpret(t, Build(options))
		for range 2000 {
			flags, mode := random.Uint64(), random.Uint64N(0o10000)
			if flags&(unix.O_CREAT|unix.O_TMPFILE&^unix.O_DIRECTORY) == 0 {
				mode = 0 // openat2 takes no other
			}
			got := uint32(allows)
			if errno, refused := errors.AsType[unix.Errno](options.CheckOpen(flags, mode)); refused {
				got = failsWith(errno)
			}
			if want := filter(auditArch, unix.SYS_OPENAT, 0, 0, flags, mode); got != want {
				t.Fatalf("%+v: flags %#x and mode %#o give %#x, want %#x", options, flags, mode, got, want)
			}
		}
	}
}
