package images_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/layer/drafts"
	"github.com/hutch-sandbox/hutch/internal/layer/images"
	"github.com/hutch-sandbox/hutch/internal/layer/merged"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/testimage"
)

func wantNames(t *testing.T, want ...string) {
	t.Helper()
	list, err := images.List()
	var got []string
	for _, image := range list {
		got = append(got, images.Short(image.Name))
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("the store has %q, %v; want %q", got, err, want)
	}
}

func TestRemoveKeepsWhatIsInUse(t *testing.T) {
	store := testimage.Store(t)
	wantNames(t)
	first := stacked(t, "base", "first")
	held := first.Add(t, "first")
	first.Add(t, "alias")
	second := stacked(t, "base", "second").Add(t, "second")
	wantNames(t, "alias:latest", "first:latest", "second:latest")
	release, err := held.Hold()
	testenv.Check(t, err, images.Remove(t.Context(), held.ID), images.Remove(t.Context(), "second"))
	wantNames(t, "")
	wantFiles(t, held, "base", "first")
	wantCount(t, store, "layers", 2)
	_, holdErr := second.Hold()
	for _, err := range []error{holdErr, images.Remove(t.Context(), "second")} {
		if !errors.Is(err, images.ErrMissing) {
			t.Errorf("got %v", err)
		}
	}
	release()
	testenv.Check(t, images.Remove(t.Context(), held.ID))
	for _, dir := range []string{"names", "ids", "configs", "layers", "tmp"} {
		wantCount(t, store, dir, 0)
	}
}

// draftOver makes a draft, and gives the folder in which a guest's changes to the image would be.
func draftOver(t *testing.T, image *images.Image) (upper string) {
	d, err := drafts.Begin(t.Context(), "setup", drafts.Use{Image: drafts.Image{Name: image.Name, ID: image.ID}})
	testenv.Check(t, err)
	defer d.Close()
	t.Cleanup(func() { _ = layer.RemoveAll(d.Dir) })
	root, _ := d.Root()
	return root.Upper
}

func TestADraftKeepsItsImage(t *testing.T) {
	store := testimage.Store(t)
	old := stacked(t, "old").Add(t, "image")
	draftOver(t, old)
	wantError(t, images.Remove(t.Context(), "image"), "beneath the draft setup")
	stacked(t, "new").Add(t, "image")
	wantFiles(t, find(t, "image"), "new")
	wantFiles(t, find(t, old.ID), "old")
	testenv.Check(t, drafts.Discard(t.Context(), "setup"), images.Remove(t.Context(), "image"))
	wantCount(t, store, "layers", 0)
}

func TestCommit(t *testing.T) {
	testimage.Store(t)
	t.Setenv(images.SizeVariable, "1M")
	base := stacked(t, "gone", "kept")
	base.Env = []string{"A=1"}
	stored := base.Add(t, "base")
	upper := draftOver(t, stored)
	if same, err := images.Commit(t.Context(), "setup", "same"); err != nil || same.ID != stored.ID {
		t.Errorf("without changes: %v, %v", same, err)
	}

	outside := t.TempDir()
	testenv.Check(t, os.WriteFile(outside+"/secret", nil, 0o600), os.Symlink(outside, upper+"/link"),
		layer.MakeWhiteout(unix.AT_FDCWD, upper+"/gone"), unix.Mkfifo(upper+"/fifo", 0o600),
		os.Mkdir(upper+"/etc", 0o755), os.WriteFile(upper+"/etc/hosts", nil, 0o644), os.WriteFile(upper+"/etc/shut", []byte("in"), 0),
		os.Link(upper+"/etc/shut", upper+"/twin"), os.Chmod(upper+"/etc", 0))
	image, err := images.Commit(t.Context(), "setup", "made")
	testenv.Check(t, err)
	wantFiles(t, image, "etc", "kept", "link", "twin")
	tree := merged.New(image.Layers...)
	content, _ := tree.At("/etc/shut").Read(10)
	one, _ := os.Stat(image.Layers[2] + "/etc/shut")
	other, _ := os.Stat(image.Layers[2] + "/twin")
	if content != "in" || !os.SameFile(one, other) || tree.At("/etc/hosts").Exists() || tree.At("/link/secret").Exists() || image.Env[0] != "A=1" {
		t.Errorf("the image is wrong: %q, %v", content, image)
	}

	for name, want := range map[string]string{".wh.kept": `starts with ".wh."`, "huge": "larger than 1M"} {
		testenv.Check(t, os.WriteFile(upper+"/"+name, nil, 0o644), os.Truncate(upper+"/"+name, 1<<40))
		_, err := images.Commit(t.Context(), "setup", "bad")
		wantError(t, err, want)
		testenv.Check(t, os.Remove(upper+"/"+name))
	}
	wantNames(t, "base:latest", "made:latest", "same:latest")
}

// testdata/v1.tar.gz is a store of version 1, and must never be made again. Its image has three layers, with a whiteout
// and an opaque directory.
func TestVersion1(t *testing.T) {
	store := testimage.Store(t)
	testenv.Check(t, os.Mkdir(store, 0o700))
	testenv.Output(t, exec.Command(testenv.Program(t, "tar"), "--xattrs", "--no-same-owner", "-C", store, "-xf", "testdata/v1.tar.gz"))
	wantNames(t, "fixture:1", "registry.example/team/fixture:1")
	image := find(t, "fixture:1")
	wantFiles(t, image, "etc", "link")
	tree := merged.New(image.Layers...)
	names, _ := tree.List(tree.At("/etc"), 10)
	content, _ := tree.Resolve("/link").Read(10)
	if got := fmt.Sprintln(names, content, image.Env, image.Dir, image.Size, image.Created.Year()); got != "[new] hello [A=1] /etc 12 2026\n" {
		t.Errorf("got %s", got)
	}
	stacked(t, "a").Add(t, "another")
	testenv.Check(t, images.Remove(t.Context(), image.ID))
	wantCount(t, store, "layers", 1)
}

func TestNewerAndDamagedStoresAreRefused(t *testing.T) {
	store := testimage.Store(t)
	image := stacked(t, "a")
	image.Add(t, "image")
	records, _ := filepath.Glob(store + "/images/*/*.json")
	rewrite := func(old, new string) {
		for _, name := range append(records, store+"/images/format") {
			content, err := os.ReadFile(name)
			testenv.Check(t, err, os.WriteFile(name, bytes.Replace(content, []byte(old), []byte(new), 1), 0o600))
		}
	}
	rewrite(`"layers":["sha256:`, `"layers":["sha256:../`)
	_, err := images.Find("image")
	wantError(t, err, "is damaged")

	rewrite(`"version":1`, `"version":2`)
	_, findErr := images.Find("image")
	_, missErr := images.Find("other")
	_, listErr := images.List()
	_, addErr := images.Add(t.Context(), image.Source("other"))
	for _, err := range []error{findErr, missErr, listErr, addErr, images.Remove(t.Context(), "image")} {
		wantError(t, err, "upgrade hutch")
	}
	wantCount(t, store, "layers", 1)
}
