package transaction

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// files describes a tree: by path, an octal mode with its type, a space, and the content or a link's target.
type files map[string]string

const (
	aFile = "100644 "
	aDir  = "40755 "
	aLink = "120777 "
)

func parse(text string) (mode uint32, content string) {
	_, _ = fmt.Sscanf(text, "%o", &mode)
	_, content, _ = strings.Cut(text, " ")
	return mode, content
}

// before and after differ in each way that a transaction knows.
func before() files {
	return files{
		"same": aFile + "same", "edited": aFile + "old", "removed": aFile + "old", "granted": aFile + "old content",
		"tree": aDir, "tree/a": aFile + "a", "tree/shut": "40555 ", "tree/shut/b": aFile + "b",
		"to-dir": aFile + "file", "to-file": aDir, "to-file/c": aFile + "c", "link": aLink + "same",
		"shut": "40555 ", "shut/in": aFile + "old", "remoded": aDir,
	}
}

func after() files {
	return files{
		"same": aFile + "same", "edited": "100755 new", "added\xff": aFile + "new", "granted": aFile + "new",
		"new": aDir, "new/shut": "40500 ", "new/shut/d": "100400 d", "new/pipe": "10600 ",
		"to-dir": aDir, "to-dir/e": aFile + "e", "to-file": aFile + "file", "link": aLink + "/nowhere",
		"shut": "40555 ", "shut/in": aFile + "new", "remoded": "40700 ",
	}
}

// site is a project, with the folders that a transaction needs beside it.
type site struct {
	t                     *testing.T
	top, project, journal string
}

// newSite prefers memory, since the tests sync thousands of times.
func newSite(t *testing.T, has files) *site {
	top, err := os.MkdirTemp("/dev/shm", "hutch-test-")
	if err != nil {
		top = t.TempDir()
	}
	t.Cleanup(func() { testenv.Check(t, layer.RemoveAll(top)) })
	return siteIn(t, top, has)
}

func siteIn(t *testing.T, top string, has files) *site {
	top, err := filepath.EvalSymlinks(top)
	s := &site{t, top, top + "/project", top + "/journal"}
	testenv.Check(t, err, os.Mkdir(s.project, 0o755))
	names := slices.Sorted(maps.Keys(has))
	for _, rel := range names {
		switch mode, content := parse(has[rel]); mode & unix.S_IFMT {
		case unix.S_IFDIR:
			testenv.Check(t, os.Mkdir(s.at(rel), 0o700))
		case unix.S_IFLNK:
			testenv.Check(t, os.Symlink(content, s.at(rel)))
		default:
			testenv.Check(t, os.WriteFile(s.at(rel), []byte(content), 0o600))
		}
	}
	for _, rel := range slices.Backward(names) {
		if mode, _ := parse(has[rel]); mode&unix.S_IFMT != unix.S_IFLNK {
			testenv.Check(t, unix.Chmod(s.at(rel), mode&^unix.S_IFMT))
		}
	}
	return s
}

func (s *site) at(rel string) string { return filepath.Join(s.project, rel) }

func (s *site) stat(rel string) (stat unix.Stat_t) {
	s.t.Helper()
	testenv.Check(s.t, unix.Lstat(s.at(rel), &stat))
	return stat
}

func (s *site) read() files {
	has := files{}
	testenv.Check(s.t, filepath.WalkDir(s.project, func(name string, entry fs.DirEntry, err error) error {
		rel, beneath := strings.CutPrefix(name, s.project+"/")
		if !beneath || err != nil {
			return err
		}
		content, _ := os.Readlink(name)
		if entry.Type().IsRegular() {
			var data []byte
			data, err = os.ReadFile(name)
			content = string(data)
		}
		has[rel] = fmt.Sprintf("%o %s", s.stat(rel).Mode, content)
		return err
	}))
	return has
}

func (s *site) want(what string, want files) {
	s.t.Helper()
	if got := s.read(); !maps.Equal(got, want) {
		s.t.Fatalf("%s:\n got %q\nwant %q", what, got, want)
	}
}

// changesTo gives the changes that make the project into want. The file named "granted" is overwritten.
func (s *site) changesTo(want files) (changes []Change) {
	has, all := s.read(), maps.Clone(want)
	maps.Copy(all, has)
	for rel := range all {
		if has[rel] == want[rel] {
			continue
		}
		c := Change{Root: s.project, Path: rel, Overwrite: rel == "granted"}
		if has[rel] != "" {
			c.Old = StampOf(new(s.stat(rel)))
		}
		if want[rel] != "" {
			c.New = s.newFile(want[rel])
		}
		changes = append(changes, c)
	}
	return changes
}

func (s *site) newFile(text string) *File {
	mode, content := parse(text)
	return &File{Mode: mode, Modified: time.Unix(1e9, 0), Target: content, Open: func() (*os.File, error) {
		fd, err := unix.MemfdCreate("content", unix.MFD_CLOEXEC)
		if err != nil {
			return nil, err
		}
		file := os.NewFile(uintptr(fd), "content")
		_, err = file.WriteString(content)
		return file, err
	}}
}

// interruptedAt gives a transaction that calls do before its nth write, and whether it got that far.
func (s *site) interruptedAt(n int, do func() error) (*transaction, *bool) {
	reached := new(bool)
	return &transaction{folder: s.journal, keep: s.top + "/kept", interrupt: func() error {
		if n--; n != 0 {
			return nil
		}
		*reached = true
		return do()
	}}, reached
}

type killed struct{}

// kill stands in for a signal. No deferred call of a transaction's writes anything.
func kill() error { panic(killed{}) }

func survive(work func()) {
	defer func() {
		if cause := recover(); cause != nil && cause != (killed{}) {
			panic(cause)
		}
	}()
	work()
}

func (s *site) recover() Outcome {
	s.t.Helper()
	outcome, err := Recover(s.journal, s.top+"/kept")
	testenv.Check(s.t, err)
	return outcome
}
