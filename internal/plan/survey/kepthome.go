package survey

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sys/codecache"
)

// keptHome is the directory of files.home, which may be yet to be made.
type keptHome struct {
	existing plan.Path // the directory, or else the deepest one above it
	missing  []string  // the names that lead on from there
	ceiling  string    // the ceiling's kept home, in which any guest may have written
}

func (h keptHome) name() string {
	return filepath.Join(h.existing.Name, filepath.Join(h.missing...))
}

// narrow gives the home of a run that has been allowed the one of that name.
func (h keptHome) narrow(run keptHome, allowed string) keptHome {
	if allowed == "" || run.existing.Name == "" {
		return h
	}
	run.ceiling, run.existing.Via = h.ceiling, slices.Concat(h.existing.Via, run.existing.Via)
	return run
}

func (g *Grants) resolveHome() error {
	given := g.Real.Files.Home
	if given == "" {
		return nil
	}
	name, err := Absolute(given)
	if err != nil {
		return homeError(given, err)
	}
	for ; ; name = filepath.Dir(name) {
		if _, err := os.Lstat(name); !errors.Is(err, fs.ErrNotExist) || name == filepath.Dir(name) {
			break
		}
		g.home.missing = slices.Insert(g.home.missing, 0, filepath.Base(name))
	}
	g.home.existing, err = Resolve(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return homeError(given, fmt.Errorf("%s leads nowhere", name))
	case err != nil:
		return homeError(given, err)
	case g.home.existing.Type != plan.Dir:
		return homeError(given, errors.New("not a directory"))
	}
	g.Real.Files.Home, g.home.ceiling = g.home.name(), g.home.name()
	for dir := g.home.name(); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if slices.Contains(codecache.Dirs(), dir) || IsCache(dir) {
			return homeError(given, fmt.Errorf("%s holds compiled scripts, which later runs trust", dir))
		}
	}
	return nil
}

func homeError(name string, err error) error {
	return fmt.Errorf("cannot keep the home in %s: %w", name, withoutPath(err))
}

// withoutPath gives the cause of an error whose path the caller names itself.
func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

// CheckHome refuses a kept home that would undo the rest of the policy, and links that a guest may have planted.
func (g Grants) CheckHome() error {
	if err := g.checkLinksInHome(); err != nil || g.Real.Files.Home == "" {
		return err
	}
	files, name := g.Real.Files, g.Real.Files.Home
	refuse := func(format string, args ...any) advice.Remark {
		return advice.Remarkf(plan.Filesystem, "cannot keep the home in %s: %s", name, fmt.Sprintf(format, args...))
	}
	if own := callersHome(); name == filepath.Dir(name) || own != "" && plan.Within(own, name) {
		return refuse("that would open your own home").
			With(advice.Cure{Text: "name a directory for the purpose, or if you mean that, use {}", Setting: advice.Write.To("~")})
	}
	for _, link := range g.home.existing.Via {
		if plan.Within(link.Name, g.home.ceiling) || withinAny(link.Name, g.operator) {
			return advice.Remarkf(plan.Filesystem, "%s is a symbolic link in a writable directory, where a guest could have put it", link.Name).
				With(advice.Cure{Text: "if you mean its target, use {}", Setting: advice.Home.To(name)})
		}
	}
	if name == "/dev" || withinAny(name, []string{"/proc", "/sys", "/dev/pts", plan.OwnDir}) {
		return refuse("it is no place for files")
	}
	if Secret(name) {
		return refuse("it is a folder of credentials").With(advice.Do("name a directory for the purpose"))
	}
	for _, grant := range slices.Concat(files.Read, files.Write) {
		if plan.Within(grant, name) { // by way of the home, its read-only parts and git's hooks could be changed
			return refuse("the grant %s lies in it", grant).With(advice.Do("name a directory for the purpose"))
		}
	}
	if withinAny(name, files.Hide) || beneath(name, g.hiding.matches) {
		return refuse("it is hidden")
	}
	return nil
}

// checkLinksInHome refuses a grant that a link in the kept home leads to.
func (g Grants) checkLinksInHome() error {
	if g.home.ceiling == "" {
		return nil
	}
	for _, grant := range g.found {
		for _, link := range grant.Via {
			if plan.Within(link.Name, g.home.ceiling) && !slices.Contains(g.Real.Files.Hide, grant.Name) {
				return advice.Remarkf(plan.Filesystem, "%s is a symbolic link in the kept home, where a guest could have put it", link.Name).
					With(advice.Do("if you mean its target, name " + grant.Name))
			}
		}
	}
	return nil
}

func withinAny(name string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return plan.Within(name, dir) })
}

func callersHome() string {
	name, _ := os.UserHomeDir()
	if !filepath.IsAbs(name) {
		return ""
	}
	dir, _ := Resolve(name)
	return dir.Name
}

// makeHome checks the kept home, if there is one, and makes it if it is missing.
func (g *Grants) makeHome() error {
	name := g.Real.Files.Home
	if err := g.CheckHome(); err != nil || name == "" || len(g.home.missing) == 0 {
		return err
	}
	if err := makeDirs(g.home.existing, g.home.missing); err != nil {
		return homeError(name, err)
	}
	made, err := Resolve(name)
	if err == nil && (len(made.Via) > 0 || made.Type != plan.Dir) {
		err = errReplaced
	}
	if err != nil {
		return homeError(name, err)
	}
	g.home.existing, g.home.missing = made, nil
	return nil
}

var errReplaced = errors.New("it was replaced while hutch was making it")

// keptHome gives the directory once it exists.
func (g Grants) keptHome() plan.Path {
	if g.Real.Files.Home == "" || len(g.home.missing) > 0 {
		return plan.Path{}
	}
	return g.home.existing
}
