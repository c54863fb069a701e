//go:build linux

// Package hint guesses, from what a failed command printed, whether the sandbox was the cause, and which
// flag would cure it. The kernel does not say what it refused, so these are hints and never decisions.
package hint

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/survey"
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

// What programs print, in lower case.
const (
	missing  = "no such file|not found|cannot find|could not find|can't open|cannot open|enoent|not a git repository|does not exist|no makefile|no rule to make|unable to access|no module named|cannot access"
	readOnly = "read-only file system|erofs|resource busy|could not write config"
	denied   = "permission denied|eacces"
	offline  = "network is unreachable|enetunreach|could not resolve|name resolution|eai_again|enotfound|name or service not known|unknownhostexception|no such host|:53: "
)

const maxHints = 3

// Explain gives the likeliest causes.
func Explain(f Failure) (hints []Hint) {
	add := func(h Hint) {
		if h.Layer != "" && len(hints) < maxHints && !slices.ContainsFunc(hints, func(o Hint) bool { return o.Flag == h.Flag }) {
			hints = append(hints, h)
		}
	}
	for line := range strings.Lines(f.Output) {
		lower := strings.ToLower(line)
		says := func(phrases string) bool {
			return slices.ContainsFunc(strings.Split(phrases, "|"), func(p string) bool { return strings.Contains(lower, p) })
		}
		var explain func(word string) Hint
		switch {
		case says(offline):
			add(Hint{plan.Network, "network", "the sandbox has no network", ""})
			continue
		case says(readOnly):
			explain = f.readOnly
		case says(denied):
			explain = f.hidden
		case says(missing):
			explain = f.missing
		default:
			continue
		}
		for _, word := range f.words(line) {
			if h := explain(word); h.Layer != "" {
				add(h)
				break
			}
		}
	}
	return hints
}

// words gives what might be file names in a line, the likeliest first.
func (f Failure) words(line string) (words []string) {
	for _, arg := range f.Args[1:] {
		if arg != "" && arg != "." && strings.Contains(line, arg) {
			words = append(words, arg)
		}
	}
	fields := strings.FieldsFunc(line, func(r rune) bool { return r <= ' ' || strings.ContainsRune("'\"`‘’“”:,;()[]<>", r) })
	slices.Reverse(fields) // the program's own name comes first, and is not the culprit
	for _, word := range fields[:min(len(fields), 32)] {
		if word = strings.TrimRight(word, "."); word == "makefile" {
			word = "Makefile"
		}
		if word != "" {
			words = append(words, word)
		}
	}
	return words
}

func (f Failure) missing(word string) Hint {
	if rest, ok := strings.CutPrefix(word, f.Dir+"/"); ok && f.Dir != f.CallerDir {
		word = rest // it looked in scratch space for what is in the caller's directory
	}
	if !anyPath && !slices.Contains(f.Args, word) {
		return Hint{}
	}
	file, err := survey.Resolve(join(f.CallerDir, word))
	if err != nil {
		return f.missingCommand(word)
	}
	elsewhere := !filepath.IsAbs(word) && f.Dir != f.CallerDir
	switch kind := f.Shape.At(file.Name).Kind; {
	case kind == plan.Hide:
		return f.hidden(file.Name)
	case f.Shape.Shows(file.Name) && !elsewhere, plan.Within(f.CallerDir, file.Name) && file.Name != f.CallerDir,
		plan.Within(file.Name, "/proc"), plan.Within(file.Name, "/dev") && file.Type != plan.Device:
		return Hint{}
	}
	grant := file.Name
	if plan.Within(file.Name, f.CallerDir) && f.CallerDir != "/" || elsewhere && f.Shape.Shows(file.Name) {
		grant = f.CallerDir
	} else if repository, _, ok := strings.Cut(grant, "/.git/worktrees/"); ok {
		return Hint{plan.Filesystem, file.Name, "this work tree's repository is outside the sandbox", f.flag("--write", repository+"/.git")}
	}
	return Hint{plan.Filesystem, file.Name, f.short(file.Name) + " is outside the sandbox", f.flag("--read", grant)}
}

// missingCommand explains a program that the caller has on PATH, and the guest does not.
func (f Failure) missingCommand(word string) Hint {
	if strings.Contains(word, "/") {
		return Hint{}
	}
	found := survey.Lookup([]string{word}, f.HostPath, f.CallerDir, plan.Facts{})
	if found.Path == "" || f.Shape.Shows(found.Path) || len(found.Installs) == 0 {
		return Hint{}
	}
	if file, err := survey.Resolve(filepath.Dir(found.Path)); err != nil || f.Shape.Shows(file.Name) {
		return Hint{}
	}
	return Hint{plan.Filesystem, found.Path, word + " is installed outside the sandbox", f.flag("--read", found.Installs[0].Root)}
}

func (f Failure) readOnly(word string) Hint {
	name := join(f.Dir, word)
	switch m := f.Shape.At(name); {
	case m.Kind == plan.Guard:
		return Hint{plan.Filesystem, name, f.short(m.Name) + " is read-only, because git would run it outside the sandbox", f.flag("--write", m.Name)}
	case m.Kind == plan.Read:
		return Hint{plan.Filesystem, m.Name, f.short(m.Name) + " is read-only", f.flag("--write", m.Name)}
	case m.Kind != plan.Write && m.Kind != plan.Hide && filepath.IsAbs(word) && !f.Shape.InScratch(name) && !slices.Contains(f.Args[:1], word):
		return Hint{plan.Filesystem, name, name + " is not writable in the sandbox", f.flag("--write", filepath.Dir(name))}
	}
	return Hint{}
}

func (f Failure) hidden(word string) Hint {
	if m := f.Shape.At(join(f.Dir, word)); m.Kind == plan.Hide {
		return Hint{plan.Filesystem, m.Name, f.short(m.Name) + " is hidden by the policy", ""}
	}
	return Hint{}
}

func join(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// short gives a name as the caller would type it.
func (f Failure) short(name string) string {
	if rest, err := filepath.Rel(f.CallerDir, name); err == nil && filepath.IsLocal(rest) && f.CallerDir != "/" {
		return rest
	}
	return name
}

// flag gives a flag that can be pasted into a shell, whatever the name holds.
func (f Failure) flag(flag, name string) string {
	name = f.short(name)
	if strings.ContainsFunc(name, func(r rune) bool { return r < 128 && (r <= '*' || strings.ContainsRune(";<>?[\\]^`{|}~", r)) }) {
		name = "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
	}
	return flag + " " + name
}
