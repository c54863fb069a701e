package main

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hutch-sandbox/hutch/plugin/resource"
)

//go:embed plugin_main.ts
var pluginMain string

const pluginManifest = `{
  "id": %[1]q,
  "name": %[1]q,
  "version": "0.1.0",
  "permissions": {}
}
`

// newPlugin writes a plugin into dir, and overwrites nothing.
func newPlugin(dir string) error {
	if dir == "" {
		return errors.New("name a folder, as in: hutch plugin new my-plugin")
	}
	whole, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	declarations, err := resource.API().Declarations()
	if err != nil {
		return err
	}
	for _, name := range []string{"manifest.json", "main.ts", "main.js", "api.d.ts"} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s exists; name a new folder", filepath.Join(dir, name))
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	manifest := fmt.Sprintf(pluginManifest, pluginID(filepath.Base(whole)))
	for name, content := range map[string]string{"manifest.json": manifest, "main.ts": pluginMain, "api.d.ts": declarations} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			return err
		}
	}
	_, err = fmt.Printf("wrote manifest.json, main.ts and api.d.ts; try:\n  hutch plugin call %q greet '{\"name\": \"Ada\"}'\n", dir)
	return err
}

// pluginID makes an id of a folder's name.
func pluginID(name string) string {
	id := strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }), "-")
	return cmp.Or(id[:min(len(id), 64)], "plugin")
}
