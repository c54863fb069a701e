//go:build linux

package image_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/layer/images"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/testimage"
	"github.com/hutch-sandbox/hutch/policy"
)

var (
	file    = testimage.File
	folder  = testimage.Dir
	symlink = testimage.Symlink
)

func TestImageHasNothingOfTheHostsSystem(t *testing.T) {
	t.Parallel()
	r, in := newRunner(t, policy.Default()), stored(t, base(t, file("etc/os-release", "ours")))
	const probe = "test -e /usr/bin/env"
	prints(t, sh(t, r, hutch.SessionOptions{}, probe), "")
	denied(t, sh(t, r, in, probe))
	prints(t, sh(t, r, in, "cat /etc/os-release; echo; ls /etc /usr"), "ours /etc: group hostname hosts mtab nsswitch.conf os-release passwd resolv.conf /usr:")
	prints(t, sh(t, r, in, `awk '$5 !~ "^/(dev|proc|sys|tmp|hutch|home/hutch)(/|$)" { print $5 }' /proc/self/mountinfo`), "/")
}

func TestWritesInAnImageGoWithTheRun(t *testing.T) {
	t.Parallel()
	r, in := newRunner(t, policy.Default()), stored(t, base(t, file("opt/app/kept", "old")))
	prints(t, sh(t, r, in, `echo new >> /opt/app/kept; cat /opt/app/kept; mkdir /made; echo 1 > /made/file; cat /made/file
		rm -r /opt/app; mkdir /opt/app; ls /opt/app`), "oldnew 1")
	prints(t, sh(t, r, in, "cat /opt/app/kept; test ! -e /made"), "old")
	for _, own := range []string{"/dev/new", "/hutch/new", "/sys/new"} {
		denied(t, sh(t, r, in, `touch "$1"`, own))
	}
}

func TestWritesInAnImageCountAsScratchSpace(t *testing.T) {
	t.Parallel()
	in := stored(t, base(t))
	const fill = "dd if=/dev/zero of=/big bs=1M count=8"
	prints(t, sh(t, newRunner(t, policy.Default()), in, fill), "")
	res := sh(t, newRunner(t, policy.Policy{Limits: policy.Limits{Scratch: 2 * policy.MiB}}), in, fill+"; sleep 30")
	if res.OK || !strings.Contains(fmt.Sprint(res.Denials, res.Error), "the image's writable layer") {
		t.Errorf("the guest passed its cap, or was not told why: %s, %v", describe(res), res.Denials)
	}
}

func TestWritesInAnImageStayInItsDraft(t *testing.T) {
	t.Parallel()
	dir := tree(t, "echo host > file")
	r, in := newRunner(t, writable(dir)), stored(t, base(t))
	draft := asRoot(drafted(in))
	prints(t, sh(t, r, draft, `echo kept > ~/note; rm /bin/yes; echo draft > "$1/file"; echo app:x:7:7::/:/bin/sh >> /etc/passwd`, dir), "")
	prints(t, sh(t, r, draft, `cat /root/note "$1/file"; test ! -e /bin/yes; stat -c %a /`, dir), "kept draft 755")
	draft.AsRoot = false
	prints(t, sh(t, r, draft, "id -un; id -u app"), "hutch 7")
	prints(t, sh(t, r, in, `test ! -e /root/note; cat "$1/file"`, dir), "host")
}

