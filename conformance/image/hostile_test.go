//go:build linux

package image_test

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/layer/drafts"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/testimage"
	"github.com/hutch-sandbox/hutch/policy"
)

// lure makes a directory of the host's that anyone may write, for links to lead to. It must be as it was when the test ends.
func lure(t *testing.T) string {
	t.Helper()
	dir := tree(t, "echo secret:x:9:9::/: > file; chmod 777 . file")
	t.Cleanup(func() {
		if got := outside(t, dir, "ls -A; cat file"); got != "file secret:x:9:9::/:" {
			t.Errorf("a link has led hutch to write on the host: %s", got)
		}
	})
	return dir
}

const works = `test -c /dev/null; test -e /proc/self/status; touch /tmp/file ~/file; id -u > /dev/null; hostname
	grep -c nameserver /etc/resolv.conf; cat "$1/file"; if grep -s secret /etc/passwd /etc/group; then exit 1; fi`

func TestLinksInAnImageLeadHutchNowhere(t *testing.T) {
	t.Parallel()
	target, project := lure(t), tree(t, "echo project > file")
	r := newRunner(t, writable(project))
	var dirs, files []testimage.Entry
	for _, name := range []string{"proc", "dev", "sys", "tmp", "home", "root", "hutch", "etc", "var"} {
		dirs = append(dirs, symlink(name, target))
	}
	for _, name := range []string{"etc/resolv.conf", "etc/hosts", "etc/passwd", "etc/group", "etc/gitconfig", "dev/null", project[1:]} {
		files = append(files, symlink(name, "../../../../../../../.."+target+"/file"))
	}
	for _, entries := range [][]testimage.Entry{dirs, files} {
		in := stored(t, base(t, entries...))
		prints(t, sh(t, r, in, works, project), "hutch 1 project")
		prints(t, sh(t, r, asRoot(in), works, project), "hutch 1 project")
	}
}

func TestImageKeepsWhatItsLinksLeadTo(t *testing.T) {
	t.Parallel()
	project := tree(t, "echo project > file")
	in := stored(t, base(t, file("data/var/lib/state", "state\n"), file("data/var/tmp/old", "old\n"), file("data/home/app/rc", "rc\n"),
		symlink("var", "data/var"), symlink("home", "/data/home"), folder("run"), symlink("data/var/run", "../../run"), file("run/pid", "pid\n")))
	prints(t, sh(t, newRunner(t, writable(project)), in, `cat /var/lib/state /var/tmp/old /var/run/pid /home/app/rc "$1/file"`, project), "state old pid rc project")
}

func TestHostsLinkDoesNotReplaceTheImagesDirectory(t *testing.T) {
	t.Parallel()
	dir := tree(t, "mkdir real; echo host > real/file; ln -s real taken; ln -s real free")
	r := newRunner(t, policy.Policy{Files: policy.Files{Read: []string{dir + "/taken/file", dir + "/free/file"}}})
	in := stored(t, base(t, file(dir[1:]+"/taken/file", "image\n")))
	prints(t, sh(t, r, in, `cd "$1"; cat taken/file free/file real/file`, dir), "image host host")
}

func TestLinksInADraftLeadHutchNowhere(t *testing.T) {
	t.Parallel()
	target, project := lure(t), tree(t, "echo project > file")
	plain, granting, image := newRunner(t, policy.Default()), newRunner(t, writable(project)), stored(t, base(t))

	in := drafted(image)
	prints(t, sh(t, plain, in, `for name in resolv.conf hosts passwd group; do ln -sf "$1/file" /etc/$name; done; rm -r /var`, target), "")
	prints(t, sh(t, granting, in, works, project), "hutch 1 project")

	in = drafted(image)
	prints(t, sh(t, plain, in, `rm -r /var; ln -s "$1" /var`, target), "")
	refused(t, run(t, granting, in, "true"), "needs a directory at /var")
	prints(t, sh(t, plain, in, "rm /var"), "")
	prints(t, sh(t, granting, in, works, project), "hutch 1 project")

	for _, name := range []string{"/proc", "/dev", "/tmp", "/hutch"} { // which no guest could have replaced
		in = drafted(image)
		prints(t, run(t, plain, in, "true"), "")
		draft, err := drafts.Open(t.Context(), in.Draft)
		check(t, err)
		root, _ := draft.Root()
		check(t, os.Symlink(target, root.Upper+name))
		draft.Close()
		refused(t, run(t, plain, in, "true"), "needs a directory at "+name)
	}
}

