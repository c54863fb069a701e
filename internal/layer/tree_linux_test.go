package layer

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

var must = testenv.Check

// nest makes directories, each in the one before, and closes each to its owner.
func nest(t *testing.T, top string, depth int) {
	dir, err := unix.Open(top, unix.O_RDONLY, 0)
	for range depth {
		must(t, err, unix.Mkdirat(dir, "a-long-name-for-a-directory", 0o700))
		parent := dir
		dir, err = unix.Openat(parent, "a-long-name-for-a-directory", unix.O_RDONLY, 0)
		must(t, unix.Fchmod(parent, 0), unix.Close(parent))
	}
	must(t, err, unix.Close(dir))
}

func TestHostileTreeIsMeasuredAndRemoved(t *testing.T) {
	t.Parallel()
	outside, top := t.TempDir(), filepath.Join(t.TempDir(), "top")
	must(t, os.WriteFile(outside+"/kept", make([]byte, 1<<20), 0o644), os.Chmod(outside, 0o755), os.Mkdir(top, 0o700))
	must(t, os.Symlink(outside, top+"/link"), unix.Mkfifo(top+"/fifo", 0), os.WriteFile(top+"/\xff\n", make([]byte, 64<<10), 0), os.Link(top+"/\xff\n", top+"/again"))
	must(t, os.WriteFile(top+"/sparse", nil, 0o600), os.Truncate(top+"/sparse", 1<<40))
	nest(t, top, 200) // beyond PATH_MAX

	if got, want := Size(top), int64(204*leastSize+64<<10); got < want || got > want+32<<10 {
		t.Errorf("the size is %d, want about %d", got, want)
	}
	if info, err := os.Lstat(top); err != nil || info.Mode().Perm() != 0 {
		t.Errorf("measuring left the mode %v, %v", info.Mode(), err)
	}
	must(t, RemoveAll(top), RemoveAll(top))
	if _, err := os.Lstat(top); !os.IsNotExist(err) {
		t.Errorf("the tree is still there: %v", err)
	}
	_, err := os.Stat(outside + "/kept")
	if info, _ := os.Stat(outside); err != nil || info.Mode().Perm() != 0o755 {
		t.Errorf("the link's target has mode %v, and its file gives %v", info.Mode(), err)
	}
}

func TestDepthCannotHideSize(t *testing.T) {
	t.Parallel()
	top := t.TempDir()
	nest(t, top, 11)
	if size := sizeDownTo(top, 10); size != Unmeasurable {
		t.Errorf("the size is %d", size)
	}
	must(t, RemoveAll(top))
}

func TestDirOpensOnlyWhatItIsAskedFor(t *testing.T) {
	t.Parallel()
	top := t.TempDir()
	must(t, os.WriteFile(top+"/closed", []byte("text"), 0), os.Symlink("closed", top+"/link"), os.Symlink(".", top+"/here"), unix.Mkfifo(top+"/fifo", 0o600), unix.Mkfifo(top+"/shut", 0))
	dir, err := OpenDir(top)
	must(t, err)
	defer dir.Close()
	file, err := dir.Open("closed")
	must(t, err)
	text, err := io.ReadAll(file)
	must(t, err, file.Close())
	if info, _ := os.Lstat(top + "/closed"); string(text) != "text" || info.Mode() != 0 {
		t.Errorf("read %q, and left the mode %v", text, info.Mode())
	}
	for _, name := range []string{"link", "here", "fifo", "shut"} {
		if _, err := dir.Open(name); err == nil {
			t.Errorf("%s was opened as a file", name)
		}
		if _, err := dir.Enter(name); err == nil {
			t.Errorf("%s was opened as a directory", name)
		}
	}
}
