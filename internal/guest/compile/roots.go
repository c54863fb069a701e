package compile

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// isPlugin reports whether the code is a plugin's. Its packages are bundled too, since a runtime's own
// loader would follow their imports anywhere.
func (b *build) isPlugin() bool { return len(b.Roots) > 0 }

// checkRoots refuses a file that, with its links resolved, lies outside the request's roots.
func (b *build) checkRoots(file string) error {
	if !b.isPlugin() {
		return nil
	}
	resolved, err := filepath.EvalSymlinks(file)
	if err != nil || slices.ContainsFunc(b.Roots, func(root string) bool { return beneath(resolved, root) }) {
		return nil // reading it reports the error
	}
	return fmt.Errorf("cannot import %s: a plugin imports only from its own folder and its vault", resolved)
}

// withFileNames gives a bundled CommonJS file the two names that the runtime's loader would.
func (b *build) withFileNames(source, file string) string {
	if !b.isPlugin() || !b.Native || !inPackage(file) || strings.HasPrefix(source, "#!") {
		return source
	}
	for _, pair := range [][2]string{{"__dirname", filepath.Dir(file)}, {"__filename", file}} {
		if name := pair[0]; strings.Contains(source, name) && !strings.Contains(source, name+" =") && !isESModule(file) {
			source = "var " + name + "=" + quote(pair[1]) + ";" + source
		}
	}
	return source
}
