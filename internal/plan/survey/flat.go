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
// The program brings the libraries beside it. If it is compiled, its folder is named after it, and the search path
// leads there, that is a toolchain. The rest of such a folder may be the user's, so it takes more to bring it: the
// marks of .NET or of a bundled application, or that the caller chose this program.
func (f *finder) flat(name string) (installation, bool) {
	const bundled = 3 // shared libraries at the top, which a build of the user's own seldom has
	dir, base := filepath.Dir(name), filepath.Base(name)
	if f.facts.NoProject || plan.Within(f.dir, dir) || exists(dir+"/.git") {
		return installation{}, false
	}
	folders, shared, otherFolders, otherFiles := sortEntries(name)
	found := installation{root: dir, parts: slices.Concat(folders, shared, []string{base})}
	switch own := namedAfter(dir, base); {
	case exists(dir + "/host/fxr"):
		found.parts, found.recognised = append(found.parts, otherFolders...), true
	case len(folders)+len(shared) == 0, topmost(dir) && !own:
		return installation{}, false
	case !own || !native(name) || !f.searches(name):
	case len(shared) >= bundled:
		found.parts, found.recognised = slices.Concat(found.parts, otherFolders, otherFiles), true
	default:
		found.ifNamed, found.recognised = otherFolders, true
	}
	return found, true
}

// sortEntries sorts what lies beside a program. It leaves out dot files, credentials, and what is more private than the program.
func sortEntries(program string) (folders, shared, otherFolders, otherFiles []string) {
	dir := filepath.Dir(program)
	own, _ := Resolve(program)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries[:min(len(entries), mostLooked)] {
		part := entry.Name()
		info, err := entry.Info()
		switch {
		case err != nil || part[0] == '.' || Secret(dir+"/"+part) || own.Public && info.Mode()&0o004 == 0:
		case entry.IsDir() && among(runtimeFolders, part):
			folders = append(folders, part)
		case entry.IsDir():
			otherFolders = append(otherFolders, part)
		case sharedLibrary(part):
			shared = append(shared, part)
		default:
			otherFiles = append(otherFiles, part)
		}
	}
	return folders, shared, otherFolders, otherFiles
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
