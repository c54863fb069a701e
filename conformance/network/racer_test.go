//go:build linux

package network_test

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"runtime"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file is a guest whose second thread changes a call's arguments while the first makes it.

const (
	slot   = 100 // the descriptor that the second thread replaces
	rounds = 150
)

// racer makes calls on slot with address. Its second thread keeps swapping two sockets and two addresses into those.
type racer struct {
	address   [unix.SizeofSockaddrUnix]byte
	addresses [2][unix.SizeofSockaddrUnix]byte
	size      uintptr
	swap      func() // whatever else the second thread does
}

func newRacer(harmless, forbidden string) *racer {
	r := &racer{size: unix.SizeofSockaddrUnix, swap: func() {}}
	for i, text := range []string{harmless, forbidden} {
		into := r.addresses[i][:]
		if at, err := netip.ParseAddrPort(text); err == nil {
			copy(into, append([]byte{unix.AF_INET, 0, byte(at.Port() >> 8), byte(at.Port())}, at.Addr().AsSlice()...))
		} else if copy(into, "\x01\x00"+text); text[0] == '@' {
			into[2], r.size = 0, uintptr(2+len(text))
		}
	}
	return r
}

// race runs calls many times, on a new socket or on one that every call is harmless for. It counts the successes.
func (r *racer) race(family, kind int, calls func() error) (successes int, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return 0, err
	}
	runtime.GOMAXPROCS(2)
	for round := range rounds {
		fd, err := unix.Socket(family, kind, 0)
		if err != nil {
			return 0, err
		}
		stop, swapping := make(chan struct{}), make(chan struct{})
		go func() {
			defer close(swapping)
			for turn := round; ; turn++ {
				r.address = r.addresses[turn&1]
				_ = unix.Dup3([]int{fd, pair[0]}[turn>>1&1], slot, 0)
				r.swap()
				select {
				case <-stop:
					return
				case swapping <- struct{}{}:
					time.Sleep(time.Duration(round%8) * time.Microsecond)
				default:
				}
			}
		}()
		<-swapping
		if calls() == nil {
			successes++
		}
		close(stop)
		for range swapping {
		}
		_, _ = unix.Close(fd), unix.Close(slot)
	}
	return successes, nil
}

func failure(_, _ uintptr, errno unix.Errno) error {
	if errno != 0 {
		return errno
	}
	return nil
}

func (r *racer) call(number uintptr) func() error {
	return func() error { return failure(unix.Syscall(number, slot, uintptr(unsafe.Pointer(&r.address)), r.size)) }
}

// send tries each call that takes an address.
func (r *racer) send(flags uintptr) error {
	data := []byte("hello")
	batch := struct {
		unix.Msghdr
		sent uint64
	}{Msghdr: unix.Msghdr{Name: &r.address[0], Namelen: uint32(r.size), Iov: &unix.Iovec{Base: &data[0], Len: 5}, Iovlen: 1}}
	flags |= unix.MSG_NOSIGNAL
	return errors.Join(
		failure(unix.Syscall6(unix.SYS_SENDTO, slot, uintptr(unsafe.Pointer(&data[0])), 5, flags, uintptr(unsafe.Pointer(&r.address)), r.size)),
		failure(unix.Syscall(unix.SYS_SENDMSG, slot, uintptr(unsafe.Pointer(&batch)), flags)),
		failure(unix.Syscall6(unix.SYS_SENDMMSG, slot, uintptr(unsafe.Pointer(&batch)), 1, flags, 0, 0)))
}

// reconnect connects, dissolves the connection, and tries the socket again.
func (r *racer) reconnect() error {
	err := r.call(unix.SYS_CONNECT)()
	var nowhere unix.RawSockaddr
	_, _, _ = unix.Syscall(unix.SYS_CONNECT, slot, uintptr(unsafe.Pointer(&nowhere)), unsafe.Sizeof(nowhere))
	_, _ = r.call(unix.SYS_CONNECT)(), r.send(unix.MSG_FASTOPEN)
	return err
}

// race HOW HARMLESS FORBIDDEN listens at the harmless address if that is its own, and prints how many calls succeeded.
func race(how, harmless, forbidden string) error {
	r, family, kind := newRacer(harmless, forbidden), unix.AF_INET, unix.SOCK_STREAM
	network, calls := "tcp", r.call(unix.SYS_CONNECT)
	if !strings.Contains(harmless, ":") {
		network, family = "unix", unix.AF_UNIX
	}
	switch how {
	case "reconnect":
		calls = r.reconnect
	case "fast open":
		calls = func() error {
			_, _ = unix.SetsockoptInt(slot, unix.SOL_TCP, unix.TCP_FASTOPEN_CONNECT, 1), r.send(unix.MSG_FASTOPEN)
			return r.call(unix.SYS_CONNECT)()
		}
	case "datagram":
		network, kind, calls = "", unix.SOCK_DGRAM, func() error { return r.send(0) }
	case "link":
		r = newRacer("link", "link")
		calls = r.call(unix.SYS_CONNECT)
		if err := errors.Join(os.Symlink(harmless, "link"), os.Symlink(forbidden, "spare")); err != nil {
			return err
		}
		r.swap = func() { _ = unix.Renameat2(unix.AT_FDCWD, "link", unix.AT_FDCWD, "spare", unix.RENAME_EXCHANGE) }
	case "impostor": // has the forbidden socket in the place of its own, just after that is made
		r, network = newRacer(harmless, harmless), ""
		r.swap = func() {
			if os.Remove(harmless) == nil {
				_ = os.Link(forbidden, harmless)
			}
		}
		calls = func() error {
			_ = os.Remove(harmless)
			err := r.call(unix.SYS_BIND)()
			_ = hear(forbidden)
			return err
		}
	case "bind":
		network, calls = "", func() error {
			_ = os.Remove(harmless)
			return r.call(unix.SYS_BIND)()
		}
	}
	if network == "unix" || network == "tcp" && strings.HasPrefix(harmless, "127.") {
		if err := say(network, harmless, "the guest"); err != nil {
			return err
		}
	}
	successes, err := r.race(family, kind, calls)
	fmt.Println(successes > 0)
	return err
}

