//go:build linux

package local_test

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/agent/snapshot"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/testimage"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/internal/machinetest"
	"github.com/hutch-sandbox/hutch/policy"
)

const (
	// fillOwnFiles leaves one of each kind in the home and in /tmp.
	fillOwnFiles = `set -e
for top in "$HOME" "${TMPDIR:-/tmp}"; do
	cd "$top"; mkdir closed empty; echo small >small; seq 100000 >large; ln -s small link; mkfifo fifo; echo odd >"$(printf '\377')"
	echo unreadable >closed/file; ln closed/file same; truncate -s 100M sparse; touch -d '2001-02-03 04:05:06' small; chmod 0 same closed
done`

	// showOwnFiles describes them, and the image's if it is given their directories.
	showOwnFiles = `set -e
for top in "$HOME" "${TMPDIR:-/tmp}" "$@"; do
	cd "$top"; stat -c '%a %y' .
	if [ -d closed ]; then stat -c '%a %h' closed same; chmod 700 closed same; fi
	find . -mindepth 1 ! -type d -exec stat -c '%n %F %a %u %h %s %y' {} + | sort
	find . -mindepth 1 -type d -exec stat -c '%n %a %u' {} + | sort
	find . -type f -size -2000k -exec md5sum {} + | sort
done`
)

// openWorld has folders that any user can reach.
func openWorld(t *testing.T) world {
	return world{Backend: subject(t.TempDir(), machinetest.NewFolders(t)).Open(t)}
}

func (w world) startInteractive(t testing.TB, change func(*machine.Spec)) machinetest.Machine {
	t.Helper()
	spec := w.Spec(t)
	spec.Interactive = true
	change(&spec)
	return w.Start(t, spec)
}

func plain(*machine.Spec) {}

func outputOf(t testing.TB, m machinetest.Machine, script string) string {
	t.Helper()
	out, ok := m.Try(t, script)
	if !ok {
		t.Fatalf("%s\nfailed: %s", script, out)
	}
	return out
}

// checkCarried runs fill in a machine, and wants show to print the same there, in a fork, and after the fork's snapshot.
func checkCarried(t *testing.T, w world, change func(*machine.Spec), fill, show string) (shown string) {
	t.Helper()
	source, forked, restored := w.startInteractive(t, change), w.startInteractive(t, change), w.startInteractive(t, change)
	outputOf(t, source, fill)
	var stream bytes.Buffer
	testenv.Check(t, snapshot.Copy(t.Context(), source.Agent, forked.Agent))
	testenv.Check(t, snapshot.Save(t.Context(), forked.Agent, &stream))
	if stream.Len() > 8<<20 {
		t.Errorf("the snapshot has %d bytes", stream.Len())
	}
	testenv.Check(t, snapshot.Restore(t.Context(), restored.Agent, &stream))
	shown = outputOf(t, source, show)
	for _, m := range []machinetest.Machine{forked, restored} {
		if got := outputOf(t, m, show); got != shown {
			t.Errorf("got\n%s\nwant\n%s", got, shown)
		}
		outputOf(t, m, "echo more >>~/small && touch ~/empty/new")
	}
	return shown
}

func checkScratchLimit(t *testing.T, w world, change func(*machine.Spec), file string) {
	t.Helper()
	source := w.startInteractive(t, change)
	outputOf(t, source, "seq 500000 >"+file)
	target := w.startInteractive(t, func(spec *machine.Spec) {
		change(spec)
		spec.Policy.Limits.Scratch, spec.Policy.OnUnavailable = 2*policy.MiB, policy.Degrade
	})
	if err := snapshot.Copy(t.Context(), source.Agent, target.Agent); err == nil || !strings.Contains(err.Error(), "limits.scratch") {
		t.Errorf("got %v", err)
	}
}

func checkSnapshots(t *testing.T, w world) {
	checkCarried(t, w, plain, fillOwnFiles, showOwnFiles)
	checkScratchLimit(t, w, plain, "~/large")
}

func TestSnapshots(t *testing.T) {
	t.Parallel()
	checkSnapshots(t, openWorld(t))
}

func TestSnapshotsWithoutNamespaces(t *testing.T) {
	if withoutNamespaces(t) {
		checkSnapshots(t, openWorld(t))
	}
}

func TestRootSnapshotsWithoutNamespaces(t *testing.T) {
	if withoutNamespaces(t) {
		checkSnapshots(t, openWorld(t))
	}
}

