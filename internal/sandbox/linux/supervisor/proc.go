//go:build linux

package supervisor

import (
	"iter"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// Proc is a /proc, by descriptor and a prefix.
type Proc struct {
	fd     int
	prefix string
}

// HostProc is the host's own.
var HostProc = Proc{unix.AT_FDCWD, "/proc/"}

// ProcAt gives the /proc that is open as fd.
func ProcAt(fd int) Proc { return Proc{fd, "./"} }

// PIDs lists every process.
func (p Proc) PIDs() []int { return p.List("") }

// OpenFiles gives the name, for fstatat, and the target of each descriptor of the process in dir.
func (p Proc) OpenFiles(dir string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		target := make([]byte, unix.PathMax)
		for _, fd := range p.List(dir + "/fd") {
			name := p.prefix + dir + "/fd/" + strconv.Itoa(fd)
			if n, err := unix.Readlinkat(p.fd, name, target); err == nil && !yield(name, string(target[:n])) {
				return
			}
		}
	}
}

// proportional counts memory again, with each shared page once. That is too slow to do every time.
func (p Proc) proportional(dirs []string) (private, mapped int64) {
	for _, dir := range dirs {
		if rollup := p.Read(dir + "/smaps_rollup"); rollup != "" {
			private += kibibytes(rollup, "Pss_Anon:", "SwapPss:")
			mapped += kibibytes(rollup, "Pss_Shmem:")
		} else {
			private += kibibytes(p.Read(dir+"/status"), "RssAnon:", "RssShmem:", "VmSwap:")
		}
	}
	return private, mapped
}

// memfds gives the bytes in anonymous files, which need not be mapped to take memory. It leaves out the inodes
// in seen, and adds to them.
func (p Proc) memfds(dirs []string, seen map[uint64]bool) (bytes int64) {
	for _, dir := range dirs {
		for name, target := range p.OpenFiles(dir) {
			var stat unix.Stat_t
			if strings.HasPrefix(target, "/memfd:") && unix.Fstatat(p.fd, name, &stat, 0) == nil && !seen[stat.Ino] {
				seen[stat.Ino], bytes = true, bytes+stat.Blocks*512
			}
		}
	}
	return bytes
}

// List gives the entries of a directory that are numbers. A process that has just ended gives none.
func (p Proc) List(name string) (numbers []int) {
	fd, err := unix.Openat(p.fd, p.prefix+name, unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	dir := os.NewFile(uintptr(fd), name)
	defer func() { _ = dir.Close() }()
	names, _ := dir.Readdirnames(0)
	for _, name := range names {
		if number, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// Read gives the first MiB of a file, which only a table of very many sockets exceeds.
func (p Proc) Read(name string) string {
	fd, err := unix.Openat(p.fd, p.prefix+name, unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer fds.CloseAll(fd)
	return fds.ReadUpTo(fd, 1<<20)
}

// SystemV gives the bytes in the segments that a /proc/sysvipc/shm lists.
func SystemV(table string) (bytes int64) {
	for line := range strings.Lines(table) {
		if fields := strings.Fields(line); len(fields) >= 16 {
			bytes += number(fields[14]) + number(fields[15]) // resident and swapped
		}
	}
	return bytes
}

// kibibytes adds up the values of keys in a file such as status, and gives bytes.
func kibibytes(text string, keys ...string) (bytes int64) {
	for _, key := range keys {
		if _, rest, ok := strings.Cut(text, "\n"+key); ok {
			value, _, _ := strings.Cut(rest, "kB")
			bytes += number(strings.TrimSpace(value)) << 10
		}
	}
	return bytes
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}
