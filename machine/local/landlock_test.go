//go:build linux

package local_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/internal/machinetest"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// bare says that the host has no namespaces, so that machines are held by Landlock.
var bare = testenv.DeclaredToLack("namespaces")

// withoutNamespaces reports whether the caller is the process that runs the test on such a host: as root if the test's
// name says so, and otherwise as an ordinary user.
func withoutNamespaces(t *testing.T) bool {
	t.Helper()
	asRoot, attributes := strings.HasPrefix(t.Name(), "TestRoot"), testenv.SoleUser(1000, unix.CAP_SYS_RESOURCE)
	if asRoot {
		testenv.Root(t)
		attributes = testenv.EveryUser()
	}
	switch {
	case bare && (asRoot || os.Geteuid() != 0):
		return true
	case bare:
		return testenv.InChild(t, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 1000, Gid: 1000}})
	case !testenv.InChild(t, attributes):
		return false
	}
	testenv.Check(t, testenv.Sysctl("user/max_user_namespaces", "0"))
	bare = true
	return true
}

func (w world) startIn(t *testing.T, workspace, step string) machinetest.Machine {
	t.Helper()
	spec := w.Spec(t)
	spec.Workspace, spec.Step = workspace, step
	return w.Start(t, spec)
}

func write(t *testing.T, name, text string) {
	t.Helper()
	testenv.Check(t, os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644))
}

func download(t *testing.T, m machinetest.Machine, name string) (string, error) {
	var text bytes.Buffer
	err := m.Agent.Download(t.Context(), name, &text)
	return text.String(), err
}

func upload(t *testing.T, m machinetest.Machine, name, text string) error {
	return m.Agent.Upload(t.Context(), name, strings.NewReader(text), false)
}

func statusOf(err error) int {
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return refusal.Status
	}
	return 0
}

func TestLandlockConformance(t *testing.T) {
	if withoutNamespaces(t) {
		machinetest.Run(t, subject(t.TempDir(), machinetest.NewFolders(t)))
	}
}

func TestLandlockFilterAndBudgetsOutliveTheMaker(t *testing.T) {
	if withoutNamespaces(t) {
		outliveTheMaker(t, makeWorld(t))
	}
}

func TestLandlockClosesOthersSockets(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	python := testenv.Program(t, "python3")
	w := makeWorld(t)
	m, other := w.startIn(t, "mine", "."), w.startIn(t, "theirs", ".")
	serving := other.Submit(t, `exec python3 -u -c 'import socket, time
tcp, unix = socket.create_server(("127.0.0.1", 0)), socket.create_server("socket", family=socket.AF_UNIX)
print(tcp.getsockname()[1])
time.sleep(300)'`)
	var port string
	testenv.Eventually(t, "the other machine's server", func() bool {
		said, _ := other.Agent.Output(t.Context(), serving, wire.Stdout, 0, time.Second)
		port = string(said)
		return strings.HasSuffix(port, "\n")
	})
	const connect = `import socket, sys
to = sys.argv[1].strip()
socket.create_connection(("127.0.0.1", int(to)), 5) if to.isdigit() else socket.socket(socket.AF_UNIX).connect(to)`
	try := func(m machinetest.Machine, to string) *wire.Result {
		return m.Await(t, m.Send(t, wire.Request{Command: []string{"python3", "-c", connect, to}}))
	}
	for _, to := range []string{port, other.Paths.Step + "/socket"} {
		if own, foreign := try(other, to), try(m, to); *own.ExitCode != 0 || *foreign.ExitCode != 1 {
			t.Errorf("%s: its own machine got %+v, and another %+v", to, own, foreign)
		}
	}
	for _, keeper := range []machinetest.Machine{m, other} {
		testenv.Check(t, os.Symlink(keeper.Address, m.Paths.Step+"/"+keeper.ID))
		control := exec.Command(python, "-c", connect, keeper.ID)
		control.Dir = m.Paths.Step
		testenv.Output(t, control)
		if r := try(m, keeper.ID); !strings.Contains(r.Stderr, "PermissionError") {
			t.Errorf("a keeper's socket gave %+v", r)
		}
	}
}

