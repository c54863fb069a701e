package plugin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// maxManifestFields is how many fields an application may add to the manifest.
const maxManifestFields = 64

func standardFields() []string {
	return []string{"id", "name", "version", "description", "permissions", "main", "runtime"}
}

// checkManifestFields checks the names that an application adds to the manifest.
func checkManifestFields(names []string) error {
	if len(names) > maxManifestFields {
		return fmt.Errorf("%d manifest fields are named, and the limit is %d; put some in an object", len(names), maxManifestFields)
	}
	for _, name := range names {
		if !spelled(name, lower+upper+digits+"._-:$@/") {
			return fmt.Errorf("the manifest field %.80q: a name has 1 to %d letters, digits and . _ - : $ @ /", name, maxName)
		}
		if slices.Contains(standardFields(), strings.ToLower(name)) {
			return fmt.Errorf("the manifest field %q is hutch's own; choose another name", name)
		}
	}
	return nil
}

// unknownField refuses a key that is neither a standard field nor one of the application's.
func unknownField(key string, added []string) error {
	known := slices.Concat(standardFields(), added)
	for _, name := range known {
		if len(key) <= maxName && levenshtein.ComputeDistance(strings.ToLower(strings.TrimSpace(key)), strings.ToLower(name)) <= len(name)/3 {
			return fmt.Errorf("there is no such field; did you mean %q?", name)
		}
	}
	unknown := advice.Remarkf("", `there is no such field; use %s, or start a field of your own with "x-"`, strings.Join(known, ", "))
	return unknown.With(advice.AddFlag("--manifest-field NAME if the application defines it"))
}
