//go:build linux

package conformance_test

import (
	"fmt"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

func TestDraftIsCapped(t *testing.T) {
	long(t)
	if !withDrafts(t) {
		return
	}
	dir := tree(t, "")
	d := inDraft(t, "", policy.Files{Write: []string{dir}})
	const fill = "head -c 3000000 /dev/zero"
	for name, script := range map[string]string{
		"ended":    fill + " >big",
		"running":  fill + " >big; exec sleep 60",
		"files":    "seq 300 | xargs touch",
		"closed":   "mkdir in; exec >in/big; chmod 0 in; " + fill,
		"nameless": "exec >big; rm big; " + fill + "; exec sleep 60",
	} {
		t.Run(name, func(t *testing.T) {
			d.name, d.size = name, 1<<20
			wantError(t, run(t, command(t, d, shIn(dir, script)...)), hutch.DraftLimit, 137, "raise DraftSize")
		})
	}
	d.name = "ended"
	wantEqual(t, "a draft over its cap", changesIn(dir, run(t, command(t, d, "true"))), "added big")
	wantError(t, run(t, command(t, d, shIn(dir, fill+" >more")...)), hutch.DraftLimit, 137, "1MiB")
	succeeds(t, d, shIn(dir, "rm more")...)
	d.name, d.size = "control", 0
	blocked(t, d, shIn(dir, "fallocate -l 100000 at-once")...) // which could fill a disk between two samples
	succeeds(t, d, shIn(dir, fill+" >big; seq 300 | xargs touch")...)
}

func TestDraftNeedsSomethingToHold(t *testing.T) {
	if !withDrafts(t) {
		return
	}
	d := inDraft(t, "none", policy.Files{Read: []string{tree(t, "")}})
	wantError(t, run(t, command(t, d, "true")), hutch.SpawnFailed, 125, "nothing is writable")
	d.name, d.size = "", 1<<20
	wantError(t, run(t, command(t, d, "true")), hutch.SpawnFailed, 125, "no draft to cap")
}

// wantNoDraft requires that a draft over dir is refused even if the policy allows degrading, and that nothing is left.
func wantNoDraft(t *testing.T, dir, cure string) {
	t.Helper()
	d := drafting{Runner: newRunner(t, degrading(writable(dir))), name: "refused"}
	wantError(t, run(t, command(t, d, "touch", dir+"/made")), hutch.SandboxUnavailable, 125, cure)
	store, err := layer.Store()
	check(t, err)
	wantEqual(t, "the file or the draft was made", exists(dir+"/made") || exists(store+"/drafts/refused"), false)
}

func TestLandlockRefusesADraft(t *testing.T) {
	if withoutNamespaces(t) {
		newDraftStore(t)
		wantNoDraft(t, tree(t, ""), "need overlays, and this host has no namespaces")
	}
}

func TestDraftIsRefusedWhereOverlaysFail(t *testing.T) {
	needsNamespaces(t)
	attributes := ordinaryUser()
	attributes.Cloneflags |= unix.CLONE_NEWNS
	if !testenv.InChild(t, attributes) {
		return
	}
	newDraftStore(t)
	dir := tree(t, "mkdir -p 'project/a mount' plain")
	mount := dir + "/project/a mount"
	check(t, testenv.Mount("ramfs", mount, "ramfs", 0, ""))
	defer func() { _ = testenv.Unmount(mount) }()
	wantNoDraft(t, dir+"/project", "has a mount beneath it, at "+mount)
	succeeds(t, inDraft(t, "on-a-mount", policy.Files{Write: []string{mount}}), "touch", mount+"/made")
	t.Setenv(layer.Variable, mount)
	wantNoDraft(t, dir+"/plain", "no user attributes")
}

// That is where a container has it, unless it is told otherwise.
func TestRootDraftIsRefusedWithTheStoreOnOverlayfs(t *testing.T) {
	testenv.Root(t)
	needsNamespaces(t)
	if !testenv.InChild(t, &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNS}) {
		return
	}
	dir := tree(t, "mkdir project lower upper work store")
	check(t, testenv.Mount("overlay", dir+"/store", "overlay", 0, fmt.Sprintf("lowerdir=%[1]s/lower,upperdir=%[1]s/upper,workdir=%[1]s/work", dir)))
	defer func() { _ = testenv.Unmount(dir + "/store") }()
	t.Setenv(layer.Variable, dir+"/store")
	wantNoDraft(t, dir+"/project", "such as a container's volume")
}

func TestRootDraftsAnotherUsersProject(t *testing.T) {
	testenv.Root(t)
	if !withDrafts(t) {
		return
	}
	dir := tree(t, "mkdir other; echo old >file; chmod 600 file; chown -R 1234:1234 .; chown 4321 other")
	res := run(t, command(t, inDraft(t, "owner", policy.Files{Write: []string{dir}}), shIn(dir, "echo new >>file; touch made")...))
	wantOK(t, res)
	wantEqual(t, "changes", changesIn(dir, res), "modified file, added made")
	wantEqual(t, "files in the store that are not root's", outside(t, sh(`find "$`+layer.Variable+`" ! -uid 0`)...), "")
	both := inDraft(t, "owners", policy.Files{Write: []string{dir, dir + "/other"}})
	wantError(t, run(t, command(t, both, "true")), hutch.SandboxUnavailable, 125, "another owner")
}
