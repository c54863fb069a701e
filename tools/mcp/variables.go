package mcp

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/config/envrule"
)

const maxExpanded = 1 << 20 // bytes that variables add to one entry

// expand puts the values of variables, through escape, into the text of a key. A value is not expanded again.
func (e *entry) expand(key, text string, escape func(string) string) (string, error) {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "${")
		inside, after, closed := strings.Cut(rest, "}")
		if !found || !closed {
			return out.String() + text, nil
		}
		name, fallback, hasFallback := strings.Cut(inside, ":-")
		value, known, err := e.variable(name)
		switch {
		case hasFallback && known && value == "":
			value = fallback
		case err != nil:
			return "", fmt.Errorf("%.128q: %w", key, err)
		case !known: // such as a shell's ${1%.txt}
			value = "${" + inside + "}"
		default:
			e.expanded += len(value)
			if e.expanded > maxExpanded {
				return "", errors.New("its variables add up to more than 1MiB")
			}
			value = escape(value)
		}
		out.WriteString(before + value)
		text = after
	}
}

// variable gives the value of what stands between ${ and }, if that has the form of a variable.
func (e *entry) variable(name string) (value string, known bool, err error) {
	switch name {
	case "workspaceFolder", "workspaceRoot":
		return e.workspace(), true, nil
	case "workspaceFolderBasename":
		return filepath.Base(e.workspace()), true, nil
	case "pathSeparator", "/":
		return "/", true, nil
	case "userHome":
		name = "HOME"
	}
	if kind, _, _ := strings.Cut(name, ":"); kind == "input" || kind == "config" || kind == "command" {
		return "", true, fmt.Errorf("only the editor can fill in ${%.100s}; write ${env:NAME} instead, and export NAME", name)
	}
	if name = strings.TrimPrefix(name, "env:"); !envrule.ValidName(name) {
		return "", false, nil
	}
	value, set := os.LookupEnv(name)
	if !set {
		return "", true, fmt.Errorf("%s is not set; export it, or write ${%[1]s:-default}", name)
	}
	e.substituted = append(e.substituted, value)
	return value, true, nil
}

// workspace gives the project's folder, in which editors keep the file one level down.
func (e *entry) workspace() string {
	if name := filepath.Base(e.dir); name == ".vscode" || name == ".cursor" {
		return filepath.Dir(e.dir)
	}
	return e.dir
}
