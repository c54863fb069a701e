//go:build linux

package local_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/agent/guestfs"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/testimage"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/internal/machinetest"
	"github.com/hutch-sandbox/hutch/policy"
)

// remote calls the methods for files of an interactive machine.
type remote struct {
	machinetest.Machine
	t *testing.T
}

func (w world) startRemote(t *testing.T, change func(*machine.Spec)) remote {
	t.Helper()
	spec := w.Spec(t)
	spec.Interactive = true
	change(&spec)
	return remote{w.Start(t, spec), t}
}

func (r remote) put(name, text string) error     { return upload(r.t, r.Machine, name, text) }
func (r remote) get(name string) (string, error) { return download(r.t, r.Machine, name) }

func (r remote) entry(name string) (guestfs.Entry, error) {
	return guestfs.Stat.Call(r.t.Context(), r.Agent, guestfs.Path{Path: name})
}

func (r remote) list(name string) (guestfs.Page, error) {
	return guestfs.List.Call(r.t.Context(), r.Agent, guestfs.ListRequest{Path: name, Depth: 3})
}

func (r remote) mkdir(name string) error {
	return errorOf(guestfs.MakeDir.Call(r.t.Context(), r.Agent, guestfs.Path{Path: name}))
}

func (r remote) move(from, to string) error {
	return errorOf(guestfs.Move.Call(r.t.Context(), r.Agent, guestfs.MoveRequest{From: from, To: to}))
}

func (r remote) remove(name string) error {
	return errorOf(guestfs.Remove.Call(r.t.Context(), r.Agent, guestfs.RemoveRequest{Path: name, Recursive: true}))
}

func (r remote) watch(name string) (guestfs.Watcher, error) {
	return guestfs.CreateWatcher.Call(r.t.Context(), r.Agent, guestfs.WatchRequest{Path: name, Recursive: true, Entries: true})
}

// reads is how many of the requests of [remote.tryAll] come first, and change nothing.
const reads = 5

// tryAll gives the outcome of each thing that can be done to a file in a directory.
func (r remote) tryAll(dir, base string) []error {
	name := dir + "/" + base
	return []error{
		errorOf(r.get(name)), errorOf(r.entry(name)), errorOf(r.Agent.Stat(r.t.Context(), name, "")), errorOf(r.list(dir)), errorOf(r.watch(dir)),
		r.put(name, "after"), r.mkdir(dir + "/made"), r.move(name, "taken"), r.remove(name),
	}
}

func errorOf[T any](_ T, err error) error { return err }

// fingerprint changes with the name, content or metadata of anything beneath dir.
func fingerprint(t *testing.T, dir string) (all string) {
	testenv.Check(t, filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
		var stat unix.Stat_t
		if err == nil {
			err = unix.Lstat(name, &stat)
		}
		all += fmt.Sprintln(name, stat.Ino, stat.Mode, stat.Size, stat.Ctim)
		return err
	}))
	return all
}

// openToAll makes a directory of the host's, with a file, that only a sandbox keeps from anybody.
func openToAll(t *testing.T) string {
	dir := t.TempDir()
	write(t, dir+"/private", "the host's")
	testenv.Check(t, os.Chmod(filepath.Dir(dir), 0o755), os.Chmod(dir, 0o777), os.Chmod(dir+"/private", 0o666))
	return dir
}

func TestFilesOfAnInteractiveMachine(t *testing.T) { interactiveFiles(t, newWorld(t)) }

func TestLandlockFilesOfAnInteractiveMachine(t *testing.T) {
	if withoutNamespaces(t) {
		interactiveFiles(t, makeWorld(t))
	}
}

func TestRootLandlockFilesOfAnInteractiveMachine(t *testing.T) {
	if withoutNamespaces(t) {
		interactiveFiles(t, makeWorld(t))
	}
}

