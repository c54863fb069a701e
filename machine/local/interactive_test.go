//go:build linux

package local_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/agent/control"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/testimage"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/internal/machinetest"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

func (w world) interactiveSpec(t *testing.T) machine.Spec {
	spec := w.Spec(t)
	spec.Interactive = true
	return spec
}

func TestTypedCommandsFindTheHostsToolchains(t *testing.T) { findToolchains(t) }

func TestLandlockTypedCommandsFindTheHostsToolchains(t *testing.T) {
	if withoutNamespaces(t) {
		findToolchains(t)
	}
}

func findToolchains(t *testing.T) {
	testenv.Program(t, "git")
	top := machinetest.NewFolders(t).Libs
	for _, name := range []string{"first/bin/tool", "shadowed/bin/tool", "private/bin/script"} {
		write(t, filepath.Join(top, name), "#!/bin/sh\necho "+name)
		testenv.Check(t, os.Chmod(filepath.Join(top, name), 0o755))
	}
	for _, name := range []string{"first/include/node/node.h", "first/.npmrc", "shadowed/include/node/node.h"} {
		write(t, filepath.Join(top, name), "text")
	}
	t.Setenv("PATH", top+"/first/bin:"+top+"/shadowed/bin:"+top+"/private/bin:/usr/bin:/bin")
	w := makeWorld(t)
	m := w.Start(t, w.interactiveSpec(t))
	m.Prints(t, `echo tool | bash -l`, "first/bin/tool") // so that no argument names it
	m.Prints(t, "cat "+top+"/first/include/node/node.h", "text")
	for _, name := range []string{"first/.npmrc", "shadowed/bin/tool", "private/bin/script"} {
		m.Fails(t, "cat "+filepath.Join(top, name), name)
	}
	m.Prints(t, `getent passwd user | cut -d: -f7`, "/bin/bash")
	m.Prints(t, `git init -q . 2>/dev/null && git commit -q --allow-empty -m first && git log --format=%s`, "first")
	m.Prints(t, `echo 'greeting=hello' >~/.bashrc; bash -l -c 'echo $greeting'`, "hello")
}

func TestRootLandlockLeavesOutAClosedToolchain(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	closed := t.TempDir()
	write(t, closed+"/node/bin/tool", "#!/bin/sh")
	write(t, closed+"/node/include/node/node.h", "text")
	testenv.Check(t, os.Chmod(closed+"/node/bin/tool", 0o755), os.Chmod(closed, 0o700))
	t.Setenv("PATH", closed+"/node/bin:/usr/bin:/bin")
	w := world{Backend: subject(t.TempDir(), machinetest.Folders{}).Open(t)}
	m := w.Start(t, w.interactiveSpec(t))
	m.Fails(t, closed+"/node/bin/tool", "Permission denied")
	if report := fmt.Sprint(m.Report); !strings.Contains(report, "/node is left out") || strings.Contains(report, "CAP_DAC_OVERRIDE") {
		t.Errorf("the report is %s", report)
	}
}

