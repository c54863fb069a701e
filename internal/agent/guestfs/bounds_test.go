//go:build linux

package guestfs

import (
	"encoding/json"
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/agent/tree"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

type plainView struct {
	View
	sandbox Sandbox
}

func (plainView) Open(name string) (int, error) { return tree.OpenDir(name) }
func (plainView) Name(name string) string       { return name }
func (plainView) As(work func()) error          { work(); return nil }
func (v plainView) Sandbox() Sandbox            { return v.sandbox }

func TestAnIdleWatcherExpiresAndNothingIsHeld(t *testing.T) {
	f, err := New(Config{View: plainView{}, Dir: t.TempDir()})
	testenv.Check(t, err)
	defer f.Close()
	by, err := f.watch(WatchRequest{Path: "."}, time.Millisecond)
	testenv.Check(t, err)
	testenv.Eventually(t, "the end of the inotify instance", func() bool {
		f.watches.mu.Lock()
		defer f.watches.mu.Unlock()
		return f.watches.file == nil
	})
	if _, err := f.polled(Watcher{by.id}); !errors.Is(err, errNoWatcher) {
		t.Errorf("got %v", err)
	}
}

// A root keeper's measure ends by making its thread root's again.
func TestRoomIsMeasuredOnAnotherThread(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var measurer int
	r := &room{measure: func() int64 {
		measurer = unix.Gettid()
		return block
	}}
	if _, err := r.claim(); err != nil || measurer == unix.Gettid() {
		t.Errorf("thread %d measured it: %v", measurer, err)
	}
}

func TestAnImageOnDiskIsHeldToItsRoom(t *testing.T) {
	dir := t.TempDir()
	root, err := os.Open(dir)
	testenv.Check(t, err)
	defer func() { _ = root.Close() }()
	f, err := New(Config{View: plainView{sandbox: Sandbox{Root: root, RootRoom: func() int64 { return 2 * block }}}, Dir: dir, Whole: true})
	testenv.Check(t, err)
	defer f.Close()
	upload, err := f.Upload("/f", nil)
	testenv.Check(t, err)
	defer upload.Close()
	testenv.Check(t, upload.Write(make([]byte, block), 0))
	if err := upload.Write([]byte{0}, block); !errors.Is(err, unix.ENOSPC) {
		t.Errorf("got %v", err)
	}
}

func TestAnAnswerIsDecodedWithinItsBounds(t *testing.T) {
	many := "[" + strings.Repeat("{},", 5000) + "{}]"
	var page Page
	var changes Changes
	testenv.Check(t, json.Unmarshal([]byte(`{"entries":`+many+`}`), &page), json.Unmarshal([]byte(`{"events":`+many+`}`), &changes))
	if len(page.Entries) != entriesPerPage || len(changes.Events) != eventsPerAnswer {
		t.Errorf("got %d entries and %d events", len(page.Entries), len(changes.Events))
	}
}

func open(t *testing.T, sandbox Sandbox) (f *FS, dir string) {
	dir = t.TempDir()
	f, err := New(Config{View: plainView{sandbox: sandbox}, Dir: dir})
	testenv.Check(t, err)
	t.Cleanup(f.Close)
	return f, dir
}

func TestAMazeOfLinksIsNotFollowedToItsEnd(t *testing.T) {
	f, dir := open(t, Sandbox{})
	detour := strings.Repeat("d/../", maxSteps/3)
	testenv.Check(t, os.Mkdir(dir+"/d", 0o755), os.Symlink(detour+"d", dir+"/short"), os.Symlink(detour+"short", dir+"/long"))
	for name, want := range map[string]error{"short": nil, "long": unix.ELOOP} {
		at, err := f.Find(name)
		if err == nil {
			at.Close()
		}
		if !errors.Is(err, want) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestWorkForWatchersIsBounded(t *testing.T) {
	f, dir := open(t, Sandbox{})
	testenv.Check(t, os.Mkdir(dir+"/a", 0o755))
	request := WatchRequest{Path: ".", Recursive: true}
	by, err := f.watch(request, 0)
	testenv.Check(t, err)
	f.watches.mu.Lock()
	f.watches.patience = 0
	f.watches.mu.Unlock()
	testenv.Check(t, os.Rename(dir+"/a", dir+"/b"))
	if changes := f.take(by); changes.Error != errOverflow.Error() {
		t.Errorf("got %+v", changes)
	}
	if _, err := f.watch(request, 0); !errors.Is(err, errWatchTooLarge) {
		t.Errorf("a new watcher gave %v", err)
	}
}

func TestLooseningLeavesTheGuestsModes(t *testing.T) {
	f, dir := open(t, Sandbox{Overrides: true})
	name := dir + "/file"
	testenv.Check(t, os.WriteFile(name, nil, 0o200))
	by, err := f.watch(WatchRequest{Path: "."}, 0)
	testenv.Check(t, err)
	if _, err := f.Find("file/beneath"); !errors.Is(err, unix.ENOTDIR) || len(f.take(by).Events) > 0 {
		t.Errorf("a name beneath a file gave %v, or changed that file", err)
	}
	at, err := f.Find("file")
	testenv.Check(t, err)
	defer at.Close()
	restore := f.loosen(at.node, mayRead)
	testenv.Check(t, os.Chmod(name, 0o755))
	restore()
	if info, err := os.Stat(name); err != nil || info.Mode() != 0o755 {
		t.Errorf("the guest's chmod was undone: %v, %v", info.Mode(), err)
	}
}
