//go:build linux

package agent_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/agent"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func TestAnUploadKeepsTheMode(t *testing.T) {
	t.Parallel()
	p, _ := embed(t, agent.Config{})
	for i, c := range []struct {
		was        fs.FileMode
		executable bool
		want       fs.FileMode
	}{
		{0o600, false, 0o600}, {0o755, false, 0o755}, {0o666, false, 0o666}, {0o400, false, 0o400},
		{0o600, true, 0o700}, {0o640, true, 0o750}, {0o755 | fs.ModeSetuid | fs.ModeSetgid, false, 0o755},
	} {
		name := fmt.Sprint(p.dir, "/", i)
		testenv.Check(t, os.WriteFile(name, []byte("older"), 0o600), os.Chmod(name, c.was))
		testenv.Check(t, p.Upload(t.Context(), name, strings.NewReader("new"), c.executable))
		if info, _ := os.Stat(name); info.Mode() != c.want || info.Size() != 3 {
			t.Errorf("%v, executable %v: got %v, %d bytes", c.was, c.executable, info.Mode(), info.Size())
		}
	}

	testenv.Check(t, os.Symlink("0", p.dir+"/link"), p.Upload(t.Context(), "link", strings.NewReader("other"), false))
	behind, _ := os.ReadFile(p.dir + "/0")
	if info, _ := os.Lstat(p.dir + "/link"); info.Mode() != 0o600 || string(behind) != "new" {
		t.Errorf("the link became %v, and its target has %q", info.Mode(), behind)
	}
}

func TestRootAnUploadKeepsTheOwner(t *testing.T) {
	testenv.Root(t)
	t.Parallel()
	p, _ := embed(t, agent.Config{})
	testenv.Check(t, os.WriteFile(p.dir+"/f", nil, 0o640), os.Chown(p.dir+"/f", 1234, 5678))
	testenv.Check(t, p.Upload(t.Context(), "f", strings.NewReader("new"), false))
	var stat syscall.Stat_t
	if err := syscall.Stat(p.dir+"/f", &stat); err != nil || stat.Uid != 1234 || stat.Gid != 5678 {
		t.Errorf("got %d:%d, %v", stat.Uid, stat.Gid, err)
	}
}

func TestAKilledAgentLeavesNoPartOfAnUpload(t *testing.T) {
	t.Parallel()
	p := start(t)
	probe, err := os.OpenFile(p.dir, unix.O_TMPFILE|os.O_RDWR, 0o600)
	if err != nil {
		t.Skip("this file system has no nameless files, so it is left to the sweep")
	}
	_ = probe.Close()
	p.routed("PUT", "/files?path=f&upload=u&more=true", "half", http.StatusOK)
	testenv.Check(t, p.cmd.Process.Kill())
	if left, _ := os.ReadDir(p.dir); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

func TestANewAgentSweepsOldPartsOfUploads(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const stale, live, unrelated = "/sub/.hutch-upload-0123456789abcdef", "/.hutch-upload-00000000000000ff", "/.hutch-upload-notes"
	testenv.Check(t, os.Mkdir(dir+"/sub", 0o755))
	for name, age := range map[string]time.Duration{stale: time.Hour, live: time.Minute, unrelated: time.Hour} {
		testenv.Check(t, os.WriteFile(dir+name, nil, 0o600), os.Chtimes(dir+name, time.Time{}, time.Now().Add(-age)))
	}
	t.Cleanup(func() { // after the agent has ended
		if left, _ := filepath.Glob(dir + "/.hutch-upload-*"); len(left) != 2 {
			t.Errorf("it left only %v", left)
		}
	})
	embed(t, agent.Config{Dir: dir})
	testenv.Eventually(t, "the sweep", func() bool { return syscall.Access(dir+stale, 0) != nil })
}

func TestUploadsInProgressAreBounded(t *testing.T) {
	t.Parallel()
	p, _ := embed(t, agent.Config{})
	for i := range 256 {
		p.routed("PUT", fmt.Sprint("/files?path=f&more=true&upload=", i), "a", http.StatusOK)
	}
	p.routed("PUT", "/files?path=f&upload=next", "b", http.StatusTooManyRequests)
	p.routed("PUT", "/files?path=f&upload=0&abort=true", "", http.StatusOK)
	p.routed("PUT", "/files?path=f&upload=next", "b", http.StatusOK)
	p.routed("PUT", "/files?path=f&upload=0&offset=1", "c", http.StatusNotFound)
}
