//go:build linux

package namespaces

import (
	"testing"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux"
)

// AssumeOldTmpfs has images work as they do before Linux 6.6, until the test ends.
func AssumeOldTmpfs(t *testing.T) {
	probe := tmpfsHoldsMarks
	tmpfsHoldsMarks = func() bool { return false }
	t.Cleanup(func() { tmpfsHoldsMarks = probe })
}

func TestAccountJoinsAnImagesList(t *testing.T) {
	const root, ours = "root:x:0:0::/root:/bin/bash\n", "hutch:x:1000:1000:hutch:/home/hutch:/bin/sh\n"
	for name, c := range map[string]struct {
		id         int
		list, want string
	}{
		"a new id":           {1000, root, root + ours},
		"no last newline":    {1000, "a:x:1:1", "a:x:1:1\n" + ours},
		"a taken id":         {1000, root + "node:x:1000:1000\n", root + ours + "node:x:1000:1000\n"},
		"another run's":      {1000, "hutch:x:7:7\n" + root, root + ours},
		"already there":      {1000, root + ours, root + ours},
		"the image's root":   {0, root, root},
		"an image with none": {0, "", "root:x:0:0:root:/root:/bin/sh\n"},
	} {
		if got := withAccount(c.list, linux.Accounts(&plan.Shape{UID: c.id, GID: c.id}, "/home/hutch")[0].Content, c.id); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