func TestPolicyHoldsInAnImage(t *testing.T) {
	t.Parallel()
	const layout = "mkdir -p read write/.git/hooks; cd write; git init -q; echo secret > .env; echo data > ../read/file"
	in := stored(t, base(t))
	for _, in := range []hutch.SessionOptions{in, asRoot(in)} {
		dir := tree(t, layout)
		r := newRunner(t, policy.Policy{Files: policy.Files{Read: []string{dir + "/read"}, Write: []string{dir + "/write"}, Hide: []string{dir + "/write/.env"}}})
		prints(t, sh(t, r, in, `cd "$1"; cp read/file write/copy`, dir), "")
		if got := outside(t, dir, "cat write/copy; stat -c %u write/copy"); got != fmt.Sprint("data ", os.Geteuid()) {
			t.Errorf("the copy and its owner are %q", got)
		}
		for _, probe := range []string{"echo 1 > read/file", "grep -q secret write/.env", "touch write/.git/hooks/pre-commit", "mv write/.git write/aside"} {
			denied(t, sh(t, r, in, `cd "$1" || exit 126; `+probe, dir))
			outside(t, dir, probe)
			outside(t, dir, "test ! -e write/aside || mv write/aside write/.git")
		}
	}
}

func TestImagesVariablesAndDirectory(t *testing.T) {
	t.Parallel()
	image := base(t, file("opt/bin/tool", "#!/bin/sh\necho $A $B $C $LD_LIBRARY_PATH $PWD").WithMode(0o755))
	image.Env = []string{"PATH=/opt/bin:/bin", "A=image", "B=image", "C=image", "LD_LIBRARY_PATH=/opt/lib"}
	image.Dir = "/srv/app"
	in := stored(t, image)
	cmd := newRunner(t, policy.Policy{Env: policy.Env{Set: map[string]string{"B": "policy", "C": "policy"}}}).Command(t.Context(), "tool")
	cmd.SessionOptions, cmd.Env = in, []string{"C=run"}
	res, _ := cmd.Run()
	prints(t, res, "image policy run /opt/lib /srv/app")

	here, err := os.Getwd()
	check(t, err)
	prints(t, sh(t, newRunner(t, policy.Policy{Files: policy.Files{Read: []string{here}}}), in, `test "$PWD" -ef "$1"`, here), "")
}

func TestGuestHasAnAccountInItsImage(t *testing.T) {
	t.Parallel()
	r := newRunner(t, policy.Default())
	uid := strings.TrimSpace(run(t, r, hutch.SessionOptions{}, "id", "-u").Stdout)
	in := stored(t, base(t, file("etc/passwd", "root:x:0:0::/root:/bin/sh\nnode:x:"+uid+":7::/home/node:/bin/sh")))
	prints(t, sh(t, r, in, "id -un; id -gn; echo ~ ~node $USER"), "hutch hutch /home/hutch /home/node hutch")
}

func TestErrorsPointToTheImage(t *testing.T) {
	t.Parallel()
	r, in := newRunner(t, policy.Default()), stored(t, base(t, file("bin/tool", "#!/usr/bin/perl\n").WithMode(0o755)))
	testenv.Program(t, "git")
	refused(t, run(t, r, in, "git"), "git: command not found in the image")
	refused(t, run(t, r, in, "tool"), "lacks the interpreter or the C library of /bin/tool")
	refused(t, run(t, r, in, "/etc"), "permission denied")
	refused(t, run(t, r, hutch.SessionOptions{AsRoot: true}, "true"), "only in an image")
	for _, argv := range [][]string{{"env", "git"}, {"sh", "-c", "git"}, {"cat", "/etc/shells"}, {"cat", "/usr/bin/env"}} {
		res := run(t, r, in, argv...)
		if res.OK || strings.Contains(fmt.Sprint(res.Denials), "--read") {
			t.Errorf("%q should fail with no hint of the host's files: %v", argv, res.Denials)
		}
	}
	data := tree(t, "touch data") + "/data"
	if res := run(t, r, in, "cat", data); !strings.Contains(fmt.Sprint(res.Denials), "--read "+data) {
		t.Errorf("no hint names the caller's file: %v", res.Denials)
	}
	if res := sh(t, r, in, "echo 'E: are you root?' >&2; exit 100"); !strings.Contains(fmt.Sprint(res.Denials), "--as-root") {
		t.Errorf("no hint names --as-root: %v", res.Denials)
	}
}

