//go:build linux

package seccomp

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestSocketCallsWithoutNamespaces(t *testing.T) {
	type args = []uint64
	const asks, high = unix.SECCOMP_RET_USER_NOTIF, 1 << 32
	denied, unknown, noFastOpen, pretends := failsWith(unix.EACCES), failsWith(unix.ENOPROTOOPT), failsWith(unix.EOPNOTSUPP), failsWith(0)
	base := interpret(t, Build(Options{NoNamespaces: true}))
	for name, c := range map[string]struct {
		number          uint32
		args            args
		brokered, alone uint32
	}{
		"socket":             {unix.SYS_SOCKET, args{unix.AF_UNIX, unix.SOCK_STREAM}, asks, denied},
		"bind":               {unix.SYS_BIND, nil, asks, denied},
		"connect":            {unix.SYS_CONNECT, nil, asks, denied},
		"listen":             {unix.SYS_LISTEN, nil, asks, denied},
		"accept":             {unix.SYS_ACCEPT4, nil, allows, allows},
		"send":               {unix.SYS_SENDTO, args{3, 1, 100}, allows, allows},
		"sendto":             {unix.SYS_SENDTO, args{3, 1, 100, 0, high}, asks, allows},
		"recv":               {unix.SYS_RECVFROM, args{3, 1, 100}, allows, allows},
		"recvfrom":           {unix.SYS_RECVFROM, args{3, 1, 100, 0, 1}, asks, allows},
		"fast sendto":        {unix.SYS_SENDTO, args{3, 1, 100, unix.MSG_FASTOPEN | unix.MSG_NOSIGNAL}, noFastOpen, noFastOpen},
		"fast sendmsg":       {unix.SYS_SENDMSG, args{3, 1, unix.MSG_FASTOPEN}, noFastOpen, noFastOpen},
		"fast sendmmsg":      {unix.SYS_SENDMMSG, args{3, 1, 1, unix.MSG_FASTOPEN}, noFastOpen, noFastOpen},
		"no delay":           {unix.SYS_SETSOCKOPT, args{3, unix.SOL_TCP, unix.TCP_NODELAY}, allows, allows},
		"fast connect":       {unix.SYS_SETSOCKOPT, args{3, unix.SOL_TCP, unix.TCP_FASTOPEN_CONNECT}, unknown, unknown},
		"device":             {unix.SYS_SETSOCKOPT, args{3, high | unix.SOL_SOCKET, high | unix.SO_BINDTODEVICE}, unknown, unknown},
		"steering":           {unix.SYS_SETSOCKOPT, args{3, unix.SOL_SOCKET, unix.SO_ATTACH_REUSEPORT_CBPF}, unknown, unknown},
		"shared port":        {unix.SYS_SETSOCKOPT, args{3, high | unix.SOL_SOCKET, high | unix.SO_REUSEPORT}, asks, allows},
		"linger":             {unix.SYS_SETSOCKOPT, args{3, high | unix.SOL_SOCKET, high | unix.SO_LINGER}, asks, pretends},
		"only IPv6":          {unix.SYS_SETSOCKOPT, args{3, unix.SOL_IPV6, unix.IPV6_V6ONLY}, asks, allows},
		"free bind":          {unix.SYS_SETSOCKOPT, args{3, unix.SOL_IP, unix.IP_FREEBIND}, pretends, pretends},
		"range of ports":     {unix.SYS_SETSOCKOPT, args{3, unix.SOL_IP, unix.IP_LOCAL_PORT_RANGE}, unknown, unknown},
		"another level":      {unix.SYS_SETSOCKOPT, args{3, unix.SOL_TLS, 1}, unknown, unknown},
		"list of interfaces": {unix.SYS_IOCTL, args{3, high | unix.SIOCGIFCONF}, asks, failsWith(unix.ENOTTY)},
		"neighbours":         {unix.SYS_IOCTL, args{3, unix.SIOCGARP}, failsWith(unix.ENOTTY), failsWith(unix.ENOTTY)},
	} {
		for brokered, want := range map[bool]uint32{true: c.brokered, false: c.alone} {
			got := base(auditArch, c.number, c.args...)
			if got == allows { // an errno comes before a listener
				got = interpret(t, Command{Brokered: brokered, SeesOpens: brokered, NoNamespaces: true}.Filter())(auditArch, c.number, c.args...)
			}
			if got != want {
				t.Errorf("%s, brokered %v: got %#x, want %#x", name, brokered, got, want)
			}
		}
	}
}
