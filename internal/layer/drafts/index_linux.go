package drafts

import (
	"crypto/sha256"
	"encoding/binary"
	"io"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan/survey/gitindex"
)

// Even `git status` rewrites git's index, to refresh the times and inodes in it. So indexes are compared by their
// entries, or nearly every draft of a repository would conflict.

const (
	gitIndex     = ".git/index"
	largestIndex = 128 << 20
)

func (s side) isIndex() bool {
	return s.IsRegular() && path.Base(s.rel) == "index" && strings.Contains("/"+s.rel, "/.git/") && s.Size <= largestIndex
}

// indexDigest sums up what an index stages. A file that is no index that we can read is summed up by its bytes.
func indexDigest(file io.ReaderAt, size int64) digest {
	text, err := io.ReadAll(io.NewSectionReader(file, 0, size))
	if err != nil {
		return digest{}
	}
	for _, idSize := range []int{gitindex.SHA1, gitindex.SHA256} {
		hash, line := sha256.New(), []byte(nil)
		err := gitindex.Read(string(text), idSize, func(entry gitindex.Entry) {
			line = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(line[:0], entry.Mode), entry.Flags)
			line = append(append(append(line, entry.ID...), entry.Name...), 0)
			hash.Write(line)
		})
		if err == nil {
			return sha256.Sum256(hash.Sum([]byte("entries")))
		}
	}
	return sha256.Sum256(text)
}

// holdIndexes opens the index at the top of each grant. Git replaces that file and never writes in it, so its base
// stays known although an editor or a prompt runs `git status` during the run, and no run has to read it first.
func (d *Draft) holdIndexes() {
	d.indexes = map[int]*os.File{}
	for i, grant := range d.manifest.Grants {
		how := unix.OpenHow{Flags: unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
		if fd, err := unix.Openat2(unix.AT_FDCWD, path.Join(grant.Name, gitIndex), &how); err == nil {
			d.indexes[i] = os.NewFile(uintptr(fd), gitIndex)
		}
	}
}

func baseOfHeld(index *os.File, start int64) (base, bool) {
	info, err := index.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() > largestIndex || info.ModTime().UnixNano() > start {
		return base{}, false
	}
	return base{flags: existed, mode: info.Mode(), stamp: stamp{size: info.Size()}, digest: indexDigest(index, info.Size())}, true
}
