package file

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/config/glob"
	"github.com/hutch-sandbox/hutch/template"
)

// maxPattern bounds the text of a pattern, with its templates.
const maxPattern = 16 << 10

// hidden reads a path that exists, or else a pattern.
func (d *decoder) hidden(into *string) reader { return d.located(into, d.pathOrPattern) }

func (d *decoder) pathOrPattern(source, rendered string) (string, error) {
	path, missing := d.existingPath(source, rendered)
	if missing == nil || len(source) > maxPattern {
		return path, missing
	}
	text, wild := d.renderPattern(source)
	if !wild {
		return "", missing
	}
	if _, err := glob.Parse(text); err != nil {
		return "", fmt.Errorf("%.200q: %w", rendered, err)
	}
	if glob.Floats(text) {
		return text, nil
	}
	if _, err := d.locatePath(source, rendered); err != nil {
		return "", err
	}
	dir, rest := glob.Split(text)
	if err := d.checkStart(dir, text); err != nil {
		return "", err
	}
	dir, err := d.absolute(dir, strings.HasPrefix(source, "~"))
	return glob.Join(dir, rest), err
}

// checkStart refuses a pattern such as config/*.key in a file that is kept apart from the project which it is
// used on. It would start beside the file, and protect nothing.
func (d *decoder) checkStart(dir, text string) error {
	first, _, _ := strings.Cut(dir, "/")
	if filepath.IsAbs(dir) || first == "" || first == "~" || exists(d.dir+first) || !exists(first) {
		return nil
	}
	return fmt.Errorf("%.200q starts beside this file, where there is no %s, and not in the working directory; "+
		`write "**/%.200[1]s" to match in every grant, or "./%.200[1]s" if you mean it`, text, first)
}

// renderPattern renders a template that is known to be sound, with the values as plain text. wild says whether
// the file's own text makes it a pattern.
func (d *decoder) renderPattern(source string) (text string, wild bool) {
	for source != "" {
		own, _, _ := strings.Cut(source, "{{")
		text, wild = text+own, wild || glob.Is(own)
		var value string
		value, source = d.renderFirst(source[len(own):])
		text += glob.Escape(value)
	}
	return text, wild || strings.HasPrefix(text, "!")
}

// renderFirst renders the expression that source starts with. A string in it may hold }}, so it ends at the
// first that completes it.
func (d *decoder) renderFirst(source string) (value, rest string) {
	for end := range len(source) + 1 {
		if !strings.HasSuffix(source[:end], "}}") {
			continue
		}
		if value, err := template.Render(source[:end], d.vars, template.Options{Strict: true}); err == nil {
			return value, source[end:]
		}
	}
	return source, ""
}
