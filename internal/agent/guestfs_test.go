//go:build linux

package agent_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/agent"
	"github.com/hutch-sandbox/hutch/internal/agent/guestfs"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/client"
)

func (p *process) put(name, text string) error {
	return p.Upload(p.t.Context(), name, strings.NewReader(text), false)
}

func (p *process) get(name string) (string, error) {
	var text bytes.Buffer
	err := p.Download(p.t.Context(), name, &text)
	return text.String(), err
}

func (p *process) entry(name string) (guestfs.Entry, error) {
	return guestfs.Stat.Call(p.t.Context(), p.Client, guestfs.Path{Path: name})
}

func (p *process) mkdir(name string) error {
	return errorOf(guestfs.MakeDir.Call(p.t.Context(), p.Client, guestfs.Path{Path: name}))
}

func (p *process) move(from, to string) error {
	return errorOf(guestfs.Move.Call(p.t.Context(), p.Client, guestfs.MoveRequest{From: from, To: to}))
}

func (p *process) remove(name string, recursive bool) error {
	return errorOf(guestfs.Remove.Call(p.t.Context(), p.Client, guestfs.RemoveRequest{Path: name, Recursive: recursive}))
}

func (p *process) list(name string, depth int) (names []string, err error) {
	for request := (guestfs.ListRequest{Path: name, Depth: depth}); ; {
		page, err := guestfs.List.Call(p.t.Context(), p.Client, request)
		for _, entry := range page.Entries {
			names = append(names, strings.TrimPrefix(entry.Path, p.dir+"/"))
		}
		if len(page.Next) == 0 {
			return names, err
		}
		request.After = page.Next
	}
}

func errorOf[T any](_ T, err error) error { return err }

func refused(t *testing.T, status int, errs ...error) {
	t.Helper()
	for i, err := range errs {
		if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Status != status {
			t.Errorf("request %d: got %v, want status %d", i, err, status)
		}
	}
}

func TestAnInteractiveAgentFollowsLinksAsCommandsDo(t *testing.T) {
	t.Parallel()
	p, _ := embed(t, agent.Config{Interactive: true})
	other := t.TempDir()
	testenv.Check(t, os.Symlink(other+"/new/f", p.dir+"/dangling"), os.Symlink("../"+filepath.Base(other)+"/new", p.dir+"/relative"),
		os.Symlink("relative/../new/./f", p.dir+"/winding"), os.Symlink("loop", p.dir+"/loop"), p.put("dangling", "through"))
	for _, name := range []string{other + "/new/f", "dangling", "relative/f", "winding"} {
		if got, err := p.get(name); got != "through" {
			t.Errorf("%s has %q, %v", name, got, err)
		}
	}
	link, err := p.entry("winding")
	if err != nil || link.Mode.Type() != fs.ModeSymlink || link.Target != "relative/../new/./f" || link.TargetPath != other+"/new/f" || !link.TargetMode.IsRegular() {
		t.Errorf("got %+v, %v", link, err)
	}
	refused(t, 400, errorOf(p.get("loop")), p.put("loop", ""))
	testenv.Check(t, p.remove("relative", true), errorOf(os.Stat(other+"/new/f")))
}

// The agent can read its own files in /proc, whoever else cannot.
func TestTheKernelsFilesAreClosed(t *testing.T) {
	t.Parallel()
	p := start(t, "--interactive")
	testenv.Check(t, os.Symlink("/proc/self", p.dir+"/self"), os.WriteFile(p.dir+"/f", nil, 0o644))
	for _, name := range []string{"/proc/self/mem", "self/environ", "self/fd/1", "self/root" + p.dir + "/f", "/proc/self/fd"} {
		refused(t, 403, errorOf(p.get(name)), errorOf(p.entry(name)), errorOf(p.list(name, 1)), p.put(name, "x"), errorOf(p.Stat(t.Context(), name, "")),
			errorOf(guestfs.CreateWatcher.Call(t.Context(), p.Client, guestfs.WatchRequest{Path: name})))
	}
	names, err := p.list("/", 2)
	if err != nil || !slices.Contains(names, "/proc") || slices.Contains(names, "/proc/self") {
		t.Errorf("the root has %.200q, %v", names, err)
	}
}

func TestAFIFOIsNeverOpened(t *testing.T) {
	t.Parallel()
	p, _ := embed(t, agent.Config{Interactive: true})
	opens, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	testenv.Check(t, err, testenv.Mkfifo(p.dir+"/fifo"), errorOf(unix.InotifyAddWatch(opens, p.dir+"/fifo", unix.IN_OPEN)))
	defer func() { _ = unix.Close(opens) }()
	refused(t, 400, errorOf(p.get("fifo")), p.put("fifo", "x"), errorOf(p.list("fifo", 1)), errorOf(p.get("fifo/f")))
	if n, _ := unix.Read(opens, make([]byte, 1024)); n > 0 {
		t.Error("it was opened")
	}
}

