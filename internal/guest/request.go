package guest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// A Request is a script and all that it is given. As a whole it must fit in one
// bridge message.
type Request = wire.Request

// The limits on the parts of a Request, in bytes.
const (
	MaxSource = 8 << 20 // a script or a helper module
	MaxName   = 4096    // a path, or the name of a helper module
	// MaxEnv is for one NAME=VALUE, and is the most that Linux passes to a program.
	MaxEnv = 128<<10 - 1
)

// Check gives the error with which [Guest.Run] would refuse a part of req, so that no guest need be started for it.
func Check(req Request) error {
	_, err := checkRequest(req)
	return err
}

// checkRequest validates req and fills in its defaults. Its errors never quote
// an environment value.
func checkRequest(req Request) (Request, error) {
	req.File, req.Terms = cmp.Or(req.File, "script"), scriptTerms()
	if len(req.Context) == 0 {
		req.Context = json.RawMessage("null")
	}
	errs := []error{
		checkSource("the script", req.Source),
		checkName("the script's file name", req.File),
		checkDir("the working directory", req.Dir),
		checkDir("the packages directory", req.Packages),
	}
	if !json.Valid(req.Context) {
		errs = append(errs, errors.New("the context is not JSON"))
	}
	for name, source := range req.Modules {
		errs = append(errs, checkName("a helper module's name", name), checkSource("a helper module", source))
		if strings.HasPrefix(name, ".") || strings.HasPrefix(name, "/") {
			errs = append(errs, fmt.Errorf("the helper module %.80q is named like a file; name it like a package", name))
		}
	}
	for _, name := range req.GlobalModules {
		if _, offered := req.Modules[name]; !offered {
			errs = append(errs, fmt.Errorf("%v names %.80q, which is no helper module; offer it with %v", advice.Globals, name, advice.Modules))
		}
	}
	for name, value := range req.Env {
		switch {
		case name == "" || strings.Contains(name, "="):
			errs = append(errs, errors.New(`the name of an environment variable is empty or contains "="`))
		case len(name)+len("=")+len(value) > MaxEnv:
			errs = append(errs, fmt.Errorf("the environment variable %.80q is longer than %d bytes", name, MaxEnv))
		case strings.Contains(name+"="+value, "\x00") || !utf8.ValidString(name+"="+value):
			errs = append(errs, fmt.Errorf("the environment variable %.80q is not UTF-8 text without NUL", name))
		}
	}
	return req, errors.Join(errs...)
}

func checkSource(what, source string) error {
	if len(source) > MaxSource {
		return fmt.Errorf("%s has %d bytes, and the limit is %d", what, len(source), MaxSource)
	}
	if !utf8.ValidString(source) {
		return fmt.Errorf("%s is not UTF-8 text", what)
	}
	return nil
}

func checkName(what, name string) error {
	if name == "" || len(name) > MaxName || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("%s must be 1 to %d bytes of printable UTF-8", what, MaxName)
	}
	return nil
}

func checkDir(what, dir string) error {
	if dir == "" {
		return nil
	}
	if !filepath.IsAbs(dir) {
		return fmt.Errorf("%s must be an absolute path, not %.80q", what, dir)
	}
	return checkName(what, dir)
}
