package draft_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/draft"
	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/layer/drafts"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

// forged is a project with a draft whose upper directory the test writes itself, as no sandbox would let it.
type forged struct {
	t              *testing.T
	project, upper string
}

// forge runs one script in a new project, and another in its draft. There, `whiteout NAME` removes a name, and a
// directory with a file named OPAQUE hides the host's. Relative paths in files begin at the project.
func forge(t *testing.T, onHost string, files policy.Files, inUpper string) forged {
	top := t.TempDir()
	t.Cleanup(func() { testenv.Check(t, layer.RemoveAll(top)) })
	return forgeIn(t, top, onHost, files, inUpper)
}

func forgeIn(t *testing.T, top, onHost string, files policy.Files, inUpper string) forged {
	top, err := filepath.EvalSymlinks(top)
	f := forged{t: t, project: top + "/project"}
	t.Setenv(layer.Variable, f.project+"/store")
	testenv.Check(t, err, os.Mkdir(f.project, 0o755))
	t.Chdir(f.project)
	f.sh(onHost)
	files.Write = append(files.Write, ".")
	for _, list := range [][]string{files.Read, files.Write, files.Hide} {
		for i, name := range list {
			if name[0] != '*' {
				list[i] = filepath.Join(f.project, name)
			}
		}
	}
	grants, err := survey.ResolveGrants(policy.Policy{Files: files})
	testenv.Check(t, err)
	testenv.Check(t, grants.Prepare(t.Context(), plan.Facts{}))
	use := drafts.Use{Grants: []drafts.Grant{{Name: f.project}}, Files: files, Landmarks: survey.Landmarks(grants.Facts(plan.Facts{}))}
	d, err := drafts.Begin(t.Context(), "x", use)
	testenv.Check(t, err)
	defer d.Close()
	f.upper = d.Layers()[0].Upper
	f.sh(`whiteout() { mknod "$1" c 0 0; }; cd "$UPPER"; ` + inUpper)
	for mark := range strings.FieldsSeq(f.sh(`find "$UPPER" -name OPAQUE -print -delete 2>/dev/null || true`)) {
		dir, err := layer.OpenDir(filepath.Dir(mark))
		testenv.Check(t, err)
		testenv.Check(t, layer.MakeOpaque(dir.FD))
		dir.Close()
	}
	return f
}

// sh runs a script in the project, every command of which must succeed.
func (f forged) sh(script string) string {
	f.t.Helper()
	cmd := exec.Command("sh", "-exc", "umask 022; "+script)
	var trace strings.Builder
	cmd.Env, cmd.Stderr = append(os.Environ(), "UPPER="+f.upper), &trace
	out, err := cmd.Output()
	if err != nil {
		f.t.Fatalf("%v:\n%s", err, &trace)
	}
	return string(out)
}

func (f forged) apply(paths ...string) *draft.Applied {
	f.t.Helper()
	applied, err := draft.Apply(f.t.Context(), "x", draft.ApplyOptions{Paths: paths})
	testenv.Check(f.t, err)
	return applied
}

func (f forged) wantPaths(what string, paths []string, want string) {
	f.t.Helper()
	slices.Sort(paths)
	if got := strings.ReplaceAll(strings.Join(paths, " "), f.project+"/", ""); got != want {
		f.t.Errorf("%s:\n got %s\nwant %s", what, got, want)
	}
}

func (f forged) wantNotices(what string, notices []draft.Notice, want string) {
	f.t.Helper()
	var paths []string
	for _, notice := range notices {
		paths = append(paths, notice.Path)
	}
	f.wantPaths(what, paths, want)
}

func (f forged) wantLeft(want string) {
	f.t.Helper()
	changes, err := draft.Changes(f.t.Context(), "x")
	testenv.Check(f.t, err)
	var paths []string
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	f.wantPaths("left in the draft", paths, want)
}

const aRepository = `mkdir -p .git/hooks .git/objects .git/refs; touch .git/HEAD .git/config .git/hooks/pre-push; `

