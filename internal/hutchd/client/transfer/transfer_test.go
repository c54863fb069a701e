//go:build unix

package transfer

import (
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/hutchd/client"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]Location{
		"box:a/b:c": {"box", "a/b:c"},
		"box:":      {"box", "."},
		"box:-":     {"box", "-"},
		"[a:b]:/c":  {"a:b", "/c"},
		"./a:b":     {"", "./a:b"},
		"[a]":       {"", "[a]"},
		"-":         stdio,
		":a":        {},
		"":          {},
	} {
		if got, err := Parse(text); got != want || (err != nil) != (want == Location{}) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

// fetch copies from a machine that describes its files as stat says, and in which each holds "theirs". The one called
// broken cannot be read.
func fetch(t *testing.T, from, to string, stat func(path string) wire.File) (skipped []string, _ error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch name := r.FormValue("path"); {
		case path.Base(r.URL.Path) == "stat":
			_ = json.NewEncoder(w).Encode(stat(name))
		case name == "broken":
			w.WriteHeader(http.StatusForbidden)
		default:
			_, _ = io.WriteString(w, "theirs")
		}
	}))
	defer server.Close()
	c := Copier{Server: client.At(server.URL), Skipped: func(name, _ string) { skipped = append(skipped, name) }}
	err := c.Copy(t.Context(), Location{"box", from}, Location{Path: to})
	return skipped, err
}

func directory(entries ...wire.File) wire.File { return wire.File{Type: "directory", Entries: entries} }

func file(name string) wire.File { return wire.File{Name: name, Type: "file"} }

// regularFiles gives the name and content of each beneath top.
func regularFiles(t *testing.T, top string) (found []string) {
	testenv.Check(t, fs.WalkDir(os.DirFS(top), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			text, _ := os.ReadFile(filepath.Join(top, name))
			found = append(found, name+"="+string(text))
		}
		return err
	}))
	return found
}

func wantFiles(t *testing.T, top string, want ...string) {
	t.Helper()
	if got := regularFiles(t, top); !slices.Equal(got, want) {
		t.Errorf("got the files %q, want %q", got, want)
	}
}

func TestAMachinesNamesLeadNowhereElse(t *testing.T) {
	top := t.TempDir()
	hostile := []wire.File{
		file("../beside"), file(top + "/absolute"), file("a/../../beside"), file(""), file("."), file("nul\x00"),
		{Name: "..", Type: "directory"}, {Name: "fine", ExactName: []byte("../beside"), Type: "file"},
		{Name: "link", Type: "symlink"}, {Name: "device", Type: "other"},
	}
	skipped, err := fetch(t, "out", top, func(name string) wire.File {
		if name != "out" {
			return directory(file("beside"))
		}
		listed := directory(append(hostile, file("good"))...)
		listed.Name = "renamed"
		return listed
	})
	if err != nil || len(skipped) != len(hostile) {
		t.Errorf("it skipped %q, and gave %v", skipped, err)
	}
	wantFiles(t, top, "out/good=theirs")
	info, err := os.Stat(top + "/out/good")
	testenv.Check(t, err)
	if info.Mode()&^fs.ModePerm != 0 {
		t.Errorf("it has the mode %v", info.Mode())
	}
}

func TestNoLinkInTheDestinationIsFollowed(t *testing.T) {
	top := t.TempDir()
	testenv.Check(t, os.Mkdir(top+"/out", 0o755), os.Mkdir(top+"/other", 0o755), os.WriteFile(top+"/other/mine", []byte("mine"), 0o644),
		os.Symlink("../other/mine", top+"/out/file"), os.Symlink("../other", top+"/out/dir"), os.Symlink("other/mine", top+"/single"))
	_, err := fetch(t, "out", top, func(string) wire.File { return directory(file("file")) })
	testenv.Check(t, err)
	_, err = fetch(t, "single", top, file)
	testenv.Check(t, err)
	_, err = fetch(t, "out", top, func(name string) wire.File {
		if name == "out" {
			return directory(wire.File{Name: "dir", Type: "directory"})
		}
		return directory(file("mine"))
	})
	if err == nil || !strings.Contains(err.Error(), "in the way") {
		t.Errorf("got %v", err)
	}
	wantFiles(t, top, "other/mine=mine", "out/file=theirs", "single=theirs")
}

func TestAFailedCopyLeavesTheOldFile(t *testing.T) {
	top := t.TempDir()
	testenv.Check(t, os.WriteFile(top+"/broken", []byte("mine"), 0o644))
	if _, err := fetch(t, "broken", top, file); err == nil {
		t.Error("it has succeeded")
	}
	wantFiles(t, top, "broken=mine")
}

func TestAnEndlessListingEnds(t *testing.T) {
	for part, listed := range map[string]wire.File{
		"nested more than": directory(wire.File{Name: "d", Type: "directory"}),
		"does not advance": {Type: "directory", Entries: []wire.File{file("same")}, More: true},
	} {
		if _, err := fetch(t, "out", t.TempDir(), func(string) wire.File { return listed }); err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want %q", err, part)
		}
	}
}
