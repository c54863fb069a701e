//go:build linux

package packaged

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"iter"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// descriptor reads a file. An os.File would try to add each to the poller, which doubles the system calls.
type descriptor int

func (d descriptor) Read(p []byte) (int, error) {
	n, err := unix.Read(int(d), p)
	if n == 0 {
		return 0, io.EOF
	}
	return max(n, 0), err
}

// lines gives the lines of a database, each valid until the next. It passes over those of more than 16 KiB,
// and stops after 256 MiB.
func (t tree) lines(name string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var stat unix.Stat_t
		fd := t.open(name, unix.S_IFREG, &stat)
		if fd < 0 {
			return
		}
		defer fds.CloseAll(fd)
		reader := bufio.NewReaderSize(io.LimitReader(descriptor(fd), 256<<20), int(min(stat.Size+1, 16<<10)))
		for whole := true; ; {
			line, more, err := reader.ReadLine()
			if err != nil || whole && !more && !yield(line) {
				return
			}
			whole = !more
		}
	}
}

// entry is a name in a directory, with its kind: unix.DT_REG and so on.
type entry struct {
	name string
	kind byte
}

// maxEntries is how many a directory may have, to be listed.
const maxEntries = 8192

// list gives the entries of a directory, if anyone may see them.
func (t tree) list(dir string, stat *unix.Stat_t) (entries []entry, ok bool) {
	return t.listWithout(dir, stat, unix.DT_WHT)
}

// listOthers is list without the regular files.
func (t tree) listOthers(dir string, stat *unix.Stat_t) (entries []entry, ok bool) {
	return t.listWithout(dir, stat, unix.DT_REG)
}

func (t tree) listWithout(dir string, stat *unix.Stat_t, unwanted byte) (entries []entry, ok bool) {
	fd := t.open(dir, unix.S_IFDIR, stat)
	defer fds.CloseAll(fd)
	if fd < 0 || !public(stat) {
		return nil, false
	}
	const lengthAt, kindAt, nameAt = 16, 18, 19 // in a linux_dirent64
	var buffer [8192]byte
	for seen := 0; seen < maxEntries; {
		n, err := unix.Getdents(fd, buffer[:])
		if n <= 0 {
			return entries, err == nil
		}
		for rest := buffer[:n]; len(rest) > 0; rest = rest[binary.NativeEndian.Uint16(rest[lengthAt:]):] {
			seen++
			name, _, _ := bytes.Cut(rest[nameAt:], []byte{0})
			if rest[kindAt] == unwanted || string(name) == "." || string(name) == ".." {
				continue
			}
			e := entry{dir + "/" + string(name), rest[kindAt]}
			var own unix.Stat_t
			if e.kind == unix.DT_UNKNOWN && unix.Lstat(string(t)+e.name, &own) == nil {
				e.kind = byte(own.Mode >> 12)
			}
			entries = append(entries, e)
		}
	}
	return nil, false
}