func TestApplyWithholdsWhatIsProtected(t *testing.T) {
	const onHost = aRepository + `mkdir -p vendor/open deep/keys conf real; touch .env deep/keys/k deep/plain vendor/lib real/secret; ln -s real/secret key.pem`
	const inUpper = `mkdir -p .git/hooks vendor/open conf new; whiteout deep; whiteout key.pem; ln -s /tmp real
		for f in .env .git/config .git/commondir .git/hooks/post-merge .git/index vendor/lib vendor/open/ok conf/a.key new/b.pem new/ok; do echo guest > $f; done`
	f := forge(t, onHost, policy.Files{Read: []string{"vendor"}, Write: []string{"vendor/open"}, Hide: []string{".env", "deep/keys", "*.pem", "conf/*.key"}}, inUpper)
	f.wantNotices("withheld", f.apply().Withheld,
		".env .git/commondir .git/config .git/hooks/post-merge conf/a.key deep deep/keys key.pem new/b.pem real real/secret vendor/lib")
	f.wantPaths("written", strings.Fields(f.sh(`grep -rl guest .env .git conf new vendor`)), ".git/index new/ok vendor/open/ok")
	f.sh(`test -f deep/keys/k; test ! -e deep/plain; test -L key.pem; test -f real/secret; test ! -L real`)

	control := forge(t, strings.TrimPrefix(onHost, aRepository), policy.Files{}, inUpper)
	control.wantNotices("withheld with no protection", control.apply().Withheld, "")
	control.sh(`grep guest .env; grep guest .git/config; grep guest new/b.pem; test ! -e deep; test -L real`)
}

func TestApplySurveysTheHostAsItIsThen(t *testing.T) {
	f := forge(t, `mkdir .git`, policy.Files{}, `mkdir tools store; echo x > tools/pre-commit; echo x > store/planted`)
	f.sh(aRepository + `mkdir -p tools; printf '[core]\nhooksPath = tools\n' > .git/config`)
	applied, err := draft.Apply(t.Context(), "x", draft.ApplyOptions{Force: true})
	testenv.Check(t, err)
	if len(applied.Changes) > 0 || applied.Removed {
		t.Errorf("%+v", applied)
	}
	f.sh(`test ! -e tools/pre-commit; test ! -e store/planted`)
}

func TestApplyReadsOnlyWhereItMust(t *testing.T) {
	f := forge(t, `mkdir -p far/repo far/keys idle/sub tools; touch tools/secret; ln -s ../../tools/secret far/keys/a.pem; cd far/repo; `+aRepository+
		`mkdir ../../hooks; printf '[core]\nhooksPath = ../../hooks\n' > .git/config`,
		policy.Files{Hide: []string{"**/*.pem"}}, `mkdir hooks tools; echo x | tee hooks/pre-commit tools/secret fine`)
	watcher, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	testenv.Check(t, err)
	defer func() { _ = unix.Close(watcher) }()
	_, err = unix.InotifyAddWatch(watcher, "idle", unix.IN_OPEN)
	testenv.Check(t, err)
	f.wantNotices("withheld", f.apply().Withheld, "hooks/pre-commit tools/secret")
	if n, _ := unix.Read(watcher, make([]byte, 4096)); n > 0 {
		t.Error("a directory that has nothing to do with the draft was opened")
	}
}

func TestApplyFollowsNoLink(t *testing.T) {
	f := forge(t, `mkdir ../outside; echo old > ../outside/file; ln -s ../outside dir; ln -s ../outside/file link; ln ../outside/file tied`, policy.Files{},
		`mkdir dir; echo new | tee dir/file link tied; ln -s ../outside/file copy; ln -s . here; ln -s here/.. up; ln -s dir/file in`)
	f.wantNotices("cautions", f.apply().Cautions, "copy up")
	f.sh(`grep old ../outside/file; test -L copy; test ! -L dir; test ! -L link; grep new dir/file; grep new tied`)
}

func TestApplyPointsOutWhatToolsRun(t *testing.T) {
	f := forge(t, `mkdir same; echo '{"scripts": {"prepare": "x"}}' > same/package.json`, policy.Files{}, `
		mkdir -p sub/.git/hooks bare/hooks .vscode .github/workflows same node_modules/p v/site-packages src/hooks
		touch sub/.git/config sub/.git/hooks/pre-commit sub/.git/hooks/update.sample bare/HEAD bare/hooks/update .envrc .vscode/tasks.json
		touch .github/workflows/ci.yml node_modules/p/.travis.yml v/site-packages/x.pth model.pth src/hooks/use.js src/config
		ln -s src .husky
		echo '{"scripts": {"postinstall": "x"}, "Scripts": {}}' | tee package.json node_modules/p/package.json
		echo '{"scripts": {"prepare": "x", "lint": "y"}}' > same/package.json`)
	f.wantNotices("cautions", f.apply().Cautions,
		".envrc .github/workflows/ci.yml .husky .vscode/tasks.json bare/hooks/update package.json sub/.git/config sub/.git/hooks/pre-commit v/site-packages/x.pth")
}