func interactiveFiles(t *testing.T, w world) {
	write(t, w.Libs+"/file", "read-only")
	r := w.startRemote(t, func(spec *machine.Spec) {
		spec.Workspace, spec.Step = "mine", "."
		spec.Policy.Limits.Scratch, spec.Policy.OnUnavailable = 4*policy.MiB, policy.Degrade
	})
	t.Run("Reach", func(t *testing.T) { reachWhatCommandsDo(t, remote{r.Machine, t}) })
	t.Run("PlantedLinks", func(t *testing.T) { plantedLinks(t, remote{r.Machine, t}, w) })
	t.Run("RacingLinks", func(t *testing.T) { racingLinks(t, remote{r.Machine, t}, w.Workspace+"/mine") })
	t.Run("Scratch", func(t *testing.T) { scratchLimit(t, remote{r.Machine, t}, w.Workspace+"/mine") })
}

func reachWhatCommandsDo(t *testing.T, r remote) {
	testenv.Check(t, r.put("/home/user/a/f", "1"), r.put("/tmp/t/f", "2"))
	r.Prints(t, `cat a/f `+machinetest.Temp+`/t/f; test -O a -a -O a/f && ln -s `+machinetest.Temp+`/t/f absolute && ln -s ../../../../../../../../bin up`, "12")
	testenv.Check(t, r.put("absolute", "3"), r.move("/tmp/t", "/workspace/t"), r.move("a", "/tmp/a"), errorOf(r.get("up/sh")))
	r.Prints(t, `cat $HUTCH_WORKSPACE/t/f `+machinetest.Temp+`/a/f; test -L absolute -a ! -e a`, "31")
	if entry, err := r.entry("/tmp/a/f"); err != nil || entry.Path != "/tmp/a/f" || entry.Owner != "user" || entry.Group != "user" {
		t.Errorf("got %+v, %v", entry, err)
	}
	for _, name := range []string{"/proc/self/environ", "/proc/1/environ", "/proc/1/root/bin/sh"} {
		if _, err := r.get(name); statusOf(err) != 403 {
			t.Errorf("%s gave %v", name, err)
		}
	}
	if err := r.remove("/home/user"); err == nil || errorOf(r.entry("absolute")) != nil {
		t.Errorf("removing the home gave %v, or emptied it", err)
	}
}

func plantedLinks(t *testing.T, r remote, w world) {
	host := openToAll(t)
	before := fingerprint(t, host) + fingerprint(t, w.Libs)
	r.Prints(t, fmt.Sprintf(`ln -s %s out; ln -s ../../../../../../../..%[1]s climb; ln -s %[1]s/private file; ln -s %[1]s/absent none
		ln -s %[1]s/../../../../../../../../bin via; ln -s %[1]s-absent/../../../../../../../../bin astray`, host), "")
	for _, pair := range [][2]string{{"file", "none"}, {"via", "astray"}} {
		there, thereErr := r.entry(pair[0])
		_, presentErr := r.list(pair[0])
		_, absentErr := r.list(pair[1])
		if thereErr != nil || there.TargetMode != nil || statusOf(presentErr) != statusOf(absentErr) {
			t.Errorf("%s tells what the host has: %+v, %v; %v, beside %v", pair[0], there, thereErr, presentErr, absentErr)
		}
	}
	for i, err := range r.tryAll("out", "private") {
		// With namespaces the link leads into the sandbox's own /tmp, where changes may succeed.
		if (i < reads || bare) && err == nil {
			t.Errorf("request %d succeeded", i)
		}
	}
	r.tryAll("climb", "private")
	_ = r.put("file", "after")
	for i, err := range r.tryAll("/mnt/libs", "file") {
		if i < reads && err != nil || i >= reads && statusOf(err) != 403 {
			t.Errorf("in a read-only store request %d gave %v", i, err)
		}
	}
	if after := fingerprint(t, host) + fingerprint(t, w.Libs); after != before {
		t.Errorf("the host had\n%s\nand has\n%s", before, after)
	}
}

