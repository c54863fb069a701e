// Package hint guesses, from what a failed command printed, whether the sandbox was the cause, and which
// flag would cure it. The kernel does not say what it refused, so these are hints and never decisions.
package hint

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
)

// Hint is one likely cause.
type Hint struct{ Layer, Target, Reason, Flag string }

// Failure is a command that failed.
type Failure struct {
	Args      []string
	Output    string // the end of it
	Dir       string // where it started
	CallerDir string
	HostPath  string // the caller's PATH
	Shape     *plan.Shape
}

// anyPath allows looking up any name that the guest prints.
var anyPath bool

// LookAnywhere lets hints tell whether a file that the guest names exists on the host. That suits a
// person at their own machine. A server's Results may go to strangers, so by default only the command's
// own arguments are looked up.
func LookAnywhere() { anyPath = true }

const maxHints = 3

// Explain gives the likeliest causes, one for each cure.
func Explain(f Failure) (hints []Hint) {
	if runtime.GOOS == "windows" { // where neither files nor the network are confined
		return nil
	}
	var before string // the last line that could name a file
	for line := range strings.Lines(f.Output) {
		line = strings.TrimSpace(line)
		h := f.explain(line)
		if h.Layer == "" && onlyAnError(line) {
			h = f.explain(before + ": " + line)
		}
		if strings.ContainsAny(line, "/.") {
			before = line
		}
		known := slices.ContainsFunc(hints, func(o Hint) bool { return cmp.Or(o.Flag, o.Reason) == cmp.Or(h.Flag, h.Reason) })
		if h.Layer != "" && !known && len(hints) < maxHints {
			hints = append(hints, h)
		}
	}
	if len(hints) == 0 {
		return f.changedSettings()
	}
	return hints
}

func (f Failure) explain(line string) Hint {
	words := f.words(line)
	var explain func(word string) Hint
	if h := f.stranded(line); h.Layer != "" {
		return h
	}
	switch {
	case says(line, offline):
		return f.offline()
	case says(line, "not a git repository (or any"):
		return f.repository()
	case says(line, "no makefile|no rule to make") && f.elsewhere():
		words, explain = []string{"Makefile", "makefile", "GNUmakefile"}, f.missing
	case says(line, `"no new privileges" flag`):
		return Hint{plan.Privilege, "sudo", noRoot, ""}
	case says(line, badOwner):
		explain = func(word string) Hint { return f.owner(line, word) }
	case says(line, "command not found") || strings.HasSuffix(line, ": not found"):
		explain = f.missingCommand
	case f.Shape.Outside == plan.NotPermitted && says(line, "operation not permitted|EPERM"):
		explain = func(word string) Hint { return cmp.Or(f.missing(word), f.readOnly(word)) }
	case says(line, "unable to unlink old"):
		explain = f.trackedAndHidden
	case says(line, busy):
		explain = func(word string) Hint { return cmp.Or(f.grantedAlone(word), f.readOnly(word)) }
	case says(line, readOnly):
		explain = f.readOnly
	case f.Shape.Outside == plan.Denied && says(line, denied):
		explain = func(word string) Hint { return f.refused(line, word) }
	case says(line, denied):
		explain = f.hidden
	case says(line, missing):
		explain = func(word string) Hint { return cmp.Or(f.missing(word), f.missingCommand(word)) }
	default:
		explain = f.hidden // it may have found the file empty
	}
	for _, word := range words {
		for _, name := range spellings(line, word) {
			if h := explain(name); h.Layer != "" {
				return h
			}
		}
	}
	return Hint{}
}

// elsewhere says that the command started in its home, because the caller's directory is not granted.
func (f Failure) elsewhere() bool { return f.Dir != f.CallerDir && !f.Shape.Shows(f.Dir) }

func (f Failure) offline() Hint {
	if anyPath && strings.Contains(f.Output, "go: downloading ") {
		cache, err := survey.Resolve(cmp.Or(os.Getenv("GOMODCACHE"), cmp.Or(os.Getenv("GOPATH"), os.Getenv("HOME")+"/go")+"/pkg/mod"))
		if err == nil && !f.Shape.Shows(cache.Name) {
			flags := f.flag("--read", cache.Name) + " --env " + quote("GOMODCACHE="+cache.Name)
			return Hint{plan.Filesystem, cache.Name, "the sandbox has neither a network nor Go's module cache", flags}
		}
	}
	return Hint{plan.Network, "network", "the sandbox has no network", ""}
}

// repository explains that git found none at or above the caller's directory.
func (f Failure) repository() Hint {
	for dir := f.CallerDir; anyPath && len(dir) > 1; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir + "/.git"); err != nil {
			continue
		}
		if h := f.hidden(dir + "/.git"); h.Layer != "" || f.Shape.Shows(dir+"/.git") {
			return h
		}
		return Hint{plan.Filesystem, dir + "/.git", "the git repository is outside the sandbox", f.flag("--read", dir)}
	}
	return Hint{}
}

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
	case f.Shape.Shows(name), plan.Within(f.CallerDir, name) && name != f.CallerDir, name == "/tmp",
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
			if anyPath && !isHome(dir) && !survey.Secret(dir) && f.Shape.At(environment.Target).Kind != plan.Hide {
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
	if !anyPath && !slices.Contains(f.Args, word) {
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

// refused explains the one answer that a sandbox without namespaces has, both for what is outside it and
// for what is read-only.
func (f Failure) refused(line, word string) Hint {
	name := join(f.Dir, word)
	switch {
	case says(line, "socket: |socket()|connect EACCES|listen EACCES"), strings.Contains(f.Output, "_socket.socket.__init__"):
		return Hint{plan.Network, "network", "without namespaces the sandbox has no sockets; see `hutch doctor`", ""}
	case plan.Within(name, "/dev/shm"), strings.Contains(f.Output, "SemLock"):
		return Hint{plan.Filesystem, "/dev/shm", "without namespaces the sandbox has no /dev/shm of its own", "--write /dev/shm"}
	case plan.Within(name, "/proc") && !f.Shape.ShowsProc:
		return Hint{plan.Filesystem, name, "without namespaces most of /proc is closed, since it shows the host's processes", "--read /proc"}
	case f.Shape.At(name).Kind == plan.Hide:
		return f.hidden(word)
	case f.Shape.Shows(name) && !filepath.IsAbs(word) && !says(line, writing):
		return Hint{} // any word of a message would pass for a name in the directory
	case f.Shape.Shows(name):
		return f.readOnly(word)
	}
	if h := f.missing(word); h.Layer != "" || !filepath.IsAbs(word) || plan.Within(name, f.Dir) {
		return h
	}
	return f.readOnly(word)
}

func (f Failure) hidden(word string) Hint {
	if m := f.Shape.At(join(f.Dir, word)); m.Kind == plan.Hide {
		return Hint{plan.Filesystem, m.Name, f.short(m.Name) + " is hidden by the policy", ""}
	}
	return Hint{}
}

// trackedAndHidden explains that git could not put a file back as it has it.
func (f Failure) trackedAndHidden(word string) Hint {
	h := f.hidden(word)
	if h.Layer == "" {
		return f.readOnly(word)
	}
	h.Reason = "git cannot restore a file that is hidden by the policy; " + survey.SkipWorktree
	return h
}

func join(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}
