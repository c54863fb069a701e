package unpack_test

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer/merged"
	"github.com/hutch-sandbox/hutch/internal/layer/unpack"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/testimage"
)

type entries = []testimage.Entry

var (
	file, dir     = testimage.File, testimage.Dir
	symlink, link = testimage.Symlink, testimage.Link

	roomy = unpack.Size{Bytes: 64 << 20, Files: 10_000}
)

func whiteout(name string) testimage.Entry {
	return file(path.Join(path.Dir(name), ".wh."+path.Base(name)), "")
}

func opaque(name string) testimage.Entry { return file(path.Join(name, ".wh..wh..opq"), "") }

func special(kind byte, name string) testimage.Entry {
	return testimage.Entry{Header: tar.Header{Typeflag: kind, Name: name, Mode: 0o666}}
}

// stack unpacks layers into folders of parent, up to the first error.
func stack(t testing.TB, parent string, layers ...entries) (dirs []string, err error) {
	for _, layer := range layers {
		next, err := os.MkdirTemp(parent, "")
		testenv.Check(t, err)
		if _, err := unpack.Layer(t.Context(), bytes.NewReader(testimage.Layer(t, layer...)), next, dirs, roomy); err != nil {
			return nil, err
		}
		dirs = append(dirs, next)
	}
	return dirs, nil
}

// tree has "/" for each directory, "->" for each link, and each file's content.
type tree map[string]string

func treeOf(dirs []string) tree {
	view, found := merged.New(dirs...), tree{}
	var visit func(name string)
	visit = func(name string) {
		names, _ := view.List(view.At(name), 1000)
		for _, child := range names {
			switch at := view.At(path.Join(name, child)); {
			case at.Mode.IsDir():
				found[at.Name[1:]] = "/"
				visit(at.Name)
			case at.Mode.IsRegular():
				found[at.Name[1:]], _ = at.Read(1 << 20)
			default:
				found[at.Name[1:]] = "->"
			}
		}
	}
	visit("/")
	return found
}

func TestLayersStack(t *testing.T) {
	t.Parallel()
	old := entries{file("d/old", "1"), file("d/sub/old", "1")}
	usrMerge := entries{file("usr/lib/old", "1"), symlink("lib", "usr/lib")}
	for name, test := range map[string]struct {
		layers []entries
		want   tree
	}{
		"odd names":                  {[]entries{{dir("."), file("/a", "1"), file("./x/../b", "2")}}, tree{"a": "1", "b": "2"}},
		"the last entry stands":      {[]entries{{file("a/b", "1"), file("a", "2"), file("c", "3"), dir("c")}}, tree{"a": "2", "c": "/"}},
		"a whiteout":                 {[]entries{old, {whiteout("d/sub"), whiteout("none/x")}}, tree{"d": "/", "d/old": "1"}},
		"a whiteout after its file":  {[]entries{old, {file("d/new", "2"), whiteout("d")}}, tree{"d": "/", "d/new": "2"}},
		"a whiteout before its file": {[]entries{old, {whiteout("d"), file("d/new", "2")}}, tree{"d": "/", "d/new": "2"}},
		"marks in what is removed":   {[]entries{old, {whiteout("d/old"), opaque("d/sub"), whiteout("d")}}, tree{}},
		"a late opaque mark":         {[]entries{old, {file("d/sub/new", "2"), opaque("d")}}, tree{"d": "/", "d/sub": "/", "d/sub/new": "2"}},
		"an opaque root":             {[]entries{old, {file("d/new", "2"), opaque(".")}}, tree{"d": "/", "d/new": "2"}},
		"a file between directories": {[]entries{old, {file("d", "2"), dir("d")}}, tree{"d": "/"}},
		"beneath a lower link": {[]entries{usrMerge, {file("lib/new", "2"), whiteout("lib/old")}},
			tree{"lib": "->", "usr": "/", "usr/lib": "/", "usr/lib/new": "2"}},
		"a directory over a link": {[]entries{usrMerge, {dir("lib"), file("lib/new", "2")}},
			tree{"lib": "/", "lib/new": "2", "usr": "/", "usr/lib": "/", "usr/lib/old": "1"}},
		"whiteouts beneath what became a link": {[]entries{{file("lib/a", "1"), file("usr/a", "2")}, {symlink("lib", "usr"), whiteout("lib/a")}},
			tree{"lib": "->", "usr": "/", "usr/a": "2"}},
		"a hard link to a lower file": {[]entries{usrMerge, {link("h", "lib/old"), whiteout("usr")}}, tree{"lib": "->", "h": "1"}},
		"a hard link keeps its file":  {[]entries{{file("a", "1"), link("b", "a"), link("a", "a"), file("a", "2")}}, tree{"a": "2", "b": "1"}},
		"special files": {[]entries{{file("c", "1")}, {special(tar.TypeChar, "c"), special(tar.TypeBlock, "b"), special(tar.TypeFifo, "f"), link("h", "f")}},
			tree{}},
		"aufs's own files": {[]entries{{file(".wh..wh.aufs", ""), dir(".wh..wh.plnk"), file(".wh..wh.plnk/1", "")}}, tree{}},
	} {
		dirs, err := stack(t, t.TempDir(), test.layers...)
		if got := treeOf(dirs); err != nil || !maps.Equal(got, test.want) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, test.want)
		}
	}
}

