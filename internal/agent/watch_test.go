//go:build linux

package agent_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/agent"
	"github.com/hutch-sandbox/hutch/internal/agent/guestfs"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func (p *process) watcher(request guestfs.WatchRequest) guestfs.Watcher {
	p.t.Helper()
	watcher, err := guestfs.CreateWatcher.Call(p.t.Context(), p.Client, request)
	testenv.Check(p.t, err)
	return watcher
}

// poll gives all that waits, with the watch's failure last.
func (p *process) poll(watcher guestfs.Watcher) (events []string) {
	p.t.Helper()
	for {
		changes, err := guestfs.PollWatcher.Call(p.t.Context(), p.Client, watcher)
		testenv.Check(p.t, err)
		for _, event := range changes.Events {
			events = append(events, string(event.Op)+" "+event.Name)
		}
		if changes.Error != "" {
			return append(events, changes.Error)
		} else if len(changes.Events) == 0 {
			return slices.Compact(events)
		}
	}
}

func TestWatchersTellOfEachKindOfChange(t *testing.T) {
	t.Parallel()
	p, _ := embed(t, agent.Config{Interactive: true})
	testenv.Check(t, p.mkdir("w/old"))
	flat, deep := p.watcher(guestfs.WatchRequest{Path: "w"}), p.watcher(guestfs.WatchRequest{Path: "w", Recursive: true})
	w := p.dir + "/w/"
	for _, step := range []struct {
		change     func() error
		flat, deep string
	}{
		{func() error { return p.put("w/f", "1") }, "create f, write f", "create f, write f"},
		{func() error { return p.put("w/f", "2") }, "write f", "write f"},
		{func() error { return os.Chmod(w+"f", 0o600) }, "chmod f", "chmod f"},
		{func() error { return os.Rename(w+"f", w+"old/g") }, "rename f", "rename f, create old/g"},
		{func() error { return os.MkdirAll(w+"a/b/c", 0o755) }, "create a", "create a, create a/b, create a/b/c"},
		{func() error { return os.Rename(w+"a", w+"z") }, "rename a, create z", "rename a, create z"},
		{func() error { return os.Remove(w + "z/b/c") }, "", "remove z/b/c"},
		{func() error { return os.Rename(w+"z", p.dir+"/out") }, "rename z", "rename z"},
		{func() error { return os.Remove(p.dir + "/out/b") }, "", ""},
	} {
		testenv.Check(t, step.change())
		for watcher, want := range map[guestfs.Watcher]string{flat: step.flat, deep: step.deep} {
			got := p.poll(watcher)
			if strings.Contains(want, "a/b/c") { // a scan and the kernel may both tell of a new directory's content
				got = slices.Compact(slices.Sorted(slices.Values(got)))
			}
			if strings.Join(got, ", ") != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
	testenv.Check(t, errorOf(guestfs.RemoveWatcher.Call(t.Context(), p.Client, flat)), os.RemoveAll(w))
	refused(t, 404, errorOf(guestfs.PollWatcher.Call(t.Context(), p.Client, flat)))
	if got := fmt.Sprint(p.poll(deep)); got != "[remove old/g remove old remove . the watched directory has been moved or removed]" {
		t.Errorf("got %s", got)
	}
}

func TestWatchersAreBoundedAndAClosedStreamFreesItsPlace(t *testing.T) {
	t.Parallel()
	p, _ := embed(t, agent.Config{Interactive: true})
	request := guestfs.WatchRequest{Path: ".", Entries: true}
	stream, err := guestfs.Watch.Open(t.Context(), p.Client, request)
	testenv.Check(t, err, p.mkdir("d"))
	var changes guestfs.Changes
	if err := json.NewDecoder(stream).Decode(&changes); err != nil || changes.Events[0].Entry.Path != p.dir+"/d" {
		t.Errorf("got %+v, %v", changes, err)
	}
	for range 63 {
		p.watcher(request)
	}
	refused(t, 429, errorOf(guestfs.CreateWatcher.Call(t.Context(), p.Client, request)))
	testenv.Check(t, stream.Close())
	testenv.Eventually(t, "a free place", func() bool { return errorOf(guestfs.CreateWatcher.Call(t.Context(), p.Client, request)) == nil })
}

func TestWatchedDirectoriesAreBounded(t *testing.T) {
	t.Parallel()
	p, _ := embed(t, agent.Config{Interactive: true})
	testenv.Check(t, p.mkdir("deep"+strings.Repeat("/d", guestfs.MaxDepth+1)))
	refused(t, 400, errorOf(guestfs.CreateWatcher.Call(t.Context(), p.Client, guestfs.WatchRequest{Path: "deep", Recursive: true})))
	for i := range 255 {
		testenv.Check(t, os.MkdirAll(fmt.Sprint(p.dir, "/wide/", i), 0o755))
	}
	request := guestfs.WatchRequest{Path: "wide", Recursive: true}
	for range 8192 / 256 {
		p.watcher(request)
	}
	refused(t, 429, errorOf(guestfs.CreateWatcher.Call(t.Context(), p.Client, request)))
}

func TestAWatcherThatFallsBehindIsTold(t *testing.T) {
	t.Parallel()
	p, _ := embed(t, agent.Config{Interactive: true})
	long := strings.Repeat("x", 250)
	testenv.Check(t, p.put(long+"1", ""), p.put(long+"2", ""))
	watcher := p.watcher(guestfs.WatchRequest{Path: "."})
	for i := range 4000 {
		testenv.Check(t, os.Chmod(fmt.Sprint(p.dir, "/", long, 1+i%2), 0o600))
	}
	testenv.Check(t, errorOf(guestfs.CreateWatcher.Call(t.Context(), p.Client, guestfs.WatchRequest{Path: "."}))) // so the kernel's queue has been read
	if got := p.poll(watcher); len(got) >= 4000 || !strings.Contains(got[len(got)-1], "some are lost") {
		t.Errorf("got %d events, and last %.100s", len(got), got[len(got)-1])
	}
}
