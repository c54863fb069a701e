package unpack

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// fewFiles is how many are flushed one by one. Flushing the file system is cheaper for more, but waits for other
// programs' writes too.
const fewFiles = 500

// Flush waits until the disk has dir, which holds a layer of that size.
func Flush(dir string, size Size) error {
	if size.Files > fewFiles {
		return flushFileSystem(dir)
	}
	err := filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() && !entry.Type().IsRegular() {
			return err
		}
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		return errors.Join(file.Sync(), file.Close())
	})
	if errors.Is(err, unix.ENAMETOOLONG) {
		return flushFileSystem(dir)
	}
	return err
}

func flushFileSystem(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(unix.Syncfs(int(file.Fd())), file.Close())
}