// neighbour makes a folder for layers, and one beside it that check wants unchanged.
func neighbour(t testing.TB) (store, outside string, check func()) {
	top := t.TempDir()
	store, outside = filepath.Join(top, "store"), filepath.Join(top, "outside")
	testenv.Check(t, os.Mkdir(store, 0o700), os.Mkdir(outside, 0o700), os.WriteFile(outside+"/secret", []byte("mine"), 0o400))
	state := func() string {
		var text strings.Builder
		for _, name := range []string{top, outside, outside + "/secret"} {
			var stat unix.Stat_t
			err := unix.Lstat(name, &stat)
			names, _ := os.ReadDir(name)
			fmt.Fprintln(&text, err, stat.Ino, stat.Mode, stat.Nlink, stat.Size, stat.Mtim, stat.Ctim, names)
		}
		return text.String()
	}
	before := state()
	return store, outside, func() {
		t.Helper()
		if after := state(); after != before {
			t.Fatalf("the neighbour was\n%sand is\n%s", before, after)
		}
	}
}

func TestNoPathLeavesTheLayer(t *testing.T) {
	t.Parallel()
	store, outside, check := neighbour(t)
	for _, target := range []string{outside, "../../outside"} {
		way := symlink("way", target)
		for _, entry := range (entries{
			file("way/secret", "theirs"), file("way/new", "theirs"), dir("way/new"), dir("way").WithMode(0o777), symlink("way/new", "x"),
			link("stolen", "way/secret"), link("way/new", "way"), whiteout("way/secret"), opaque("way"), special(tar.TypeFifo, "way/secret"),
			file(target+"/secret", "theirs"), link("stolen", target+"/secret"), whiteout(target + "/secret"), file("way", "theirs"),
		}) {
			for _, layers := range [][]entries{{{way, entry}}, {{way}, {entry}}, {{dir("way"), way, entry}}} {
				dirs, _ := stack(t, store, layers...)
				check()
				if treeOf(dirs)["stolen"] != "" {
					t.Fatalf("%s has a file of the host's", entry.Name)
				}
			}
		}
	}
	// The control: the kernel would follow such a link.
	dirs, err := stack(t, store, entries{symlink("way", "../../outside")})
	testenv.Check(t, err)
	if content, _ := os.ReadFile(dirs[0] + "/way/secret"); string(content) != "mine" {
		t.Errorf("the link leads to %q", content)
	}
}