func TestLandlockKeepsTheUsualNamesForClients(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	w := makeWorld(t)
	write(t, w.Libs+"/lib", "b")
	m := w.startIn(t, "project", "runs/1")
	testenv.Check(t, upload(t, m, "/workspace/runs/1/sub/in", "a"), upload(t, m, m.Paths.Step+"/sub/more", "c"))
	for _, cwd := range []string{"sub", m.Dir + "/sub", m.Paths.Step + "/sub"} {
		r := m.Await(t, m.Send(t, wire.Request{Command: []string{"cat in $HUTCH_LIBS/lib more >out; pwd -P"}, Cwd: cwd}))
		if r.Stdout != w.Workspace+"/project/runs/1/sub\n" || len(r.Provenance.Writes) != 1 || r.Provenance.Writes[0].Path != "/workspace/runs/1/sub/out" ||
			fmt.Sprint(r.Provenance.Roots) != "[/mnt/libs /workspace]" {
			t.Errorf("in %s: %+v, %+v", cwd, r, r.Provenance)
		}
	}
	for name, want := range map[string]string{"sub/out": "abc", "/workspace/runs/1/sub/out": "abc", m.Paths.Step + "/sub/out": "abc", "/mnt/libs/lib": "b", w.Libs + "/lib": "b"} {
		if got, err := download(t, m, name); got != want {
			t.Errorf("%s has %q, %v", name, got, err)
		}
	}
	if list, err := m.Agent.Stat(t.Context(), "/workspace", ""); err != nil || len(list.Entries) != 1 || list.Entries[0].Name != "runs" {
		t.Errorf("the listing is %+v, %v", list, err)
	}
}

func TestLandlockHintsAtTheVariables(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	w := makeWorld(t)
	m := w.startIn(t, "project", "step")
	testenv.Check(t, upload(t, m, "job.sh", "cat /mnt/libs/absent"))
	for script, want := range map[string]string{
		"test -e /workspace/absent":               "/workspace is at " + w.Workspace + "/project; use $HUTCH_WORKSPACE",
		"sh job.sh":                               "use $HUTCH_LIBS",
		"echo /workspace":                         "",
		"touch /tmp/absent-" + rand.Text() + "/a": "use $TMPDIR",
		"cat /workspaces/absent a/workspace/b":    "",
		"cat ${HUTCH_STEP}/workspace /mnt/refs":   "",
	} {
		if got := strings.Join(m.Run(t, script).Denials, "\n"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
	if notes := fmt.Sprint(m.Report.Notes); !strings.Contains(notes, "$HUTCH_WORKSPACE") {
		t.Errorf("the notes are %s", notes)
	}
}

// The keeper has the user of all these files, so only its confinement is in the way.
func TestLandlockAgentReachesOnlyWhatCommandsMay(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	w := makeWorld(t)
	mine := w.Workspace + "/mine"
	for _, name := range []string{w.Workspace + "/theirs/step/file", w.dir + "/file", mine + "/file", mine + "/hidden", w.Libs + "/file"} {
		write(t, name, "before")
	}
	other, homely := w.startIn(t, "theirs", "step"), w.startIn(t, "", "")
	homely.Prints(t, "printf before >file", "")
	spec := w.Spec(t)
	spec.Workspace, spec.Step, spec.Policy.Files.Hide = "mine", "step", []string{mine + "/hidden"}
	m := w.Start(t, spec)
	m.Prints(t, fmt.Sprintf("ln -s .. up; ln -s ../../theirs/step relative; ln -s '%s' keepers; ln -s %s home", w.dir, homely.Dir), "")

	closed := []string{
		other.Paths.Step + "/file", "../../theirs/step/file", m.Paths.Step + "/../../theirs/step/file", "relative/file",
		w.dir + "/file", "keepers/file", homely.Dir + "/file", "home/file", "../hidden",
	}
	readOnly := []string{"../file", "up/file", mine + "/file", w.Libs + "/file"}
	for _, name := range slices.Concat(closed, readOnly) {
		host, readable := name, slices.Contains(readOnly, name)
		if !filepath.IsAbs(name) {
			host = m.Paths.Step + "/" + name
		}
		if got, err := download(t, m, name); (got == "before") != readable {
			t.Errorf("a download of %s gave %q, %v", name, got, err)
		}
		if got, _ := m.Try(t, "cat '"+name+"'"); (got == "before") != readable {
			t.Errorf("cat %s gave %q", name, got)
		}
		m.Fails(t, "echo after >'"+name+"'", "Permission denied")
		m.Fails(t, "ln '"+name+"' linked", "")
		for _, target := range []string{name, name + "-new/file"} {
			if upload(t, m, target, "after") == nil {
				t.Errorf("an upload to %s succeeded", target)
			}
		}
		text, err := os.ReadFile(host)
		if _, made := os.Stat(host + "-new"); string(text) != "before" || made == nil || unix.Access(host, unix.W_OK) != nil {
			t.Errorf("the host, which must be able to write it, finds %q in %s, %v", text, host, err)
		}
	}
	if err := upload(t, m, "/mnt/libs/new", ""); statusOf(err) != 403 {
		t.Errorf("an upload to a store gave %v", err)
	}
	testenv.Check(t, upload(t, m, "up/step/file", "its own"), upload(t, other, "file", "its own"), upload(t, homely, "file", "its own"))
}

func TestLandlockObservesNoOtherMachine(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	w := makeWorld(t)
	m, other := w.startIn(t, "mine", "."), w.startIn(t, "theirs", ".")
	m.Prints(t, "ln -s ../theirs link", "")
	for i, cwd := range []string{other.Paths.Step, "link", w.Workspace} {
		id := m.Send(t, wire.Request{Command: []string{"echo up; until [ -e $HUTCH_STEP/go ]; do sleep 0.02; done; rm $HUTCH_STEP/go"}, Cwd: cwd})
		_, _ = m.Agent.Output(t.Context(), id, wire.Stdout, 0, time.Minute)
		if seen := fmt.Sprint(other.Run(t, fmt.Sprint("touch private-", i)).Provenance); !strings.Contains(seen, "private") {
			t.Errorf("its own machine saw %s", seen)
		}
		write(t, m.Paths.Step+"/go", "")
		if seen := fmt.Sprint(m.Await(t, id).Provenance); strings.Contains(seen, "private") || !strings.Contains(seen, "/workspace/go") {
			t.Errorf("from %s the machine saw %s", cwd, seen)
		}
	}
}

// A second thread keeps exchanging a directory with a link to another machine's, as a command could.
func TestLandlockAgentWinsARaceWithRenames(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	w := makeWorld(t)
	m, theirs := w.startIn(t, "mine", "."), w.Workspace+"/theirs"
	dir, link := m.Paths.Step+"/dir", m.Paths.Step+"/link"
	write(t, dir+"/file", "mine")
	write(t, theirs+"/file", "theirs")
	write(t, theirs+"/private", "")
	testenv.Check(t, os.Symlink("../theirs", link))
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stop:
				return
			default:
				_ = unix.Renameat2(unix.AT_FDCWD, dir, unix.AT_FDCWD, link, unix.RENAME_EXCHANGE)
				time.Sleep(50 * time.Microsecond)
			}
		}
	}()
	byAgent, unconfined, seen := map[string]int{}, map[string]int{}, ""
	for i := 0; i < 100 || i < 5000 && (byAgent["mine"] == 0 || unconfined["theirs"] == 0); i++ {
		text, _ := download(t, m, "dir/file")
		byAgent[text]++
		plain, _ := os.ReadFile(dir + "/file")
		unconfined[string(plain)]++
		if i%5 == 0 {
			_ = upload(t, m, "dir/new", "")
			seen += fmt.Sprint(m.Await(t, m.Send(t, wire.Request{Command: []string{"true"}, Cwd: "dir"})).Provenance)
		}
	}
	close(stop)
	<-stopped
	left, _ := os.ReadDir(theirs)
	if byAgent["theirs"] > 0 || len(left) != 2 || strings.Contains(seen, "private") {
		t.Errorf("the agent read %v, left %v and saw %.500s", byAgent, left, seen)
	}
	if byAgent["mine"] == 0 || unconfined["theirs"] == 0 {
		t.Errorf("there was no race: the agent read %v, and the host %v", byAgent, unconfined)
	}
}

