package testimage

import (
	"cmp"
	"debug/elf"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// Busybox gives an image of one layer, with the host's static BusyBox in /bin.
func Busybox(t testing.TB) Image {
	t.Helper()
	program := testenv.Program(t, "busybox")
	if !isStatic(program) {
		testenv.Lacks(t, "a static busybox, such as Debian's busybox-static")
	}
	content, err := os.ReadFile(program)
	testenv.Check(t, err)
	entries := []Entry{
		Dir("bin"), Dir("etc"), Dir("home"), Dir("root").WithMode(0o700), Dir("tmp").WithMode(0o1777), Dir("usr"), Dir("var"),
		File("etc/passwd", "root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/home:/bin/false\n"),
		File("etc/group", "root:x:0:\nnogroup:x:65534:\n"),
		File("bin/busybox", string(content)).WithMode(0o755),
	}
	for name := range strings.FieldsSeq(testenv.Output(t, exec.Command(program, "--list"))) {
		if name != "busybox" {
			entries = append(entries, Link("bin/"+name, "bin/busybox").WithMode(0o755))
		}
	}
	return Image{Env: []string{Path}}.With(t, entries...)
}

// OwnLibraries gives the shared libraries without which this program cannot run in an image. It has none unless it
// was built with cgo.
func OwnLibraries(t testing.TB) (entries []Entry) {
	t.Helper()
	self, err := os.Executable()
	testenv.Check(t, err)
	if isStatic(self) {
		return nil
	}
	for word := range strings.FieldsSeq(testenv.Output(t, exec.Command(testenv.Program(t, "ldd"), self))) {
		if name, isPath := strings.CutPrefix(word, "/"); isPath {
			content, err := os.ReadFile(word)
			testenv.Check(t, err)
			entries = append(entries, File(name, string(content)).WithMode(0o755))
		}
	}
	return entries
}

func isStatic(program string) bool {
	file, err := elf.Open(program)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	return !slices.ContainsFunc(file.Progs, func(segment *elf.Prog) bool { return segment.Type == elf.PT_INTERP })
}

// Debian gives an image of one layer, which .ci/install has made with debootstrap. It takes about a second to add, so
// tests should share one.
func Debian(t testing.TB) Image {
	t.Helper()
	content, err := os.ReadFile(cmp.Or(os.Getenv("HUTCH_TEST_DEBIAN"), "/opt/hutch-ci/images/debian.tar"))
	if err != nil {
		testenv.Lacks(t, "a Debian root; run .ci/install, or name a tar file of one in HUTCH_TEST_DEBIAN")
	}
	return Image{Env: []string{Path}, Layers: [][]byte{content}}
}