// racingLinks keeps exchanging a directory with a link to one of the host's, as a command could.
func racingLinks(t *testing.T, r remote, workspace string) {
	host, dir, link := openToAll(t), workspace+"/dir", workspace+"/link"
	before := fingerprint(t, host)
	testenv.Check(t, r.put("/workspace/dir/own", ""), os.Symlink(host, link))
	var swapping sync.WaitGroup
	stop := make(chan struct{})
	swapping.Go(func() {
		for {
			select {
			case <-stop:
				return
			case <-time.After(50 * time.Microsecond):
				_ = unix.Renameat2(unix.AT_FDCWD, dir, unix.AT_FDCWD, link, unix.RENAME_EXCHANGE)
			}
		}
	})
	var seen string
	var own, unconfined bool
	for i := 0; i < 40 || i < 5000 && (!own || !unconfined); i++ {
		text, _ := r.get("/workspace/dir/private")
		entry, _ := r.entry("/workspace/dir/private")
		page, _ := r.list("/workspace")
		seen += fmt.Sprint(text, entry.Path, page)
		own = own || errorOf(r.entry("/workspace/dir/own")) == nil
		unconfined = unconfined || errorOf(os.Stat(dir+"/private")) == nil
		_, _, _ = r.put("/workspace/dir/new", ""), r.remove("/workspace/dir/private"), r.move("/workspace/dir/private", "taken")
	}
	close(stop)
	swapping.Wait()
	if after := fingerprint(t, host); after != before || strings.Contains(seen, "private") || strings.Contains(seen, "the host's") {
		t.Errorf("the host has\n%s\nand the agent saw %.500s", after, seen)
	}
	if !own || !unconfined {
		t.Error("there was no race")
	}
}

func scratchLimit(t *testing.T, r remote, workspace string) {
	large := strings.Repeat("x", 5<<20)
	testenv.Check(t, r.put("/workspace/large", large), os.Remove(workspace+"/large"))
	for _, name := range []string{"large", "/tmp/large"} {
		if err := r.put(name, large); statusOf(err) != 507 {
			t.Errorf("%s gave %v", name, err)
		}
	}
	if !bare { // there the kernel counts
		return
	}
	var err error
	for i := 0; i < 20 && err == nil; i++ {
		err = r.mkdir(fmt.Sprint(i, strings.Repeat("/d", 200)))
	}
	if statusOf(err) != 507 {
		t.Errorf("4000 directories gave %v", err)
	}
}

// The keeper is in another mount namespace, where the kernel would let it take a mount point's name.
func TestTheAgentUncoversNothingThatIsHidden(t *testing.T) {
	if bare {
		t.Skip("there are no mounts")
	}
	w := newWorld(t)
	grant := t.TempDir()
	sub, hidden, other := grant+"/sub", grant+"/sub/hidden", grant+"/other"
	write(t, hidden, "secret")
	write(t, grant+"/.git/hooks/pre-commit", "the host runs this")
	write(t, grant+"/.git/HEAD", "ref: refs/heads/main\n")
	before := fingerprint(t, sub)
	r := w.startRemote(t, func(spec *machine.Spec) {
		spec.Policy.Files.Write, spec.Policy.Files.Hide = []string{grant}, []string{hidden}
	})
	testenv.Check(t, r.put(other, ""))
	for i, err := range []error{
		r.move(hidden, sub+"/shown"), r.move(hidden, "shown"), r.move(other, hidden), r.move(sub, grant+"/aside"),
		r.remove(hidden), r.remove(sub), r.put(hidden, "replaced"), r.move(grant+"/.git", grant+"/old"), r.put(grant+"/.git/hooks/pre-commit", ""),
	} {
		if err == nil {
			t.Errorf("request %d succeeded", i)
		}
	}
	if text, _ := r.get(hidden); text == "secret" || fingerprint(t, sub) != before {
		t.Errorf("it read %q, or the host's files have changed", text)
	}
}

