//go:build linux

package network_test

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
	"github.com/hutch-sandbox/hutch/internal/testenv/island"
)

func TestSocketsBehaveAsUsual(t *testing.T) {
	t.Parallel()
	needs(t, "python3")
	checks := "addresses families lifetimes resets sharing polling datagrams signals threaded_signals unix interfaces " +
		"in_flight without_main_thread closed_receivers datagram_details receive_buffers shut_listeners bursts"
	if !landlock || mayCopyDescriptors(t) {
		checks += " late_resets closed_after_refusal backlogs"
	}
	for check := range strings.FieldsSeq(checks) {
		t.Run(check, func(t *testing.T) {
			run(t, allowing("api.test"), "python3", "-c", script("sockets.py"), check).prints("as usual")
		})
	}
}

// mayCopyDescriptors says whether pidfd_getfd works on a process of the guest's user.
func mayCopyDescriptors(t *testing.T) bool {
	cmd := exec.CommandContext(t.Context(), "sleep", "60")
	if uid := guestUID(); uid != os.Geteuid() {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(uid)}}
	}
	must(t, cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	pidfd, err := unix.PidfdOpen(cmd.Process.Pid, 0)
	must(t, err)
	fd, err := unix.PidfdGetfd(pidfd, 0, 0)
	fds.CloseAll(pidfd, fd)
	return err == nil
}

func TestDialsAtOnceToAClosedListener(t *testing.T) {
	t.Parallel()
	needsBroker(t)
	needs(t, "python3")
	s := open(t, newRunner(t, allowing("")), hutch.SessionOptions{})
	finish(t, s.Command(t.Context(), "python3", "-c", `import socket; socket.create_server(("127.0.0.1", 3000))`)).prints("")
	var dialers sync.WaitGroup
	for range 8 {
		dialers.Go(func() {
			for range 500 {
				if conn, err := s.Dial(t.Context(), "tcp", "127.0.0.1:3000"); err == nil {
					t.Errorf("connected, and closed with %v", conn.Close())
					return
				} else if !strings.Contains(err.Error(), "refused") {
					t.Error(err)
					return
				}
			}
		})
	}
	dialers.Wait()
}

func TestNoCloseLingers(t *testing.T) {
	t.Parallel()
	needsBroker(t)
	needs(t, "python3")
	run(t, allowing(""), "python3", "-c", script("sockets.py"), "no_lingering").prints("as usual")
}

// publicDir makes a directory that root's guest can use too, with a name that is short enough for a socket.
func publicDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "public")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	must(t, os.Chmod(dir, 0o755))
	if os.Geteuid() == 0 {
		must(t, os.Chown(dir, island.Nobody, island.Nobody))
	}
	return dir
}

// Each of these has a resolver of its own, and its own way to list the interfaces.
func TestOtherResolvers(t *testing.T) {
	t.Parallel()
	needs(t, "musl-gcc", "node", "javac")
	dir, port := publicDir(t), serve(t, island.IPv4+":0", saying("the server"))
	outside(t, "musl-gcc", "-static", "-o", dir+"/hear", "testdata/hear.c")
	outside(t, "javac", "-d", dir, "testdata/Hear.java")
	for name, argv := range map[string][]string{
		"musl": {dir + "/hear"}, "c-ares": {"node", "-e", script("hear.js")}, "java": {"java", "-cp", dir, "Hear"},
	} {
		t.Run(name, func(t *testing.T) {
			p := allowing("api.test")
			p.Files.Read = append(p.Files.Read, dir)
			run(t, p, append(argv, "api.test", port)...).prints("lo the server")
			run(t, p, append(argv, "other.test", port)...).refused("other.test --allow-net other.test")
		})
	}
}

func TestOnlyTheSandboxesAddressesAreShown(t *testing.T) {
	t.Parallel()
	needs(t)
	if !strings.Contains(outside(t, goClient("addresses")...), island.IPv4) {
		t.Fatal("the host does not show its own")
	}
	run(t, allowing(""), goClient("addresses")...).prints("[127.0.0.1/8 ::1/128]")
	run(t, allowing("*"), goClient("addresses")...).prints("[127.0.0.1/8 192.0.0.8/32 fd68:7574:6368::1/128 ::1/128]")
}

func TestEachSandboxHasItsOwnPorts(t *testing.T) {
	t.Parallel()
	needs(t)
	port := serve(t, "127.0.0.1:0", saying("the host"))
	r := newRunner(t, allowing(""))
	for _, at := range [][2]string{{"tcp", "127.0.0.1:" + port}, {"unix", "@name" + port}} {
		sessions := map[string]*hutch.Session{}
		for _, name := range []string{"one", "another"} {
			sessions[name] = open(t, r, hutch.SessionOptions{})
			in(t, sessions[name], goClient("hear", at[1])...).refused()
			beside(t, sessions[name], goClient("say", at[0], at[1], name)...)
		}
		for name, s := range sessions {
			in(t, s, goClient("hear", at[1])...).prints(name)
		}
	}
	if heard := outside(t, goClient("hear", "127.0.0.1:"+port)...); heard != "the host" {
		t.Errorf("the host's port says %q", heard)
	}
	if conn, err := net.Dial("unix", "@name"+port); err == nil {
		t.Errorf("the host has reached a guest's abstract name: %v", conn.Close())
	}
}
