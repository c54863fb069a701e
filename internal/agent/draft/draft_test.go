//go:build linux

package draft

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func withTarget(t *testing.T) *os.Root {
	root, err := os.OpenRoot(t.TempDir())
	testenv.Check(t, err)
	t.Cleanup(func() { _ = root.Close() })
	testenv.Check(t, root.WriteFile("f", []byte("old"), 0o600), root.Chmod("f", 0o640))
	return root
}

func descriptor(t *testing.T, root *os.Root) int {
	dir, err := root.Open(".")
	testenv.Check(t, err)
	t.Cleanup(func() { _ = dir.Close() })
	return int(dir.Fd())
}

func TestWhereDraftsCannotBeNameless(t *testing.T) {
	for what, open := range map[string]func(*File) error{
		"no nameless files": func(*File) error { return errors.ErrUnsupported },
		"none that can be linked": func(d *File) (err error) {
			if d.file, err = os.CreateTemp(t.TempDir(), ""); err != nil {
				return err
			}
			return os.Remove(d.file.Name())
		},
	} {
		for _, want := range []string{"old", "new"} {
			root := withTarget(t)
			d, err := begin(descriptor(t, root), "f", open)
			testenv.Check(t, err)
			testenv.Check(t, d.Write([]byte("new"), 0))
			if info, _ := d.file.Stat(); info.Mode() != 0o600 || d.name != "" && !IsName(d.name) {
				t.Errorf("%s: the draft %q has mode %v", what, d.name, info.Mode())
			}
			if want == "new" {
				testenv.Check(t, d.Commit(false))
			}
			d.Close()
			got, _ := root.ReadFile("f")
			info, _ := root.Stat("f")
			if all, _ := os.ReadDir(root.Name()); string(got) != want || info.Mode() != 0o640 || len(all) != 1 {
				t.Errorf("%s: got %q, %v, in %v", what, got, info.Mode(), all)
			}
		}
	}
}

// Without the ACL, its mask would become the rights of the file's group.
func TestTheACLIsKept(t *testing.T) {
	root := withTarget(t)
	const version, owner, user, group, mask, others, noID = 2, 0x01, 0x02, 0x04, 0x10, 0x20, 1<<32 - 1
	acl, _ := binary.Append(nil, binary.LittleEndian, []uint32{
		version, owner | 6<<16, noID, user | 4<<16, uint32(os.Getuid()), group, noID, mask | 4<<16, noID, others, noID,
	})
	if err := unix.Setxattr(root.Name()+"/f", aclAttribute, acl, 0); err != nil {
		t.Skipf("this file system has no ACLs: %v", err)
	}
	d, err := New(descriptor(t, root), "f")
	testenv.Check(t, err)
	defer d.Close()
	testenv.Check(t, d.Commit(false))
	if got := accessAt(descriptor(t, root), "f"); !bytes.Equal(got.acl, acl) || got.mode != 0o640 {
		t.Errorf("got %+v", got)
	}
}
