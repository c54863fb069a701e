//go:build linux

package agent

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"
	"unicode/utf8"

	"github.com/hutch-sandbox/hutch/remote/wire"
)

// entriesPerPage bounds the listing of a directory.
const entriesPerPage = 1000

func statFile(at place, q *query, _ []byte) (any, error) {
	root, name := at.root, at.name
	info, err := root.Stat(name)
	if err != nil {
		return nil, err
	}
	out := describe(info)
	if !info.IsDir() {
		return out, nil
	}
	dir, err := root.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	var names []string // the first after the cursor, so that a huge directory takes little memory
	for batch := []string{""}; len(batch) > 0; {
		batch, _ = dir.Readdirnames(4 * entriesPerPage)
		names = slices.DeleteFunc(append(names, batch...), func(entry string) bool { return entry <= q.Get("after") })
		slices.Sort(names)
		if len(names) > entriesPerPage {
			names, out.More = names[:entriesPerPage], true
		}
	}
	for _, entry := range names {
		if info, err := root.Lstat(path.Join(name, entry)); err == nil {
			out.Entries = append(out.Entries, describe(info))
		}
	}
	if out.More {
		out.Entries = endAtText(out.Entries)
	}
	return out, nil
}

// endAtText leaves the names at a page's end that are not UTF-8 to the next page, if it has any other. A client asks
// for what follows the last name that it saw, and a mended name sorts elsewhere.
func endAtText(page []wire.File) []wire.File {
	for i, entry := range slices.Backward(page) {
		if entry.ExactName == nil {
			return page[:i+1]
		}
	}
	return page
}

func describe(info fs.FileInfo) wire.File {
	file := wire.File{Name: info.Name(), Type: "other", ModTime: info.ModTime().UnixMilli()}
	if !utf8.ValidString(file.Name) {
		file.ExactName = []byte(file.Name)
	}
	switch info.Mode().Type() {
	case 0:
		file.Type, file.Size = "file", info.Size()
	case fs.ModeDir:
		file.Type = "directory"
	case fs.ModeSymlink:
		file.Type = "symlink"
	}
	return file
}