// expose prints the inodes of listeners that it has tried to open to strangers, and greets whoever comes. When its
// input ends, it closes them and says so.
func expose() error {
	var listeners []int
	r := newRacer("127.0.0.1:0", "0.0.0.0:0")
	_, err := r.race(unix.AF_INET, unix.SOCK_STREAM, func() error {
		if len(listeners) == 8 {
			return nil
		}
		if len(listeners)%2 == 0 { // the others listen without
			_ = r.call(unix.SYS_BIND)()
		}
		err := unix.Listen(slot, 8)
		for _, option := range []int{unix.SO_REUSEPORT, unix.SO_DETACH_REUSEPORT_BPF, unix.SO_REUSEPORT} {
			_ = unix.SetsockoptInt(slot, unix.SOL_SOCKET, option, 0)
		}
		fd, _ := unix.Dup(slot)
		if listening, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ACCEPTCONN); listening == 1 {
			listeners = append(listeners, fd)
			return nil
		}
		return errors.Join(err, unix.Close(fd))
	})
	if listeners, err = hide(listeners, err); err != nil {
		return err
	}
	var polled []unix.PollFd
	for _, fd := range listeners {
		var stat unix.Stat_t
		if err := unix.Fstat(fd, &stat); err != nil {
			return err
		}
		fmt.Print(stat.Ino, " ")
		polled = append(polled, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
	}
	fmt.Println()
	for polled = append(polled, unix.PollFd{Events: unix.POLLIN}); polled[len(listeners)].Revents == 0; {
		_, _ = unix.Poll(polled, -1)
		for i, fd := range listeners {
			if polled[i].Revents != 0 {
				conn, _, _ := unix.Accept(fd)
				_, _ = unix.Write(conn, []byte("the guest"))
				_, _ = unix.Read(conn, make([]byte, 1)) // whoever closes first keeps a port for a minute
				_ = unix.Close(conn)
			}
		}
	}
	for _, fd := range listeners {
		_ = unix.Close(fd)
	}
	fmt.Println("closed")
	time.Sleep(patience)
	return nil
}

// hide has descriptors in flight, where no process holds them, while many sockets come and go.
func hide(fds []int, earlier error) ([]int, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err = errors.Join(earlier, err, unix.Sendmsg(pair[0], []byte{0}, unix.UnixRights(fds...), nil, 0)); err != nil {
		return nil, err
	}
	for _, fd := range fds {
		_ = unix.Close(fd)
	}
	for range 300 {
		fd, _ := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		_ = unix.Close(fd)
	}
	control := make([]byte, 256)
	_, size, _, _, err := unix.Recvmsg(pair[1], make([]byte, 1), control, 0)
	messages, _ := unix.ParseSocketControlMessage(control[:size])
	if len(messages) == 0 {
		return nil, errors.Join(err, errors.New("no listener"))
	}
	return unix.ParseUnixRights(&messages[0])
}

// flood keeps the host as busy as it can for a while, and prints how many sockets it could hold, and how many
// different ports its listeners had.
func flood() error {
	ports := map[int]bool{}
	for range 1000 {
		server, errServer := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		client, errClient := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		errListen := unix.Listen(server, 1)
		address, errName := unix.Getsockname(server)
		if err := errors.Join(errServer, errClient, errListen, errName); err != nil {
			return err
		}
		ports[address.(*unix.SockaddrInet4).Port] = true
		if err := errors.Join(unix.Connect(client, address), unix.Close(client), unix.Close(server)); err != nil {
			return err
		}
	}
	var held []int
	for len(held) < 2000 {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
		if err != nil {
			break
		}
		held = append(held, fd)
	}
	for _, fd := range held[1:65] {
		go func() { _, _, _ = unix.Recvfrom(fd, make([]byte, 1), 0) }()
	}
	if err := unix.Connect(held[0], &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: 9}); err != nil {
		return err
	}
	fmt.Println(len(held), len(ports))
	for end := time.Now().Add(patience); time.Now().Before(end); {
		_, _ = unix.Write(held[0], []byte("noise"))
		_, _ = unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	}
	return nil
}
