// Package version names the build that is running.
package version

import (
	"cmp"
	"runtime/debug"
)

// release is set by .ci/release.
var release string

// String gives the release's name, or else the module version that the go command recorded.
func String() string {
	recorded := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		recorded = info.Main.Version
	}
	return cmp.Or(release, recorded, "(devel)")
}
