package drafts

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

// These tests write in the layers themselves, as overlayfs would. The CLI's transcripts have real runs.

// trial is a project, and a draft of it that is named after the test.
type trial struct {
	*testing.T
	name, host, upper string
}

func newTrial(t *testing.T, script string) *trial {
	t.Parallel()
	host, err := filepath.EvalSymlinks(t.TempDir())
	testenv.Check(t, err)
	tr := &trial{T: t, name: strings.ReplaceAll(t.Name(), "/", "."), host: host}
	t.Cleanup(func() {
		_ = layer.RemoveAll(host)
		if d, err := locate(tr.name); err == nil {
			_ = layer.RemoveAll(d.Dir)
		}
	})
	tr.sh(host, script)
	return tr
}

func (tr *trial) sh(dir, script string) {
	tr.Helper()
	cmd := exec.Command("sh", "-ec", "umask 022; "+script)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOST=" + tr.host, "GIT_CONFIG_NOSYSTEM=1"}
	testenv.Output(tr, cmd)
}

func (tr *trial) use() Use {
	return Use{Grants: []Grant{{Name: tr.host}}, Files: policy.Files{Write: []string{tr.host}}}
}

func (tr *trial) begin() *Draft {
	tr.Helper()
	d, err := Begin(tr.Context(), tr.name, tr.use())
	testenv.Check(tr, err)
	tr.upper = d.Layers()[0].Upper
	// Where files get their times from a coarse clock, let that pass the run's start.
	for now := (unix.Timespec{}); now.Nano() <= d.holder.start; time.Sleep(time.Millisecond / 4) {
		testenv.Check(tr, unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now))
	}
	return d
}

// act does steps that begin with "draft", "host", "whiteout", "opaque" or "copied". "end" and "kill" end the run, and
// "run" begins another.
func (tr *trial) act(steps ...string) {
	tr.Helper()
	d := tr.begin()
	for _, step := range steps {
		switch verb, rest, _ := strings.Cut(step, " "); verb {
		case "draft":
			tr.sh(tr.upper, rest)
		case "host":
			tr.sh(tr.host, rest)
		case "whiteout":
			testenv.Check(tr, layer.MakeWhiteout(unix.AT_FDCWD, tr.upper+"/"+rest))
		case "opaque":
			testenv.Check(tr, os.Mkdir(tr.upper+"/"+rest, 0o755), os.Chmod(tr.upper+"/"+rest, 0o755), unix.Setxattr(tr.upper+"/"+rest, "user.overlay.opaque", []byte("y"), 0))
		case "copied":
			testenv.Check(tr, unix.Setxattr(tr.upper+"/"+rest, "user.overlay.origin", nil, 0))
		case "end":
			d.Close()
		case "kill":
			d.release()
		case "run":
			d = tr.begin()
		default:
			tr.Fatalf("no such step: %s", step)
		}
	}
	d.Close()
}

// want compares the changes with a list such as "A new, M! both": a kind, a mark for a conflict, and a path.
func (tr *trial) want(want string) {
	tr.Helper()
	d, err := Inspect(tr.Context(), tr.name)
	testenv.Check(tr, err)
	changes, err := d.Scan()
	testenv.Check(tr, err)
	var got []string
	for _, c := range Listed(changes) {
		kind := strings.ToUpper(string(c.Kind[:1]))
		if c.Conflict != "" {
			kind += "!"
		}
		got = append(got, kind+" "+c.Rel)
	}
	if got := strings.Join(got, ", "); got != want {
		tr.Errorf("the changes are %q, want %q", got, want)
	}
}

