//go:build unix

package darwin

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// sweepHereDocuments removes the files, named by prefix and a number, that this user has made since a sandbox began.
func sweepHereDocuments(prefix string, began time.Time) {
	names, _ := filepath.Glob(prefix + "[0-9]*")
	var found []string
	for _, name := range names {
		var stat unix.Stat_t
		if strings.Trim(name[len(prefix):], "0123456789") != "" || unix.Lstat(name, &stat) != nil {
			continue
		}
		// A guest can set every time but this one, which the kernel takes from a coarser clock than ours.
		fresh := time.Unix(stat.Ctim.Unix()).After(began.Add(-20 * time.Millisecond))
		if fresh && stat.Mode&unix.S_IFMT == unix.S_IFREG && int(stat.Uid) == os.Geteuid() {
			found = append(found, name)
		}
	}
	if found != nil { // one may be another sandbox's, whose shell needs its name for an instant
		time.Sleep(100 * time.Millisecond)
	}
	for _, name := range found {
		_ = os.Remove(name)
	}
}