func TestBadEntriesAreRefused(t *testing.T) {
	t.Parallel()
	for want, layer := range map[string]entries{
		`"../x": it leads out`:        {file("../x", "")},
		`"a\x1b/../../x"`:             {file("a\x1b/../../x", "")},
		"root must be a directory":    {symlink(".", "/")},
		"whiteout of no name":         {file("a/.wh...", "")},
		`hard link to "d"`:            {dir("d"), link("h", "d")},
		`hard link to "none/x"`:       {link("h", "none/x")},
		"too many levels":             {symlink("a", "a"), file("a/x", "")},
		"not a directory":             {file("a", ""), file("a/x", "")},
		"at most 4000 bytes and 256":  {file(strings.Repeat("d/", 300)+"x", "")},
		"at most 4000 bytes":          {symlink("a", strings.Repeat(strings.Repeat("d", 200)+"/", 19)), file("a/"+strings.Repeat("x", 250), "")},
		`it has the unknown type 'Z'`: {special('Z', "z")},
	} {
		if _, err := stack(t, t.TempDir(), layer); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestModesAndAttributes(t *testing.T) {
	t.Parallel()
	forged := dir("forged")
	forged.PAXRecords = map[string]string{"SCHILY.xattr.user.overlay.opaque": "y", "SCHILY.xattr.user.overlay.redirect": "/x"}
	dirs, err := stack(t, t.TempDir(),
		entries{dir("tmp").WithMode(0o1777), dir("forged")},
		entries{file("su", "").WithMode(0o6755), file("shadow", "").WithMode(0), dir("shut").WithMode(0o2050), file("tmp/x", ""), forged, dir(".").WithMode(0)})
	testenv.Check(t, err)
	for name, want := range map[string]uint32{"su": 0o755, "shadow": 0o600, "shut": 0o750, "tmp": 0o1777, ".": 0o755} {
		var stat unix.Stat_t
		testenv.Check(t, unix.Lstat(filepath.Join(dirs[1], name), &stat))
		if stat.Mode&0o7777 != want || stat.Mtim.Sec != 1767225600 {
			t.Errorf("%s has mode %o and time %d, want mode %o", name, stat.Mode, stat.Mtim.Sec, want)
		}
	}
	list := make([]byte, 1024)
	if n, err := unix.Listxattr(dirs[1]+"/forged", list); err != nil || bytes.Contains(list[:n], []byte("overlay")) {
		t.Errorf("attributes: %q, %v", list, err)
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	source := t.TempDir()
	testenv.Check(t, os.WriteFile(source+"/sparse", []byte("start"), 0o644), os.Truncate(source+"/sparse", 8<<20))
	sparse := []byte(testenv.Output(t, exec.Command(testenv.Program(t, "tar"), "--sparse", "-C", source, "-cf", "-", "sparse")))
	implied := testimage.Layer(t, file("a/b/c/d", ""))
	for _, test := range []struct {
		archive []byte
		limit   unpack.Size
		want    error
	}{
		{sparse, unpack.Size{Bytes: 8<<20 - 1, Files: 1}, unpack.ErrBytes},
		{implied, unpack.Size{Files: 3}, unpack.ErrFiles},
		{implied, unpack.Size{Files: 4}, nil},
	} {
		if _, err := unpack.Layer(t.Context(), bytes.NewReader(test.archive), t.TempDir(), nil, test.limit); !errors.Is(err, test.want) {
			t.Errorf("within %v: got %v, want %v", test.limit, err, test.want)
		}
	}
	out := t.TempDir()
	_, err := unpack.Layer(t.Context(), bytes.NewReader(sparse), out, nil, roomy)
	var stat syscall.Stat_t
	testenv.Check(t, err, syscall.Stat(out+"/sparse", &stat))
	if stat.Size != 8<<20 || stat.Blocks*512 > 1<<20 {
		t.Errorf("the sparse file has %d bytes in %d blocks", stat.Size, stat.Blocks)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := unpack.Layer(ctx, bytes.NewReader(implied), t.TempDir(), nil, roomy); !errors.Is(err, context.Canceled) {
		t.Errorf("canceled: %v", err)
	}
}

func FuzzLayer(f *testing.F) {
	f.Add(testimage.Layer(f, file("way/secret", "x"), link("h", "way/secret"), whiteout("d/old"), opaque("d")))
	f.Add(testimage.Layer(f, symlink("d", "../../outside"), file("d/secret", "x").WithMode(0o4755), special(tar.TypeFifo, "f")))
	f.Fuzz(func(t *testing.T, archive []byte) {
		store, _, check := neighbour(t)
		lowers, err := stack(t, store, entries{symlink("way", "../../outside"), file("d/old", "1")})
		testenv.Check(t, err, os.Mkdir(store+"/new", 0o700))
		_, _ = unpack.Layer(t.Context(), bytes.NewReader(archive), store+"/new", lowers, unpack.Size{Bytes: 1 << 20, Files: 100})
		check()
		_ = filepath.Walk(store, func(name string, info fs.FileInfo, err error) error {
			if err == nil && info.Mode()&(fs.ModeSetuid|fs.ModeSetgid|fs.ModeNamedPipe) != 0 {
				t.Errorf("%s has mode %v", name, info.Mode())
			}
			return nil
		})
	})
}
