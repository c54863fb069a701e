package hint

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// readOnly explains a write that was refused.
func (f Failure) readOnly(word string) Hint {
	name := f.Shape.Destination(join(f.Dir, word))
	m := f.Shape.At(name)
	switch {
	case m.Kind == plan.Guard && survey.IsCache(m.Name):
		return Hint{plan.Filesystem, m.Name, f.short(m.Name) + " is read-only, because it holds compiled scripts that later runs trust", ""}
	case m.Kind == plan.Guard:
		return Hint{plan.Filesystem, name, f.short(m.Name) + " is read-only, because git would run it outside the sandbox", f.flag("--write", m.Name)}
	case m.Kind == plan.Hide:
		return f.hidden(name)
	case m.Kind == plan.Read && m.Name == f.CallerDir:
		return Hint{plan.Filesystem, m.Name, "the current directory is read-only", f.flag("--write", m.Name)}
	case m.Kind == plan.Read:
		return Hint{plan.Filesystem, m.Name, f.short(m.Name) + " is read-only", f.flag("--write", m.Name)}
	case m.Kind == plan.Write, word == f.Args[0], m.Kind == plan.None && f.Shape.InScratch(name):
		return Hint{}
	case !filepath.IsAbs(word) && !strings.HasPrefix(word, "../"):
		return Hint{}
	}
	if h := f.besideAFile(name); h.Layer != "" {
		return h
	}
	if m.Kind == plan.Installed {
		return Hint{plan.Filesystem, name, m.Name + " is the host's installation, which is read-only; install into the project, or into another directory of the home", ""}
	}
	if m.Kind == plan.None && anyPath && strings.Count(name, "/") > 2 && !survey.Secret(name) {
		if dir, err := survey.Resolve(filepath.Dir(name)); err == nil {
			return f.unwritable(name, dir.Name)
		}
	}
	// Write access to the system or to an installation is no cure to suggest.
	return Hint{plan.Filesystem, name, "only home, " + f.temp() + " and what " + advice.Write.String() + " grants are writable in the sandbox", ""}
}

// unwritable gives the grant that would let name be written in dir, short of the caller's whole home.
func (f Failure) unwritable(name, dir string) Hint {
	h := Hint{plan.Filesystem, name, name + " is not writable in the sandbox", f.flag("--write", dir)}
	if !isHome(dir) {
		return h
	}
	if file, err := survey.Resolve(name); err == nil && !isHome(file.Name) && !survey.Secret(file.Name) {
		h.Flag = f.flag("--write", name)
	} else {
		h.Reason, h.Flag = h.Reason+"; make it first, and grant it with "+advice.Write.String(), ""
	}
	return h
}

// Unsaved tells of a file that a command could not save by renaming, although it ended with status 0, as perl -i does.
func Unsaved(f Failure) (hints []Hint) {
	if !slices.ContainsFunc(f.Shape.Mounts, isAlone) {
		return nil
	}
	for line := range strings.Lines(f.Output) {
		if !says(line, busy) && !says(line, readOnly) {
			continue
		}
		for _, word := range f.words(line) {
			unrelated := f.Shape.At(join(f.Dir, word)).Kind == plan.Read && !says(line, "temporary|.tmp|.lock")
			if h := f.grantedAlone(word); h.Layer != "" && !unrelated {
				return []Hint{h}
			}
		}
	}
	return nil
}

// isAlone says whether a mount is a writable file without its directory.
func isAlone(m plan.Mount) bool { return m.Kind == plan.Write && m.Type == plan.File }

// grantedAlone explains a failure to rename one file over another. The message may name either.
func (f Failure) grantedAlone(word string) Hint {
	name := join(f.Dir, word)
	if m := f.Shape.At(name); isAlone(m) {
		return f.inPlace(m.Source())
	}
	if kind := f.Shape.At(name).Kind; (kind == plan.None || kind == plan.Read) && strings.Contains(word, "/") {
		return f.besideAFile(name)
	}
	return Hint{}
}

// pinned explains a failure to rename or remove a directory, or to replace a file, for what is hidden there.
func (f Failure) pinned(word string) Hint {
	name := join(f.Dir, word)
	for _, m := range f.Shape.Mounts {
		isArgument := slices.ContainsFunc(f.Args, func(arg string) bool { return join(f.Dir, arg) == m.Name })
		switch {
		case m.Kind != plan.Hide || !m.Nested || f.Shape.At(name).Kind != plan.Write:
		case plan.Within(m.Name, name) && f.Shape.At(name).Name != name:
			return Hint{plan.Filesystem, m.Name, f.short(name) + " cannot be renamed or removed while " + f.short(m.Name) + " in it is hidden by the policy; run this step without hiding that", ""}
		case isArgument && filepath.Dir(m.Name) == filepath.Dir(name):
			return f.hidden(m.Name)
		}
	}
	return Hint{}
}

// besideAFile explains a failure with what seems a temporary file, next to one that is granted alone.
func (f Failure) besideAFile(name string) Hint {
	for _, m := range f.Shape.Mounts {
		if isAlone(m) && filepath.Dir(m.Name) == filepath.Dir(name) {
			return f.inPlace(m.Source())
		}
	}
	return Hint{}
}

func (f Failure) inPlace(file string) Hint {
	h := Hint{plan.Filesystem, file, f.short(file) + " is granted without its directory, so it can be written in place, but not saved by renaming", ""}
	if dir := filepath.Dir(file); isHome(dir) || survey.Secret(file) || strings.Count(dir, "/") < 2 {
		h.Reason += "; have the command change a copy, and then run: cat COPY > " + quote(file)
	} else {
		h.Flag = f.flag("--write", dir)
	}
	return h
}

func (f Failure) temp() string {
	if f.Shape.Home != "" {
		return "/tmp"
	}
	return "$TMPDIR"
}
