//go:build linux

package spool

import (
	"strings"
	"syscall"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/sys/disk"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

const mib = 1 << 20

func TestRootSpoolsDoNotFillTheirDisk(t *testing.T) {
	testenv.Root(t)
	if !testenv.InChild(t, &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}) {
		return
	}
	dir := t.TempDir()
	testenv.Check(t, testenv.Mount("small", dir, "tmpfs", 0, "size=16m"))
	defer func() { _ = testenv.Unmount(dir) }()
	for i, want := range []int64{8 * mib, 4 * mib, 4 * mib} {
		s := New(Config{Dir: dir, Limit: 1 << 30, Grown: func() {}})
		defer s.Release(wire.Sizes{StdoutBytes: 1 << 30})
		for range 20 * 16 {
			_, _ = Writer{s, wire.Stdout}.Write(make([]byte, mib/16))
		}
		space, _ := disk.Of(dir)
		if _, dropped := s.State(); space.Free < want || space.Free > want+mib/4 || dropped == nil || !strings.Contains(dropped.Reason, "too little space") {
			t.Errorf("after spool %d, %d bytes are free, and it dropped %+v", i, space.Free, dropped)
		}
	}
}

func TestAPatientSpoolWaitsForItsShareAndReadsTheDiskSeldom(t *testing.T) {
	s := New(Config{Dir: t.TempDir(), Limit: 1 << 30, Patient: t.Context(), Grown: func() {}})
	out, readings := s.stream(wire.Stdout), 0
	s.allowance.space = func() (disk.Space, error) {
		readings++
		return disk.Space{Size: 1 << 30, Free: maxReserve + 2*mib - out.held()}, nil
	}
	line := make([]byte, 64)
	for range 2 {
		for s.add(out, line) {
			if out.held() > 2*mib {
				t.Fatal("it went on into the reserve")
			}
		}
		sizes, dropped := s.State()
		if out.held() < 2*mib-2*small || dropped != nil {
			t.Fatalf("it waits with %d bytes, having dropped %+v", out.held(), dropped)
		}
		s.Release(sizes)
	}
	if most := 2 * (2*mib + window) / small; readings > most+4 {
		t.Errorf("it read the disk %d times", readings)
	}
}
