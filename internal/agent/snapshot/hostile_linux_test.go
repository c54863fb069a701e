package snapshot

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// besideOutside gives a home, beside which is the directory "outside" with the file "secret". The test fails if
// anything there has changed when it ends.
func besideOutside(t *testing.T) (home string) {
	home = newHome(t)
	outside := filepath.Dir(home) + "/outside"
	testenv.Check(t, os.Mkdir(outside, 0o755), os.WriteFile(outside+"/secret", []byte("not the guest's"), 0o644))
	before := list(t, outside)
	t.Cleanup(func() {
		wantSame(t, list(t, outside), before)
		if beside, _ := os.ReadDir(filepath.Dir(home)); len(beside) != 2 {
			t.Errorf("beside the home are %v", beside)
		}
	})
	return home
}

// escapes would each change what is outside, if a name or a link were followed.
func escapes() map[string][]byte {
	symlink := func(target string) record {
		return record{kind: symlinkRecord, name: "link", data: []byte(target), link: 1}
	}
	file := func(name string) record { return record{kind: fileRecord, name: name, size: 1, data: []byte("x")} }
	leave := record{kind: leaveRecord}
	return map[string][]byte{
		"a path":                   streamOf(file("../outside/secret")),
		"the parent":               streamOf(record{kind: dirRecord, name: "..", mode: 0o700}, file("new"), leave),
		"leaving too often":        streamOf(leave, file("new")),
		"entering a link":          streamOf(symlink("../outside"), record{kind: dirRecord, name: "link"}, file("secret"), leave),
		"emptying a link":          streamOf(symlink("../outside"), record{kind: opaqueRecord, name: "link"}, leave),
		"removing a link":          streamOf(symlink("../outside"), record{kind: removedRecord, name: "link"}),
		"writing a link":           streamOf(symlink("../outside/secret"), file("link")),
		"a second name for a link": streamOf(symlink("../outside/secret"), record{kind: linkRecord, name: "same", link: 1}),
		"an attribute of a link":   streamOf(symlink("../outside/secret"), record{kind: xattrRecord, name: "user.note"}),
	}
}

