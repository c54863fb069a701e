//go:build linux

package local_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/machine/internal/machinetest"
)

// cgroupsOf lists the cgroups that a process has made, in every hierarchy.
func cgroupsOf(pid int) (dirs []string) {
	_ = filepath.WalkDir("/sys/fs/cgroup", func(name string, _ fs.DirEntry, _ error) error {
		if strings.HasPrefix(filepath.Base(name), fmt.Sprintf("hutch-%d-", pid)) {
			dirs = append(dirs, name)
		}
		return nil
	})
	return dirs
}

// It is not parallel, since the keeper of any other test would sweep as it starts.
func TestRootRemoveTakesTheCgroupsOfAKilledKeeper(t *testing.T) {
	testenv.Root(t)
	dir := t.TempDir()
	b := subject(dir, machinetest.Folders{}).Open(t)
	m := b.Start(t, b.Spec(t))
	if mechanism := m.Report.Mechanisms["resources"]; !strings.HasPrefix(mechanism, "cgroup") {
		testenv.Lacks(t, "a cgroup: limits are held by %s", mechanism)
	}
	m.Submit(t, "sleep 60")
	keeper := keeperOf(t, filepath.Join(dir, b.Installation, m.ID))
	if len(cgroupsOf(keeper)) == 0 {
		t.Fatal("the probe finds no cgroup of a live machine")
	}
	testenv.Check(t, testenv.Signal(keeper, os.Kill), b.Remove(t.Context(), m.ID))
	if left := cgroupsOf(keeper); len(left) > 0 {
		t.Errorf("left: %v", left)
	}
}
