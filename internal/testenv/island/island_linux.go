// Package island runs a test binary in a network namespace that has no uplink, with a resolver
// configuration of its own, so that a test can serve any name and can reach nothing else.
//
// The tests stay what they were: root, or an ordinary user without capabilities.
package island

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// The island's addresses beside loopback. They are for documentation, and hutch takes them for public.
const (
	IPv4  = "198.51.100.1"
	Other = "198.51.100.2"
	IPv6  = "2001:db8::1"
)

// Listed is the name of [IPv4] in /etc/hosts. Other names are asked of 127.0.0.1, where a test may listen.
const Listed = "listed.test"

// User has a shell in /etc/passwd. It is the caller, or for root the user with the id [Nobody].
const (
	User   = "islander"
	Nobody = 65534
)

// ErrUnavailable says that this host cannot make an island.
var ErrUnavailable = errors.New("namespaces for a network of the test's own")

// TierVariable, if it is "landlock", makes the tests an ordinary user's, on an island that has no more user namespaces.
const TierVariable = "HUTCH_TEST_TIER"

const (
	stageVar        = "HUTCH_TEST_ISLAND"
	exitUnavailable = 77
)

// Inside reports whether this process is on an island.
func Inside() bool {
	if os.Getenv(stageVar) == "given" { // by .ci/container, where no namespace can be made
		return hasNoUplink()
	}
	return os.Getenv(stageVar) == "inside" && testenv.OwnNamespace("net") == nil
}

// hasNoUplink reports whether lo is the only interface that is up, and has the island's address.
func hasNoUplink() bool {
	links, errLinks := net.Interfaces()
	addrs, errAddrs := net.InterfaceAddrs()
	up := slices.DeleteFunc(links, func(link net.Interface) bool { return link.Flags&net.FlagUp == 0 })
	return errLinks == nil && errAddrs == nil && len(up) == 1 && up[0].Flags&net.FlagLoopback != 0 &&
		slices.ContainsFunc(addrs, func(addr net.Addr) bool { return addr.String() == IPv4+"/32" })
}

// Run executes this binary on a new island, after adjust has set its streams. Of the environment it
// keeps little, and no proxy.
func Run(args []string, adjust func(*exec.Cmd)) error {
	if os.Getenv(stageVar) != "" {
		return errors.New(stageVar + " is set, but this is no island")
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, args...)
	cmd.Env = []string{stageVar + "=arriving"}
	for _, name := range []string{"PATH", "HOME", "TMPDIR", "CI", "GOCOVERDIR", TierVariable} {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	attr := &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS}
	if os.Getenv(TierVariable) == "landlock" {
		attr = testenv.SoleUser(1000, unix.CAP_NET_ADMIN, unix.CAP_SYS_ADMIN, unix.CAP_SYS_RESOURCE)
		attr.Cloneflags |= unix.CLONE_NEWNET | unix.CLONE_NEWNS
	} else if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 { // in a user namespace, root could not map the owners of mounts
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		attr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN, unix.CAP_SYS_ADMIN}
	}
	cmd.SysProcAttr = attr
	adjust(cmd)
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	err = cmd.Wait()
	if cmd.ProcessState.ExitCode() == exitUnavailable {
		return ErrUnavailable
	}
	return err
}

// init sets the island up, and starts the binary afresh without the capabilities that this took.
func init() {
	if os.Getenv(stageVar) != "arriving" {
		return
	}
	runtime.LockOSThread()
	self, err := os.Executable()
	if os.Getenv(TierVariable) == "landlock" {
		err = errors.Join(err, testenv.Sysctl("user/max_user_namespaces", "0"))
	}
	if err = errors.Join(err, addresses(), files()); err == nil {
		err = errors.Join(os.Setenv(stageVar, "inside"), unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0))
	}
	if err == nil {
		err = unix.Exec(self, os.Args, os.Environ())
	}
	fmt.Fprintln(os.Stderr, "set up the island:", err)
	os.Exit(exitUnavailable)
}

func addresses() error {
	if err := testenv.OwnNamespace("net"); err != nil {
		return err
	}
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	lo, _ := unix.NewIfreq("lo")
	lo.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, lo); err != nil {
		return fmt.Errorf("bring lo up: %w", err)
	}
	_ = addAddress(fd, IPv6) // a test that needs it finds it missing
	return errors.Join(addAddress(fd, IPv4), addAddress(fd, Other),
		testenv.Sysctl("net/ipv4/ip_unprivileged_port_start", "0"))
}

func addAddress(fd int, text string) error {
	addr, family := netip.MustParseAddr(text), uint8(unix.AF_INET)
	if addr.Is6() {
		family = unix.AF_INET6
	}
	size := unix.SizeofRtAttr + addr.BitLen()/8
	var message []byte
	for _, part := range []any{
		unix.NlMsghdr{Len: uint32(unix.SizeofNlMsghdr + unix.SizeofIfAddrmsg + size), Type: unix.RTM_NEWADDR, Flags: unix.NLM_F_REQUEST | unix.NLM_F_ACK | unix.NLM_F_CREATE},
		unix.IfAddrmsg{Family: family, Prefixlen: uint8(addr.BitLen()), Flags: unix.IFA_F_NODAD, Index: 1},
		unix.RtAttr{Len: uint16(size), Type: unix.IFA_LOCAL}, addr.AsSlice(),
	} {
		message, _ = binary.Append(message, binary.NativeEndian, part) // each has a fixed size
	}
	reply := make([]byte, 1024)
	_, err := unix.Write(fd, message)
	if err == nil {
		_, err = unix.Read(fd, reply)
	}
	if code := int32(binary.NativeEndian.Uint32(reply[unix.SizeofNlMsghdr:])); code != 0 {
		err = unix.Errno(-code)
	}
	if err != nil {
		return fmt.Errorf("add the address %s: %w", text, err)
	}
	return nil
}

func files() error {
	dir, err := os.MkdirTemp("", "island")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(dir) }()
	// The files are on a file system of their own, since nothing can be mounted over one that was removed.
	if err := testenv.Mount("island", dir, "tmpfs", 0, ""); err != nil {
		return fmt.Errorf("mount a tmpfs: %w", err)
	}
	defer func() { _ = testenv.Unmount(dir) }()
	uid, gid := os.Geteuid(), os.Getegid()
	if uid == 0 {
		uid, gid = Nobody, Nobody
	}
	for name, content := range map[string]string{
		"hosts":         "127.0.0.1 localhost\n::1 localhost\n" + IPv4 + " " + Listed + "\n",
		"resolv.conf":   "nameserver 127.0.0.1\nsearch .\n",
		"nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
		"passwd":        fmt.Sprintf("root:*:0:0::/:/bin/sh\n%s:*:%d:%d::/:/bin/sh\n", User, uid, gid),
	} {
		own := filepath.Join(dir, name)
		if err := errors.Join(os.WriteFile(own, []byte(content), 0o644), testenv.Mount(own, "/etc/"+name, "", unix.MS_BIND, "")); err != nil {
			return fmt.Errorf("replace /etc/%s: %w", name, err)
		}
	}
	// The C library would ask the host's cache of names by a Unix socket, which no network namespace stops.
	if err := testenv.Mount("island", "/run/nscd", "tmpfs", 0, ""); !slices.Contains([]error{nil, unix.ENOENT}, err) {
		return fmt.Errorf("hide nscd: %w", err)
	}
	return nil
}