func TestLandlockNoticesAReplacedStep(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	w := makeWorld(t)
	m, outer := w.startIn(t, "project", "step"), w.startIn(t, "project", ".")
	outer.Prints(t, "mv step old", "")
	for _, replace := range []string{"mkdir step", "ln -s old step", "ln -s " + w.Libs + " step"} {
		outer.Prints(t, replace, "")
		m.Fails(t, "touch made", "/workspace/step has been moved")
		if err := upload(t, m, "made", ""); statusOf(err) != 409 {
			t.Errorf("after %s an upload gave %v", replace, err)
		}
		outer.Prints(t, "rm -d step", "")
	}
	outer.Prints(t, "mv old step", "")
	m.Prints(t, "touch own; ls", "own")
}

func TestLandlockRefusesAWorkspaceThatHoldsScratchSpace(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	w := makeWorld(t)
	testenv.Check(t, os.MkdirAll(w.Workspace+"/project/tmp", 0o755))
	t.Setenv("TMPDIR", w.Workspace+"/project/tmp")
	spec := w.Spec(t)
	spec.Workspace = "project"
	w.Refuses(t, spec, machine.Unenforceable, "set TMPDIR")
	w.startIn(t, "another", ".")
}

// Only the broker hides a path in a writable grant, and the agent does not go through it.
func TestLandlockAgentStaysOutOfAGuardedGrant(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	w, grants := makeWorld(t), t.TempDir()
	write(t, w.Workspace+"/project/hidden", "")
	write(t, grants+"/guarded/hidden/file", "")
	write(t, grants+"/plain/file", "")
	spec := w.Spec(t)
	spec.Workspace, spec.Step, spec.Policy.Files.Hide = "project", ".", []string{w.Workspace + "/project/hidden"}
	w.Refuses(t, spec, machine.Unenforceable, "hidden or read-only path")

	spec.Policy.Files = policy.Files{Write: []string{grants + "/guarded", grants + "/plain"}, Hide: []string{grants + "/guarded/hidden"}}
	m := w.Start(t, spec)
	for cwd, observed := range map[string]bool{grants + "/guarded/hidden": false, grants + "/plain": true} {
		id := m.Send(t, wire.Request{Command: []string{"echo up; until [ -e $HUTCH_STEP/go ]; do sleep 0.02; done; rm $HUTCH_STEP/go"}, Cwd: cwd})
		_, _ = m.Agent.Output(t.Context(), id, wire.Stdout, 0, time.Minute)
		write(t, cwd+"/private", "")
		write(t, m.Paths.Step+"/go", "")
		if seen := fmt.Sprint(m.Await(t, id).Provenance); strings.Contains(seen, "private") != observed {
			t.Errorf("from %s the machine saw %s", cwd, seen)
		}
	}
}

