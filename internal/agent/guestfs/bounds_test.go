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
