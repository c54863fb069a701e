package snapshot

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// newHome makes a directory that may come to have any modes and any depth.
func newHome(t testing.TB) string {
	dir := t.TempDir() + "/home"
	testenv.Check(t, os.Mkdir(dir, 0o700))
	t.Cleanup(func() { testenv.Check(t, layer.RemoveAll(dir)) })
	return dir
}

func filesIn(t testing.TB, home string) *Files {
	files := new(Files)
	testenv.Check(t, files.Open(Tree{Name: Home, Metered: true}, home))
	t.Cleanup(files.close)
	return files
}

// send does what an agent does for [Save].
func send(files *Files, w io.Writer) { _, _ = w.Write(lastFrame(files.save(w))) }

func saved(t testing.TB, home string) []byte {
	t.Helper()
	var stream, checked bytes.Buffer
	send(filesIn(t, home), &stream)
	testenv.Check(t, relay(&checked, &stream))
	return checked.Bytes()
}

// streamOf gives a snapshot of a home with those records in it.
func streamOf(records ...record) []byte {
	var body []byte
	for _, r := range slices.Concat([]record{{kind: treeRecord, name: Home, mode: 0o700}}, records, []record{{kind: leaveRecord}}) {
		body = r.appendTo(body)
	}
	return slices.Concat([]byte(magic), []byte{version}, frame{recordsFrame, uint32(len(body))}.bytes(), body, lastFrame(nil))
}

// list describes a tree, a line for each name, with none of the code under test. It opens every mode as it goes.
func list(t testing.TB, home string) string {
	l := lister{t: t, first: map[uint64]string{}}
	l.add(unix.AT_FDCWD, home, ".")
	return l.String()
}

type lister struct {
	strings.Builder
	t     testing.TB
	first map[uint64]string
}

func (l *lister) add(dir int, name, path string) {
	var s unix.Stat_t
	testenv.Check(l.t, unix.Fstatat(dir, name, &s, unix.AT_SYMLINK_NOFOLLOW))
	kind, buffer := s.Mode&unix.S_IFMT, make([]byte, 8<<10)
	fmt.Fprintf(&l.Builder, "%q %o %d.%09d", path, s.Mode, s.Mtim.Sec, s.Mtim.Nsec)
	if first, ok := l.first[s.Ino]; ok {
		fmt.Fprintf(&l.Builder, " = %q\n", first)
		return
	}
	l.first[s.Ino] = path
	if kind == unix.S_IFLNK {
		n, err := unix.Readlinkat(dir, name, buffer)
		testenv.Check(l.t, err)
		fmt.Fprintf(&l.Builder, " -> %q\n", buffer[:n])
		return
	}
	testenv.Check(l.t, unix.Fchmodat(dir, name, 0o700, 0))
	fd, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	testenv.Check(l.t, err)
	defer fds.CloseAll(fd)
	defer func() { testenv.Check(l.t, unix.Fchmod(fd, s.Mode&0o7777)) }()
	if n, err := unix.Fgetxattr(fd, "user.note", buffer); err == nil {
		fmt.Fprintf(&l.Builder, " note=%q", buffer[:n])
	}
	if kind == unix.S_IFREG {
		fmt.Fprintf(&l.Builder, " links=%d size=%d %.4x", s.Nlink, s.Size, l.digest(fd))
	}
	l.WriteByte('\n')
	if kind == unix.S_IFDIR {
		names, err := layer.Names(fd)
		testenv.Check(l.t, err)
		for _, name := range names {
			l.add(fd, name, path+"/"+name)
		}
	}
}

// digest covers each block that is not all zeros, with its place.
func (l *lister) digest(fd int) []byte {
	sum := sha256.New()
	for offset := int64(0); ; offset += 4096 {
		next, err := unix.Seek(fd, offset, unix.SEEK_DATA)
		if err == unix.ENXIO {
			return sum.Sum(nil)
		}
		var block [4096]byte
		offset = next &^ 4095
		_, unread := unix.Pread(fd, block[:], offset)
		testenv.Check(l.t, err, unread)
		if block != [4096]byte{} {
			sum.Write(fmt.Append(block[:], offset))
		}
	}
}

func wantSame(t testing.TB, got, want string) {
	t.Helper()
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			t.Fatalf("line %d:\n got %.500s\nwant %.500s", i+1, gotLines[i], wantLines[i])
		}
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}
