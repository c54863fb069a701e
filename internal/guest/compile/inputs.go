package compile

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// inputs records what a bundle depends on: the content of each file that was read, and the names in each folder where
// an import could have been found. A later run looks at them again inside its own sandbox, so what it has
// hidden or not been granted counts as changed. A nil *inputs records nothing.
type inputs struct {
	mu      sync.Mutex
	Files   map[string]string
	Folders map[string]string
}

func newInputs() *inputs { return &inputs{Files: map[string]string{}, Folders: map[string]string{}} }

// read records a file that was loaded, with the manifests and packages that govern its imports.
func (in *inputs) read(file, content string) {
	if in != nil {
		in.note(in.Files, file, func(string) string { return digest(content) })
		in.note(in.Folders, filepath.Dir(file), listFolder)
		in.above(filepath.Dir(file))
	}
}

// sought records the places where an import from dir is looked for.
func (in *inputs) sought(specifier, dir, packages string) {
	if in == nil {
		return
	}
	if isPath(specifier) {
		if !filepath.IsAbs(specifier) {
			specifier = filepath.Join(dir, specifier)
		}
		in.note(in.Folders, filepath.Dir(specifier), listFolder)
		in.note(in.Folders, specifier, listFolder)
		in.above(specifier)
		return
	}
	in.above(dir)
	places := append(ancestors(dir), packages)
	for _, place := range places {
		modules := filepath.Join(place, "node_modules")
		if place == "" || in.note(in.Folders, modules, listFolder) == absent {
			continue
		}
		for _, folder := range ancestors(filepath.Join(modules, specifier)) {
			if beneath(folder, modules) && in.note(in.Folders, folder, listFolder) != absent {
				in.note(in.Files, filepath.Join(folder, "package.json"), hashFile)
			}
		}
	}
}

func (in *inputs) above(dir string) {
	for _, folder := range ancestors(dir) {
		in.note(in.Files, filepath.Join(folder, "package.json"), hashFile)
	}
}

// ancestors lists dir, and the folders above it.
func ancestors(dir string) []string {
	list := []string{dir}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		list = append(list, filepath.Dir(dir))
	}
	return list
}

// note gives the state of a file or folder, and looks at it if it is new to the record.
func (in *inputs) note(record map[string]string, name string, look func(string) string) string {
	in.mu.Lock()
	defer in.mu.Unlock()
	if _, known := record[name]; !known {
		record[name] = look(name)
	}
	return record[name]
}

// absent is the state of what can't be read.
const absent = ""

func digest(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func hashFile(name string) string {
	if info, err := statIfAllowed(name); err != nil || info.IsDir() || info.Size() > MaxFile {
		return absent
	}
	file, err := open(name)
	if err != nil {
		return absent
	}
	defer func() { _ = file.Close() }()
	// Most of the time would go to fresh memory, if each file were read whole.
	sum, buffer := sha256.New(), buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	if _, err := io.CopyBuffer(sum, io.LimitReader(file, MaxFile), buffer[:]); err != nil {
		return absent
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// listFolder sums up the names in a folder, and where its links lead.
func listFolder(name string) string {
	if info, err := statIfAllowed(name); err != nil || !info.IsDir() {
		return absent
	}
	entries, err := os.ReadDir(name)
	if err != nil {
		return absent
	}
	var list strings.Builder
	for _, entry := range entries {
		list.WriteString(entry.Name()+"\x00"+entry.Type().String())
		if entry.Type()&os.ModeSymlink != 0 {
			target, _ := filepath.EvalSymlinks(filepath.Join(name, entry.Name()))
			list.WriteString(target + "\x00")
		}
	}
	return digest(list.String())
}

func statIfAllowed(name string) (os.FileInfo, error) {
	if !mayName(name) {
		return nil, os.ErrPermission
	}
	return os.Stat(name)
}

// record gives the text that unchanged takes.
func (in *inputs) record(code string) string {
	if in == nil || strings.Contains(code, "__glob(") { // esbuild matches an import's pattern by itself, in any folder
		return ""
	}
	text, _ := json.Marshal(in) // strings always encode
	return string(text)
}

// unchanged reports whether all that a record names is still as it was.
func unchanged(record string) bool {
	var in inputs
	if json.Unmarshal([]byte(record), &in) != nil {
		return false
	}
	foldersMatch := make(chan bool)
	go func() { foldersMatch <- matches(in.Folders, listFolder) }()
	filesMatch := matches(in.Files, hashFile)
	return <-foldersMatch && filesMatch
}

func matches(record map[string]string, look func(string) string) bool {
	for name, state := range record {
		if look(name) != state {
			return false
		}
	}
	return true
}
