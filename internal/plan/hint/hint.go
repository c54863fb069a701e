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
	HostHome  string // the caller's
	PnpmStore string // the caller's, or ""
	Refusals  plan.Refusals
	Shape     *plan.Shape
}

// anyPath allows looking up any name that the guest prints.
var anyPath bool

// LookAnywhere lets hints tell whether a file that the guest names exists on the host. That suits a
// person at their own machine. A server's Results may go to strangers, so by default only the command's
// own arguments are looked up.
func LookAnywhere() { anyPath = true }

const maxHints = 3

const filterWithheld = "the command of a filter in your git configuration could hold a secret, so it is withheld; if the guest may " +
	"see it, put it in the repository's own configuration. If git has removed a file meanwhile, run `git restore` outside"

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
	if len(hints) > 0 {
		return hints
	}
	if h := cmp.Or(f.byArguments(), f.byRefusals()); h.Layer != "" {
		return []Hint{h}
	}
	return f.changedSettings()
}

func (f Failure) explain(line string) Hint {
	words := f.words(line)
	var explain func(word string) Hint
	if h := f.stranded(line); h.Layer != "" {
		return h
	}
	if h, ok := f.inImage(line); ok {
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
	case says(line, "ERR_PNPM_UNEXPECTED_STORE") && anyPath && f.PnpmStore != "" && f.Shape.PnpmStore == "" && f.Shape.At(f.PnpmStore).Kind != plan.Write:
		return Hint{plan.Filesystem, f.PnpmStore, "pnpm cannot have the store that the project was installed from", f.flag("--write", f.PnpmStore)}
	case says(line, plan.WithheldFilter): // no flag, since a guest could print this to talk someone into one
		return Hint{plan.Filesystem, "git", filterWithheld, ""}
	case says(line, ownSandbox):
		return Hint{plan.Privilege, f.Args[0], "a program cannot make namespaces in the sandbox, so switch its own sandbox off, as with Chromium's --no-sandbox", ""}
	case f.Shape.Outside == plan.Denied && says(line, "socket path too long|AF_UNIX path too long"):
		return Hint{plan.Filesystem, "TMPDIR", "without namespaces $TMPDIR lies in the host's, and is too long for a socket's name; give hutch a shorter one, such as /tmp", ""}
	case f.Shape.Outside == plan.NotPermitted && says(line, "temp file for here"):
		return Hint{plan.Filesystem, "/var/tmp", "macOS's /bin/sh ignores $TMPDIR, and keeps here-documents in /var/tmp, which other programs share, or in a writable current directory", "--write /var/tmp"}
	case f.Shape.Outside == plan.Denied && says(line, "CouldntReadCurrentDirectory"):
		return Hint{plan.Filesystem, "bun", "without namespaces bun can list the directories above a grant only if it is the command, or on PATH", ""}
	case f.Shape.Outside == plan.Denied && says(line, "ptrace(PTRACE_SEIZE|PTRACE_SETOPTIONS"):
		return Hint{plan.Privilege, "ptrace", "without namespaces a tracer may not stop a process at its exit, as strace does; see `hutch doctor`", ""}
	case f.Shape.Draft.Name != "" && says(line, "value too large for|EOVERFLOW"):
		return Hint{plan.Filesystem, f.Shape.Draft.Name, ForeignOwner, ""}
	case says(line, badOwner):
		explain = func(word string) Hint { return f.owner(line, word) }
	case says(line, "command not found") || strings.HasSuffix(line, ": not found"):
		explain = f.missingCommand
	case f.Shape.Outside == plan.NotPermitted && says(line, "operation not permitted|EPERM"):
		explain = func(word string) Hint { return cmp.Or(f.missing(word), f.readOnly(word)) }
	case says(line, "unable to unlink old"):
		explain = f.trackedAndHidden
	case says(line, busy):
		explain = func(word string) Hint { return cmp.Or(f.grantedAlone(word), f.pinned(word), f.readOnly(word)) }
	case says(line, readOnly):
		explain = func(word string) Hint { return cmp.Or(f.readOnly(word), f.grantedAlone(word)) }
	case f.Shape.Outside == plan.Denied && says(line, denied):
		explain = func(word string) Hint { return f.refused(line, word) }
	case says(line, denied):
		explain = f.hidden
	case says(line, missing):
		explain = func(word string) Hint {
			return cmp.Or(f.missing(word), f.otherHome(word), f.missingPackage(line, word), f.missingCommand(word))
		}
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
		if !exists(dir + "/.git") {
			continue
		}
		if h := f.hidden(dir + "/.git"); h.Layer != "" || f.Shape.Shows(dir+"/.git") {
			return h
		}
		return Hint{plan.Filesystem, dir + "/.git", "the git repository is outside the sandbox", f.flag("--read", dir)}
	}
	return Hint{}
}

func (f Failure) hidden(word string) Hint {
	switch m := f.Shape.At(join(f.Dir, word)); {
	case m.Kind != plan.Hide:
		return Hint{}
	case survey.IsLogins(m.Name):
		return Hint{plan.Filesystem, m.Name, f.short(m.Name) + " is hidden from every sandbox, because it holds logins to MCP servers", ""}
	case survey.IsStore(m.Name):
		return Hint{plan.Filesystem, m.Name, f.short(m.Name) + " is hidden from every sandbox, because it holds drafts and images", ""}
	default:
		return Hint{plan.Filesystem, m.Name, f.short(m.Name) + " is hidden by the policy", ""}
	}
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

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}
