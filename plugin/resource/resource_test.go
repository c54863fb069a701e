package resource

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/plugin"
	"github.com/hutch-sandbox/hutch/plugin/internal/fault"
	"github.com/hutch-sandbox/hutch/plugin/internal/files"
)

var check = testenv.Check

func open(t *testing.T, dir string) *Folder {
	f, err := Open(dir)
	check(t, err)
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func codeOf(err error) string {
	if coded, ok := errors.AsType[*fault.Error](err); ok {
		return coded.Code
	}
	return fmt.Sprint(err)
}

func TestFolderIsConfined(t *testing.T) {
	top := t.TempDir()
	dir := filepath.Join(top, "folder")
	check(t, os.MkdirAll(dir+"/sub", 0o755), os.WriteFile(dir+"/sub/a", []byte("abc"), 0o644), os.WriteFile(top+"/private", nil, 0o644),
		os.Symlink("sub/a", dir+"/inside"), os.Symlink("../private", dir+"/outside"), os.Symlink(top, dir+"/top"),
		os.Symlink(".", dir+"/loop"), testenv.Mkfifo(dir+"/fifo"))
	f := open(t, dir)
	if names, err := f.listFileNames(t.Context()); fmt.Sprint(names) != "[inside sub/a]" {
		t.Errorf("the names are %v, %v", names, err)
	}
	for name, want := range map[string]string{
		"inside": "<nil>", "./sub/../sub/a": "<nil>", "gone": fault.NotFound, "sub/a/b": fault.NotFound,
		"outside": fault.Invalid, "top/private": fault.Invalid, "../private": fault.Invalid, "/private": fault.Invalid,
		"fifo": fault.Invalid, "sub": fault.Invalid, "": fault.Invalid, "a\x00": fault.Invalid, strings.Repeat("a/", 600): fault.Invalid,
	} {
		data, readErr := f.readFile(t.Context(), name, nil)
		info, statErr := f.statFile(t.Context(), name)
		_, listErr := f.listContainer(t.Context(), name)
		if codeOf(readErr) != want || codeOf(statErr) != want || strings.Contains(fmt.Sprint(readErr, statErr, listErr), top) {
			t.Errorf("%.40q gave %v, %v and %v; want %s, and no path of the host's", name, readErr, statErr, listErr, want)
		}
		if readErr == nil && (string(data) != "abc" || info.SizeBytes != 3 || info.ModifiedMs == 0) {
			t.Errorf("%q is %q, %+v", name, data, info)
		}
	}
}

func TestRanges(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(dir+"/a", []byte("abcd"), 0o644), os.WriteFile(dir+"/big", []byte("xy"), 0o644), os.Truncate(dir+"/big", files.MaxRead+1))
	f := open(t, dir)
	for _, c := range []struct {
		name string
		part plugin.Range
		want string
	}{
		{"a", plugin.Range{Offset: 1}, "bcd"},
		{"a", plugin.Range{Offset: 1, Length: new(int64(2))}, "bc"},
		{"a", plugin.Range{Offset: 2, Length: new(int64(1 << 62))}, "cd"},
		{"a", plugin.Range{Length: new(int64(0))}, ""},
		{"a", plugin.Range{Offset: 1 << 62}, ""},
		{"a", plugin.Range{Offset: -1}, fault.Invalid},
		{"big", plugin.Range{}, fault.Limit},
		{"big", plugin.Range{Length: new(int64(2))}, "xy"},
	} {
		if data, err := f.readFile(t.Context(), c.name, &c.part); err == nil && string(data) != c.want || err != nil && codeOf(err) != c.want {
			t.Errorf("%s %+v gave %.20q, %v; want %s", c.name, c.part, data, err, c.want)
		}
	}
}

func TestHashBytes(t *testing.T) {
	for algorithm, want := range map[*string]string{nil: "ba7816bf", new("sha512"): "ddaf35a1", new("sha1"): "a9993e36", new("md5"): "90015098"} {
		if got, err := hashBytes(t.Context(), []byte("abc"), algorithm); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
	if _, err := hashBytes(t.Context(), nil, new("crc")); codeOf(err) != fault.Invalid {
		t.Errorf("an unknown algorithm gave %v", err)
	}
}

// archives packs names, each with its own name for content, in every format.
func archives(t testing.TB, names ...string) map[string][]byte {
	var zipped, tarred, squeezed bytes.Buffer
	z, w, g := zip.NewWriter(&zipped), tar.NewWriter(&tarred), gzip.NewWriter(&squeezed)
	for _, name := range names {
		header, content := &tar.Header{Name: name, Size: int64(len(name))}, name
		if strings.HasSuffix(name, "/") {
			header.Typeflag, header.Size, content = tar.TypeDir, 0, ""
		}
		member, err := z.CreateHeader(&zip.FileHeader{Name: name})
		check(t, err, w.WriteHeader(header))
		_, err = io.WriteString(io.MultiWriter(member, w), content)
		check(t, err)
	}
	check(t, z.Close(), w.Close())
	_, err := g.Write(tarred.Bytes())
	check(t, err, g.Close())
	return map[string][]byte{"zip": zipped.Bytes(), "tar": tarred.Bytes(), "tgz": squeezed.Bytes()}
}

func TestListContainer(t *testing.T) {
	dir := t.TempDir()
	f := open(t, dir)
	for format, data := range archives(t, "d/", "d/a", "../up") {
		check(t, os.WriteFile(dir+"/whole", data, 0o644), os.WriteFile(dir+"/cut", data[:len(data)/2-10], 0o644))
		if got, err := f.listContainer(t.Context(), "whole"); fmt.Sprint(got) != "[{d/ 0 true} {d/a 3 false} {../up 5 false}]" {
			t.Errorf("%s gave %v, %v", format, got, err)
		}
		if _, err := f.listContainer(t.Context(), "cut"); codeOf(err) != fault.Invalid {
			t.Errorf("half a %s gave %v", format, err)
		}
	}
}

func TestListingsAreBounded(t *testing.T) {
	names := make([]string, 300)
	for i := range names {
		names[i] = strings.Repeat("n", 60_000) + "/"
	}
	for format, data := range archives(t, names...) {
		if _, err := list(t.Context(), section(data)); codeOf(err) != fault.Limit {
			t.Errorf("%s gave %v", format, err)
		}
	}
}

func section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func FuzzList(f *testing.F) {
	for _, data := range archives(f, "d/", "d/a") {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, _ := list(context.Background(), section(data))
		for _, e := range entries {
			if len(entries) > maxEntries || e.SizeBytes < 0 {
				t.Fatalf("%d entries, with %+v", len(entries), e)
			}
		}
	})
}
