package handover

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/windows"
)

var errOutside = errors.New("the file is hidden, or not granted")

// MayName says whether the runtime may so much as look at name. Looking at a share connects to its server, with
// the user's credentials, so a share or a device must be spelt as in a grant.
func MayName(name string) bool {
	h, _ := Receive()
	return len(filepath.VolumeName(name)) <= len("C:") || within(filepath.Clean(name), h.Read, strings.EqualFold)
}

// Open opens a file or a directory within this process's bounds. It judges what was opened, by the system's own
// name for that, so a junction, a short name or a difference of case changes nothing.
func Open(name string) (*os.File, error) {
	if full, err := filepath.Abs(name); err != nil || !MayName(full) { // which shows COM1 to be a device
		return nil, errOutside
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	final, bounds := finalName(file), finalBounds()
	isStream := strings.Contains(final[len(filepath.VolumeName(final)):], ":")
	same := func(a, b string) bool { return a == b } // a folder may be one that tells cases apart
	if isStream || !within(final, bounds.Read, same) || within(final, bounds.Hide, strings.EqualFold) {
		_ = file.Close()
		return nil, errOutside
	}
	return file, nil
}

// finalBounds gives the paths of the bounds as [finalName] spells them.
var finalBounds = sync.OnceValue(func() Bounds {
	respell := func(names []string) []string {
		names = slices.Clone(names)
		for i, name := range names {
			if file, err := os.Open(name); err == nil {
				if final := finalName(file); final != "" {
					names[i] = final
				}
				_ = file.Close()
			}
		}
		return names
	}
	h, _ := Receive()
	return Bounds{Read: respell(h.Read), Hide: respell(h.Hide)}
})

// finalName gives "" if the system has no name for the file.
func finalName(file *os.File) string {
	buffer := make([]uint16, windows.MAX_LONG_PATH)
	n, err := windows.GetFinalPathNameByHandle(windows.Handle(file.Fd()), &buffer[0], uint32(len(buffer)), 0)
	if err != nil || int(n) >= len(buffer) {
		return ""
	}
	name := windows.UTF16ToString(buffer[:n])
	if share, ok := strings.CutPrefix(name, `\\?\UNC\`); ok {
		return `\\` + share
	}
	return strings.TrimPrefix(name, `\\?\`)
}

func within(name string, dirs []string, equal func(a, b string) bool) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		dir = strings.TrimSuffix(dir, `\`) + `\`
		return len(name)+1 >= len(dir) && equal((name + `\`)[:len(dir)], dir)
	})
}
