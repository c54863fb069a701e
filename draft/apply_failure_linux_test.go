package draft_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/draft"
	"github.com/hutch-sandbox/hutch/internal/layer/transaction"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

func TestApplyOnAFullDisk(t *testing.T) {
	attributes := testenv.SoleUser(0)
	attributes.Cloneflags |= unix.CLONE_NEWNS
	if !testenv.InChild(t, attributes) {
		return
	}
	top := t.TempDir()
	testenv.Check(t, testenv.Mount("tmpfs", top, "tmpfs", 0, "size=1m"))
	t.Cleanup(func() { testenv.Check(t, testenv.Unmount(top)) })
	f := forgeIn(t, top, `echo old | tee a b`, policy.Files{}, `whiteout b; mkdir c; echo new | tee a c/d later`)
	f.sh(`! cat /dev/zero > ../filler`)
	filler, err := os.Stat("../filler")
	testenv.Check(t, err)
	failures := 0
	for size := filler.Size(); ; failures++ {
		_, err := draft.Apply(t.Context(), "x", draft.ApplyOptions{Paths: []string{"a", "b", "c"}})
		if err == nil {
			break
		} else if !errors.Is(err, unix.ENOSPC) || !strings.Contains(err.Error(), "nothing has changed") {
			t.Fatal(err)
		}
		f.wantPaths("on the host", strings.Fields(f.sh(`grep -q old a; ls -A`)), "a b store")
		size -= int64(os.Getpagesize())
		testenv.Check(t, os.Truncate("../filler", size))
	}
	if failures < 3 {
		t.Errorf("it failed only %d times", failures)
	}
	f.wantLeft("later")
	f.sh(`grep new a; grep new c/d; test ! -e b`)
}

// Package transaction's tests stop at every step. This one stops after the last, before the draft has caught up.
func TestTheNextCommandEndsAnApplyThatWasKilled(t *testing.T) {
	f := forge(t, `true`, policy.Files{}, `echo new | tee .envrc later`)
	file := &transaction.File{Mode: unix.S_IFREG | 0o644, Open: func() (*os.File, error) { return os.Open(f.upper + "/.envrc") }}
	_, err := transaction.Run(t.Context(), "store/drafts/x/apply", []transaction.Change{{Root: f.project, Path: ".envrc", New: file}})
	testenv.Check(t, err, os.WriteFile("store/drafts/x/apply.coming", []byte(f.project+"/.envrc\x00it runs\x00"), 0o600))
	f.wantLeft("later")
	f.sh(`test ! -e store/drafts/x/apply; test ! -e "$UPPER/.envrc"`)
	f.wantNotices("cautions", f.apply().Cautions, ".envrc")
}

func TestApplyAfterACrashOfTheMachineNeedsForce(t *testing.T) {
	f := forge(t, `true`, policy.Files{}, `touch a`)
	testenv.Check(t, os.WriteFile("store/drafts/x/lock", fmt.Appendf(nil, "%-128s", "1 true 1 true false another-boot"), 0o600))
	if _, err := draft.Apply(t.Context(), "x", draft.ApplyOptions{}); err == nil || !strings.Contains(err.Error(), "went down") {
		t.Fatal(err)
	}
	_, err := draft.Apply(t.Context(), "x", draft.ApplyOptions{Force: true})
	testenv.Check(t, err)
	f.sh(`test -f a`)
}
