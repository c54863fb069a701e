package transfer

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// A Location is a path on this host, or in a machine.
type Location struct {
	Machine string // empty for this host
	Path    string
}

// stdio is standard input or output.
var stdio = Location{Path: "-"}

// Parse reads MACHINE:PATH, [MACHINE]:PATH for an id that has a colon, or else a path on this host. A slash before
// the first colon makes it the last of these, as a drive's letter does on Windows.
func Parse(text string) (Location, error) {
	machine, path, remote := strings.Cut(text, ":")
	if rest, ok := strings.CutPrefix(text, "["); ok {
		machine, path, remote = strings.Cut(rest, "]:")
	}
	switch {
	case text == "":
		return Location{}, errors.New("a path is empty")
	case !remote || strings.ContainsAny(machine, `/\`) || filepath.VolumeName(text) != "":
		return Location{Path: text}, nil
	case machine == "":
		return Location{}, fmt.Errorf("%q has no machine before its colon; for a file here, write ./%s", text, text)
	case path == "":
		path = "."
	}
	return Location{machine, path}, nil
}
