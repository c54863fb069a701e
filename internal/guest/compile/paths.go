package compile

import (
	"cmp"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// topDir gives the directory to which esbuild's names for files are relative: the root, on Windows of a volume.
func topDir() string {
	if !selfBounded {
		return "/"
	}
	dir, _ := os.Getwd()
	return filepath.VolumeName(dir) + string(filepath.Separator)
}

// absolute gives the path of a file, given esbuild's name for it.
func (b *build) absolute(name string) string {
	if onAnotherVolume, ok := strings.CutPrefix(name, "file://"); ok && selfBounded {
		if !strings.HasPrefix(onAnotherVolume, "/") {
			onAnotherVolume = "//" + onAnotherVolume
		}
		name = fromURLPath(onAnotherVolume)
	}
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(b.top, name)
}

// fileURL gives the URL of an absolute path.
func fileURL(file string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(file), "/")}).String()
}

// fromURLPath takes the slash from before a drive.
func fromURLPath(name string) string {
	if rest := strings.TrimPrefix(name, "/"); filepath.VolumeName(rest) != "" {
		return rest
	}
	return name
}

// unlisted is the folder of an importer for which esbuild was given another.
type unlisted string

// searchable gives dir, for esbuild to look for imports in. From a folder that it can't list, such as that of
// a script which is not granted, esbuild finds nothing at all, so it then gets one that leads to the packages.
func (b *build) searchable(dir string) string {
	for _, candidate := range []string{dir, filepath.Join(cmp.Or(b.Packages, dir), "node_modules")} {
		if info, err := statIfAllowed(candidate); err != nil || !info.IsDir() {
			continue
		}
		if folder, err := os.Open(candidate); err == nil {
			_ = folder.Close()
			return candidate
		}
	}
	return b.top
}

// outOfBounds says whether a file is there, and the compiler must act as if it were not.
func outOfBounds(file string) bool {
	if !selfBounded {
		return false
	}
	f, err := open(file)
	if err == nil {
		_ = f.Close()
	}
	return err != nil && !errors.Is(err, os.ErrNotExist)
}

func beneath(name, dir string) bool { return strings.HasPrefix(name, dir+string(filepath.Separator)) }
