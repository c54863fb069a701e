//go:build linux

package image_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/layer/images"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

// wheel makes one in the working directory.
const wheel = `mkdir greet-1.dist-info; echo 'print("hello")' > greet.py; touch greet-1.dist-info/RECORD
printf 'Metadata-Version: 2.1\nName: greet\nVersion: 1\n' > greet-1.dist-info/METADATA
printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' > greet-1.dist-info/WHEEL
/usr/bin/python3 -m zipfile -c greet-1-py3-none-any.whl greet.py greet-1.dist-info`

// An image with Python takes seconds to store, so grants lend it the host's. pip writes to /usr/local, which is the image's.
func TestPipInstallsAsRootAndCommitKeepsIt(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		return
	}
	pips, _ := filepath.Glob("/usr/share/python-wheels/pip-*.whl")
	if len(pips) == 0 {
		testenv.Lacks(t, "Debian's python3-venv")
	}
	dir := tree(t, wheel)
	lent := []string{dir, pips[0], "/usr/bin", "/usr/lib", "/lib"}
	if _, err := os.Stat("/lib64"); err == nil {
		lent = append(lent, "/lib64")
	}
	r, in := newRunner(t, policy.Policy{Files: policy.Files{Read: lent}}), stored(t, base(t))
	draft := asRoot(drafted(in))
	const install = `PIP_BREAK_SYSTEM_PACKAGES=1 /usr/bin/python3 "$1/pip" install -q --no-index --disable-pip-version-check "$2"/*.whl`
	prints(t, sh(t, r, draft, install, pips[0], dir), "")
	committed := hutch.SessionOptions{Image: newName()}
	_, err := images.Commit(t.Context(), draft.Draft, committed.Image)
	check(t, err)
	const greet = "cd /; /usr/bin/python3 -m greet"
	prints(t, sh(t, r, committed, greet), "hello")
	denied(t, sh(t, r, in, greet))
}
