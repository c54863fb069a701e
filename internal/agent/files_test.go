//go:build linux

package agent_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

func (p *process) changes(id string) (all wire.Tree, result *wire.Result) {
	p.t.Helper()
	result, err := p.Await(p.t.Context(), &client.Watch{ExecID: id, Sink: func(_ context.Context, batch client.Batch) error {
		for _, event := range batch.Events {
			var e wire.TreeEvent
			_ = json.Unmarshal(event.Payload, &e)
			all.Added, all.Modified, all.Removed = append(all.Added, e.Tree.Added...), append(all.Modified, e.Tree.Modified...), append(all.Removed, e.Tree.Removed...)
		}
		return nil
	}})
	testenv.Check(p.t, err)
	return all, result
}

func (p *process) names(list []wire.Touch) (names []string) {
	for _, touch := range list {
		if slices.Contains(touch.Layers, "inotify") {
			names = append(names, strings.TrimPrefix(touch.Path, p.dir+"/"))
		}
	}
	return names
}

func TestEventsAndProvenance(t *testing.T) {
	t.Parallel()
	p := start(t)
	p.run("mkdir d; for f in read untouched gone same d/deep; do echo 1 >$f; done")
	all, result := p.changes(p.submit(wire.Request{Command: []string{"echo 1 >first; cat read d/deep; rm gone; echo 2 >same; echo >brief; rm brief"}}))
	if got := fmt.Sprint(all.Added, all.Modified, all.Removed); got != "[first] [same] [gone]" {
		t.Errorf("events: %s", got)
	}
	v := result.Provenance
	if got := fmt.Sprint(p.names(v.Reads), p.names(v.Writes), p.names(v.Deletes), v.Incomplete); got != "[d/deep read] [brief first same] [brief gone] []" {
		t.Errorf("provenance: %s", got)
	}
	if all, result := p.changes(p.submit(wire.Request{Command: []string{"true"}})); len(all.Added)+len(all.Modified)+len(result.Provenance.Writes) > 0 {
		t.Errorf("a quiet command has %+v, %+v", all, result.Provenance)
	}

	// A directory that arrives full cannot have been watched from the start.
	elsewhere := t.TempDir()
	all, result = p.changes(p.submit(wire.Request{Command: []string{fmt.Sprintf("mkdir %s/n; echo >%[1]s/n/f; mv %[1]s/n ../moved", elsewhere)}, Cwd: "d"}))
	if len(all.Added) > 0 || !strings.Contains(fmt.Sprint(result.Provenance.Incomplete), "before it could be watched") {
		t.Errorf("got %+v, %+v", all, result.Provenance)
	}
}

func TestEventsComeWhileItRunsAndSayWhenItIsNotAlone(t *testing.T) {
	t.Parallel()
	p := start(t)
	id := p.submit(wire.Request{Command: []string{"mkdir a; echo >a/early; until [ -e go ]; do sleep 0.02; done"}})
	if poll, err := p.Poll(t.Context(), id, client.Cursor{}, time.Minute); err != nil || poll.Result != nil || !bytes.Contains(poll.Events[0].Payload, []byte(`"added":["a/early"]`)) {
		t.Fatalf("got %+v, %v", poll, err)
	}
	p.run("echo >other; sleep 0.2; echo >go")
	if v := p.await(id).Provenance; !strings.Contains(fmt.Sprint(v.Incomplete), "another command") {
		t.Errorf("got %+v", v)
	}
}

func TestUploadAndDownload(t *testing.T) {
	t.Parallel()
	p := start(t)
	for _, size := range []int{0, 5, wire.MaxChunk, 2*wire.MaxChunk + 1} {
		want, got := make([]byte, size), new(bytes.Buffer)
		_, _ = rand.Read(want)
		if err := errors.Join(p.Upload(t.Context(), "a b/ü&.bin", bytes.NewReader(want), false), p.Download(t.Context(), p.dir+"/a b/ü&.bin", got)); err != nil || !bytes.Equal(got.Bytes(), want) {
			t.Errorf("%d bytes: got %d, %v", size, got.Len(), err)
		}
	}
	broken := io.MultiReader(bytes.NewReader(make([]byte, wire.MaxChunk+1)), iotest.ErrReader(io.ErrUnexpectedEOF))
	if err := p.Upload(t.Context(), "a b/ü&.bin", broken, false); err == nil {
		t.Error("half an upload succeeded")
	}
	if dir, err := p.Stat(t.Context(), "a b", ""); err != nil || len(dir.Entries) != 1 || dir.Entries[0].Size != 2*wire.MaxChunk+1 {
		t.Errorf("half an upload left %+v, %v", dir, err)
	}
	_ = p.Upload(t.Context(), "tool", strings.NewReader("#!/bin/sh\necho ran\n"), true)
	if got := p.run("./tool; mkdir many; cd many; seq 1001 | xargs touch").Stdout; got != "ran\n" {
		t.Errorf("got %q", got)
	}
	first, _ := p.Stat(t.Context(), "many", "")
	if rest, err := p.Stat(t.Context(), "many", first.Entries[999].Name); !first.More || rest.More || len(rest.Entries) != 1 || rest.Entries[0].Name != "999" {
		t.Errorf("the second page is %+v, %v", rest, err)
	}
}

func TestFilesStayInside(t *testing.T) {
	t.Parallel()
	p, outside := start(t), t.TempDir()
	_ = errors.Join(os.WriteFile(outside+"/f", []byte("private"), 0o644), os.Symlink(outside, p.dir+"/link"), syscall.Mkfifo(p.dir+"/fifo", 0o644))
	for _, name := range []string{outside + "/f", "../" + outside[strings.LastIndex(outside, "/"):] + "/f", "link/f", "fifo", ".", "missing"} {
		var got bytes.Buffer
		if err := p.Download(t.Context(), name, &got); !errors.As(err, new(*client.Error)) || got.Len() > 0 {
			t.Errorf("download of %s: got %q, %v", name, got.String(), err)
		}
	}
	for _, name := range []string{outside + "/new", "link/new", "."} {
		if err := p.Upload(t.Context(), name, strings.NewReader("x"), false); err == nil {
			t.Errorf("upload to %s succeeded", name)
		}
	}
	if entries, _ := os.ReadDir(outside); len(entries) != 1 {
		t.Errorf("outside there is %v", entries)
	}
}