func TestApplyTakesOddFiles(t *testing.T) {
	f := forge(t, `echo same > old`, policy.Files{}, `
		cp -p ../../../../../old old; ln old twin; echo x > one; ln one two; mkfifo pipe; echo x > suid; chmod 6755 suid
		mkdir -p shut/in; echo x > shut/in/file; chmod 0 shut/in/file shut/in shut; echo x > "$(printf 'odd\377\n\033')"`)
	if applied := f.apply(); !applied.Removed || len(applied.Changes) != 7 {
		t.Errorf("%+v", applied)
	}
	f.sh(`test old -ef twin; test one -ef two; test -p pipe; test $(stat -c %a suid) = 755; test $(stat -c %a shut) = 0
		chmod 700 shut shut/in shut/in/file; grep x shut/in/file odd*`)
}

func TestApplySomePaths(t *testing.T) {
	f := forge(t, `mkdir gone redone whole; touch gone/a gone/b redone/a redone/b whole/a file edited`, policy.Files{}, `
		whiteout gone; mkdir -p redone whole file/sub; touch redone/OPAQUE redone/c redone/d whole/OPAQUE whole/b file/sub/a file/sub/b; echo new > edited`)
	if _, err := draft.Apply(t.Context(), "x", draft.ApplyOptions{Paths: []string{"edited", "nothing"}}); err == nil {
		t.Error("a path with no change was taken")
	}
	f.apply("gone/a", "redone/a", "redone/c", "whole", "file/sub/a", "edited")
	const rest = "file/sub/b gone/b redone/b redone/d"
	f.wantLeft(rest)
	f.sh(`test ! -e "$UPPER/edited"; test ! -e "$UPPER/whole"; echo later | tee edited whole/c redone/c file/sub/a`)
	f.wantLeft(rest)
	if !f.apply().Removed {
		t.Error("the draft is still there")
	}
	f.wantPaths("files", strings.Fields(f.sh(`find * -type f ! -path 'store/*'`)), "edited file/sub/a file/sub/b redone/c redone/d whole/b whole/c")
	f.sh(`grep later edited; grep later redone/c; test ! -e gone`)
}

func TestAppliedPathsLeaveADirectoryThatWasMadeAgain(t *testing.T) {
	f := forge(t, `mkdir -p d/e; touch d/gone d/e/gone d/e/edited d/same`, policy.Files{}, `mkdir -p d/e; touch d/OPAQUE d/same d/new d/stays; echo new > d/e/edited`)
	f.apply("d/new", "d/e/edited")
	f.sh(`cd "$UPPER/d"; test ! -e new; test ! -e same; test ! -e e/edited`)
	f.sh(`echo later | tee d/new d/same d/e/edited d/mine`)
	f.wantLeft("d/e/gone d/gone d/stays")
	f.apply()
	f.wantPaths("files", strings.Fields(f.sh(`find d -type f`)), "d/e/edited d/mine d/new d/same d/stays")
}

func TestAConflictChangesNothing(t *testing.T) {
	f := forge(t, `mkdir dir; touch both deleted dir/a fine`, policy.Files{}, `whiteout dir; echo draft | tee both deleted added fine`)
	f.sh(`rm deleted; echo host | tee both added dir/new`)
	_, err := draft.Apply(t.Context(), "x", draft.ApplyOptions{})
	conflict, ok := errors.AsType[*draft.ConflictError](err)
	if !ok {
		t.Fatal(err)
	}
	f.wantPaths("conflicts", conflict.Paths, "added both deleted dir/new")
	f.sh(`test ! -s fine; test -f dir/a; grep host both`)
	f.apply("fine")
	_, err = draft.Apply(t.Context(), "x", draft.ApplyOptions{Force: true})
	testenv.Check(t, err)
	f.sh(`for f in both deleted added fine; do grep draft $f; done; test ! -e dir`)
}
