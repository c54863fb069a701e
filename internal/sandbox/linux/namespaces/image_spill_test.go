//go:build linux

package namespaces_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/namespaces"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/testimage"
	"github.com/hutch-sandbox/hutch/policy"
)

func TestImageSpillsToDiskOnAnOldKernel(t *testing.T) {
	namespaces.AssumeOldTmpfs(t)
	spill := testimage.Store(t) + "/scratch"
	testimage.Busybox(t).Add(t, "busybox")
	testenv.Check(t, os.MkdirAll(spill+"/run-killed/home", 0o700))
	r, err := hutch.New(policy.Policy{Limits: policy.Limits{Scratch: 2 * policy.MiB, Time: time.Minute}})
	testenv.Check(t, err)
	defer func() { _ = r.Close() }()
	run := func(script string) *hutch.Result {
		cmd := r.Command(t.Context(), "sh", "-ec", script)
		cmd.Image = "busybox"
		res, _ := cmd.Run()
		return res
	}
	if res := run("rm -r /var; mkdir /var; ls /var; stat -c %a /; mkdir -m 0 /closed"); !res.OK || res.Stdout != "755\n" {
		t.Errorf("a directory could not be replaced: %v, %q, %q", res.Error, res.Stdout, res.Stderr)
	}
	for _, fill := range []string{"exec > /big", "exec > /big; rm /big"} {
		if res := run(fill + "; head -c 4000000 /dev/zero; sleep 50"); res.Error == nil || !strings.Contains(res.Error.Message, "put more than 2MiB") {
			t.Errorf("%s: the guest passed its cap: %v, %q", fill, res.Error, res.Stderr)
		}
	}
	// Where the call is refused, glibc writes to each block.
	if res := run("fallocate -l 409600 /at-once; grep syscw /proc/$$/io"); !res.OK || res.Stdout == "syscw: 0\n" {
		t.Errorf("the guest could fill the disk between two samples: %q, %q", res.Stdout, res.Stderr)
	}
	testenv.Check(t, r.Close())
	if left, err := os.ReadDir(spill); err != nil || len(left) > 0 {
		t.Errorf("the store still has %v (%v)", left, err)
	}
}

func TestAMachineSeesWhatSpills(t *testing.T) {
	namespaces.AssumeOldTmpfs(t)
	testimage.Store(t)
	testimage.Busybox(t).Add(t, "busybox")
	r, err := hutch.New(policy.Policy{Limits: policy.Limits{Scratch: 2 * policy.MiB}})
	testenv.Check(t, err)
	defer func() { _ = r.Close() }()
	var machine launch.Machine
	session, err := r.OpenWith(launch.WithMachine(t.Context(), &machine), hutch.SessionOptions{Image: "busybox"})
	testenv.Check(t, err)
	_, err = session.Command(t.Context(), "sh", "-c", "head -c 1048576 /dev/zero >/written").Run()
	testenv.Check(t, err)
	own := machine.View.Own
	info, err := os.Stat(fmt.Sprint("/proc/self/fd/", own.Upper.Fd(), "/written"))
	testenv.Check(t, err)
	if owner, room := info.Sys().(*syscall.Stat_t).Uid, own.Room(); int(owner) != machine.View.UID || room <= 0 || room > 1<<20 {
		t.Errorf("the file is user %d's, and leaves %d bytes", owner, room)
	}
}
