package compile

import (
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

// searchable gives dir, for esbuild to look for imports in, unless the compiler must not look there.
func (b *build) searchable(dir string) string {
	if !mayName(dir) {
		return b.top
	}
	return dir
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