func TestLandlockTellsNothingOfAHiddenFileInAGrant(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	w, grant := makeWorld(t), t.TempDir()
	write(t, grant+"/shown", "")
	write(t, grant+"/hidden/file", "")
	r := w.startRemote(t, func(spec *machine.Spec) {
		spec.Policy.Files.Read, spec.Policy.Files.Hide = []string{grant}, []string{grant + "/hidden"}
		spec.Policy.OnUnavailable = policy.Degrade // commands can list a hidden directory
	})
	watcher, err := r.watch(grant)
	testenv.Check(t, err, os.Chmod(grant+"/hidden", 0o700), os.Chmod(grant+"/hidden/file", 0o600), os.Chmod(grant+"/shown", 0o600))
	changes, pollErr := guestfs.PollWatcher.Call(t.Context(), r.Agent, watcher)
	page, err := r.list(grant)
	testenv.Check(t, pollErr, err)
	if len(changes.Events) != 1 || changes.Events[0].Name != "shown" || len(page.Entries) != 1 {
		t.Errorf("got %+v and %+v", changes, page)
	}
	if slices.Contains(r.tryAll(grant+"/hidden", "file"), nil) {
		t.Error("a request for the hidden file succeeded")
	}
}

// Only the commands' broker can guard such paths, so the agent leaves the whole grant alone.
func TestLandlockKeepsTheAgentOutOfAGuardedGrant(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	w, guarded, open := makeWorld(t), t.TempDir(), t.TempDir()
	for _, name := range []string{guarded + "/sub/hidden", guarded + "/.git/hooks/pre-commit", guarded + "/.git/HEAD", open + "/file"} {
		write(t, name, "the host's")
	}
	r := w.startRemote(t, func(spec *machine.Spec) {
		spec.Policy.Files.Write, spec.Policy.Files.Hide = []string{guarded, open}, []string{guarded + "/sub/hidden"}
		spec.Policy.OnUnavailable = policy.Degrade
	})
	r.Prints(t, fmt.Sprintf("ln -s %s guarded; ln -s %s open", guarded, open), "")
	testenv.Check(t, r.put("open/file", "after"))
	before := fingerprint(t, guarded)
	for i, err := range slices.Concat(r.tryAll("guarded/sub", "hidden"), r.tryAll("guarded/.git/hooks", "pre-commit"), []error{r.put(guarded+"/new", "")}) {
		if statusOf(err) != 403 {
			t.Errorf("request %d gave %v", i, err)
		}
	}
	if fingerprint(t, guarded) != before {
		t.Error("the host's files have changed")
	}
}

func TestFilesOfAnImage(t *testing.T) {
	if bare {
		t.Skip("an image needs namespaces")
	}
	testimage.Store(t)
	testimage.Busybox(t).With(t,
		testimage.Dir("opt/app"), testimage.File("opt/app/run", "text").WithMode(0o755), testimage.Symlink("opt/app/link", "run"),
		testimage.Dir("opt/closed"), testimage.File("opt/closed/shadow", "hash"), testimage.File("opt/closed/old", ""),
	).Add(t, "files")
	r := makeWorld(t).startRemote(t, func(spec *machine.Spec) { spec.Image, spec.AsRoot = "files", true })
	r.Prints(t, "chmod 0 /opt/closed/shadow; chmod 555 /opt/closed", "")
	testenv.Check(t, r.move("/opt/app", "/opt/moved"), r.put("/root/f", "1"), r.put("/opt/closed/new", "2"), r.mkdir("/opt/closed/d"), r.remove("/opt/closed/old"))
	if text, err := r.get("/opt/closed/shadow"); text != "hash" {
		t.Errorf("a seeming root read %q, %v", text, err)
	}
	r.Prints(t, `cd /opt; echo * closed/* $(cat moved/link /root/f closed/new) $(stat -c %a moved/run closed closed/shadow)`,
		"closed moved closed/d closed/new closed/shadow text12 755 555 0")
	testenv.Check(t, r.move("/opt/closed", "closed"), r.remove("closed"), r.remove("/opt"))
	r.Prints(t, "ls -A; test ! -e /opt", "")
}