func TestSnapshotsOfAnImage(t *testing.T) {
	if bare {
		t.Skip("images need namespaces")
	}
	testimage.Store(t)
	testimage.Busybox(t).With(t,
		testimage.Dir("opt"), testimage.File("opt/kept", "1"), testimage.File("opt/changed", "2"), testimage.File("opt/removed", "3"),
		testimage.File("opt/now-a-dir", "4"), testimage.Dir("opt/now-a-file"), testimage.File("opt/now-a-file/inner", "5"),
		testimage.Dir("opt/replaced"), testimage.File("opt/replaced/old", "6"), testimage.Dir("opt/gone"), testimage.File("opt/gone/old", "7"),
		testimage.Dir("opt/read-only").WithMode(0o555), testimage.Dir("opt/moved"), testimage.File("opt/moved/inner", "8"),
		testimage.Dir("home/user"), testimage.File("home/user/from-the-image", "9"),
	).Add(t, "busybox")
	const fill = fillOwnFiles + `
cd /opt; echo more >>changed; ln changed /root/linked; rm -r removed now-a-dir now-a-file replaced gone; mv moved elsewhere
mkdir now-a-dir replaced; echo new >replaced/new; echo file >now-a-file; rm -f ~/from-the-image; echo added:x:7:7::/:/bin/sh >>/etc/passwd
chmod u+w read-only; echo new >read-only/new; chmod u-w read-only; echo top >/top`
	w := makeWorld(t)
	for name, asRoot := range map[string]bool{"user": false, "root": true} {
		t.Run(name, func(t *testing.T) {
			inImage := func(spec *machine.Spec) { spec.Image, spec.AsRoot = "busybox", asRoot }
			shown := checkCarried(t, w, inImage, fill, "set -- /opt /root; cat /top /etc/passwd; ls -a /; "+showOwnFiles)
			if !strings.Contains(shown, "./kept ") || !strings.Contains(shown, "./replaced/new ") || strings.Contains(shown, "/old ") {
				t.Errorf("the source itself has\n%s", shown)
			}
			checkScratchLimit(t, w, inImage, "/opt/large")
		})
	}
}

func TestSnapshotsLeaveGrantsAlone(t *testing.T) {
	if bare {
		t.Skip("without mounts no grant can lie among a machine's own files")
	}
	w := newWorld(t)
	grant, err := os.MkdirTemp("/tmp", "grant-") // so that it is mounted within the machine's own /tmp
	testenv.Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(grant) })
	write(t, grant+"/file", "the host's own")
	granted := func(spec *machine.Spec) { spec.Policy.Files.Write = []string{grant} }
	source, target := w.startInteractive(t, granted), w.startInteractive(t, granted)
	var stream bytes.Buffer
	testenv.Check(t, snapshot.Save(t.Context(), source.Agent, &stream))
	if bytes.Contains(stream.Bytes(), []byte("the host's own")) {
		t.Error("the snapshot has a granted file")
	}
	testenv.Check(t, snapshot.Restore(t.Context(), target.Agent, &stream))

	other := w.startInteractive(t, plain)
	outputOf(t, other, "mkdir "+grant+" && echo planted >"+grant+"/file")
	if err := snapshot.Copy(t.Context(), other.Agent, target.Agent); err == nil || !strings.Contains(err.Error(), "has a mount there") {
		t.Errorf("got %v", err)
	}
	target.Prints(t, "cat "+grant+"/file", "the host's own")
}

func TestSnapshotsRefuseAKeptHome(t *testing.T) {
	t.Parallel()
	w, home := openWorld(t), machinetest.NewFolders(t).Workspace
	m := w.startInteractive(t, func(spec *machine.Spec) { spec.Policy.Files.Home = home })
	for _, err := range []error{snapshot.Save(t.Context(), m.Agent, new(bytes.Buffer)), snapshot.Restore(t.Context(), m.Agent, new(bytes.Buffer))} {
		if err == nil || !strings.Contains(err.Error(), "files.home") {
			t.Errorf("got %v", err)
		}
	}
}

func TestRootSavesOnlyWhatTheGuestCanRead(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	m := openWorld(t).startInteractive(t, plain)
	name := outputOf(t, m, `printf %s "$HOME"`) + "/root's"
	testenv.Check(t, os.WriteFile(name, []byte("secret"), 0o600))
	m.Fails(t, `cat ~/"root's"`, "Permission denied")
	var stream bytes.Buffer
	if err := snapshot.Save(t.Context(), m.Agent, &stream); err == nil || bytes.Contains(stream.Bytes(), []byte("secret")) {
		t.Errorf("got %q, %v", stream.Bytes(), err)
	}
}
