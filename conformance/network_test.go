//go:build linux

package conformance_test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/policy"
)

// listen starts a server of the test's own, and gives the probe that talks to it.
func listen(t *testing.T, network, address string) []string {
	t.Helper()
	listener, err := net.Listen(network, address)
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go greet(listener)
	return probe("dial", network, listener.Addr().String())
}

// socketDir makes a directory whose name leaves room in a socket's address.
func socketDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "sockets")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	dir, err = filepath.EvalSymlinks(dir)
	check(t, err)
	return dir
}

func TestHostNetworkIsOutOfReach(t *testing.T) {
	t.Parallel()
	r := newRunner(t, policy.Default())
	blocked(t, r, listen(t, "tcp", "127.0.0.1:0")...)
	wantEqual(t, "interfaces", succeeds(t, r, probe("interfaces")...), "lo")
}

func TestLoopbackIsPrivateAndWorks(t *testing.T) {
	t.Parallel()
	r := newRunner(t, policy.Default())
	s := open(t, r)
	address := started(t, command(t, s, probe("serve", "tcp", "127.0.0.1:0")...))
	wantEqual(t, "the answer", succeeds(t, s, probe("dial", "tcp", strings.Replace(address, "127.0.0.1", "localhost", 1))...), "hello")
	fails(t, r, probe("dial", "tcp", address)...)
}

func TestHostUnixSocketsAreOutOfReach(t *testing.T) {
	t.Parallel()
	dir := socketDir(t)
	byPath := listen(t, "unix", dir+"/socket")
	blocked(t, newRunner(t, policy.Default()), byPath...)
	blocked(t, newRunner(t, readable(dir)), byPath...)
	blocked(t, newRunner(t, degrading(policy.Policy{Files: policy.Files{Write: []string{dir}, Hide: []string{dir + "/socket"}}})), byPath...)
	blocked(t, newRunner(t, policy.Default()), listen(t, "unix", "@"+dir)...)
}

func TestSocketBoundLaterInAReadGrantIsOutOfReach(t *testing.T) {
	t.Setenv("TMPDIR", "/var/tmp") // beneath /tmp, a grant has the Landlock rights of scratch space
	dir := socketDir(t)
	s := open(t, newRunner(t, readable(dir)))
	_, abi, _ := strings.Cut(s.Report().Mechanisms["filesystem"], "Landlock ABI ")
	if abi, _, _ = strings.Cut(abi, ","); abi == "" || number(abi) < 9 {
		lacks(t, "Landlock ABI 9")
	}
	blocked(t, s, listen(t, "unix", dir+"/socket")...)
}

func TestGrantedUnixSocketWorks(t *testing.T) {
	t.Parallel()
	dir := socketDir(t)
	granted, other := listen(t, "unix", dir+"/granted"), listen(t, "unix", dir+"/other")
	for _, p := range []policy.Policy{readable(dir + "/granted"), writable(dir + "/granted"), readable(dir, dir+"/granted")} {
		r := newRunner(t, p)
		wantEqual(t, "the answer", succeeds(t, r, granted...), "hello")
		blocked(t, r, other...)
	}
}
