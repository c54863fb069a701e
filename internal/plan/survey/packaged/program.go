//go:build linux

package packaged

import (
	"bytes"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// reaching are the signs, in a program's file, that it starts other code or has files of its own. The names of
// functions end with a NUL.
const reaching = "execv\x00 execve\x00 execveat\x00 execvp\x00 execvpe\x00 execl\x00 execle\x00 execlp\x00 posix_spawn " +
	"system\x00 popen\x00 wordexp\x00 dlopen\x00 syscall\x00 /etc etc/ /var/ /usr/share/ /usr/lib/"

// everyProgramHas are where messages and debugging symbols are.
const everyProgramHas = "/usr/share/locale /usr/lib/debug"

// Needs says whether a command might read anything packaged. Finding and copying that takes longer than the
// rest of a start, so a small tool such as true or wc goes without: one that uses only the C library, can
// start no other program, and names no such place in its file or its arguments.
func Needs(program string, args []string) bool {
	if slices.ContainsFunc(args, namesSystem) {
		return true
	}
	const small = 128 << 10
	var stat unix.Stat_t
	program, _ = filepath.EvalSymlinks(program)
	fd := tree("").open(program, unix.S_IFREG, &stat)
	defer fds.CloseAll(fd)
	if fd < 0 || stat.Size > small {
		return true
	}
	code := make([]byte, stat.Size)
	_, err := io.ReadFull(descriptor(fd), code)
	return err != nil || !selfContained(code)
}

func namesSystem(arg string) bool {
	return strings.Contains(arg, "etc") || strings.Contains(arg, "/usr") || strings.Contains(arg, "/var") || arg == "/"
}

// selfContained searches the whole of a program, so that a mistake only costs time.
func selfContained(code []byte) bool {
	if !bytes.HasPrefix(code, []byte("\x7fELF")) {
		return false
	}
	var text []byte // searching is slow among code and padding
	for word := range bytes.SplitSeq(code, []byte{0}) {
		if len(word) >= len("/etc") {
			text = append(append(text, word...), 0)
		}
	}
	for harmless := range strings.FieldsSeq(everyProgramHas) {
		text = bytes.ReplaceAll(text, []byte(harmless), nil)
	}
	for sign := range strings.FieldsSeq(reaching) {
		if bytes.Contains(text, []byte(sign)) {
			return false
		}
	}
	linked := false
	for word := range bytes.SplitSeq(text, []byte{0}) {
		switch {
		case !bytes.Contains(word, []byte(".so")):
		case bytes.HasPrefix(word, []byte("libc.")):
			linked = true
		case !bytes.Contains(word, []byte("ld-linux")) && !bytes.Contains(word, []byte("ld-musl")):
			return false
		}
	}
	return linked
}
