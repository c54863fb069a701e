package archive_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer/archive"
	"github.com/hutch-sandbox/hutch/internal/layer/images"
	"github.com/hutch-sandbox/hutch/internal/layer/merged"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/testimage"
)

type object = map[string]any

// summary gives each image's name and its /etc/greeting, or the error.
func summary(loaded []*images.Image, err error) string {
	if err != nil {
		return err.Error()
	}
	var parts []string
	for _, image := range loaded {
		stored, err := images.Find(image.Name)
		if err != nil {
			return err.Error()
		}
		content, _ := merged.New(stored.Layers...).At("/etc/greeting").Read(100)
		parts = append(parts, images.Short(image.Name)+"="+strings.TrimSpace(content))
	}
	return "[" + strings.Join(parts, " ") + "]"
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func greeting(t testing.TB, text string) testimage.Image {
	return testimage.Image{}.With(t, testimage.File("etc/greeting", text))
}

// Docker 20.10 and skopeo 1.9 wrote these, for amd64. Docker's links a repeated layer, and skopeo's layout has zstd.
func TestOtherProgramsArchives(t *testing.T) {
	for file, want := range map[string]string{
		"docker-20.10": "[tiny:1=hello]", "skopeo-docker": "[tiny:3=hello]", "skopeo-oci": "[example.test/tiny:2=hello]",
	} {
		testimage.Store(t)
		if runtime.GOARCH != "amd64" {
			want = `built for "linux/amd64"`
		}
		expect(t, summary(archive.Load(t.Context(), "testdata/"+file+".tar.gz", "")), want)
	}
}

func TestPodmansNamesAndFolders(t *testing.T) {
	testimage.Store(t)
	find := func(name string) string {
		image, err := images.Find(name)
		return summary([]*images.Image{image}, err)
	}
	greeting(t, "built").Add(t, "localhost/team/app:1")
	expect(t, find("team/app:1"), "[localhost/team/app:1=built]")
	expect(t, find("docker.io/team/app:1"), "no such image")
	greeting(t, "pulled").Add(t, "team/app:1")
	expect(t, find("team/app:1"), "[team/app:1=pulled]")

	dockerDir := layout{"manifest.json": `{"schemaVersion": 2}`}.folder(t)
	expect(t, summary(archive.Load(t.Context(), dockerDir, "")), "save it as docker-archive")
}

// layout is the files of an OCI layout.
type layout map[string]string

func (l layout) blob(content []byte) object {
	digest := images.Digest(content)
	l[blobName(content)] = string(content)
	return object{"digest": digest, "size": len(content)}
}

func blobName(content []byte) string {
	return "blobs/" + strings.Replace(images.Digest(content), ":", "/", 1)
}

func encode(value any) []byte {
	content, _ := json.Marshal(value)
	return content
}

func (l layout) image(image testimage.Image) object {
	return l.blob(encode(object{"config": l.blob(image.Config()), "layers": []object{l.blob(image.Layers[0])}}))
}

func (l layout) index(entries ...object) layout {
	l["index.json"] = string(encode(object{"manifests": entries}))
	return l
}

func named(entry object, name string) object {
	entry["annotations"] = object{"org.opencontainers.image.ref.name": name}
	return entry
}

func built(entry object, system, architecture string) object {
	entry["platform"] = object{"os": system, "architecture": architecture}
	return entry
}

func (l layout) tar(t testing.TB) []byte {
	var entries []testimage.Entry
	for name, content := range l {
		entries = append(entries, testimage.File("./"+name, content))
	}
	return testimage.Layer(t, entries...)
}

func (l layout) folder(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "app")
	for name, content := range l {
		name = filepath.Join(dir, name)
		testenv.Check(t, os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600))
	}
	return dir
}

