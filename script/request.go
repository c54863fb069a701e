package script

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/advice"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/language"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
)

// prepare checks s, and gives its runtime and all of its request that does not depend on the sandbox.
func (s Script) prepare() (runtime guest.Runtime, req guest.Request, err error) {
	lang := cmp.Or(s.Language, Language(language.Detect(s.Name, s.Source)))
	if runtime, err = chooseRuntime(lang, s.Runtime); err != nil {
		return "", req, err
	}
	if runtime == guest.Shell && (len(s.Modules) > 0 || s.Packages != "") {
		return "", req, fmt.Errorf("a shell script has no modules or packages; grant what it needs with %v", advice.Read)
	}
	req = guest.Request{Source: s.Source, File: fileName(s.Name, lang), Modules: s.Modules}
	if req.Context, err = encode(s.Context); err != nil {
		return "", req, fmt.Errorf("the context is not JSON: %w", err)
	}
	if s.Packages != "" {
		if req.Packages, err = findPackages(s.Packages, runtime); err != nil {
			return "", req, fmt.Errorf("%v: %w", advice.Packages.To(s.Packages), err)
		}
	}
	return runtime, req, nil
}

func chooseRuntime(lang Language, runtime Runtime) (guest.Runtime, error) {
	switch lang {
	case "", JavaScript, TypeScript:
		switch runtime {
		case "", Embedded, Node, Bun, Deno:
			return guest.Runtime(cmp.Or(runtime, Embedded)), nil
		}
		return "", fmt.Errorf("unknown runtime %.80q; choose embedded, node, bun or deno, or for Python and shell use %v", runtime, advice.Language)
	case Python, Shell:
		if runtime != "" {
			return "", fmt.Errorf("%v is for JavaScript and TypeScript, and this script's language is %s", advice.Runtime, lang)
		}
		return guest.Runtime(lang), nil
	}
	return "", fmt.Errorf("unknown language %.80q; choose javascript, typescript, python or shell", lang)
}

// fileName gives the name by which a guest knows the script. It tells JavaScript from TypeScript by that.
func fileName(name string, lang Language) string {
	name = cmp.Or(name, "script")
	switch named := Language(language.Detect(name, "")); {
	case named == lang && path.Ext(name) == strings.ToLower(path.Ext(name)):
	case lang == JavaScript:
		name += ".js"
	case lang == TypeScript:
		name += ".ts"
	}
	return name
}

// encode leaves <, > and & as they are, for a shell script that reads its context as text.
func encode(value any) (json.RawMessage, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes()), err
}

// findPackages gives the absolute path of the directory that Script.Packages names.
func findPackages(given string, runtime guest.Runtime) (string, error) {
	dir, err := survey.Absolute(given)
	if err != nil {
		return "", err
	}
	if runtime != guest.Python && filepath.Base(dir) == "node_modules" {
		dir = filepath.Dir(dir)
	}
	code := packageCode(dir, runtime)
	info, err := os.Stat(code)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return "", fmt.Errorf("there is no %s; install the packages first", code)
	case err != nil:
		return "", err
	case !info.IsDir():
		return "", fmt.Errorf("%s is not a directory", code)
	}
	return dir, nil
}

// packageCode gives the part of a packages directory that a guest may read.
func packageCode(dir string, runtime guest.Runtime) string {
	if runtime == guest.Python {
		return dir
	}
	return filepath.Join(dir, "node_modules")
}