func TestChangesAndConflicts(t *testing.T) {
	t.Parallel()
	const project = "echo a >a; mkdir -p d/e; echo x >d/x; echo y >d/e/y; ln -s a link"
	const large = "truncate -s 17M big"
	for name, c := range map[string]struct{ steps, want string }{
		"nothing":            {"end", ""},
		"added":              {"draft echo n >n; mkdir -p empty p/q; echo n >p/q/n; mkfifo fifo", "A empty, A fifo, A n, A p/q/n"},
		"modified":           {"draft echo b >a; ln -s d link", "M a, M link"},
		"modes":              {"draft cp $HOST/a a; chmod +x a; mkdir -m 700 d; chmod 711 .", "M ., M a, M d"},
		"deleted":            {"whiteout a | whiteout d", "D a, D d/e/y, D d/x"},
		"opaque":             {"opaque d | draft cp $HOST/d/x d; mkdir d/e", "D d/e/y"},
		"types":              {"draft mkdir a; echo n >a/n; ln -s /etc d", "M a, A a/n, M d, D d/e/y, D d/x"},
		"link-not-followed":  {"host ln -s d to | end | run | draft mkdir to; echo x >to/x", "M to, A to/x"},
		"closed":             {"draft mkdir -p n/m; echo b >n/m/f; echo b >a; chmod 0 a n/m/f n/m; chmod 400 n", "M a, A n/m/f"},
		"sparse":             {"draft truncate -s 1T a", "M a"},
		"no-text":            {`draft echo n >"$(printf '\377\n.')" | end | run`, "A \xff\n."},
		"plain-copy":         {"draft cp $HOST/a a; mkdir d", ""},
		"plain-copy-stale":   {"draft cp $HOST/a a; mkdir -p d/e | end | host echo new >a; chmod 700 d; rm -r d/e | run", ""},
		"plain-copy-retyped": {"draft cp $HOST/a a | end | host rm a; mkdir a; echo n >a/n | run", ""},
		"stale-copy-edited":  {"draft cp $HOST/a a | end | run | host echo new >a | draft echo b >>a", "M! a"},
		"stale-copy-dropped": {"draft cp -r $HOST/a $HOST/d . | end | host echo new >a; rm -r d/e | run | draft test ! -e a -a ! -e d/e -a -e d/x; echo b >a", "M a"},
		"stale-copy-needed":  {"opaque d | draft cp -r $HOST/d . | end | host echo new >d/x | run | draft test -e d/x", ""},
		"large-copy-stale":   {"host " + large + " | end | run | draft " + large + " | end | host echo new >>big", ""},
		"both-edit":          {"draft echo b >a | end | host echo c >a", "M! a"},
		"both-edit-then-run": {"draft echo b >a | end | host echo c >a | run", "M! a"},
		"both-alike":         {"draft echo b >a | end | host echo b >a", ""},
		"alike-then-edited":  {"draft echo b >a | end | host echo b >a | run | end | run | draft echo c >a", "M a"},
		"host-touches":       {"draft echo b >a | whiteout d | end | host touch a d/x; cp a t; mv t a", "M a, D d/e/y, D d/x"},
		"host-undoes":        {"draft echo b >a | end | host echo c >a | run | end | host echo a >a", "M a"},
		"host-chmods":        {"draft echo b >a | end | host chmod +x a", "M! a"},
		"host-deletes":       {"draft echo b >a | end | host rm a", "A! a"},
		"both-add":           {"draft mkdir n; echo b >n/f | end | host mkdir n; echo c >n/f; echo c >n/g | run", "M! n/f"},
		"both-delete":        {"whiteout a | end | host rm a", ""},
		"edits-deleted":      {"whiteout a | end | host echo c >a", "D! a"},
		"adds-in-deleted":    {"whiteout d | end | host mkdir d/n; echo n >d/n/f | run", "D d/e/y, D! d/n/f, D d/x"},
		"adds-in-opaque":     {"opaque d | end | host echo n >d/n | run", "D d/e/y, D! d/n, D d/x"},
		"adds-under-file":    {"draft echo b >a | end | host rm a; mkdir a; echo n >a/n | run", "M! a, D! a/n"},
		"removes-parent":     {"draft mkdir d; echo n >d/n | end | host rm -r d", "A d/n"},
		"replaces-parent":    {"draft mkdir d; echo n >d/n | end | host rm -r d; ln -s /tmp d", "M! d, A d/n"},
		"edits-during-run":   {"draft echo b >a | host echo c >a", "M! a"},
		"deletes-during-run": {"draft echo b >a; echo n >n | copied a | host rm a | end | run", "A! a, A n"},
		"deletes-its-parent": {"draft mkdir d; echo b >d/x | copied d/x | host rm -r d", "A! d/x"},
		"renamed-during-run": {"draft echo b >b | copied b | whiteout a | host echo n >n", "D a, A b"},
		"backup-during-run":  {"draft cp -p $HOST/a a.bak; echo b >a | copied a.bak | host echo n >n", "M a, A a.bak"},
		"copy-during-run":    {"draft cp $HOST/a a | host echo c >a", "M! a"},
		"beside-during-run":  {"draft mkdir d; echo b >d/x | host echo n >d/n", "M d/x"},
		"edits-between-runs": {"end | host echo c >a | run | draft echo b >a", "M a"},
		"killed":             {"draft echo b >a | kill", "M a"},
		"killed-then-edited": {"draft echo b >a | kill | host echo c >a | run", "M! a"},
		"withdrawn":          {"draft echo b >n | end | run | draft rm n | end | host echo c >n | run | draft echo d >n", "M n"},
		"project-gone":       {"draft echo n >n | end | host rm -r $HOST", "A! n"},
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTrial(t, project)
			tr.act(strings.Split(c.steps, " | ")...)
			tr.want(c.want)
		})
	}
}

