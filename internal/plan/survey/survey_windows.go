package survey

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// Resolve follows name, which is absolute, to the real file.
func Resolve(name string) (plan.Path, error) {
	name, err := filepath.EvalSymlinks(name)
	if err != nil {
		return plan.Path{}, err
	}
	info, err := os.Stat(name)
	if err == nil && info.IsDir() {
		return plan.Path{Name: name, Type: plan.Dir}, nil
	}
	return plan.Path{Name: name}, err
}

// topLevel is never needed, since no real name is "/".
func topLevel() []plan.Path { return nil }

// Facts adds the grants to the system's facts.
func (g Grants) Facts(facts plan.Facts) plan.Facts {
	g.addPaths(&facts)
	hideLogins(&facts)
	return facts
}

// Lookup finds a command in dir if its name has a separator, and otherwise on the search path alone.
func Lookup(argv []string, searchPath, dir string, _ plan.Facts) Command {
	name, dirs := argv[0], filepath.SplitList(searchPath)
	if filepath.IsAbs(name) {
		dirs = []string{""}
	} else if strings.ContainsAny(name, `/\`) {
		dirs = []string{dir}
	}
	for _, dir := range dirs {
		if candidate := filepath.Join(dir, name); filepath.IsAbs(candidate) {
			if found, err := exec.LookPath(candidate); err == nil { // it tries the extensions of PATHEXT
				return Command{Path: found}
			}
		}
	}
	return Command{}
}

// Toolchains is [Lookup], since a guest sees the host's files anyway.
func Toolchains(argv []string, searchPath string, facts plan.Facts) Command {
	return Lookup(argv, searchPath, "", facts)
}

// Place refuses every place.
func Place(_ *plan.Facts, places []plan.Place) error {
	if len(places) > 0 {
		return errors.New("only on Linux can a directory be shown under another name")
	}
	return nil
}

// Tracked is empty, since nothing is hidden here.
type Tracked struct{}

// FindTracked finds nothing.
func FindTracked(plan.Facts) Tracked { return Tracked{} }

// Notes gives none.
func (Tracked) Notes() []advice.Remark { return nil }

// Spoilt gives none.
func (Tracked) Spoilt() []advice.Remark { return nil }

// IsWorkspace is never needed, since a guest sees every directory.
func IsWorkspace(string) bool { return false }

// PnpmPlaces is never needed, since no store is looked for.
func PnpmPlaces(string) (store, packages string) { return "", "" }

// System gives no files, since a guest sees them all.
func System() plan.Facts { return plan.Facts{} }

// head gives nothing, since on Windows no decision depends on a file's content.
func head(string, int64) string { return "" }

func makeDirs(top plan.Path, names []string) error {
	return os.MkdirAll(filepath.Join(top.Name, filepath.Join(names...)), 0o700)
}
