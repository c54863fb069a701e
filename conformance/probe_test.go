//go:build linux

package conformance_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

// probes are the programs that the test binary can be.
var probes = map[string]func(args []string) error{
	"dial": dial, "serve": serve, "datagram": datagram, "interfaces": interfaces,
	"syscalls": trySyscalls, "x32": callX32, "peek": peek, "shmstat": statSegment,
	"hog": hog, "threads": threads, "exchange": exchange, "host": host,
	"openat2": openat2Probe, "edits": edits, "race": raceNames, "hold": holdParent, "flood": flood,
	"change": change, "reach": reach, "act": act, "nothing": func([]string) error { return nil },
}

func runProbe(name string, args []string) {
	if probes[name] == nil {
		syscall.Exit(127)
	}
	if err := probes[name](args); err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(1)
	}
	syscall.Exit(0) // os.Exit takes a second under the race detector
}

func number(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		panic(err)
	}
	return n
}

// dial NETWORK ADDRESS prints what a server says.
func dial(args []string) error {
	conn, err := net.DialTimeout(args[0], args[1], patience)
	if err != nil {
		return err
	}
	_, err = io.Copy(os.Stdout, conn)
	return err
}

// serve NETWORK ADDRESS prints where it listens, and greets its clients for a while.
func serve(args []string) error {
	listener, err := net.Listen(args[0], args[1])
	if err != nil {
		return err
	}
	fmt.Println(listener.Addr())
	go greet(listener)
	time.Sleep(patience)
	return nil
}

func greet(listener net.Listener) {
	testenv.Serve(listener, func(conn net.Conn) { _, _ = io.WriteString(conn, "hello") })
}

// datagram PATH sends to a unix socket from one end of a pair, which needs no call of socket.
func datagram(args []string) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	return unix.Sendto(pair[0], []byte("hello"), 0, &unix.SockaddrUnix{Name: args[0]})
}

// interfaces prints the network interfaces that are up.
func interfaces([]string) error {
	list, err := net.Interfaces()
	for _, link := range list {
		if link.Flags&net.FlagUp != 0 {
			fmt.Println(link.Name)
		}
	}
	return err
}

// peek ADDRESS PID... succeeds if it can read memory or the environment of any of the processes.
func peek(args []string) error {
	address, found := number(args[0]), errors.New("nothing was readable")
	for _, pid := range args[1:] {
		buffer := make([]byte, 16)
		local := []unix.Iovec{{Base: &buffer[0], Len: 16}}
		if _, err := unix.ProcessVMReadv(number(pid), local, []unix.RemoteIovec{{Base: uintptr(address), Len: 16}}, 0); err == nil {
			fmt.Printf("%s\n", buffer)
			found = nil
		} else if memory, err := os.Open("/proc/" + pid + "/mem"); err == nil { // a container may forbid that call
			n, _ := memory.ReadAt(buffer, int64(address))
			fmt.Printf("%s\n", buffer[:n])
		}
		for _, file := range []string{"mem", "environ"} {
			if _, err := os.Open("/proc/" + pid + "/" + file); err == nil {
				found = nil
			}
		}
	}
	return found
}

// statSegment ID looks at a System V shared memory segment.
func statSegment(args []string) error {
	_, err := unix.SysvShmCtl(number(args[0]), unix.IPC_STAT, new(unix.SysvShmDesc))
	return err
}

// hog KIND MIB DURATION takes memory and holds it. The kind "reserved" takes only address space, and
// "spawning" starts programs all the while, each of which borrows the address space until its execve.
func hog(args []string) error {
	kind, size := args[0], number(args[1])<<20
	hold, err := time.ParseDuration(args[2])
	if err != nil {
		return err
	}
	var memory []byte
	switch kind {
	case "reserved":
		_, err = unix.Mmap(-1, 0, size, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE|unix.MAP_NORESERVE)
	case "private", "spawning":
		memory, err = unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	case "shared":
		memory, err = unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_SHARED)
	case "memfd":
		var fd int
		if fd, err = unix.MemfdCreate("hog", 0); err == nil {
			for chunk := make([]byte, 1<<20); size > 0 && err == nil; size -= len(chunk) {
				_, err = unix.Write(fd, chunk)
			}
		}
	case "sysv":
		var id int
		if id, err = unix.SysvShmGet(unix.IPC_PRIVATE, size, 0o600); err == nil {
			memory, err = unix.SysvShmAttach(id, 0, 0)
			_, _ = unix.SysvShmCtl(id, unix.IPC_RMID, nil) // it goes with this process
		}
	}
	for i := 0; i < len(memory); i += 4096 {
		memory[i] = 1
	}
	slow := slices.Repeat([]string{"x"}, 50000) // execve copies these before it lets go
	for end := time.Now().Add(hold); err == nil && time.Now().Before(end); {
		if kind != "spawning" {
			time.Sleep(time.Until(end))
		} else if pid, failed := syscall.ForkExec("/bin/true", slow, nil); failed == nil {
			_, err = syscall.Wait4(pid, nil, 0, nil)
		} else {
			err = failed
		}
	}
	return err
}

// threads N DURATION holds that many threads.
func threads(args []string) error {
	for range number(args[0]) {
		go func() {
			runtime.LockOSThread()
			time.Sleep(patience)
		}()
	}
	hold, err := time.ParseDuration(args[1])
	time.Sleep(hold)
	return err
}

// exchange A B swaps two names in one step.
func exchange(args []string) error {
	return unix.Renameat2(unix.AT_FDCWD, args[0], unix.AT_FDCWD, args[1], unix.RENAME_EXCHANGE)
}

// host ARG... runs a command in a sandbox, with a pool beside it.
func host(args []string) error {
	r, err := hutch.New(policy.Default(), hutch.WithPool(2))
	if err != nil {
		return err
	}
	_, err = r.Command(context.Background(), args[0], args[1:]...).Run()
	return errors.Join(err, r.Close())
}
