package compile

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// inputs records what a bundle depends on: the content of each file that was read, and the names in each folder where
// an import could have been found. A later run looks at them again inside its own sandbox, so what it has
// hidden or not been granted counts as changed. A nil *inputs records nothing.
type inputs struct {
	mu             sync.Mutex
	files, folders map[string]string
	manifests      sync.Map // those whose entry points are on record
	// incomplete says that an import failed in a package or folder that is there, and so for a reason not on record.
	incomplete atomic.Bool
}

func newInputs() *inputs { return &inputs{files: map[string]string{}, folders: map[string]string{}} }

// read records a file that was loaded, with the manifests and packages that govern its imports.
func (in *inputs) read(file, content string) {
	if in != nil {
		in.note(in.files, file, func(string) string { return digest(content) })
		in.note(in.folders, filepath.Dir(file), listFolder)
		in.above(filepath.Dir(file))
	}
}

// sought records the places where an import from dir is looked for, and reports whether one of them is a folder of its name.
func (in *inputs) sought(specifier, dir, packages string) (inFolder bool) {
	if in == nil {
		return false
	}
	if isPath(specifier) {
		if !filepath.IsAbs(specifier) {
			specifier = filepath.Join(dir, specifier)
		}
		in.note(in.folders, filepath.Dir(specifier), listFolder)
		in.above(specifier)
		in.imported(specifier)
		return in.note(in.folders, specifier, listFolder) != absent
	}
	in.above(dir)
	places := append(ancestors(dir), packages)
	for _, place := range places {
		modules := filepath.Join(place, "node_modules")
		if place == "" || in.note(in.folders, modules, listFolder) == absent {
			continue
		}
		for _, folder := range ancestors(filepath.Join(modules, specifier)) {
			if beneath(folder, modules) && in.note(in.folders, folder, listFolder) != absent {
				inFolder = in.imported(folder) || inFolder
			}
		}
	}
	return inFolder
}

func (in *inputs) above(dir string) {
	for _, folder := range ancestors(dir) {
		in.note(in.files, filepath.Join(folder, "package.json"), hashFile)
	}
}

// imported records the manifest of a folder that an import names, and reports whether there is one. An entry point may be
// missing, and another file then stands in, so the folders of those are recorded too.
func (in *inputs) imported(folder string) bool {
	name := filepath.Join(folder, "package.json")
	if in.note(in.files, name, hashFile) == absent {
		return false
	}
	if _, known := in.manifests.LoadOrStore(name, true); !known {
		text, _ := readFile(name)
		for _, entry := range parseManifest(text).entryPoints() {
			entry = filepath.Join(folder, entry)
			in.note(in.folders, entry, listFolder)
			in.note(in.folders, filepath.Dir(entry), listFolder)
		}
	}
	return true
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

// listFolder sums up where a folder really is, the names in it, and where its links lead.
func listFolder(name string) string {
	if info, err := statIfAllowed(name); err != nil || !info.IsDir() {
		return absent
	}
	entries, err := os.ReadDir(name)
	if err != nil {
		return absent
	}
	var list strings.Builder
	resolved, _ := filepath.EvalSymlinks(name)
	list.WriteString(resolved + "\x00")
	for _, entry := range entries {
		list.WriteString(entry.Name() + "\x00" + entry.Type().String())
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

// listed is the part of a record that anyone may read.
type listed struct{ Files, Folders []string }

// record gives the text that fingerprint takes, and what that gives for as long as nothing changes.
func (in *inputs) record(code string) (list, sum string) {
	// esbuild matches an import's pattern by itself, in any folder.
	if in == nil || in.incomplete.Load() || strings.Contains(code, "__glob(") {
		return "", ""
	}
	names := listed{slices.Sorted(maps.Keys(in.files)), slices.Sorted(maps.Keys(in.folders))}
	text, _ := json.Marshal(names) // strings always encode
	return string(text), names.sum(func(name string) string { return in.files[name] }, func(name string) string { return in.folders[name] })
}

// fingerprint looks again at all that a record lists.
func fingerprint(list string) string {
	var names listed
	_ = json.Unmarshal([]byte(list), &names) // a damaged one then has another fingerprint
	return names.sum(hashFile, listFolder)
}

func (l listed) sum(file, folder func(name string) string) string {
	states := func(names []string, look func(string) string) string {
		var all strings.Builder
		for _, name := range names {
			all.WriteString(name + "\x00" + look(name) + "\x00")
		}
		return digest(all.String())
	}
	folders := make(chan string)
	go func() { folders <- states(l.Folders, folder) }()
	return states(l.Files, file) + <-folders
}
