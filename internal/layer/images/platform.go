package images

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// Platform is what an image was built for.
type Platform struct {
	OS           string `json:"os"`
	Architecture string `json:"architecture"`
	Variant      string `json:"variant,omitempty"`
}

func (p Platform) String() string {
	return strings.TrimSuffix(p.OS+"/"+p.Architecture+"/"+p.Variant, "/")
}

// Choose gives the index of the platform that suits this host. Of several variants it takes the oldest, which every
// processor runs.
func Choose(offered []Platform) (int, error) {
	best := -1
	var others []string
	for i, p := range offered {
		switch {
		case p.OS == "linux" && architecture(p.Architecture) == runtime.GOARCH:
			if best < 0 || p.Variant < offered[best].Variant {
				best = i
			}
		case p.OS != "unknown" && p != Platform{} && len(others) < 20: // attestations are for "unknown"
			others = append(others, p.String())
		}
	}
	if best < 0 {
		list := advice.Clip(strings.Join(slices.Compact(others), ", "), 300)
		return -1, fmt.Errorf("it is built for %q, and this host needs linux/%s", cmp.Or(list, "no platform"), runtime.GOARCH)
	}
	return best, nil
}

// architecture gives Go's name for one that some builders call as the kernel does.
func architecture(name string) string {
	switch name {
	case "x86_64", "x86-64":
		return "amd64"
	case "aarch64":
		return "arm64"
	}
	return name
}