func TestIndexesAreComparedByTheirEntries(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "git")
	const (
		project = "git init -q --template=; echo a >a; echo b >b; git add a"
		refresh = "host touch -d 2001-01-01 a; cp .git/index before; git status >/dev/null; if cmp -s .git/index before; then exit 1; fi"
		guest   = "draft mkdir .git; cp $HOST/.git/index .git; export GIT_INDEX_FILE=$PWD/.git/index; cd $HOST; git "
	)
	for name, c := range map[string]struct{ steps, want string }{
		"rewritten":          {guest + "update-index --index-version 4 | end | " + refresh, ""},
		"staged":             {guest + "add b | end | " + refresh, "M .git/index"},
		"refreshed-in-a-run": {guest + "add b | " + refresh, "M .git/index"},
		"only-a-mode":        {guest + "update-index --chmod=+x a", "M .git/index"},
		"only-a-flag":        {guest + "update-index --assume-unchanged a", "M .git/index"},
		"both-stage":         {guest + "add b | end | host git rm -q --cached a", "M! .git/index"},
		"both-in-a-run":      {guest + "add b | host git rm -q --cached a", "M! .git/index"},
		"tracked-deleted":    {"draft echo c >a; echo n >n | host git rm -qf a", "A! a, A n"},
		"host-stages":        {guest + "update-index --index-version 4 | host git add b", ""},
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTrial(t, project)
			tr.act(strings.Split(c.steps, " | ")...)
			tr.want(c.want)
		})
	}
}

func TestPathsBeyondTheLimitAreOneChange(t *testing.T) {
	tr := newTrial(t, "true")
	tr.act(fmt.Sprintf("draft mkdir -p %s; echo n >n", strings.Repeat(strings.Repeat("x", 200)+"/", 30)))
	d, err := Inspect(t.Context(), tr.name)
	testenv.Check(t, err)
	changes, err := d.Scan()
	testenv.Check(t, err)
	if changes = Listed(changes); len(changes) != 2 || changes[0].Obstacle != "" || changes[1].Obstacle == "" || len(changes[1].Rel) > LongestPath {
		t.Errorf("the changes are %v", changes)
	}
	testenv.Check(t, Discard(t.Context(), tr.name))
}
