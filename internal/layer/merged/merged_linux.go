package merged

import (
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer"
)

const maxLinks = 40 // as in the kernel

// Tree is a stack of layers. It remembers what it has found, and is for one goroutine.
type Tree struct{ found map[string]File }

// File is what a tree has under a name. Its zero value is nothing.
type File struct {
	Name   string // absolute, and with no link above it
	Mode   fs.FileMode
	target string   // of a link
	layers []string // that make it up, the topmost first
}

// Exists says whether there is such a file.
func (f File) Exists() bool { return f.Name != "" }

// New gives the tree of layers, which are real names of directories, the lowest first.
func New(layers ...string) *Tree {
	root := File{Name: "/", Mode: fs.ModeDir | 0o755, layers: slices.Clone(layers)}
	slices.Reverse(root.layers)
	return &Tree{found: map[string]File{"/": root}}
}

// At gives the file of a clean, absolute name. It follows no link, so there is nothing beneath one.
func (t *Tree) At(name string) File {
	file, known := t.found[name]
	if known {
		return file
	}
	if parent := t.At(path.Dir(name)); parent.Mode.IsDir() {
		file = find(name, parent.layers)
	}
	t.found[name] = file
	return file
}

// find looks for name from the top down, until a layer hides those beneath it.
func find(name string, layers []string) (file File) {
	for i, dir := range layers {
		info, target, err := inspect(dir + name)
		switch {
		case err == unix.ENOENT:
			continue
		case err != nil, layer.IsWhiteout(info), file.Exists() && !info.IsDir():
			return file
		case !file.Exists():
			file = File{Name: name, Mode: info.Mode(), target: target}
		}
		file.layers = append(file.layers, dir)
		if !info.IsDir() || i == len(layers)-1 || isOpaque(dir+name) {
			break
		}
	}
	return file
}

// open follows no link at any part of name, since a guest may be at work in the topmost layer.
func open(name string, flags uint64) (*os.File, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, name, &unix.OpenHow{Flags: flags | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

func inspect(name string) (info fs.FileInfo, target string, err error) {
	file, err := open(name, unix.O_PATH)
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = file.Close() }()
	if info, err = file.Stat(); err != nil || info.Mode()&fs.ModeSymlink == 0 {
		return info, "", err
	}
	text := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(int(file.Fd()), "", text)
	return info, string(text[:max(n, 0)]), err
}

func isOpaque(name string) bool {
	dir, err := open(name, unix.O_DIRECTORY)
	if err != nil {
		return false
	}
	defer func() { _ = dir.Close() }()
	return layer.IsOpaque(int(dir.Fd()))
}

// Resolve gives the file that an absolute name leads to.
func (t *Tree) Resolve(name string) File {
	at := t.At("/")
	for links := 0; name != ""; {
		var part string
		part, name, _ = strings.Cut(name, "/")
		if !at.Mode.IsDir() {
			return File{}
		}
		next := t.At(path.Join(at.Name, part))
		switch {
		case next.Mode&fs.ModeSymlink == 0:
			at = next
			continue
		case links == maxLinks:
			return File{}
		case path.IsAbs(next.target):
			at = t.At("/")
		}
		name, links = next.target+"/"+name, links+1
	}
	return at
}

// Read gives the content of a regular file. It reports false if that cannot be read, or has more than limit bytes.
func (f File) Read(limit int64) (string, bool) {
	if !f.Exists() || !f.Mode.IsRegular() {
		return "", false
	}
	file, err := open(f.layers[0]+f.Name, unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		return "", false
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return "", false
	}
	content, err := io.ReadAll(io.LimitReader(file, limit))
	return string(content), err == nil
}

// List gives the sorted names in a directory. It reports false if one of its layers has more than limit.
func (t *Tree) List(dir File, limit int) (names []string, ok bool) {
	for _, top := range dir.layers {
		list, err := open(top+dir.Name, unix.O_DIRECTORY)
		if err != nil {
			continue
		}
		some, _ := list.Readdirnames(limit + 1)
		_ = list.Close()
		if len(some) > limit {
			return nil, false
		}
		names = append(names, some...)
	}
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !t.At(path.Join(dir.Name, name)).Exists() })
	return names, len(names) <= limit
}
