//go:build unix

package survey

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// runtimeFolders are where an SDK without a bin keeps the code that its program loads.
const runtimeFolders = "lib lib64 libexec share shared host sdk jre runtime"

// flat describes an SDK that has its program at the top, such as .NET, Zig or a browser. A project with a script
// beside its lib looks much the same, so a repository is never one, nor is a folder that the caller works in.
//
// A folder that is named after its compiled program is that program's own. If the caller's search path leads there,
// all of it belongs to the installation but dot files and credentials. Otherwise only its libraries do.
func (f *finder) flat(name string) (installation, bool) {
	const mostEntries = 256
	dir, base := filepath.Dir(name), filepath.Base(name)
	if plan.Within(f.dir, dir) || exists(dir+"/.git") {
		return installation{}, false
	}
	entries, _ := os.ReadDir(dir)
	var libraries, folders, files []string
	for _, entry := range entries[:min(len(entries), mostEntries)] {
		switch part := entry.Name(); {
		case part[0] == '.' || Secret(dir+"/"+part):
		case entry.IsDir() && among(runtimeFolders, part), !entry.IsDir() && sharedLibrary(part):
			libraries = append(libraries, part)
		case entry.IsDir():
			folders = append(folders, part)
		default:
			files = append(files, part)
		}
	}
	dotnet := exists(dir + "/host/fxr")
	if len(libraries) == 0 || topmost(dir) && !namedAfter(dir, base) && !dotnet {
		return installation{}, false
	}
	if !dotnet && (!namedAfter(dir, base) || !native(name) || !f.searches(name)) {
		return installation{dir, append(libraries, base), false}, true
	}
	if !slices.ContainsFunc(libraries, sharedLibrary) { // with its code in folders, the files at its top are the user's
		files = slices.DeleteFunc(files, func(file string) bool { return !executable(dir + "/" + file) })
	}
	return installation{dir, slices.Concat(libraries, folders, files), true}, true
}

func sharedLibrary(name string) bool {
	return strings.HasSuffix(name, ".so") || strings.Contains(name, ".so.") || strings.HasSuffix(name, ".dylib")
}

// namedAfter says whether a folder's name, such as zig-x86_64-linux-0.15, has that of a program in it.
func namedAfter(dir, program string) bool {
	words := func(name string) []string {
		return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r < 'a' || r > 'z' })
	}
	folder := words(filepath.Base(dir))
	return slices.ContainsFunc(words(program), func(word string) bool { return len(word) > 1 && slices.Contains(folder, word) })
}

// searches says whether the search path leads to the folder of the program at name, or has a link to the program.
func (f *finder) searches(name string) bool {
	for entry := range strings.SplitSeq(f.searchPath, ":") {
		if !filepath.IsAbs(entry) {
			continue
		}
		file, err := Resolve(filepath.Join(entry, filepath.Base(name)))
		planted := slices.ContainsFunc(file.Via, func(link plan.Link) bool { return f.granted(link.Name) })
		if err == nil && file.Name == name && !planted {
			return true
		}
	}
	return false
}
