//go:build linux

package local_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/internal/machinetest"
	"github.com/hutch-sandbox/hutch/machine/local"
)

// subject keeps each installation in a folder beneath top.
func subject(top string, folders machinetest.Folders) machinetest.Subject {
	return machinetest.Subject{
		Folders: folders, SharedRoot: bare,
		New: func(t testing.TB, installation string) machine.Backend {
			b, err := local.New(local.Config{Dir: filepath.Join(top, installation), Workspace: folders.Workspace, Libs: folders.Libs, Refs: folders.Refs})
			testenv.Check(t, err)
			return b
		},
		Kill: func(t testing.TB, ref machine.Ref) {
			dirs, _ := filepath.Glob(filepath.Join(top, "*", "*", ref.ID))
			if len(dirs) != 1 {
				t.Fatalf("the machine is in %v", dirs)
			}
			testenv.Check(t, testenv.SignalOrphan(keeperOf(t, dirs[0]), os.Kill, "hutch-keeper", ref.ID))
		},
	}
}

func keeperOf(t testing.TB, dir string) (pid int) {
	var keeper struct{ PID int }
	text, err := os.ReadFile(filepath.Join(dir, "pid"))
	testenv.Check(t, err, json.Unmarshal(text, &keeper))
	return keeper.PID
}

func TestConformance(t *testing.T) {
	machinetest.Run(t, subject(t.TempDir(), machinetest.NewFolders(t)))
}
