package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/norm"
)

// path reads a path that exists, and stores it absolute.
func (d *decoder) path(into *string) reader { return d.located(into, d.existingPath) }

// futurePath is path for a directory that a run will make.
func (d *decoder) futurePath(into *string) reader { return d.located(into, d.locatePath) }

// located reads text, and stores what locate makes of it as written and as rendered.
func (d *decoder) located(into *string, locate func(source, rendered string) (string, error)) reader {
	return func(n *yaml.Node, field string) (err error) {
		rendered := n.Value
		if !isScalar(n, nullTag) || n.Value != "~" { // to YAML, a bare ~ is null
			if err := d.templated(&rendered)(n, field); err != nil {
				return err
			}
		}
		if *into, err = locate(n.Value, rendered); err != nil {
			return fieldError(n, field, "%w", err)
		}
		return nil
	}
}

func (d *decoder) existingPath(source, rendered string) (string, error) {
	path, err := d.locatePath(source, rendered)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(path); err != nil {
		return "", explainPath(path, rendered, err)
	}
	return path, nil
}

func (d *decoder) locatePath(source, rendered string) (string, error) {
	if rendered == "" {
		return "", errors.New("the path is empty")
	}
	// Only the file's own ~ counts: a variable's text is never interpreted.
	home := strings.HasPrefix(source, "~")
	path, err := d.absolute(rendered, home)
	if err != nil {
		return "", err
	}

	// In /data/{{ tenant }}, neither "" nor "../etc" may turn a part into the whole or into another place.
	fixed, _, templated := strings.Cut(source, "{{")
	if parent, _ := filepath.Split(fixed); templated && parent != "" {
		if parent, err = d.absolute(parent, home); err != nil {
			return "", err
		}
		if rel, err := filepath.Rel(parent, path); err != nil || rel == "." || !filepath.IsLocal(rel) {
			return "", fmt.Errorf("the template gives %.200q, which is not beneath %s", rendered, parent)
		}
	}
	return path, nil
}

func (d *decoder) absolute(path string, home bool) (string, error) {
	switch {
	case home && path != "~" && !strings.HasPrefix(path, "~/"):
		return "", errors.New("~ stands only for your own home; write the whole path, or ./~ for a name that starts with it")
	case home:
		dir, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot expand ~: %w", err)
		}
		path = dir + path[1:]
	case !filepath.IsAbs(path):
		path = d.dir + path
	}
	if !filepath.IsAbs(path) {
		dir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = dir + "/" + path
	}
	// The parent of a symbolic link is not the parent of its name, so the host must resolve "..".
	if i := strings.LastIndex(path+"/", "/../"); i >= 0 {
		end := i + len("/..")
		dir, err := filepath.EvalSymlinks(path[:end])
		if err != nil {
			return "", explainPath(path, path, err)
		}
		path = dir + "/" + path[end:]
	}
	return filepath.Clean(path), nil
}

// explainPath says why a path cannot be used, and which habit from a shell may be the cause.
func explainPath(path, written string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	var hint string
	switch {
	case !errors.Is(err, fs.ErrNotExist):
	case exists(norm.NFC.String(path)) || exists(norm.NFD.String(path)):
		hint = "; a name that looks the same exists, with its accents encoded differently, so copy it from ls"
	case strings.Contains(written, "$"):
		hint = "; environment variables are not expanded, so use ~ or a {{ template }}"
	case strings.ContainsAny(written, "*?"):
		hint = "; patterns are not expanded outside files.hide, so name each path or their directory"
	case strings.Contains(written, `\`):
		hint = "; separate directories with /"
	}
	return fmt.Errorf("%.300q: %w%s", path, err, hint)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