func TestSessionSharesItsImage(t *testing.T) {
	t.Parallel()
	in := stored(t, base(t, file("opt/late", "read")))
	s, err := newRunner(t, policy.Default()).OpenWith(t.Context(), in)
	check(t, err)
	defer func() { _ = s.Close() }()
	res, _ := s.Command(t.Context(), "sh", "-c", "echo shared > /note").Run()
	prints(t, res, "")
	err = images.Remove(t.Context(), in.Image)
	check(t, err)
	res, _ = s.Command(t.Context(), "cat", "/note", "/opt/late").Run()
	prints(t, res, "shared read")
}

func TestPoolFollowsAnImagesName(t *testing.T) {
	t.Parallel()
	r, first := newRunner(t, policy.Default(), hutch.WithPool(1)), base(t, file("pooled", "one"))
	in := stored(t, first)
	warm := func(want string) {
		t.Helper()
		testenv.Eventually(t, "a run comes from the pool", func() bool {
			res := sh(t, r, in, "cat /pooled; echo used > /pooled")
			prints(t, res, want)
			return !hasNote(res, "started cold")
		})
	}
	warm("one")
	err := images.Remove(t.Context(), in.Image)
	check(t, err)
	first.Add(t, in.Image)
	warm("one")
	base(t, file("pooled", "two")).Add(t, in.Image)
	warm("two")
}

func TestImageOfManyLayers(t *testing.T) {
	t.Parallel()
	image := base(t)
	for i := range 120 {
		image = image.With(t, file(fmt.Sprint("etc/layers/", i), ""), file("etc/last", fmt.Sprint(i)))
	}
	prints(t, sh(t, newRunner(t, policy.Default()), stored(t, image), "ls /etc/layers | wc -l; cat /etc/last"), "120 119")
}

func TestEnvironmentWhosePythonTheImageLacksIsReadOnly(t *testing.T) {
	t.Parallel()
	dir := tree(t, "mkdir -p .venv/bin; touch .venv/pyvenv.cfg; ln -s /usr/bin/env .venv/bin/python")
	r, probe := newRunner(t, writable(dir)), `touch "$1/.venv/new"`
	denied(t, sh(t, r, stored(t, base(t)), probe, dir))
	prints(t, sh(t, r, stored(t, base(t, symlink("usr/bin/env", "/bin/env"))), probe, dir), "")
}

func TestKeptHomeInAnImage(t *testing.T) {
	t.Parallel()
	image := base(t)
	image.Env = []string{"HOME=/home/app"}
	r, in := newRunner(t, policy.Policy{Files: policy.Files{Home: tree(t, "") + "/home"}}), stored(t, image)
	prints(t, sh(t, r, in, "echo kept > ~/note; echo ~"), "/home/hutch")
	prints(t, sh(t, r, asRoot(in), "cat ~/note; echo ~"), "kept /root")
}

func TestNetworkRulesAndSecretsHoldInAnImage(t *testing.T) {
	t.Parallel()
	serve := func() string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = fmt.Fprintln(w, r.Header.Get("Authorization") == "the real value")
		}))
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
	allowed, other := serve(), serve()
	r := newRunner(t, policy.Policy{Network: policy.Network{Allow: []string{allowed}}, Secrets: []policy.Secret{{Name: "TOKEN", Hosts: []string{allowed}}}})
	in := stored(t, base(t))
	in.Secrets = map[string]string{"TOKEN": "the real value"}
	const fetch = `grep -q CERTIFICATE "$SSL_CERT_FILE"; test "$TOKEN" != "the real value"; wget -qO- --header "Authorization: $TOKEN" "http://$1"`
	prints(t, sh(t, r, in, fetch, allowed), "true")
	denied(t, sh(t, r, in, fetch, other))
	denied(t, sh(t, r, in, `echo >> "$SSL_CERT_FILE"`))
}
