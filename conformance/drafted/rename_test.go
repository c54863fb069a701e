//go:build linux

package drafted

import (
	"os"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/draft"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func TestGitMovesADirectoryAndClones(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "git")
	const commit = "git -c user.name=a -c user.email=a@a.test commit -qm "
	p := newProject(t, `git init -q; mkdir -p src/deep; echo a >src/a; echo b >src/deep/b; git add .; `+commit+`one`).drafted()
	p.sh(`git clone -q . clone; rm -rf clone; git mv src lib; ` + commit + `two`)
	_, err := draft.Apply(t.Context(), p.Draft, draft.ApplyOptions{})
	check(t, err)
	wantSame(t, "the repository", p.outside(`git fsck --strict 2>&1; git status --short; git ls-tree -r --name-only HEAD; ls`), "lib/a\nlib/deep/b\nlib\n")
}

func TestRenamedDirectoryKeepsModesTimesAndOpenFiles(t *testing.T) {
	t.Parallel()
	const layout = `mkdir -p a/closed/empty; echo x | tee a/log a/closed/file; ln -s log a/link; mkfifo a/fifo; chmod 1750 a; chmod 555 a/closed
		find . -exec touch -h -d @1000000000.5 {} +`
	const work = `exec 3>>a/log; "$0" guest calls 'rename a b' >/tmp/out; cat /tmp/out; find b ! -name log -printf '%p %y %m %T@\n' | sort; echo y >&3; cat b/log; ls -A`
	want := newProject(t, layout).run("sh", "-ec", work, self).Stdout
	wantSame(t, "what the guest sees", newProject(t, layout).drafted().run("sh", "-ec", work, self).Stdout, want)
}

func TestRenameFromInsideTheDirectory(t *testing.T) {
	t.Parallel()
	p := newProject(t, `mkdir -p a/b; touch a/b/file`).drafted()
	wantSame(t, "outcomes", p.calls("chdir a/b", "rename ../b/../../a ../../c"), "ok ok")
	wantSame(t, "changes", p.changes(p.sh("true")), "added c/b/file\ndeleted a/b/file")
}

func TestRenameThatFailsCopiesNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t, `mkdir -p a full closed; echo x | tee a/content full/file plain; chmod 555 closed`).drafted()
	got := p.calls("rename a full", "rename-new a closed", "rename a plain", "rename a a/b", "rename a closed/a", "rename a /tmp/a", "rename a none/a")
	wantSame(t, "outcomes", got, "ENOTEMPTY EEXIST ENOTDIR EINVAL EACCES EXDEV ENOENT")
	wantSame(t, "the draft's files", p.stored("-name content"), "")
}

// stored searches what the draft has on disk.
func (p *project) stored(test string) string {
	return p.outside(`find "$HUTCH_STORE/drafts/` + p.Draft + `" ! -readable -prune -o ` + test + ` -printf '%f\n'`)
}

// The host's thread is in another mount namespace, where the kernel would let it rename any of these.
func TestRenameUncoversNothing(t *testing.T) {
	t.Parallel()
	const layout = `mkdir -p a/b/private other; echo secret | tee a/b/key a/b/private/key; echo x >file; [ $G = -1 ] || chgrp $G a/b/key file`
	calls := []string{"rename a c", "rename a/b c", "rename a/b/private a/b/c", "rename a/b/key a/b/c", "rename file a/b/key", "exchange other a", "exchange other a/b/private"}
	if got := newProject(t, layout).drafted().calls(calls[0]); got != "ok" {
		t.Fatalf("with nothing hidden the rename gives %s", got)
	}
	want := newProject(t, layout, "a/b/key", "a/b/private").calls(calls...)
	p := newProject(t, layout, "a/b/key", "a/b/private").drafted()
	wantSame(t, "outcomes", p.calls(calls...), want)
	res := p.sh(`! grep -rs secret .`)
	if strings.Contains(want, "ok") || len(res.Changes) > 0 {
		t.Fatalf("outcomes %s, changes %v", want, res.Changes)
	}
}

// The guest kills itself as soon as the content of the directory is divided between two.
func TestKillInARenameLeavesOneWholeDirectory(t *testing.T) {
	t.Parallel()
	p := newProject(t, `mkdir a; cd a; seq 600 | xargs touch`).drafted()
	const work = `"$0" guest calls 'rename a b' & until [ -e b ] || { set -- a.hutch-*/*; [ -e "$1" ]; }; do :; done`
	p.run("sh", "-ec", work, self)
	got := strings.Fields(p.sh(`ls -A; ls -A * | wc -l`).Stdout)
	if len(got) != 2 || got[1] != "600" {
		t.Fatalf("want one directory with 600 files, got %q", got)
	}
}

func TestRenamesAtOnce(t *testing.T) {
	t.Parallel()
	p := newProject(t, `for d in 1 2 3 4; do mkdir -p $d/sub; (cd $d/sub; seq 20 | xargs touch); done`).drafted()
	const work = `for d in 1 2 3 4; do for to in x y; do "$0" guest calls "rename $d $to$d" & done; done >/dev/null; wait; ls | wc -l; find . -type f | wc -l`
	wantSame(t, "directories and files", p.run("sh", "-ec", work, self).Stdout, "4\n80\n")
	if _, err := os.Stat(p.dir + "/1/sub/20"); err != nil {
		t.Error(err)
	}
}