func TestTheMethodsOfAJobsMachineStayInside(t *testing.T) {
	t.Parallel()
	p, _ := embed(t, agent.Config{})
	outside := t.TempDir()
	testenv.Check(t, os.WriteFile(outside+"/f", nil, 0o644), os.Symlink(outside, p.dir+"/absolute"), os.Symlink("../"+filepath.Base(outside), p.dir+"/relative"), p.put("own", ""))
	for dir, status := range map[string]int{outside: 403, "absolute": 400, "relative": 400} {
		refused(t, status, errorOf(p.entry(dir+"/f")), errorOf(p.list(dir, 1)), p.mkdir(dir+"/d"), p.remove(dir+"/f", true), p.move(dir+"/f", "in"), p.move("own", dir+"/out"))
	}
	if link, err := p.entry("absolute"); err != nil || link.TargetMode != nil {
		t.Errorf("got %+v, %v", link, err)
	}
	refused(t, 409, p.remove(".", true))
	testenv.Check(t, p.remove("relative", true), p.remove("own", false), errorOf(os.Stat(outside+"/f")))
}

func TestMakingMovingAndRemoving(t *testing.T) {
	t.Parallel()
	p, _ := embed(t, agent.Config{Interactive: true})
	testenv.Check(t, p.mkdir("a/b"), p.put("a/b/f", "1"), p.put("g", "2"), p.move("a", "new/a"), p.move("g", "new/a/b/f"))
	if got, err := p.get("new/a/b/f"); got != "2" {
		t.Errorf("got %q, %v", got, err)
	}
	refused(t, 409, p.mkdir("new/a"), p.remove("new", false), p.move("new/a/b", "new"))
	refused(t, 400, p.mkdir("new/a/b/f"), p.move("new", "new/a/new"), p.mkdir(strings.Repeat("x/", 2048)))
	refused(t, 404, p.remove("a", true), p.move("a", "b"), errorOf(p.entry("new/a/b/f/beneath")))

	dir, err := unix.Open(p.dir+"/new", unix.O_PATH|unix.O_CLOEXEC, 0)
	for range 600 { // far longer than a path may be
		const name = "a-long-name"
		testenv.Check(t, err, unix.Mkdirat(dir, name, 0o755))
		parent := dir
		dir, err = unix.Openat(parent, name, unix.O_PATH|unix.O_CLOEXEC, 0)
		_ = unix.Close(parent)
	}
	testenv.Check(t, err, unix.Close(dir), p.remove("new", true))
	if left, _ := os.ReadDir(p.dir); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

func TestListingsComeInPages(t *testing.T) {
	t.Parallel()
	p, _ := embed(t, agent.Config{Interactive: true})
	testenv.Check(t, p.put("a/b/c/too deep", ""), p.put("z", ""), os.Symlink("a", p.dir+"/link"))
	want := []string{"a", "a/b"}
	for i := range 2100 {
		want = append(want, fmt.Sprintf("a/b/%04d", i))
		testenv.Check(t, os.Link(p.dir+"/z", p.dir+"/"+want[len(want)-1]))
	}
	want = append(want, "a/b/c", "link", "z")
	if got, err := p.list(".", 3); !slices.Equal(got, want) {
		t.Errorf("got %d entries, want %d: %v", len(got), len(want), err)
	}
	if got, err := p.list("link", 0); fmt.Sprint(got) != "[link/b]" {
		t.Errorf("got %q, %v", got, err)
	}
	page, err := guestfs.List.Call(t.Context(), p.Client, guestfs.ListRequest{Path: "a/b/c", Depth: 2, After: []byte("../")})
	if err != nil || len(page.Entries) != 1 {
		t.Errorf("a cursor that leads up gave %d entries, %v", len(page.Entries), err)
	}
	refused(t, 400, errorOf(p.list(".", guestfs.MaxDepth+1)))
}

func TestAnUploadReplacesMetadata(t *testing.T) {
	t.Parallel()
	p, _ := embed(t, agent.Config{Interactive: true})
	with := func(metadata map[string]string) error {
		return p.UploadWithMetadata(t.Context(), "f", strings.NewReader("text"), metadata)
	}
	if unix.Setxattr(p.dir, "user.probe", nil, 0) != nil {
		refused(t, 501, with(map[string]string{"a": "1"}))
		return
	}
	testenv.Check(t, with(map[string]string{"a": "1"}), with(map[string]string{"b": "2"}), unix.Setxattr(p.dir+"/f", "user.other", []byte("3"), 0))
	refused(t, 400, with(map[string]string{"a": strings.Repeat("x", guestfs.MaxMetadata)}), with(map[string]string{"": "1"}))
	entry, err := p.entry("f")
	if err != nil || fmt.Sprint(entry.Metadata) != "map[b:2]" || entry.Size != 4 {
		t.Errorf("got %+v, %v", entry, err)
	}
	if own, err := user.Current(); err == nil && entry.Owner != own.Username {
		t.Errorf("its owner is %q", entry.Owner)
	}
}