func TestAnInteractiveMachineThatSeemsToBeRoot(t *testing.T) {
	if bare {
		t.Skip("images need namespaces")
	}
	testimage.Store(t)
	testimage.Busybox(t).With(t,
		testimage.File("etc/profile", "PATH=/bin:/usr/games\n"),
		testimage.File("etc/passwd", "root:x:0:0::/root:/bin/sh\nuser:x:1000:1000::/somewhere:/bin/sh\n"),
		testimage.File("home/user/app", "the image's"),
	).Add(t, "base")
	w := makeWorld(t)
	spec := w.interactiveSpec(t)
	spec.Image, spec.AsRoot = "base", true
	m := w.Start(t, spec)
	m.Prints(t, `echo $(id -u) $(id -un) $USER $HOME $PWD $SHELL; grep ^user: /etc/passwd`, "0 user user /home/user /home/user /bin/sh\nuser:x:0:0:user:/home/user:/bin/sh")
	m.Prints(t, `echo " own" >>app && cat app`, "the image's own")
	for arguments, want := range map[string]string{
		`/hutch/bin/whoami`:                          "root",
		`sh -c 'touch ~/a && ls ~/a'`:                "/root/a",
		`-nEu root -- A='b c' sh -c 'echo $A $HOME'`: "b c /home/user",
		`-H --user=user /hutch/bin/whoami`:           "user",
		`-i pwd`:                                     "/root",
		`-D /etc -S -p '' pwd`:                       "/etc",
		`-v`:                                         "",
	} {
		m.Prints(t, "sudo "+arguments, want)
	}
	m.Fails(t, "sudo -u postgres true", "only one uid")
	m.Fails(t, "sudo false", "")

	request := wire.Request{Command: []string{"/bin/sh", "-l", "-c", "echo $PATH"}, Env: map[string]string{"PATH": "/mine:/bin"}}
	if got := m.Await(t, m.Send(t, request)).Stdout; got != "/mine:/bin:/hutch/bin:/home/user/.local/bin:/usr/games\n" {
		t.Errorf("a login shell has the PATH %s", got)
	}

	spec = w.interactiveSpec(t)
	spec.Image = "base"
	m = w.Start(t, spec)
	m.Prints(t, `whoami && touch new && cat app`, "user\nthe image's")
	m.Fails(t, "sudo true", "--allow-as-root")
}

func TestAnInteractiveHomeIsScratchSpace(t *testing.T) {
	if bare {
		t.Skip("without namespaces, scratch space is sampled")
	}
	w := newWorld(t)
	spec := w.interactiveSpec(t)
	spec.Policy.Limits.Scratch = 4 * policy.MiB
	w.Start(t, spec).Fails(t, "head -c 3m /dev/zero >/tmp/a && head -c 3m /dev/zero >~/a", "No space left")

	spec = w.interactiveSpec(t)
	spec.Policy.Files.Read = []string{"/home"}
	w.Refuses(t, spec, machine.Invalid, "whose own home is "+machine.HomeDir)
}

func TestTheNetworkChangesWithinItsCeiling(t *testing.T) { changeNetwork(t, newWorld(t)) }

func TestLandlockNetworkChangesWithinItsCeiling(t *testing.T) {
	if withoutNamespaces(t) {
		changeNetwork(t, makeWorld(t))
	}
}

func changeNetwork(t *testing.T, w world) {
	testenv.Program(t, "curl")
	server := machinetest.Serve(t, "", func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write([]byte(strings.ToUpper(r.Header.Get("Key"))))
	})
	address, fetch := server.Listener.Addr().String(), `curl -sS -H "Key: $TOKEN" `+server.URL
	spec := w.interactiveSpec(t)
	spec.Policy.Network.Allow = []string{address, "name.test"}
	spec.Policy.Secrets, spec.Secrets = []policy.Secret{{Name: "TOKEN", Hosts: []string{address}}}, map[string]string{"TOKEN": "the-real-value"}
	m := w.Start(t, spec)
	change := func(status int, rules control.Rules) {
		t.Helper()
		if _, err := control.Network.Call(t.Context(), m.Agent, rules); statusOf(err) != status || status == 0 && err != nil {
			t.Errorf("got %v, want the status %d", err, status)
		}
	}
	const lookUp = "getent hosts name.test >/dev/null" // which the filter answers by itself
	m.Prints(t, lookUp+" && "+fetch, "THE-REAL-VALUE")
	change(0, control.Rules{})
	change(http.StatusForbidden, control.Rules{Allow: []string{address, "127.0.0.1"}})
	change(http.StatusBadRequest, control.Rules{Deny: []string{"no rule"}})
	change(http.StatusBadRequest, control.Rules{Deny: strings.Fields(strings.Repeat("a.test ", control.MaxRules+1))})
	m.Fails(t, fetch, "curl")
	m.Fails(t, lookUp, "")
	change(0, control.Rules{Allow: []string{address}})
	m.Prints(t, fetch, "THE-REAL-VALUE")
}
