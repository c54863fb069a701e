//go:build unix

package scratch

import (
	"errors"
	"os"
	"syscall"
	"testing"
	"time"
)

func TestOutgrewCountsEachFileOnce(t *testing.T) {
	const size = 1 << 20
	top := t.TempDir()
	d, err := New(top + "/scratch-")
	if err != nil {
		t.Fatal(err)
	}
	closed := d.Home() + "/closed"
	err = errors.Join(
		os.WriteFile(top+"/outside", make([]byte, size), 0o600), os.Symlink(top, d.Temp()+"/out"),
		os.Mkdir(closed, 0o700), os.WriteFile(closed+"/a", make([]byte, size), 0o600), os.Link(closed+"/a", d.Temp()+"/b"),
		os.WriteFile(closed+"/c", make([]byte, size), 0o600), os.Chmod(closed, 0), syscall.Mkfifo(d.Temp()+"/pipe", 0o600),
	)
	if err != nil {
		t.Fatal(err)
	}
	if !d.Outgrew(size, nil) || d.used < 2*size || d.used >= 3*size {
		t.Errorf("counted %d bytes, for two files of %d", d.used, size)
	}
	if info, err := os.Stat(closed); err != nil || info.Mode().Perm() != 0 {
		t.Errorf("the closed directory was left as %v, %v", info, err)
	}
	d.due = time.Time{}
	if d.Outgrew(size, nil) {
		t.Error("it outgrew its limit again without growing")
	}
	d.Remove()
	if left, _ := os.ReadDir(top); len(left) != 1 || left[0].Name() != "outside" {
		t.Errorf("left %v", left)
	}
}

func TestSettleIsNotPutOffByOneSlowSample(t *testing.T) {
	d, err := New(t.TempDir() + "/scratch-")
	if err != nil {
		t.Fatal(err)
	}
	defer d.Remove()
	d.took, d.due = time.Second, time.Now().Add(time.Hour)
	if err := os.WriteFile(d.Home()+"/earlier", make([]byte, 2<<20), 0o600); err != nil {
		t.Fatal(err)
	}
	d.Settle()
	d.due = time.Time{}
	if d.Outgrew(1<<20, nil) {
		t.Error("an earlier command's file was taken for growth")
	}
}