func TestLandlockHoldsScratchSpaceToItsLimit(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	w := makeWorld(t)
	spec := w.Spec(t)
	spec.Policy.Limits.Scratch, spec.Policy.OnUnavailable = 8*policy.MiB, policy.Degrade // so that the test need not write a gibibyte
	m, five := w.Start(t, spec), strings.Repeat("x", 5<<20)

	// An upload that has not ended has no name, and counts all the same.
	unfinished, rest := io.Pipe()
	ended := make(chan error)
	go func() { ended <- m.Agent.Upload(t.Context(), "first", unfinished, false) }()
	_, _ = io.WriteString(rest, five+"x") // the last byte is read once the parts before it are stored
	if err := upload(t, m, "second", five); statusOf(err) != 507 {
		t.Errorf("beside an unfinished upload: %v", err)
	}
	testenv.Check(t, rest.Close(), <-ended)
	if err := upload(t, m, "second", five); statusOf(err) != 507 {
		t.Errorf("beside a file: %v", err)
	}
	m.Prints(t, "rm first", "")
	testenv.Check(t, upload(t, m, "second", five))
	if r := m.Run(t, "cp second third; sleep 60"); r.Error == nil || !strings.Contains(r.Error.Message, "scratch") {
		t.Errorf("a command that passed the limit gave %+v", r)
	}

	w.Kill(t, m.Ref)
	w.Until(t, m.ID, machinetest.IsDead)
	testenv.Check(t, w.Remove(t.Context(), m.ID))
	if _, err := os.Stat(filepath.Dir(m.Dir)); !os.IsNotExist(err) {
		t.Errorf("a killed keeper's scratch space is left: %v", err)
	}
}

func TestRootLandlockGivesNewFoldersToTheWorkload(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	w := makeWorld(t)
	testenv.Check(t, os.Chmod(filepath.Dir(w.Workspace), 0o755), os.Mkdir(w.Workspace+"/roots", 0o755))
	m := w.startIn(t, "project", "step")
	write(t, w.Workspace+"/project/private", "root's")
	testenv.Check(t, os.Chmod(w.Workspace+"/project/private", 0o600), upload(t, m, "in", "a"))
	m.Prints(t, "echo b >>in; cat in; stat -c %u . in", "ab\n65534\n65534")
	if text, err := download(t, m, "../private"); statusOf(err) != 403 || len(m.Report.Downgrades) > 0 {
		t.Errorf("got %q, %v, with %v", text, err, m.Report.Downgrades)
	}

	spec := w.Spec(t)
	spec.Workspace, spec.Step = "roots", "."
	w.Refuses(t, spec, machine.Unenforceable, "give it to that user")
	spec.Policy.OnUnavailable = policy.Degrade
	m = w.Start(t, spec)
	testenv.Check(t, upload(t, m, "in", "a"))
	m.Prints(t, "cp in out; cat out", "a")
	if err := upload(t, m, "/mnt/libs/new", ""); statusOf(err) != 403 {
		t.Errorf("an upload to a store gave %v", err)
	}
}
