package transaction

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func ownMounts() *syscall.SysProcAttr {
	attributes := testenv.SoleUser(0)
	attributes.Cloneflags |= unix.CLONE_NEWNS
	return attributes
}

func (s *site) run(changes ...Change) {
	s.t.Helper()
	_, err := Run(s.t.Context(), s.journal, changes)
	testenv.Check(s.t, err)
}

func TestALinkPutInTheWayIsNotFollowed(t *testing.T) {
	t.Parallel()
	victim := files{"edited": aFile + "old", "removed": aFile + "old", "sub": aDir}
	has, want := files{"dir": aDir}, files{"dir": "40700 ", "dir/edited": aFile + "new", "dir/added": aFile + "new", "dir/sub": "40700 "}
	for rel, text := range victim {
		has["dir/"+rel] = text
	}
	for n, reached := 1, new(true); *reached; n++ {
		s, outside := newSite(t, has), newSite(t, victim)
		var tx *transaction
		tx, reached = s.interruptedAt(n, func() error {
			testenv.Check(t, os.Rename(s.at("dir"), s.at("moved")), os.Symlink(outside.project, s.at("dir")))
			_, err := os.Stat(s.at("dir/removed")) // a path would lead there now
			testenv.Check(t, err)
			return nil
		})
		_, _ = tx.run(t.Context(), s.changesTo(want))
		s.recover()
		outside.want("outside", victim)
	}
}

func TestWhatIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t, files{"out": aLink + ".."})
	for rel, text := range map[string]string{"../escaped": aFile, "out/escaped": aFile, "/escaped": aFile, ".": aFile, "device": "20666 "} {
		if _, err := Run(t.Context(), s.journal, []Change{{Root: s.project, Path: rel, New: s.newFile(text)}}); err == nil {
			t.Errorf("%s was made", rel)
		}
	}
	if names, _ := os.ReadDir(s.top); len(names) != 1 {
		t.Errorf("beside the project: %v", names)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Run(ctx, s.journal, s.changesTo(after())); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	s.want("refused", files{"out": aLink + ".."})
}

func TestNoSetIDBitIsMade(t *testing.T) {
	t.Parallel()
	s := newSite(t, files{"was": "104755 old", "granted": "104755 old", "dir": aDir, "shared": "42775 "})
	s.run(s.changesTo(files{
		"new": "106755 x", "was": "104755 x", "granted": "104755 x", "dir": "42750 ", "made": "43777 ", "shared": "42775 ", "shared/made": "42755 ",
	})...)
	s.want("applied", files{
		"new": "100755 x", "was": "100755 x", "granted": "100755 x", "dir": "40750 ", "made": "41777 ", "shared": "42775 ", "shared/made": "42755 ",
	})
}

func TestHardLinksTimesAndHoles(t *testing.T) {
	t.Parallel()
	s := newSite(t, files{"tied": aFile + "old", "granted": aFile + "old"})
	testenv.Check(t, os.Link(s.at("tied"), s.top+"/outside"))
	granted := s.stat("granted").Ino
	changes := s.changesTo(files{"tied": aFile + "new", "granted": aFile + "new", "a": aDir, "a/one": aFile + "1", "two": aFile + "1"})
	for _, c := range changes {
		if c.Path == "a/one" || c.Path == "two" {
			c.New.Inode = 7
		}
	}
	sparse := s.newFile(aFile + "start")
	open := sparse.Open
	sparse.Open = func() (*os.File, error) {
		file, err := open()
		_, failed := file.WriteAt([]byte("middle"), 1<<26)
		return file, errors.Join(err, failed, file.Truncate(1<<27))
	}
	s.run(append(changes, Change{Root: s.project, Path: "sparse", New: sparse})...)
	if outside, _ := os.ReadFile(s.top + "/outside"); string(outside) != "old" {
		t.Errorf("a link outside the root has %q", outside)
	}
	if s.stat("a/one").Ino != s.stat("two").Ino || s.stat("granted").Ino != granted {
		t.Error("an inode is not the same")
	}
	for _, rel := range []string{"tied", "granted", "a", "two"} {
		if got := s.stat(rel).Mtim.Sec; got != 1e9 {
			t.Errorf("%s has the time %d", rel, got)
		}
	}
	if got := s.stat("sparse"); got.Size != 1<<27 || got.Blocks > 1<<14 {
		t.Errorf("%d bytes in %d blocks", got.Size, got.Blocks)
	}
}

func TestPathsBeyondPathMax(t *testing.T) {
	t.Parallel()
	s, deep := newSite(t, nil), strings.Repeat("d", 255)
	var changes []Change
	for rel := deep; len(rel) < 2*unix.PathMax; rel += "/" + deep {
		changes = append(changes, Change{Root: s.project, Path: rel, New: s.newFile(aDir)})
	}
	s.run(changes...)
	top, err := openTree(s.project)
	testenv.Check(t, err)
	defer top.close()
	_, err = top.dir(changes[len(changes)-1].Path)
	testenv.Check(t, err)
}

func TestRootKeepsOwnersAndAccessLists(t *testing.T) {
	testenv.Root(t)
	t.Parallel()
	s := siteIn(t, t.TempDir(), files{"own": "100664 old", "team": "100664 old", "foreign": aFile + "old", "shared": "42775 "})
	var list []byte // user::rw- user:9:rw- group::r-- mask::rw- other::r--
	for _, word := range []uint32{2, 6<<16 | 1, 0, 6<<16 | 2, 9, 4<<16 | 4, 0, 6<<16 | 0x10, 0, 4<<16 | 0x20, 0} {
		list = binary.LittleEndian.AppendUint32(list, word)
	}
	testenv.Check(t, os.Chown(s.project, 1, 2), os.Chown(s.at("own"), 1, 3), os.Chown(s.at("team"), 4, 2), os.Chown(s.at("shared"), 1, 5),
		unix.Setxattr(s.at("own"), "system.posix_acl_access", list, 0))
	s.run(s.changesTo(files{
		"own": "100664 new", "team": "100664 new", "foreign": aFile + "new", "link": aLink + "own", "shared": "42775 ", "shared/a": aDir, "shared/a/b": aFile,
	})...)
	for rel, want := range map[string][2]uint32{"own": {1, 3}, "team": {4, 2}, "foreign": {1, 2}, "link": {1, 2}, "shared/a/b": {1, 5}} {
		if got := s.stat(rel); [2]uint32{got.Uid, got.Gid} != want {
			t.Errorf("%s belongs to %d:%d, not %v", rel, got.Uid, got.Gid, want)
		}
	}
	if size, err := unix.Getxattr(s.at("own"), "system.posix_acl_access", nil); size != len(list) {
		t.Errorf("the access list has %d bytes: %v", size, err)
	}
}
