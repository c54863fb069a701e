//go:build linux

package agent

import (
	"io/fs"
	"path"
	"slices"
	"unicode/utf8"

	"github.com/hutch-sandbox/hutch/remote/wire"
)

func (f *files) stat(name string, q *query, _ []byte) (any, error) {
	at, err := f.Find(name)
	if err != nil {
		return nil, err
	}
	defer at.Close()
	out := describe(at.Info(), path.Base(name))
	if !at.Info().IsDir() {
		return out, nil
	}
	page, more, err := at.Children(q.Get("after"))
	for _, info := range page {
		out.Entries = append(out.Entries, describe(info, info.Name()))
	}
	out.More = more
	if more {
		out.Entries = endAtText(out.Entries)
	}
	return out, err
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

func describe(info fs.FileInfo, name string) wire.File {
	file := wire.File{Name: name, Type: "other", ModTime: info.ModTime().UnixMilli()}
	if !utf8.ValidString(file.Name) {
		file.ExactName = []byte(file.Name)
	}
	switch info.Mode().Type() {
	case 0:
		file.Type, file.Size, file.Executable = "file", info.Size(), info.Mode()&0o100 != 0
	case fs.ModeDir:
		file.Type = "directory"
	case fs.ModeSymlink:
		file.Type = "symlink"
	}
	return file
}
