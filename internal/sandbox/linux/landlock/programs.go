//go:build linux

package landlock

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// maxHiddenFiles bounds the search for programs, which comes before each run.
const maxHiddenFiles = 50_000

// hiddenProgram says why a hidden path in a writable grant cannot be kept from the guest, or gives nil. The broker keeps
// it from being opened, but cannot judge execve, and a program that runs can be read in memory. Of a script the
// kernel reads only the first line.
func hiddenProgram(facts plan.Facts) (found error) {
	seen := 0
	for _, hidden := range facts.Hide {
		if !slices.ContainsFunc(facts.Write, func(grant plan.Path) bool { return grant.Name != hidden.Name && plan.Within(hidden.Name, grant.Name) }) {
			continue
		}
		found = filepath.WalkDir(hidden.Name, func(name string, entry fs.DirEntry, err error) error {
			seen++
			switch {
			case seen > maxHiddenFiles:
				return fmt.Errorf("%s has too many files to tell", hidden.Name)
			case err != nil && unix.Access(name, unix.X_OK) == nil:
				return fmt.Errorf("%s cannot be listed", name)
			case err == nil && entry.Type().IsRegular() && isProgram(name):
				return fmt.Errorf("%s is one", name)
			}
			return nil
		})
		if found != nil {
			break
		}
	}
	return found
}

func isProgram(name string) bool {
	info, err := os.Lstat(name)
	if err != nil || info.Mode()&0o111 == 0 {
		return false
	}
	file, err := os.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0)
	if err != nil {
		return true
	}
	defer func() { _ = file.Close() }()
	var magic [4]byte
	_, _ = io.ReadFull(file, magic[:])
	return string(magic[:]) == "\x7fELF"
}
