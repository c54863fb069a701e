//go:build linux

package drafted

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv/testimage"
)

// inImage gives the project BusyBox for a root.
func (p *project) inImage() *project {
	p.Image = fmt.Sprint("test", names.Add(1))
	files := append(testimage.OwnLibraries(p.t), testimage.File("opt/app/lib/file", "x"))
	testimage.Busybox(p.t).With(p.t, files...).Add(p.t, p.Image)
	return p
}

func TestSeemingRootMakesPlainFiles(t *testing.T) {
	t.Parallel()
	p := newProject(t, `touch a b; echo old >../beside; ln -s "$PWD/../beside" out`).inImage()
	calls := []string{"chmod a 6755", "fchmod b 4711", "create c 4755", "create2 d 4750", "mknod e 20666", "mknod f 104644", "chown a 7", "become 7"}
	wantSame(t, "outcomes without AsRoot", strings.ReplaceAll(p.calls(calls...), "EACCES", "EPERM"), "EPERM EPERM EPERM EPERM EPERM EPERM EINVAL EPERM")
	p.AsRoot = true
	wantSame(t, "outcomes", p.calls(calls...), "ok ok ok ok ok ok ok ok")
	wantSame(t, "the host's files", p.outside(`stat -c %A a b c d e f`), "-rwxr-xr-x\n-rwx--x--x\n-rwxr-xr-x\n-rwxr-x---\n-rw-r--r--\n-rw-r--r--\n")

	wantSame(t, "outcomes beyond the grant", p.calls("chmod out 4777", "chmod ../beside 4777", "chmod "+self+" 4777", "create a 4755"), "ENOENT ENOENT EROFS EEXIST")
	wantSame(t, "the file beside it", p.outside(`stat -c %a ../beside`), "644\n")
}

func TestImagesDirectoryCanBeRenamed(t *testing.T) {
	t.Parallel()
	p := newProject(t, "").inImage()
	wantSame(t, "outcomes", p.calls("rename /opt/app /opt/old", "append /opt/old/lib/file y", "rmdir /opt/app"), "ok ok ENOENT")
	p.AsRoot = true
	wantSame(t, "outcomes as root in a read-only directory", p.calls("chmod /opt 555", "rename /opt/app /opt/old"), "ok ok")
}
