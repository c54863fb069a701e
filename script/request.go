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
	"reflect"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/config/jsonsize"
	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/guest/language"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// prepare checks s, and gives its runtime and all of its request that does not depend on the sandbox.
func (s Script) prepare() (runtime guest.Runtime, req guest.Request, err error) {
	lang := cmp.Or(s.Language, Language(language.Detect(s.Name, s.Source)))
	if runtime, err = chooseRuntime(lang, s.Runtime); err != nil {
		return "", req, err
	}
	if s.CodeMode != nil && s.Functions != nil {
		return "", req, errors.New("a script has either a CodeMode or Functions, and not both")
	}
	if len(s.Decisions) > 0 && s.Journal == nil {
		return "", req, errors.New("decisions need the Journal of the run that they resume")
	}
	if s.Journal != nil && s.CodeMode == nil {
		return "", req, errors.New("a journal needs code mode, since what other scripts read and fetch cannot be replayed")
	}
	if runtime == guest.Shell && (len(s.Modules) > 0 || s.Packages != "") {
		return "", req, fmt.Errorf("a shell script has no modules or packages; grant what it needs with %v", advice.Read)
	}
	req = guest.Request{Source: s.Source, File: fileName(s.Name, lang), Modules: s.Modules, GlobalModules: s.Globals}
	if req.Context, err = s.admit(req); err != nil {
		return "", req, err
	}
	if s.Packages != "" {
		if req.Packages, err = findPackages(s.Packages, runtime); err != nil {
			return "", req, fmt.Errorf("%v: %w", advice.Packages.To(s.Packages), err)
		}
	}
	return runtime, req, nil
}

// admit checks the parts of a request, and gives the context that completes it. Nothing that is known to be
// too large is encoded.
func (s Script) admit(req guest.Request) (json.RawMessage, error) {
	if s.CodeMode == nil { // which passes no variables
		req.Env = map[string]string{}
		for _, entry := range slices.Concat(s.Env, s.SecretEnv) {
			if name, value, ok := strings.Cut(entry, "="); ok && name != "" { // the Runner refuses the others
				req.Env[name] = value
			}
		}
	}
	if err := guest.Check(req); err != nil {
		return nil, err
	}
	context, err := encode(s.Context, bridge.MaxMessage-jsonsize.AtLeast(req, bridge.MaxMessage))
	switch {
	case errors.Is(err, errTooLarge):
		return nil, fmt.Errorf("the context, source, modules and variables are together larger than %s as JSON; pass less, or put the data in a file under %v",
			units.FormatSize(bridge.MaxMessage), advice.Read)
	case err != nil:
		return nil, fmt.Errorf("the context is not JSON: %w", err)
	}
	return context, nil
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

var errTooLarge = errors.New("the value is too large")

// encode gives JSON of at most limit bytes. It leaves <, > and & as they are, for a shell script that reads its
// context as text.
func encode(value any, limit int) (json.RawMessage, error) {
	if jsonsize.AtLeast(value, limit, reflect.TypeFor[Bytes]()) > limit {
		return nil, errTooLarge
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	encoded := bytes.TrimSpace(text.Bytes())
	if len(encoded) > limit {
		return nil, errTooLarge
	}
	return encoded, nil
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
