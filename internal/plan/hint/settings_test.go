//go:build linux

package hint

import (
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// told gives the hints for a failure in one line.
func told(shape plan.Shape, command, output string) (text string) {
	for _, h := range Explain(Failure{Args: strings.Fields(command), Output: output, Dir: "/home/hutch", CallerDir: "/", Shape: &shape}) {
		text += h.Reason + " [" + h.Flag + "]"
	}
	return text
}

func wantTold(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestChangedSettings(t *testing.T) {
	shape := plan.Shape{Packaged: &plan.Packaged{Changed: []string{"/etc/env/main.xml", "/etc/plotrc", "/etc/sh.conf", "/etc/ssh/ssh.conf", "/etc/x/default"}}}
	wantTold(t, told(shape, "plot", "plotrc is gone"), "") // a stranger is not told what the host has changed
	LookAnywhere()
	t.Cleanup(func() { anyPath = false })
	for _, c := range [][3]string{
		{"plot", "RuntimeError: Could not find plotrc file", "[--read /etc/plotrc]"},
		{"sh -c env", "terminate called after throwing", "[--read /etc/env/main.xml]"},
		{"x", "bad ssh.conf.", "could hold a password []"},
		{"env", "3 tests failed", ""},
		{"sh /data/env/x", "bad config", ""},
		{"x", "no default value", ""},
	} {
		wantTold(t, told(shape, c[0], c[1]), c[2])
	}
	shape.Mounts = []plan.Mount{{Path: plan.Path{Name: "/etc/plotrc"}, Kind: plan.Read}}
	wantTold(t, told(shape, "plot", "error in plotrc"), "")
}

func TestOwner(t *testing.T) {
	shape := plan.Shape{HostUID: 1000, Mounts: []plan.Mount{
		{Path: plan.Path{Name: "/mapped"}, Kind: plan.Read, IDMap: true},
		{Path: plan.Path{Name: "/own", UID: 1000}, Kind: plan.Read},
		{Path: plan.Path{Name: "/roots"}, Kind: plan.Read},
	}}
	for output, want := range map[string]string{
		"Bad owner or permissions on /roots/a.conf":                                        "ssh -F /roots/a.conf",
		`FATAL:  private key file "/roots/key" must be owned by the database user or root`: "install -m 600 /roots/key ~",
		"sudo: /roots/sudo.conf is owned by uid 65534, should be 0":                        noRoot,
		`sudo: The "no new privileges" flag is set`:                                        noRoot,
		"Bad owner or permissions on /own/config":                                          "",
		"Bad owner or permissions on /mapped/config":                                       "",
		"Bad owner or permissions on /home/hutch/.ssh/config":                              "",
	} {
		wantTold(t, told(shape, "x", output), want)
	}
	shape.Outside = plan.Denied // without a user namespace, owners are real
	wantTold(t, told(shape, "x", "Bad owner or permissions on /roots/a.conf"), "")
}
