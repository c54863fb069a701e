//go:build linux

package drafted

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/draft"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func needsOtherGroup(t *testing.T) {
	t.Helper()
	if otherGroup() < 0 {
		testenv.Lacks(t, "a second group")
	}
}

func TestFilesOfAnotherGroup(t *testing.T) {
	t.Parallel()
	needsOtherGroup(t)
	p := newProject(t, `for f in a b c d e f g h i same; do echo old >$f; done; ln -s "$PWD/h" link; truncate -s 4M sparse; chgrp -h $G *`).drafted()
	got := p.calls("write a new", "append b new", "append2 c new", "truncate d 1", "chmod e 600", "link f f2", "rename g g2", "append link new",
		"fchmod i 600", "touch same", "touch link", "touch sparse")
	wantSame(t, "outcomes", got, "ok ok ok ok ok ok ok ok ok ok ok ok")
	wantSame(t, "the draft's large files", p.stored("-type f -size +1M -printf %b-"), "0-sparse\n")
	wantSame(t, "changes", p.changes(p.sh("true")), "added f2\nadded g2\ndeleted g\nmodified a\nmodified b\nmodified c\nmodified d\nmodified e\nmodified h\nmodified i")
	_, err := draft.Apply(t.Context(), p.Draft, draft.ApplyOptions{})
	check(t, err)
	wantSame(t, "the applied file", p.outside(`cat b; stat -c ' %g' b`), fmt.Sprintf("old\nnew %d\n", otherGroup()))
}

func TestDirectoriesOfAnotherGroup(t *testing.T) {
	t.Parallel()
	needsOtherGroup(t)
	const layout = `mkdir -p src/deep idle/too node_modules/m gone empty; touch src/deep/a gone/b; chgrp -R $G *; chmod -R g+w *; chmod g+s src; chmod 555 idle`
	p := newProject(t, layout).drafted()
	wantSame(t, "changes of a run that does nothing", p.changes(p.sh("true")), "")
	wantSame(t, "the draft's directories", p.stored("-name idle"), "")
	res := p.sh(`mkdir src/deep/new; rm src/deep/a; touch node_modules/m/c; rm -r gone; mkdir gone; chmod 700 empty`)
	const want = "added node_modules/m/c\nadded src/deep/new\ndeleted gone/b\ndeleted src/deep/a\nmodified empty"
	wantSame(t, "changes", p.changes(res), "added node_modules/m/c\nadded src/deep/new\ndeleted gone/b\ndeleted src/deep/a\nmodified empty\nmodified gone")
	wantSame(t, "changes after another run", p.changes(p.sh(`chmod 775 gone`)), want)
	p.outside(`chmod 755 idle; rm -r idle`)
	wantSame(t, "changes once the host has removed a directory", p.changes(p.sh(`test ! -e idle`)), want)
}

func TestOtherGroupWhereTheSearchDoesNotGo(t *testing.T) {
	t.Parallel()
	needsOtherGroup(t)
	const layout, script = "mkdir -p node_modules/m; chgrp $G ", "mkdir node_modules/m/new"
	newProject(t, layout+"-R node_modules").drafted().sh(script)
	p := newProject(t, layout+"node_modules/m").drafted()
	res, _ := p.command("sh", "-c", script).Run()
	if !strings.Contains(fmt.Sprint(res.Denials), "try again") {
		t.Fatalf("the first run gave status %d and the hints %v", res.ExitCode, res.Denials)
	}
	wantSame(t, "changes of the second run", p.changes(p.sh(script)), "added node_modules/m/new")
}

func TestLinkInADraftLeadsNoDirectoryOutOfIt(t *testing.T) {
	t.Parallel()
	needsOtherGroup(t)
	p := newProject(t, `mkdir -p a/b ../beside; chgrp -R $G a; touch -d @1 ../beside`).drafted()
	before := p.outside(`stat -c '%Y %z' ../beside`)
	p.sh(`rm -r a; ln -s "$PWD/../beside" a`)
	p.sh(`test -L a`)
	wantSame(t, "the directory that the link leads to", p.outside(`ls ../beside; stat -c '%Y %z' ../beside`), before)
}

func TestRootStrangersFilesGiveTheRightsThatTheyWouldInPlace(t *testing.T) {
	t.Parallel()
	testenv.Root(t)
	layout := fmt.Sprintf(`mkdir open closed; touch shared theirs closed/file open/file; chmod 666 shared; chmod 777 open; chown -R %d:%d *`, stranger, stranger)
	calls := []string{"chmod shared 600", "append shared x", "append theirs x", "chmod theirs 666", "truncate theirs 0", "rename theirs moved",
		"write open/new x", "unlink open/file", "write closed/new x", "unlink closed/file", "rename closed/file out"}
	wantSame(t, "outcomes", newProject(t, layout).drafted().calls(calls...), newProject(t, layout).calls(calls...))
}

// A guest's link must lead the host's thread only to what the guest can see.
func TestLinkLeadsNoCopyOutOfTheSandbox(t *testing.T) {
	t.Parallel()
	needsOtherGroup(t)
	p := newProject(t, `echo old | tee ../beside inside; chmod 666 ../beside; chgrp $G ../beside inside; ln -s "$PWD/../beside" out; ln -s "$PWD/inside" in`).drafted()
	before, err := os.Stat(p.dir + "/../beside")
	check(t, err)
	wantSame(t, "outcomes", p.calls("append in x", "append out x", "append ../beside x"), "ok ENOENT ENOENT")
	if after, err := os.Stat(p.dir + "/../beside"); err != nil || !os.SameFile(before, after) {
		t.Fatalf("the host's file was replaced: %v", err)
	}
}
