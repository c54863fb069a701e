//go:build linux

package packaged

import (
	"bytes"
	"io"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// reaching are the signs, in a program's file, that it starts other code, has files of its own, or has the C library
// read one of its databases.
const reaching = "execv execl posix_spawn system\x00 popen\x00 wordexp\x00 dlopen\x00 syscall\x00 /etc etc/ /var/ /usr/share/ /usr/lib/ " +
	"byname bynumber byaddr getaddrinfo getusershell ether_"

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
	for sign := range strings.FieldsSeq(reaching) {
		for word := range wordsWith(code, sign) {
			// Every program says where its messages and debugging symbols are.
			if !bytes.HasPrefix(word, []byte("/usr/share/locale")) && !bytes.HasPrefix(word, []byte("/usr/lib/debug")) {
				return false
			}
		}
	}
	linked := false
	for word := range wordsWith(code, ".so") {
		switch {
		case bytes.HasPrefix(word, []byte("libc.")):
			linked = true
		case !bytes.Contains(word, []byte("ld-linux")) && !bytes.Contains(word, []byte("ld-musl")):
			return false
		}
	}
	return linked
}

// wordsWith gives the C strings that hold part.
func wordsWith(code []byte, part string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for end := 0; ; {
			i := bytes.Index(code[end:], []byte(part))
			if i < 0 {
				return
			}
			start := bytes.LastIndexByte(code[:end+i], 0) + 1
			end += i + len(part)
			if word, _, _ := bytes.Cut(code[start:], []byte{0}); !yield(word) {
				return
			}
		}
	}
}