func TestARestoreStaysInItsTree(t *testing.T) {
	for name, stream := range escapes() {
		t.Run(name, func(t *testing.T) {
			err := filesIn(t, besideOutside(t)).restore(bytes.NewReader(stream))
			if replacesLink := strings.HasSuffix(name, "a link"); errors.Is(err, errMalformed) == replacesLink {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestASaveFollowsNoLink(t *testing.T) {
	home := besideOutside(t)
	testenv.Check(t, os.Symlink("../outside", home+"/dir"), os.Symlink("../outside/secret", home+"/file"))
	if stream := saved(t, home); bytes.Contains(stream, []byte("not the guest's")) || !bytes.Contains(stream, []byte("../outside/secret")) {
		t.Errorf("got %q", stream)
	}
	wantError(t, new(Files).Open(Tree{Name: Home}, home+"/dir"), "not a directory")
}

func TestARestoreGivesNoPrivilege(t *testing.T) {
	home := newHome(t)
	var s unix.Stat_t
	stream := streamOf(record{kind: fileRecord, name: "program", mode: 0o6755})
	testenv.Check(t, filesIn(t, home).restore(bytes.NewReader(stream)), unix.Stat(home+"/program", &s))
	if s.Mode&0o7777 != 0o755 {
		t.Errorf("the mode is %o", s.Mode)
	}
	for _, name := range []string{"security.capability", "trusted.overlay.opaque", "system.posix_acl_access"} {
		stream := streamOf(record{kind: fileRecord, name: "program"}, record{kind: xattrRecord, name: name})
		wantError(t, filesIn(t, home).restore(bytes.NewReader(stream)), "damaged")
	}
}

func TestARestoreIsHeldToItsRoom(t *testing.T) {
	many := func(r record) (records []record) {
		for i := range 1000 {
			r.name = fmt.Sprintf("user.%0100d", i)
			records = append(records, r)
		}
		return records
	}
	large := newHome(t)
	testenv.Check(t, os.WriteFile(large+"/file", bytes.Repeat([]byte("x"), 1<<20), 0o600))
	for name, stream := range map[string][]byte{
		"data":  saved(t, large),
		"files": streamOf(many(record{kind: fileRecord})...),
		"names": streamOf(append([]record{{kind: fileRecord, name: "first", link: 1}}, many(record{kind: linkRecord, link: 1})...)...),
	} {
		t.Run(name, func(t *testing.T) {
			files := filesIn(t, newHome(t))
			files.Room = func() int64 { return 100 << 10 }
			wantError(t, files.restore(bytes.NewReader(stream)), "limits.scratch")
			files.Room = func() int64 { return 4 << 20 }
			testenv.Check(t, files.restore(bytes.NewReader(stream)))
		})
	}
}

func TestACutStreamIsNeverTakenForAWholeOne(t *testing.T) {
	source := newHome(t)
	testenv.Check(t, os.WriteFile(source+"/looks like the end", lastFrame(nil), 0o600))
	stream, target := saved(t, source), filesIn(t, newHome(t))
	for length := range stream {
		if err := relay(io.Discard, bytes.NewReader(stream[:length])); !errors.Is(err, errCut) {
			t.Errorf("passing on %d bytes: %v", length, err)
		}
		if err := target.restore(bytes.NewReader(stream[:length])); !errors.Is(err, errCut) {
			t.Errorf("restoring %d bytes: %v", length, err)
		}
	}
}

func TestEachFailureKeepsItsReason(t *testing.T) {
	source, target := newHome(t), filesIn(t, newHome(t))
	testenv.Check(t, os.WriteFile(source+"/large", bytes.Repeat([]byte("x"), 4<<20), 0o600))
	stream := saved(t, source)

	refused := filesIn(t, source)
	refused.As = func(func()) error { return errors.New("the source failed") }
	wantError(t, copyBySockets(t, refused, target), "the source failed")

	conn := socketPair(t)
	wantError(t, feed(conn[0], io.MultiReader(bytes.NewReader(stream[:30]), iotest.ErrReader(errors.New("the disk failed")))), "the disk failed")
	conn = socketPair(t)
	testenv.Check(t, conn[1].Close())
	wantError(t, feed(conn[0], bytes.NewReader(stream)), "the sandbox ended")

	wantError(t, target.restore(bytes.NewReader(slices.Concat([]byte(magic), []byte{version + 1}))), "upgrade hutch")
	wantError(t, target.restore(bytes.NewReader(make([]byte, 100))), "no snapshot")
	wantError(t, new(Files).restore(bytes.NewReader(stream)), "of the same image")

	target.Room = func() int64 { return 1 << 20 }
	wantError(t, copyBySockets(t, filesIn(t, source), target), `"~/large": no space left`)
}

// shrinker empties a file once a snapshot has promised its data.
type shrinker struct {
	bytes.Buffer
	name string
}

func (s *shrinker) Write(p []byte) (int, error) {
	if p[0] == dataFrame {
		_ = os.Truncate(s.name, 0)
	}
	return s.Buffer.Write(p)
}

func TestAFileThatShrinksFailsTheSave(t *testing.T) {
	source := newHome(t)
	stream := &shrinker{name: source + "/large"}
	testenv.Check(t, os.WriteFile(stream.name, bytes.Repeat([]byte("x"), 1<<20), 0o600))
	send(filesIn(t, source), stream)
	wantError(t, relay(io.Discard, stream), "shrank")
}

func FuzzRestore(f *testing.F) {
	for _, stream := range escapes() {
		f.Add(stream)
	}
	stream, err := os.ReadFile("testdata/format1.snapshot")
	testenv.Check(f, err)
	f.Add(stream)
	f.Fuzz(func(t *testing.T, stream []byte) {
		files := filesIn(t, besideOutside(t))
		files.Room = func() int64 { return 1 << 20 }
		for _, name := range []string{Temp, Image} {
			files.Trees = append(files.Trees, Tree{Name: name, Dir: files.Trees[0].Dir, Metered: true})
		}
		before := testenv.Descriptors(t)
		if files.restore(bytes.NewReader(stream)) == nil {
			testenv.Check(t, relay(io.Discard, bytes.NewReader(stream)))
		}
		if after := testenv.Descriptors(t); after > before {
			t.Errorf("%d descriptors were left open", after-before)
		}
	})
}
