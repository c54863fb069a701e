package hint

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
)

// missing explains a file that the host has, and the guest does not.
func (f Failure) missing(word string) Hint {
	from := f.Dir
	if f.elsewhere() { // it looked in its home for what is in the caller's directory
		from, word = f.CallerDir, strings.TrimPrefix(word, f.Dir+"/")
	}
	if !anyPath && !slices.Contains(f.Args, word) || from == "" && !filepath.IsAbs(word) {
		return Hint{}
	}
	file, err := survey.Resolve(join(from, word))
	if err != nil {
		return Hint{}
	}
	name, misplaced := file.Name, !filepath.IsAbs(word) && f.elsewhere()
	outside := Hint{plan.Filesystem, name, f.short(name) + " is outside the sandbox", f.flag("--read", name)}
	repository, _, linked := strings.Cut(name, "/.git/worktrees/")
	switch {
	case f.Shape.At(name).Kind == plan.Hide:
		return f.hidden(name)
	case f.Shape.Shows(name) && misplaced:
		outside.Reason = "the command started in its home, where " + f.short(name) + " has to be named " + name
		outside.Flag = f.flag("--read", f.CallerDir)
	case f.Shape.Shows(name), f.leftToImage(name), plan.Within(f.CallerDir, name) && name != f.CallerDir, name == "/tmp",
		plan.Within(name, "/proc"), plan.Within(name, "/dev") && file.Type != plan.Device:
		return Hint{}
	case survey.Secret(name): // the guest chose the words, and must not talk anyone into this
		outside.Flag = ""
	case linked:
		outside.Reason, outside.Flag = "this work tree's repository is outside the sandbox", f.flag("--write", repository+"/.git")
	case misplaced && plan.Within(name, f.CallerDir):
		outside.Flag = f.flag("--read", f.CallerDir)
	case f.startsAProject(name):
		outside.Flag = f.flag("--read", filepath.Dir(name))
	}
	return outside
}

// startsAProject says whether a file, such as ../lib/Cargo.toml, has a namesake in the caller's directory, and so is
// likely to be only the first that is needed of another project.
func (f Failure) startsAProject(name string) bool {
	dir, base := filepath.Split(name)
	dir = filepath.Clean(dir)
	info, err := os.Stat(filepath.Join(f.CallerDir, base))
	return anyPath && err == nil && info.Mode().IsRegular() && base[0] != '.' && !slices.Contains(f.Args, name) && !plan.Within(f.CallerDir, dir) && !isHome(dir)
}

// isHome says whether dir is the caller's home, or lies above it.
func isHome(dir string) bool {
	home, err := survey.Resolve(cmp.Or(os.Getenv("HOME"), "/"))
	return err != nil || plan.Within(home.Name, dir)
}

// stranded explains a line about a virtual environment whose Python the guest lacks.
func (f Failure) stranded(line string) Hint {
	for _, environment := range f.Shape.Stranded {
		if name := f.short(environment.Name); strings.Contains(line, name) {
			h := Hint{plan.Filesystem, environment.Name, name + " is read-only, because its Python is outside the sandbox or hidden", ""}
			dir := strings.TrimSuffix(filepath.Dir(environment.Target), "/bin")
			if anyPath && !isHome(dir) && !survey.Secret(dir) && !f.leftToImage(dir) && f.Shape.At(environment.Target).Kind != plan.Hide {
				h.Flag = f.flag("--read", dir)
			}
			return h
		}
	}
	return Hint{}
}

// missingCommand explains a program that the caller has, and the guest does not. Granting a program
// brings its installation.
func (f Failure) missingCommand(word string) Hint {
	if strings.Contains(word, "/") {
		return f.missing(word)
	}
	if !anyPath && !slices.Contains(f.Args, word) || f.Shape.InImage() {
		return Hint{}
	}
	found := survey.Lookup([]string{word}, f.HostPath, f.CallerDir, plan.Facts{})
	if found.Path == "" || survey.Secret(found.Path) {
		return Hint{}
	}
	file, err := survey.Resolve(found.Path)
	dir, _ := survey.Resolve(filepath.Dir(found.Path))
	if err != nil || survey.Secret(file.Name) || f.Shape.Shows(file.Name) && (len(file.Via) == 0 || f.Shape.Shows(dir.Name)) {
		return Hint{}
	}
	return Hint{plan.Filesystem, found.Path, word + " is installed outside the sandbox", f.flag("--read", found.Path)}
}

// missingPackage explains a module that a runtime would have found outside the grants: node in a directory above
// the project, as in a workspace, and Python among what `pip install --user` has put in the home.
func (f Failure) missingPackage(line, word string) Hint {
	if !anyPath || !filepath.IsLocal(word) || word[0] == '.' {
		return Hint{}
	}
	var places []string
	module, _, _ := strings.Cut(word, "/")
	if says(line, "no module named") {
		places, _ = filepath.Glob(os.Getenv("HOME") + "/.local/lib/python*/site-packages")
	} else if says(line, "cannot find module|cannot find package") {
		for dir := f.CallerDir; len(dir) > 1; dir = filepath.Dir(dir) {
			places = append(places, dir+"/node_modules")
		}
	}
	for _, place := range places {
		found, err := survey.Resolve(place + "/" + module)
		if err != nil || f.Shape.Shows(found.Name) || f.leftToImage(found.Name) {
			continue
		}
		grant := place
		if f.PnpmStore != "" && plan.Within(found.Name, f.PnpmStore) { // as with pnpm's global virtual store
			grant = f.PnpmStore
		} else if f.Shape.Shows(place) { // a link there leads out
			grant = found.Name
		} else if workspace := filepath.Dir(place); plan.Within(f.CallerDir, workspace) && !isHome(workspace) {
			grant = workspace // its packages link to each other
		}
		if survey.Secret(grant) || isHome(grant) { // a guest can make such a link
			continue
		}
		return Hint{plan.Filesystem, found.Name, module + " is installed outside the sandbox", f.flag("--read", grant)}
	}
	return Hint{}
}

// byArguments explains a failure whose words are unknown, by a file that the command was given.
func (f Failure) byArguments() Hint {
	for _, arg := range f.Args[1:] {
		if !strings.ContainsAny(arg, "/.") || strings.Trim(arg, "/.") == "" {
			continue
		}
		var h Hint
		switch m := f.Shape.At(join(f.Dir, arg)); {
		case m.Kind == plan.None && strings.Contains(f.Output, arg):
			h = f.missing(arg)
		case isAlone(m) && says(f.Output, "readonly|unable to open"):
			h = f.inPlace(m.Source())
			h.Reason = f.short(m.Source()) + " is granted without its directory, so a journal or a lock cannot be made beside it"
		case m.Kind == plan.Read && says(f.Output, "readonly|read-only"):
			h = f.readOnly(arg)
			if m.Type != plan.Dir && !m.Nested { // what writes a file often keeps a journal or a lock beside it
				h.Flag = cmp.Or(f.inPlace(m.Name).Flag, h.Flag)
			}
		}
		if h.Layer != "" {
			return h
		}
	}
	return Hint{}
}
