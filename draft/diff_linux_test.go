package draft_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/draft"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

func (f forged) diff(options draft.DiffOptions) string {
	f.t.Helper()
	var out strings.Builder
	testenv.Check(f.t, draft.Diff(f.t.Context(), &out, "x", options))
	return out.String()
}

func TestDiffOfAHostileDraft(t *testing.T) {
	const object = ".git/objects/00/00000000000000000000000000000000000000"
	f := forge(t, "mkdir -p .git/objects/00 ../outside; echo swordfish >../outside/f; ln -s ../outside out; echo one >"+object, policy.Files{},
		`mkdir -p out shut .git/objects/00 .git/objects/info; echo mine >out/f; ln -s "$OLDPWD/../outside/f" peek; mkfifo fifo; truncate -s 1T sparse
		echo closed >shut/f; chmod 0 shut/f shut; echo two >`+object+`; echo /elsewhere >.git/objects/info/alternates`)
	got := f.diff(draft.DiffOptions{})
	for _, want := range []string{"+mine\n", "# fifo: new FIFO\n", "Binary files /dev/null and b/sparse differ\n", "+closed\n", "-one\n+two\n", "+/elsewhere\n", "# peek: caution"} {
		if !strings.Contains(got, want) {
			t.Errorf("the diff lacks %q:\n%s", want, got)
		}
	}
	if strings.Contains(got, "swordfish") {
		t.Errorf("a link was followed:\n%s", got)
	}
	if got := f.diff(draft.DiffOptions{Dir: "..", Paths: []string{"project/fifo"}}); got != "# project/fifo: new FIFO\n" {
		t.Errorf("from the folder above, the diff is %q", got)
	}
}

func TestListOutlivesADamagedDraft(t *testing.T) {
	f := forge(t, "echo a >a", policy.Files{}, "echo b >a; echo n >n")
	f.sh("echo c >a; mkdir store/drafts/bad store/drafts/unborn; : >store/drafts/bad/draft.json")
	all, err := draft.List(t.Context())
	testenv.Check(t, err)
	if len(all) != 2 || !strings.Contains(all[0].Problem, "draft bad is damaged") || all[1].Added != 1 || all[1].Modified != 1 || all[1].Conflicts != 1 {
		t.Errorf("the drafts are %+v", all)
	}
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := draft.Diff(canceled, io.Discard, "x", draft.DiffOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a canceled diff gives %v", err)
	}
	testenv.Check(t, draft.Discard(t.Context(), "bad"), draft.Discard(t.Context(), "x"))
	if _, err := draft.Changes(t.Context(), "x"); !errors.Is(err, draft.ErrNotFound) {
		t.Errorf("a discarded draft gives %v", err)
	}
}