func TestLayouts(t *testing.T) {
	testimage.Store(t)
	l, one, two := layout{}, greeting(t, "one"), greeting(t, "two")
	absent := func() object { return object{"digest": images.Digest(nil)} }
	platforms := l.blob(encode(object{"manifests": []object{
		built(absent(), "linux", "vax"), built(l.image(two), "linux", runtime.GOARCH), built(absent(), "unknown", "unknown"),
	}}))
	for _, test := range []struct {
		entries    []object
		name, want string
	}{
		{[]object{named(l.image(one), "a:1"), named(platforms, "b"), named(l.image(one), "v2"), absent()}, "", "[a:1=one app:v2=one b:latest=two]"},
		{[]object{l.image(one)}, "", "[app:latest=one]"},
		{[]object{named(l.image(one), "NO NAME")}, "mine", "[mine:latest=one]"},
		{[]object{named(l.image(one), "NO NAME")}, "", "is no name of an image"},
		{[]object{named(l.image(one), "a"), named(l.image(two), "b")}, "mine", "cannot share a name"},
		{[]object{l.image(one), l.image(two)}, "", "neither names nor platforms"},
		{[]object{built(absent(), "linux", "vax")}, "", `built for "linux/vax"`},
		{[]object{{"digest": "sha256:../../x"}}, "", "is no SHA-256 digest"},
		{slices.Repeat([]object{absent()}, 1001), "", "more than 1000"},
		{nil, "", "holds no image"},
	} {
		dir := l.index(test.entries...).folder(t)
		testenv.Check(t, os.WriteFile(dir+".tar", l.tar(t), 0o600))
		for _, path := range []string{dir, dir + ".tar"} {
			expect(t, summary(archive.Load(t.Context(), path, test.name)), test.want)
		}
	}
	expect(t, summary(archive.Read(t.Context(), bytes.NewReader(l.index(l.image(one)).tar(t)), "")), "has no name")
}

// Since version 25, Docker writes a layout with its own list beside it.
func TestDockersListIsPreferred(t *testing.T) {
	testimage.Store(t)
	l, image := layout{}, greeting(t, "hi")
	l.index(named(l.image(image), "1"))
	l["manifest.json"] = string(encode([]object{{"Config": blobName(image.Config()), "RepoTags": []string{"a:1", "b:1"}, "Layers": []string{blobName(image.Layers[0])}}}))
	expect(t, summary(archive.Read(t.Context(), bytes.NewReader(l.tar(t)), "")), "[a:1=hi b:1=hi]")
}

func TestEveryBlobIsChecked(t *testing.T) {
	l := layout{}
	l.index(l.image(greeting(t, "hi")))
	for name, content := range l {
		if name != "index.json" {
			testimage.Store(t)
			l[name] = content + " "
			expect(t, summary(archive.Read(t.Context(), bytes.NewReader(l.tar(t)), "image")), "damaged or forged")
			l[name] = content
		}
	}
	saved, err := os.ReadFile(greeting(t, "hi").Save(t, "image"))
	testenv.Check(t, err)
	expect(t, summary(archive.Read(t.Context(), bytes.NewReader(bytes.Replace(saved, []byte("2026-"), []byte("2027-"), 1)), "")), "damaged or forged")
	expect(t, summary(archive.Read(t.Context(), bytes.NewReader(saved[:700]), "")), "cut short")
	expect(t, summary(archive.Read(t.Context(), bytes.NewReader(greeting(t, "hi").Layers[0]), "")), "not `docker export`")
}

func TestNoNameLeavesAnArchive(t *testing.T) {
	testimage.Store(t)
	image := greeting(t, "outside")
	outside := filepath.Join(t.TempDir(), "layer.tar")
	testenv.Check(t, os.WriteFile(outside, image.Layers[0], 0o600))
	for _, name := range []string{outside, strings.Repeat("../", 20) + outside, "link", "fifo", "inside"} { // the last is the control
		l := layout{"config": string(image.Config()), "inside": string(image.Layers[0])}
		l["manifest.json"] = fmt.Sprintf(`[{"Config": "config", "RepoTags": ["image"], "Layers": [%q]}]`, name)
		dir := l.folder(t)
		testenv.Check(t, os.Symlink(outside, dir+"/link"), unix.Mkfifo(dir+"/fifo", 0o600))
		linked := testimage.Layer(t, testimage.Symlink("link", outside), testimage.Link("fifo", "fifo"))
		packed := append(linked[:len(linked)-1024], l.tar(t)...)
		_, folderErr := archive.Load(t.Context(), dir, "")
		_, tarErr := archive.Read(t.Context(), bytes.NewReader(packed), "")
		if want := name == "inside"; (folderErr == nil) != want || (tarErr == nil) != want {
			t.Errorf("%s: %v; %v", name, folderErr, tarErr)
		}
	}
}

func FuzzManifests(f *testing.F) {
	l, image := layout{}, greeting(f, "hi")
	f.Add("index.json", l.index(named(l.image(image), "a"))["index.json"])
	f.Add("manifest.json", fmt.Sprintf(`[{"Config": %q, "RepoTags": ["a"], "Layers": []}]`, blobName(image.Config())))
	f.Fuzz(func(t *testing.T, name, content string) {
		if name != "manifest.json" {
			name = "index.json"
		}
		testimage.Store(t)
		packed := l.tar(t)
		packed = append(packed[:len(packed)-1024], testimage.Layer(t, testimage.File(name, content))...)
		if loaded, err := archive.Read(t.Context(), bytes.NewReader(packed), ""); err == nil {
			expect(t, summary(loaded, nil), "=hi")
		}
	})
}
