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

func TestConformance(t *testing.T) {
	top, folders := t.TempDir(), machinetest.NewFolders(t)
	machinetest.Run(t, machinetest.Subject{
		Folders: folders,
		New: func(t testing.TB, installation string) machine.Backend {
			b, err := local.New(local.Config{Dir: filepath.Join(top, installation), Workspace: folders.Workspace, Libs: folders.Libs, Refs: folders.Refs})
			testenv.Check(t, err)
			return b
		},
		Kill: func(t testing.TB, ref machine.Ref) {
			files, _ := filepath.Glob(filepath.Join(top, "*", "*", ref.ID, "pid"))
			if len(files) != 1 {
				t.Fatalf("the keeper's pid is in %v", files)
			}
			text, _ := os.ReadFile(files[0])
			var keeper struct{ PID int }
			if json.Unmarshal(text, &keeper) != nil || testenv.SignalOrphan(keeper.PID, os.Kill, "hutch-keeper", ref.ID) != nil {
				t.Fatalf("cannot kill the keeper %q", text)
			}
		},
	})
}
