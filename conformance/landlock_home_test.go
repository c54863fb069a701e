//go:build linux

package conformance_test

import (
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/policy"
)

func TestLandlockKeepsTheHome(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	dir := tree(t, "mkdir -p me/.config/tool victim")
	home := dir + "/homes/a"
	t.Setenv("HOME", dir+"/me")
	p := policy.Policy{Files: policy.Files{Home: home, Read: []string{dir + "/me/.config/tool"}}}
	first := strict(t, p)
	wantEqual(t, "HOME", succeeds(t, first, sh(`echo token > ~/login; chmod 600 ~/login; ln -s "$1" ~/.config; echo "$HOME"`, dir+"/victim")...), home)
	check(t, first.Close())

	r := strict(t, p, hutch.WithPool(1))
	res := run(t, command(t, r, sh("cat ~/login")...))
	wantEqual(t, "login", wantOK(t, res), "token")
	wantNote(t, res.Sandbox, "a kept home does not show "+dir+"/me/.config/tool")
	wantEqual(t, "what hutch made through the guest's link", outside(t, "ls", "-A", dir+"/victim"), "")
	wantEqual(t, "the kept home", outside(t, "ls", "-A", home), ".config\nlogin")
	fails(t, r, sh("touch ~/.config/file")...)
	wantFailed(t, narrowed(t, r, policy.Policy{Files: policy.Files{Write: []string{}}}, "cat", home+"/login"))
}
