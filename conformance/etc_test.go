//go:build linux

package conformance_test

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

func TestEtcTellsNothingOfTheHost(t *testing.T) {
	t.Parallel()
	needsNamespaces(t)
	r := newRunner(t, policy.Default())
	for name := range strings.FieldsSeq(succeeds(t, r, "ls", "-A", "/etc", "/etc/ssl")) {
		switch name {
		case "shadow", "gshadow", "sudoers", "private", "machine-id", "fstab", "environment", "apt":
			t.Errorf("the guest sees %s in /etc", name)
		}
	}
	wantEqual(t, "users", succeeds(t, r, "cut", "-d:", "-f1", "/etc/passwd"), "root\nhutch\nnobody")
	wantEqual(t, "host name", succeeds(t, r, "uname", "-n"), "hutch")
}

// madeUpHost has one package, whose settings an administrator has partly changed and added to.
const madeUpHost = `umask 022; mkdir -p etc/app/conf.d etc/ssh/ssh_config.d lib/dpkg; cd etc
	for name in apprc app/conf.d/a app/conf.d/changed app/later app/hidden passwd; do echo shipped > $name; done
	echo 'Include /etc/ssh/ssh_config.d/*' > ssh/ssh_config; echo 'Port 2201' > ssh/ssh_config.d/port
	(echo Conffiles:; find . -type f | while read name; do echo " /etc${name#.} $(md5sum < $name | cut -c1-32)"; done) > ../lib/dpkg/status
	ln -s ../../apprc app/conf.d/link
	for name in app/conf.d/changed app/conf.d/added npmrc machine-id; do echo password > $name; done`

// onMadeUpHost is inChild, where /etc and /var/lib are those of madeUpHost. attributes make a user namespace.
func onMadeUpHost(t *testing.T, attributes *syscall.SysProcAttr) bool {
	t.Helper()
	needsNamespaces(t)
	attributes.Cloneflags |= unix.CLONE_NEWNS
	if !testenv.InChild(t, attributes) {
		return false
	}
	dir := tree(t, madeUpHost)
	check(t, testenv.Mount(dir+"/etc", "/etc", "", unix.MS_BIND, ""))
	check(t, testenv.Mount(dir+"/lib", "/var/lib", "", unix.MS_BIND, ""))
	return true
}

func ordinaryUser() *syscall.SysProcAttr {
	return testenv.SoleUser(1000, unix.CAP_SYS_ADMIN, unix.CAP_SYS_RESOURCE)
}

func TestOnlyPackagedSettingsShow(t *testing.T) {
	if onMadeUpHost(t, ordinaryUser()) {
		onlyPackagedSettingsShow(t)
	}
}

func TestRootOnlyPackagedSettingsShow(t *testing.T) {
	testenv.Root(t)
	if onMadeUpHost(t, testenv.EveryUser()) {
		onlyPackagedSettingsShow(t)
	}
}

func TestLandlockOnlyPackagedSettingsShow(t *testing.T) {
	if onMadeUpHost(t, ordinaryUser()) && switchOffNamespaces(t) {
		onlyPackagedSettingsShow(t)
	}
}

func onlyPackagedSettingsShow(t *testing.T) {
	const everything = `cat /etc/apprc /etc/npmrc /etc/machine-id /etc/app/* /etc/app/conf.d/* 2> /dev/null || true`
	r := newRunner(t, policy.Policy{Files: policy.Files{Hide: []string{"/etc/app/hidden"}}}, hutch.WithPool(1))
	session, err := r.Open(t.Context())
	check(t, err)
	defer func() { check(t, session.Close()) }()
	for _, in := range []commander{r, session} {
		wantEqual(t, "a shell's", succeeds(t, in, sh(`cat /etc/apprc /etc/app/later /etc/app/conf.d/a /etc/app/conf.d/l*`)...), "shipped\nshipped\nshipped\nshipped")
		wantEqual(t, "a small tool's", succeeds(t, in, "cat", "/etc/apprc"), "shipped")
		for _, name := range []string{"app/conf.d/changed", "app/conf.d/added", "npmrc", "machine-id", "app/hidden"} {
			blocked(t, in, "cat", "/etc/"+name)
		}
		blocked(t, in, "grep", "shipped", "/etc/passwd")
		wantEqual(t, "a write's status", run(t, command(t, in, sh(`echo x >> /etc/apprc`)...)).OK, false)
	}

	// The Session and the pool's sandbox are waiting.
	check(t, os.WriteFile("/etc/app/later", []byte("password\n"), 0o644))
	check(t, os.WriteFile("/etc/app/conf.d/new", []byte("password\n"), 0o644))
	outside := testenv.Output(t, exec.CommandContext(t.Context(), "sh", "-c", everything))
	wantEqual(t, "passwords without a sandbox", strings.Count(outside, "password"), 6)
	for _, in := range []commander{r, session} {
		seen := succeeds(t, in, sh(everything)...)
		wantEqual(t, "passwords", strings.Count(seen, "password"), 0)
		wantEqual(t, "settings are left", strings.Contains(seen, "shipped"), true)
	}

	const changed = "/etc/app/conf.d/changed"
	res := run(t, command(t, r, "cat", changed))
	if len(res.Denials) != 1 || res.Denials[0].Hint != "--read "+changed {
		t.Errorf("the hints: %+v", res.Denials)
	}
	wantEqual(t, "with a grant", succeeds(t, newRunner(t, readable(changed)), "cat", changed, "/etc/app/conf.d/a"), "password\nshipped")
}

// The guest has an id of its own here, since as 65534 it would pass for the owner of all that is root's.
func TestRootSSHAcceptsItsPackagedSettings(t *testing.T) {
	long(t)
	testenv.Root(t)
	ssh := testenv.Program(t, "ssh")
	if !onMadeUpHost(t, testenv.EveryUser()) {
		return
	}
	r := newRunner(t, policy.Policy{User: policy.User{UID: 1234, GID: 1234}})
	wantEqual(t, "the owner of /usr", succeeds(t, r, sh(`stat -c %u /usr; id -u`)...), "65534\n1234")
	wantEqual(t, "the included setting", succeeds(t, r, sh(`"$1" -TG host | grep '^port '`, ssh)...), "port 2201")
}