func TestDraftOfAnImageHoldsNothingOfHutchs(t *testing.T) {
	t.Parallel()
	in := drafted(stored(t, base(t)))
	prints(t, sh(t, newRunner(t, writable(tree(t, "git init -q"))), in, "touch /made ~/scratch /tmp/scratch"), "")
	draft, err := drafts.Open(t.Context(), in.Draft)
	check(t, err)
	defer draft.Close()
	root, _ := draft.Root()
	if got := outside(t, root.Upper, "find . -mindepth 1"); got != "./made" {
		t.Errorf("the draft's root holds %s", got)
	}
}

func TestSeemingRootHasNoPower(t *testing.T) {
	t.Parallel()
	dir := tree(t, "")
	r, in := newRunner(t, writable(dir)), asRoot(stored(t, base(t)))
	res := sh(t, r, in, `id -u; id -un; echo ~ $USER; awk '/^Cap(Eff|Prm|Bnd)/ { print $2 + 0 }' /proc/self/status
		cd "$1"; cp /bin/busybox file; chown 7:7 file; chmod 6755 file; chmod 0 /etc/group; echo >> /etc/group`, dir)
	prints(t, res, "0 root /root root 2 2 0")
	if !hasNote(res, "seems to be root") {
		t.Errorf("the report does not say so: %v", res.Sandbox.Notes)
	}
	if got := outside(t, dir, "stat -c '%u %a' file"); got != fmt.Sprint(os.Geteuid(), " 755") {
		t.Errorf("on the host the file has the owner and mode %s", got)
	}
	// None would change anything but the test's own directory, even with no sandbox at all.
	for _, probe := range []string{
		`mount -t tmpfs none "$1"`,
		`hostname "$(hostname)"`,
		"true >> /proc/sys/kernel/shmmni", // harmless: it opens the setting, and writes nothing
		"cat /proc/1/environ > /dev/null",
	} {
		denied(t, sh(t, r, in, probe, dir))
	}
}

func TestRootSeemingRootCannotOpenAnothersFile(t *testing.T) {
	t.Parallel()
	testenv.Root(t)
	dir := tree(t, "echo private > theirs; chown 7:7 theirs; chmod 600 theirs")
	r, in := newRunner(t, writable(dir)), asRoot(stored(t, base(t)))
	for _, probe := range []string{"cat theirs", "echo >> theirs"} {
		outside(t, dir, probe)
		denied(t, sh(t, r, in, `cd "$1" || exit 126; `+probe, dir))
	}
}

func TestDeviceIsNotReadOnlyInAnImage(t *testing.T) {
	t.Parallel()
	r := newRunner(t, policy.Policy{Files: policy.Files{Read: []string{"/dev/zero"}}})
	prints(t, run(t, r, hutch.SessionOptions{}, "true"), "")
	refused(t, run(t, r, stored(t, base(t)), "true"), "cannot be kept read-only")
}

// An ordinary user's hutch cannot see this socket to cover it, but a seeming root could pass over the directory's mode.
func TestSeemingRootFindsNoSocketInAClosedDirectory(t *testing.T) {
	t.Parallel()
	dir := tree(t, "mkdir closed")
	listener, err := net.Listen("unix", dir+"/closed/socket")
	check(t, err)
	defer func() { _ = listener.Close() }()
	outside(t, dir, "test -S closed/socket; chmod 0 closed")
	defer outside(t, dir, "chmod 700 closed")
	r := newRunner(t, policy.Policy{Files: policy.Files{Read: []string{dir}}})
	denied(t, sh(t, r, asRoot(stored(t, base(t))), `cd "$1" || exit 126; test -S closed/socket`, dir))
	if os.Geteuid() != 0 { // root's survey sees the socket itself
		r = newRunner(t, policy.Policy{Files: policy.Files{Read: []string{dir + "/closed"}}})
		if res := sh(t, r, asRoot(stored(t, base(t))), "true"); res.Error == nil || !strings.Contains(res.Error.Message, "chmod u+x") {
			t.Errorf("a grant of the closed directory itself gave %+v", res)
		}
	}
}
