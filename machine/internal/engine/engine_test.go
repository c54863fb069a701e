//go:build unix

package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/machine"
)

func spec(t *testing.T, workspace, step string) machine.Spec {
	s, err := Check(machine.Spec{Identity: machine.NewIdentity(), Image: "any", Workspace: workspace, Step: step})
	testenv.Check(t, err)
	return s
}

func TestManyMachinesMakeOneWorkspaceAtOnce(t *testing.T) {
	root := t.TempDir()
	var group sync.WaitGroup
	for i := range 200 {
		s := spec(t, fmt.Sprint("a/b/", i/10), "c/d")
		group.Go(func() {
			if err := Mark(root, s); err != nil {
				t.Error(err)
			}
			Unmark(root, s)
		})
	}
	group.Wait()
	if all, _ := filepath.Glob(root + "/a/b/*/*"); len(all) != 20 {
		t.Errorf("got %v", all)
	}
}

func TestRootFinishesAFolderThatACrashLeft(t *testing.T) {
	testenv.Root(t)
	root := t.TempDir()
	testenv.Check(t, os.Mkdir(filepath.Join(root, "step"), unfinished))
	if err := Mark(root, spec(t, "step", ".")); err != nil {
		t.Error(err)
	}
}

func TestMarkRefusesAFolderThatTheMachineCannotWrite(t *testing.T) {
	root := t.TempDir()
	testenv.Check(t, os.Mkdir(filepath.Join(root, "step"), 0o555))
	if err := Mark(root, spec(t, "step", ".")); err == nil || !strings.Contains(err.Error(), "who cannot write it") {
		t.Errorf("got %v", err)
	}
}
